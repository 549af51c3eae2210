"""What every way of training shares: solve for u, then for lam, and L_D is the exact gradient."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from dlkit.core.arrays import Array
from dlkit.inverse.derivatives import (
    Blocks,
    Jacobians,
    lagrangian_derivatives,
    linearise,
    tangent,
)
from dlkit.inverse.forward import backtrack, reconstruct
from dlkit.inverse.lazy import lazy
from dlkit.inverse.linear.systems import route
from dlkit.inverse.problem import Point, Problem
from dlkit.inverse.risk import loss
from dlkit.sparse.atoms import unit_columns

TOLERANCE = 1e-4  # of the forward and adjoint solves inside training


@dataclass(frozen=True, eq=False)
class DesignState:
    """One iterate of training, and how it was reached."""

    point: Point
    m: Array  # the true images
    lam: Array
    step: float = 0.0  # its length; 0 at the start and after a failed line search
    damping: float = 0.0  # the mu of the SQP step that led here

    @property
    def D(self) -> Array:
        return self.point.D

    @property
    def loss(self) -> float:
        """The loss of the iterate's own codes, which flatters D wherever g is not zero."""
        return loss(self.point.x, self.m)

    @lazy
    def L(self) -> Blocks:
        """The Lagrangian's derivatives (D12)."""
        return lagrangian_derivatives(self.point, self.m, self.lam)

    @property
    def gradient(self) -> Array:
        """L_D for atoms of length one. Where L_u and L_lam are zero, the gradient of the loss."""
        return tangent(self.D, self.L.D)

    @property
    def optimality(self) -> float:
        """The sum of the sizes of the Lagrangian's derivatives, which section 5.1 stops on."""
        return float(sum(np.abs(part).sum() for part in (self.L.u, self.gradient, self.L.lam)))


def adjoint_multiplier(jac: Jacobians, error: Array) -> Array:
    """lam = -g_u^-1 Phi' e, which makes L_u zero (D12a). e is the loss's gradient by the image."""
    return -jac.g_u_solve(jac.Phi_T(error))


def solved(problem: Problem, D: Array, start: Point | None = None) -> Point:
    """The point where g = 0 for the dictionary D, to the accuracy that training needs."""
    problem = replace(problem, solver=route(problem, reused=True))
    return reconstruct(problem, D, start=start, tolerance=TOLERANCE).point


def feasible_state(point: Point, m: Array, step: float = 0.0) -> DesignState:
    """The state at a solved point, with the multiplier that makes L_D the gradient of the loss."""
    jac = linearise(point, tolerance=TOLERANCE)
    return DesignState(point, m, adjoint_multiplier(jac, point.x - m), step)


def first_state(problem: Problem, m: Array, D: Array) -> DesignState:
    """The feasible state for a user's images and starting atoms, brought to length one."""
    m, D = problem.checked_images(m, "m"), problem.checked_atoms(D)
    return feasible_state(solved(problem, unit_columns(D)), m)


def resolving_search(
    state: DesignState, dD: Array, guess: Callable[[float], Point] | None = None
) -> tuple[float, Point]:
    """Backtrack along dD, solving the forward problem at each trial: the step, and its point."""

    @cache
    def trial(step: float) -> Point:
        start = guess(step) if guess else state.point
        return solved(state.point.problem, unit_columns(state.D + step * dD), start)

    slope = float(np.vdot(state.gradient, dD))
    step = backtrack(lambda step: loss(trial(step).x, state.m) - state.loss, slope, tries=12)
    return step, trial(step) if step else state.point
