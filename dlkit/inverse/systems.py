"""Solve with H = Phi' M Phi + diag(w): by its band if that is narrow, and otherwise matrix-free."""

from functools import lru_cache, partial
from typing import Protocol

import numpy as np

from dlkit.core.arrays import Array
from dlkit.inverse.band import BandSystem
from dlkit.inverse.krylov import solve_positive
from dlkit.inverse.layout import Layout
from dlkit.inverse.operators import Operator
from dlkit.inverse.problem import Point, Problem, hessian_times
from dlkit.inverse.weighted import WeightedProblem, weighted_system

WIDEST_BAND = 300
MOST_BAND_BYTES = 2**30


class System(Protocol):
    def solve(self, r: Array, tolerance: float) -> Array: ...


class MatrixFreeSystem:
    """Conjugate gradients on H, preconditioned by solving for each patch as if it were alone."""

    def __init__(self, point: Point, w: Array) -> None:
        problem = point.problem
        self.point, self.w = point, w
        self.A = A = _patch_root(problem.J, problem.layout, problem.beta).T @ point.D
        # Weights far below A'A would leave only rounding error in Woodbury's subtraction.
        self.compliance = 1 / np.maximum(w, 1e-6 * np.sum(A * A, axis=0).max())
        products = (A[:, None] * A).reshape(-1, A.shape[1])
        N = (self.compliance.mT @ products.T).reshape(*w.mT.shape[:-1], len(A), len(A))
        self.N_inverse = np.linalg.inv(N + np.eye(len(A)))

    def solve(self, r: Array, tolerance: float) -> Array:
        """H^-1 r, to a relative residual of `tolerance`."""
        times = partial(hessian_times, self.point, self.w)
        return solve_positive(times, r, self._patch_by_patch, tolerance)

    def _patch_by_patch(self, r: Array) -> Array:
        """(diag(w_j) + A'A)^-1 r_j for every patch j, by Woodbury's identity."""
        y = self.N_inverse @ ((r * self.compliance).mT @ self.A.T)[..., None]
        return (r - self.A.T @ y[..., 0].mT) * self.compliance


def newton_system(point: Point, w: Array) -> System:
    """H at `point` with weights `w`, ready to solve with."""
    problem = point.problem
    if isinstance(problem, WeightedProblem):
        return weighted_system(point, w, problem.c)
    if problem.solver == "auto" and not problem.noiseless:
        banded = _band_is_better(problem.J, problem.layout, problem.beta > 0)
    else:
        banded = problem.solver != "cg"
    return BandSystem(point, w) if banded else MatrixFreeSystem(point, w)


@lru_cache(maxsize=8)
def _band_is_better(J: Operator, layout: Layout, seams: bool) -> bool:
    """The band is about as wide as the rows that touch one strip of patches across the image."""
    grid = layout.grid
    strip = np.zeros((len(grid.tops), len(grid.lefts)))
    (strip if len(grid.lefts) <= len(grid.tops) else strip.T)[max(strip.shape) // 2] = 1
    data = J.forward(layout.average(np.tile(strip.ravel(), (grid.pixels, 1))))
    width = int(np.count_nonzero(data)) + seams * min(strip.shape) * sum(grid.size)
    if grid.count * grid.pixels < 2 * layout.S.shape[0]:
        return width <= WIDEST_BAND
    # Patches that overlap are far from being alone, so conjugate gradients is the last resort.
    return 8 * width * (data.size + seams * layout.G.shape[0]) <= MOST_BAND_BYTES


@lru_cache(maxsize=8)
def _patch_root(J: Operator, layout: Layout, beta: float) -> Array:
    """L of few columns such that L L' is close to S'M S on a typical patch: (pixels, rank)."""
    grid = layout.grid
    problem = Problem(J, np.zeros(J.data_shape(layout.shape)), layout, 1.0, 1.0, beta)
    probed = np.zeros((len(grid.tops), len(grid.lefts)))
    probed[len(grid.tops) // 2 % 4 :: 4, len(grid.lefts) // 2 % 4 :: 4] = 1  # well apart
    probes = (layout.average(np.outer(pixel, probed)) for pixel in np.eye(grid.pixels))
    block = [layout.spread(problem.M(probe)) @ probed.ravel() / probed.sum() for probe in probes]
    values, vectors = np.linalg.eigh(block)
    kept = values >= 1e-3 * values[-1]
    return vectors[:, kept] * np.sqrt(values[kept])
