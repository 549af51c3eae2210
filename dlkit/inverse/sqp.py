"""Reduced SQP: eliminate du and dlam from the KKT system (D17 to D19), and search along the step.

The same code serves the noiseless five-block system, through `NoiselessJacobians`.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.inverse.adjoint import (
    TOLERANCE,
    DesignState,
    feasible_state,
    first_state,
    resolving_search,
    solved,
)
from dlkit.inverse.derivatives import (
    Blocks,
    Jacobians,
    U_times,
    U_transposed,
    design_problem,
    linearise,
    sum_outer,
    tangent,
)
from dlkit.inverse.forward import backtrack
from dlkit.inverse.linear.krylov import conjugate_gradients, minres
from dlkit.inverse.matrices import kkt_matrix, kkt_parts, kkt_vector
from dlkit.inverse.problem import Point, Problem
from dlkit.sparse.atoms import unit_columns


def code_step(jac: Jacobians, L: Blocks, dD: Array) -> Array:
    """du = -g_u^-1 (L_lam + g_D dD), from the last row of the KKT system (D17)."""
    return -jac.g_u_solve(L.lam + jac.g_D(dD))


def multiplier_step(jac: Jacobians, L: Blocks, du: Array) -> Array:
    """dlam = -g_u^-1 (L_u + Phi'Phi du), from the first row of the KKT system (D18)."""
    return -jac.g_u_solve(L.u + jac.Phi_T(jac.Phi(du)))


def sensitivity(jac: Jacobians, dD: Array) -> Array:
    """K_s dD = -Phi g_u^-1 g_D dD: how the image moves because the codes adapt to dD (D19)."""
    return -jac.Phi(jac.g_u_solve(jac.g_D(dD)))


def sensitivity_transposed(jac: Jacobians, image: Array) -> Array:
    """K_s' y = -g_D' g_u^-1 Phi' y (D19): (pixels, atoms)."""
    return -jac.g_D_T(jac.g_u_solve(jac.Phi_T(image)))


def reduced_times(jac: Jacobians, damping: float, dD: Array) -> Array:
    """(U'U + K_s'K_s + mu I) dD, the left side of D19."""
    direct = U_transposed(jac.point, U_times(jac.point, dD))
    return direct + sensitivity_transposed(jac, sensitivity(jac, dD)) + damping * dD


def reduced_rhs(jac: Jacobians, L: Blocks) -> Array:
    """g_D' g_u^-1 L_u + K_s' Phi g_u^-1 L_lam - L_D, the right side of D19: (pixels, atoms)."""
    infeasible = sensitivity_transposed(jac, jac.Phi(jac.g_u_solve(L.lam)))
    return jac.g_D_T(jac.g_u_solve(L.u)) + infeasible - L.D


def dictionary_step(
    jac: Jacobians, L: Blocks, damping: float, unit_atoms: bool, iterations: int
) -> Array:
    """Solve D19 for dD by at most `iterations` of conjugate gradients.

    With `unit_atoms`, only among the steps that keep each atom's length to first order.
    """
    D, u = jac.point.D, jac.point.u
    project = partial(tangent, D) if unit_atoms else np.asarray
    # With distinct patches U'U dD = dD (u u'), so this small inverse is a good preconditioner.
    inverse = np.linalg.pinv(sum_outer(u, u) + damping * np.eye(D.shape[1]), hermitian=True)
    return conjugate_gradients(
        lambda dD: project(reduced_times(jac, damping, dD)),
        project(reduced_rhs(jac, L)),
        lambda r: project(r @ inverse),
        tolerance=jac.tolerance,
        limit=iterations,
    )


def reduced_step(
    jac: Jacobians, L: Blocks, damping: float, *, unit_atoms: bool = True, iterations: int = 10_000
) -> Blocks:
    """Solve the KKT system (D16, or section 4.4) by elimination: D19, then D17, then D18."""
    dD = dictionary_step(jac, L, damping, unit_atoms, iterations)
    du = code_step(jac, L, dD)
    return Blocks(du, dD, multiplier_step(jac, L, du))


def minres_step(
    jac: Jacobians, L: Blocks, damping: float, *, tolerance: float = 1e-8, limit: int = 100_000
) -> Blocks:
    """Solve the whole KKT system by MINRES, as section 4.4 does. Atoms may change length."""
    return kkt_parts(jac, minres(kkt_matrix(jac, damping), -kkt_vector(jac, L), tolerance, limit))


def design_merit(point: Point, m: Array, nu: float) -> float:
    """loss + nu |g|_1: one number that weighs a better fit against a broken constraint."""
    value, constraint = design_problem(point, m)
    return value + nu * float(np.abs(constraint).sum())


def merit_search(
    state: DesignState, jac: Jacobians, change: Blocks, nu: float
) -> tuple[DesignState, float]:
    """Strategy 1: move u, D and lam together, as far as lowers the merit. Returns nu too.

    nu grows only as far as makes the step go downhill; a larger one rejects almost every step.
    If no step will do, project back onto the constraint by solving the forward problem.
    """
    dx = jac.Phi(change.u) + U_times(state.point, change.D)
    slope, broken = float(np.vdot(state.point.x - state.m, dx)), float(np.abs(jac.g).sum())
    if state.point.violation > TOLERANCE:
        nu = max(nu, (2 * slope + float(np.vdot(dx, dx))) / broken)

    def trial(step: float) -> Point:
        return jac.moved(step * change.u, unit_columns(state.D + step * change.D))

    now = design_merit(state.point, state.m, nu)
    step = backtrack(lambda s: design_merit(trial(s), state.m, nu) - now, slope - nu * broken, 6)
    if step == 0:
        return feasible_state(solved(state.point.problem, state.D, state.point), state.m), 0.0
    return DesignState(trial(step), state.m, state.lam + step * change.lam, step), nu


def feasible_search(state: DesignState, jac: Jacobians, change: Blocks) -> DesignState:
    """Strategy 2: move only D, and at each trial get u from g = 0. Then lam is from L_u = 0."""
    step, point = resolving_search(state, change.D, lambda s: jac.moved(s * change.u, state.D))
    return feasible_state(point, state.m, step)


def sqp_steps(
    problem: Problem,
    m: Array,
    D: Array,
    *,
    strategy: int = 2,
    exact: bool = True,
    damping: float = 1.0,
    iterations: int = 10,
) -> Iterator[DesignState]:
    """Reduced SQP on unit atoms: the start, then each iterate, until no step helps.

    The paper's choice is `strategy=1, exact=False`. `iterations` bounds the Krylov solve of D19.
    mu starts at `damping` times the first loss; it falls after a full step and otherwise rises.
    """
    if strategy not in (1, 2):
        raise ValueError(f"strategy must be 1 or 2, not {strategy!r}; the third is not an SQP")
    iterations = checks.count("iterations", iterations)
    state = first_state(problem, m, D)
    mu, nu, failures = checks.number("damping", damping) * state.loss, 0.0, 0
    while failures < 8:
        yield state
        jac = linearise(state.point, exact=exact, tolerance=TOLERANCE)
        change = reduced_step(jac, state.L, mu, iterations=iterations)
        if strategy == 1:
            state, nu = merit_search(state, jac, change, nu)
        else:
            state = feasible_search(state, jac, change)
        state = replace(state, damping=mu)
        mu *= 0.4 if state.step == 1 else 3
        failures = 0 if state.step else failures + 1
