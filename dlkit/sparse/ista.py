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
from dlkit.core.jit import inlined, kernel
from dlkit.core.threads import run_chunks
from dlkit.sparse.gram import Rows, gram_of, subtract_rows, whole_lanes
from dlkit.sparse.objective import checked_problem, duality_gap, lasso_objective, warn_if_all_zero

CHECK_EVERY = 25  # steps, as a duality gap costs several of them


@register_jitable
def soft_threshold(z: Array, threshold: float) -> Array:
    """Move z toward zero by `threshold`, and stop there: argmin 1/2 (a - z)^2 + threshold |a|."""
    z = 1.0 * z  # unsigned integers would wrap around
    return np.maximum(z - threshold, 0.0) + np.minimum(z + threshold, 0.0)


def lipschitz(D: Array) -> float:
    """L, the largest eigenvalue of D'D: the greatest curvature of 1/2 |x - D a|^2."""
    D = checks.float_array("D", D, 2)
    smaller = D @ D.T if len(D) < D.shape[1] else D.T @ D  # both have the same eigenvalues
    return float(np.linalg.eigvalsh(smaller)[-1])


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
    every: int = 1,
) -> Iterator[CodingState]:
    """The endless iterates of ISTA, or of FISTA if `accelerate`, starting with all codes zero.

    The step is 1/L unless given. `every` yields only one iterate in so many, which is quicker.
    """
    X, D = checked_problem(X, D)
    penalty = checks.number("penalty", penalty, zero_allowed=True)
    step = 1 / (lipschitz(D) or 1) if step is None else checks.number("step", step)
    every, X, G = checks.count("every", every), checks.for_kernel(X.T).T, gram_of(D).G
    B = np.atleast_2d(X.T) @ D
    codes, ahead, momenta = np.zeros_like(B), np.zeros_like(B), _momenta(accelerate)

    def work(rows: slice) -> None:
        _descend(G, B[rows], step, penalty, coming, codes[rows], ahead[rows])

    while True:
        yield CodingState(codes.T if X.ndim == 2 else codes[0], X, D, penalty)
        codes, coming = codes.copy(), np.fromiter(momenta, float, every)
        run_chunks(work, len(B), max(1, min(2**27 // (every * G.size), 2**14 // every)))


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

    The gap is checked every 25 steps or so, and `.history` holds the objective at those times.
    `dlkit.encode` solves the same problem exactly, and far sooner.
    """
    penalty, tolerance = checks.number("penalty", penalty), checks.number("tolerance", tolerance)
    looks = math.ceil(checks.count("max_steps", max_steps) / CHECK_EVERY)
    run = drive(
        ista_steps(X, D, penalty, accelerate=accelerate, every=max_steps // looks),
        looks + 1,
        "FISTA" if accelerate else "ISTA",
        measure=lambda state: state.objective,
        done=lambda state: state.gap <= tolerance * state.objective,
    )
    if not run.state.codes.any():
        warn_if_all_zero(penalty, float(np.abs(run.state.D.T @ run.state.X).max()))
    return run


def _momenta(accelerate: bool) -> Iterator[float]:
    t = 1.0
    while True:
        next_t = (1 + math.sqrt(1 + 4 * t**2)) / 2 if accelerate else 1.0
        yield (t - 1) / next_t
        t = next_t


@kernel
def _descend(
    G: Array, B: Array, step: float, penalty: float, momenta: Array, codes: Array, ahead: Array
) -> None:
    """Take one step for each momentum, in place. G is D'D, and each row of B is a signal's D'x."""
    c, weights, used = np.zeros(G.shape[1]), np.empty(len(G)), np.empty(len(G), np.uint64)
    for n in range(len(B)):
        b, a, y = B[n], codes[n], ahead[n]
        for momentum in momenta:
            _correlate(G, b, y, c, used, weights)
            for j in range(len(a)):
                new = soft_threshold(y[j] + step * c[j], step * penalty)
                a[j], y[j] = new, new + momentum * (new - a[j])


@inlined
def _correlate(G: Array, b: Array, y: Array, c: Array, used: Rows, weights: Array) -> None:
    """c = D'(x - D y) = b - G y, to which only the nonzero entries of y contribute."""
    count = 0
    for j in range(len(y)):
        c[j], used[np.uint64(count)], weights[np.uint64(count)] = b[j], j, y[j]
        count += y[j] != 0
    subtract_rows(c, whole_lanes(len(b)), G, used, weights, count)
