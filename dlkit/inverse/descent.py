"""The third strategy of section 4.2: follow the adjoint gradient, by L-BFGS or by Adam."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy

from dlkit.core import checks
from dlkit.core.arrays import Array, Seed
from dlkit.inverse.adjoint import DesignState, feasible_state, first_state, resolving_search, solved
from dlkit.inverse.derivatives import tangent
from dlkit.inverse.problem import Problem
from dlkit.sparse.atoms import unit_columns


def lbfgs_steps(problem: Problem, m: Array, D: Array, *, memory: int = 10) -> Iterator[DesignState]:
    """L-BFGS on unit atoms: the start, then each iterate, until no step lowers the loss."""
    memory = checks.count("memory", memory, least=0)
    state = first_state(problem, m, D)
    scale = 0.1 / (np.linalg.norm(state.gradient) or 1)
    pairs: deque[tuple[Array, Array]] = deque(maxlen=memory)
    while True:
        yield state
        direction = -scale * state.gradient
        if pairs:
            moves, changes = map(np.array, zip(*pairs, strict=True))
            inverse_hessian = scipy.optimize.LbfgsInvHessProduct(moves, scale * changes)
            direction = inverse_hessian.matvec(direction.ravel())
        step, point = resolving_search(state, tangent(state.D, direction.reshape(state.D.shape)))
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
