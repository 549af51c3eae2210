"""The third strategy of section 4.2: solve for u, then for lam, and L_D is the exact gradient."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
import scipy

from dlkit.core import checks
from dlkit.core.arrays import Array, Seed
from dlkit.inverse.derivatives import (
    Blocks,
    Jacobians,
    lagrangian_derivatives,
    linearise,
    tangent,
)
from dlkit.inverse.forward import backtrack, reconstruct
from dlkit.inverse.problem import Point, Problem
from dlkit.inverse.risk import loss
from dlkit.inverse.systems import WIDEST_REUSED_BAND, route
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

    @cached_property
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
    problem = replace(problem, solver=route(problem, WIDEST_REUSED_BAND))
    return reconstruct(problem, D, start=start, tolerance=TOLERANCE).point


def feasible_state(point: Point, m: Array, step: float = 0.0) -> DesignState:
    """The state at a solved point, with the multiplier that makes L_D the gradient of the loss."""
    jac = linearise(point, tolerance=TOLERANCE)
    return DesignState(point, m, adjoint_multiplier(jac, point.x - m), step)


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


def lbfgs_steps(problem: Problem, m: Array, D: Array, *, memory: int = 10) -> Iterator[DesignState]:
    """L-BFGS on unit atoms: the start, then each iterate, until no step lowers the loss."""
    m, D = problem.checked_images(m, "m"), problem.checked_atoms(D)
    memory = checks.count("memory", memory, least=0)
    state = feasible_state(solved(problem, unit_columns(D)), m)
    scale = 0.1 / (np.linalg.norm(state.gradient) or 1)
    pairs: deque[tuple[Array, Array]] = deque(maxlen=memory)
    while True:
        yield state
        direction = -scale * state.gradient
        if pairs:
            moves, changes = map(np.array, zip(*pairs, strict=True))
            inverse_hessian = scipy.optimize.LbfgsInvHessProduct(moves, scale * changes)
            direction = inverse_hessian.matvec(direction.ravel())
        step, point = resolving_search(state, tangent(state.D, direction.reshape(D.shape)))
        if step == 0:
            return
        last, state = state, feasible_state(point, m, step)
        move, change = (state.D - last.D).ravel(), (state.gradient - last.gradient).ravel()
        if move @ change > 0:
            pairs.append((move, change))
            scale = (move @ change) / (change @ change)
        else:
            scale *= 2 * step  # the loss curves downward here, so be bolder


descent_steps = partial(lbfgs_steps, memory=0)  # with nothing remembered, it is steepest descent


@dataclass(frozen=True, eq=False)
class Adam:
    """Running means of the gradient and of its square, the latter with one value per atom."""

    mean: Array | float = 0.0
    square: Array | float = 0.0
    count: int = 0

    def update(self, gradient: Array) -> "Adam":
        square = 0.99 * self.square + 0.01 * np.mean(gradient**2, axis=0)
        return Adam(0.9 * self.mean + 0.1 * gradient, square, self.count + 1)

    @property
    def direction(self) -> Array:
        """Downhill, with entries of about size one in every atom that has a gradient at all."""
        size = np.sqrt(self.square / (1 - 0.99**self.count))
        return -self.mean / (1 - 0.9**self.count) / (size + (1e-8 * size.max() or 1))


def adam_rate(done: int, steps: int) -> float:
    """The share of the full rate after `done` of `steps`: a short rise, then a cosine's fall."""
    return min(1, (done + 1) / (0.05 * steps)) * (1 + math.cos(math.pi * done / steps)) / 2


def adam_steps(
    problem: Problem,
    m: Array,
    D: Array,
    *,
    steps: int = 100,
    rate: float = 0.02,
    batch: int | None = None,
    seed: Seed = 0,
) -> Iterator[DesignState]:
    """Adam on unit atoms: the start, then `steps` iterates.

    With `batch`, each state is for that many examples of the stack, drawn afresh.
    """
    rate, random = checks.number("rate", rate), checks.generator(seed)
    m, D = problem.checked_images(m, "m"), problem.checked_atoms(D)
    steps, examples = checks.count("steps", steps, least=0), math.prod(problem.examples)
    batch = examples if batch is None else checks.count("batch", batch)
    D, adam, point, step = unit_columns(D), Adam(), None, 0.0
    for done in range(steps + 1):
        if batch < examples:
            chosen = random.choice(examples, batch, replace=False)
            state = feasible_state(solved(problem.but(data=problem.data[chosen]), D), m[chosen])
        else:
            state = feasible_state(point := solved(problem, D, point), m)
        yield replace(state, step=step)
        adam, step = adam.update(state.gradient), rate * adam_rate(done, steps)
        D = unit_columns(D + step * adam.direction)
