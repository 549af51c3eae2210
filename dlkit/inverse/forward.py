"""Solve the forward problem: the paper's IRLS (sections 3.1 and 3.2), and primal-dual Newton.

The two take the same step and the same line search, and differ only in their weights.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.display import Drawable
from dlkit.core.iterate import drive
from dlkit.core.jit import kernel
from dlkit.inverse.linear.band import BandSystem, check_rank
from dlkit.inverse.linear.systems import newton_system
from dlkit.inverse.problem import Point, Problem, irls_weights, misfit, origin, regulariser

SUFFICIENT_DECREASE = 1e-4  # the share of the slope's promise that a step has to keep
REACH = 0.8  # how near its bounds the dual variable may go in one step
FORCING = 0.03  # the relative residual that is good enough for a matrix-free step


@dataclass(frozen=True, eq=False)
class ForwardState:
    """One iterate, and the length and weights of the step that led to it."""

    point: Point
    step: float
    w: Array


@dataclass(frozen=True, eq=False)
class Reconstruction(Drawable):
    """A solved forward problem. `history` holds each iterate's `Point.violation`."""

    view = "inverse_results.reconstruction"

    point: Point
    history: Array
    converged: bool

    @property
    def image(self) -> Array:
        return self.point.x

    @property
    def codes(self) -> Array:
        return self.point.u


def noisy_step(point: Point, w: Array) -> Array:
    """Solve (Phi' M Phi + diag(w)) du = -g, the system of section 3.2: (atoms, patches)."""
    return newton_system(point, w).solve(-point.g, FORCING)


def noiseless_step(point: Point, w: Array) -> tuple[Array, Array]:
    """Solve the system of section 3.1 for (du, dxi). With A = J Phi:

    [ diag(w) + beta Phi'G'G Phi   A' ] [ du  ]     [ g       ]
    [ A                            0  ] [ dxi ] = - [ A u - d ]
    """
    return BandSystem(point, w).solve_saddle(-point.g, -misfit(point))


def merit(point: Point, nu: float) -> float:
    """sum t + beta/2 |G x|^2 + nu |J x - d|_1, which the step of section 3.1 lowers.

    It does so whenever nu > max|xi + dxi|. The paper's |xi'(J x - d)| gives no such promise.
    """
    return regulariser(point) + nu * float(np.abs(misfit(point)).sum())


def primal_dual_weights(point: Point, v: Array) -> Array:
    """w = alpha (1 - v u / t) / t: the IRLS weights at v = 0, and the exact ones at v = u / t."""
    w, problem = np.empty(point.u.shape), point.problem
    _weights(float(problem.alpha), float(problem.eps), *_flat(point, v, w))
    return w


def dual_update(point: Point, v: Array, w: Array, du: Array) -> Array:
    """The next v: u / t + w du / alpha, the linear forecast of u / t after the step.

    It goes at most `REACH` of the way from v to -1 or 1, where the weight would all but vanish.
    """
    v = np.array(v, np.float64, order="C")
    _move_dual(float(point.problem.alpha), *_flat(point, v, w, du))
    return v


def backtrack(change: Callable[[float], float], slope: float, tries: int = 40) -> float:
    """The first step of 1, 1/2, 1/4, ... whose `change` is a fair share of step * slope, or 0."""
    steps = 0.5 ** np.arange(tries if slope < 0 else 0)
    return next((float(s) for s in steps if change(s) <= SUFFICIENT_DECREASE * s * slope), 0.0)


def line_search(point: Point, du: Array, dxi: Array | float = 0.0) -> float:
    """A step along du that lowers `objective`, or `merit` in a noiseless problem.

    The change is summed from its parts: subtracting two nearly equal values would lose it.
    """
    problem, dx = point.problem, point.Phi(du)
    slope, curvature = float(np.vdot(point.g, du)), float(np.vdot(dx, problem.M(dx)))
    if problem.noiseless:
        if np.abs(du).max() <= 1e-9 * np.abs(point.u).max():
            return 1.0  # only the multiplier is left to move, and the merit cannot see it
        nu, c = 1.1 * np.abs(point.xi + dxi).max(), misfit(point)
        slope += float(np.sum(point.xi * c) - nu * np.abs(c).sum())
    u, t, du = _flat(point, du)

    def change(step: float) -> float:
        bend = _above_tangent(u, t, du, step, float(problem.eps))
        return step * slope + step**2 * curvature / 2 + problem.alpha * bend

    return backtrack(change, slope)


