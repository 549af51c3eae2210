"""ISTA and FISTA: the lasso by gradient steps and soft thresholds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.iterate import Run, drive
from dlkit.core.jit import kernel
from dlkit.core.threads import run_chunks
from dlkit.sparse.objective import checked_problem, duality_gap, lasso_objective, warn_if_all_zero

CHECK_EVERY = 25  # steps, as a duality gap costs several of them


@register_jitable
def soft_threshold(z: Array, threshold: float) -> Array:
    """Move z toward zero by `threshold`, and stop there: argmin 1/2 (a - z)^2 + threshold |a|."""
    z = 1.0 * z  # unsigned integers would wrap around
    return np.maximum(z - threshold, 0.0) + np.minimum(z + threshold, 0.0)


def lipschitz(D: Array) -> float:
    """L, the largest eigenvalue of D'D: the greatest curvature of 1/2 |x - D a|^2."""
    return float(np.linalg.norm(checks.float_array("D", D, 2), 2) ** 2)


@dataclass(frozen=True, eq=False)
class CodingState:
    """Codes for the signals X, which can say how good they are."""

    codes: Array
    X: Array = field(repr=False)
    D: Array = field(repr=False)
    penalty: float

    @cached_property
    def objective(self) -> float:
        """Summed over the signals, as is the gap."""
        return float(np.sum(lasso_objective(self.X, self.D, self.codes, self.penalty)))

    @property
    def gap(self) -> float:
        return float(np.sum(duality_gap(self.X, self.D, self.codes, self.penalty)))


def ista_steps(
    X: ArrayLike,
    D: ArrayLike,
    penalty: float,
    *,
    accelerate: bool = False,
    step: float | None = None,
) -> Iterator[CodingState]:
    """The endless iterates of ISTA, or of FISTA if `accelerate`, starting with all codes zero.

    The step is 1/L unless given.
    """
    X, D = checked_problem(X, D)
    penalty = checks.number("penalty", penalty, zero_allowed=True)
    step = 1 / (lipschitz(D) or 1) if step is None else checks.number("step", step)
    signals = checks.for_kernel(np.atleast_2d(X.T))
    X = signals.T.reshape(X.shape)
    codes: Array = np.zeros((len(signals), D.shape[1]))
    ahead, t = codes.copy(), 1.0
    while True:
        yield CodingState(codes.T if X.ndim == 2 else codes[0], X, D, penalty)
        next_t = (1 + math.sqrt(1 + 4 * t**2)) / 2 if accelerate else 1.0
        codes = _step(signals, D, codes, ahead, step, penalty, momentum=(t - 1) / next_t)
        t = next_t


def ista(
    X: ArrayLike,
    D: ArrayLike,
    penalty: float,
    *,
    accelerate: bool = True,
    tolerance: float = 1e-4,
    max_steps: int = 10_000,
) -> Run[CodingState]:
    """Iterate until the duality gap is `tolerance` times the objective; see `.state.codes`.

    `.history` holds the objective at every 25th step. `dlkit.encode` solves the same problem
    exactly, and far sooner.
    """
    penalty, tolerance = checks.number("penalty", penalty), checks.number("tolerance", tolerance)
    run = drive(
        ista_steps(X, D, penalty, accelerate=accelerate),
        checks.count("max_steps", max_steps) + 1,
        "FISTA" if accelerate else "ISTA",
        measure=lambda state: state.objective,
        done=lambda state: state.gap <= tolerance * state.objective,
        every=CHECK_EVERY,
    )
    if not run.state.codes.any():
        warn_if_all_zero(penalty, float(np.abs(run.state.D.T @ run.state.X).max()))
    return run


def _step(
    signals: Array, D: Array, old: Array, ahead: Array, step: float, penalty: float, momentum: float
) -> Array:
    """New codes, one signal per row, from the point `ahead`, which moves on in place."""
    new = np.empty_like(old)

    def work(rows: slice) -> None:
        correlations = (signals[rows] - ahead[rows] @ D.T) @ D
        _shrink(correlations, step, penalty, momentum, old[rows], ahead[rows], new[rows])

    run_chunks(work, len(signals), max(64, 2**22 // D.size))
    return new


@kernel
def _shrink(
    correlations: Array,
    step: float,
    penalty: float,
    momentum: float,
    old: Array,
    ahead: Array,
    new: Array,
) -> None:
    """Step down the gradient, shrink, and look ahead along the way that the codes just moved."""
    for n in range(len(new)):
        for j in range(new.shape[1]):
            new[n, j] = soft_threshold(ahead[n, j] + step * correlations[n, j], step * penalty)
            ahead[n, j] = new[n, j] + momentum * (new[n, j] - old[n, j])