def advance(point: Point, w: Array) -> tuple[ForwardState, Array]:
    """One iteration with weights `w`: the next state, and the direction du that it took."""
    du, dxi = noiseless_step(point, w) if point.problem.noiseless else (noisy_step(point, w), 0.0)
    step = line_search(point, du, dxi)
    moved = Point(point.problem, point.D, point.u + step * du, point.xi + step * dxi)
    return ForwardState(moved, step, w), du


def irls_steps(
    problem: Problem, D: ArrayLike, start: Point | None = None
) -> Iterator[ForwardState]:
    """The paper's iteratively reweighted least squares: the start, then each iterate."""
    state = _first_state(problem, D, start)
    yield state
    while (state := advance(state.point, irls_weights(state.point))[0]).step > 0:
        yield state


def newton_steps(
    problem: Problem, D: ArrayLike, start: Point | None = None
) -> Iterator[ForwardState]:
    """Primal-dual Newton, with u / t as an unknown of its own: the start, then each iterate."""
    state = _first_state(problem, D, start)
    v: Array = state.point.u / state.point.t
    while True:
        yield state
        point, w = state.point, primal_dual_weights(state.point, v)
        state, du = advance(point, w)
        if state.step == 0:
            return
        v = dual_update(point, v, w, du)


def reconstruct(
    problem: Problem,
    D: ArrayLike,
    *,
    method: str = "newton",
    tolerance: float = 1e-6,
    max_steps: int = 200,
    start: Point | None = None,
) -> Reconstruction:
    """Recover the image behind `problem`'s data, until max|g| < tolerance * alpha.

    `method` is "newton" or "irls". `start` is an earlier result's point, whose codes are reused.
    """
    methods = {"newton": newton_steps, "irls": irls_steps}
    steps = methods[checks.choice("method", method, methods)]
    tolerance = checks.number("tolerance", tolerance)
    run = drive(
        steps(problem, D, start),
        checks.count("max_steps", max_steps) + 1,
        "reconstruct",
        measure=lambda state: state.point.violation,
        done=lambda state: state.point.violation < tolerance,
    )
    return Reconstruction(run.state.point, run.history, run.converged)


def _first_state(problem: Problem, D: ArrayLike, start: Point | None) -> ForwardState:
    D = problem.checked_atoms(D)
    point = origin(problem, D)
    if start is not None:
        if start.u.shape != point.u.shape:
            raise ValueError(f"start has codes of shape {start.u.shape}, not {point.u.shape}")
        point = Point(problem, D, start.u, start.xi)
    if problem.noiseless:
        check_rank(point)
    return ForwardState(point, 0.0, irls_weights(point))


def _flat(point: Point, *more: Array) -> list[Array]:
    """u, t and `more` for a kernel. In numpy, each operation would hand the GIL over again."""
    return [checks.for_kernel(array).reshape(point.u.size) for array in (point.u, point.t, *more)]


@kernel
def _weights(alpha: float, eps: float, u: Array, t: Array, v: Array, w: Array) -> None:
    for i in range(len(u)):
        floor = eps / (2 * t[i] * t[i])  # binds only where rounding has made u / t equal 1
        w[i] = alpha * max(1 - v[i] * u[i] / t[i], floor) / t[i]


@kernel
def _move_dual(alpha: float, u: Array, t: Array, v: Array, w: Array, du: Array) -> None:
    for i in range(len(u)):
        forecast, centre = u[i] / t[i] + w[i] * du[i] / alpha, (1 - REACH) * v[i]
        v[i] = min(max(forecast, centre - REACH), centre + REACH)


@kernel
def _above_tangent(u: Array, t: Array, du: Array, step: float, eps: float) -> float:
    """How far sum sqrt(u^2 + eps) rises above its tangent along step * du."""
    total = 0.0
    for i in range(len(u)):
        move = step * du[i]
        moved = u[i] + move
        total += move * ((moved + u[i]) / (math.sqrt(moved * moved + eps) + t[i]) - u[i] / t[i])
    return total
