"""Solve with H = Phi' M Phi + diag(w): by its band if that is narrow, and otherwise matrix-free."""

from functools import lru_cache, partial

import numpy as np

from dlkit.core.arrays import Array
from dlkit.inverse.band import BandSystem, band_plan
from dlkit.inverse.krylov import solve_positive
from dlkit.inverse.layout import Layout
from dlkit.inverse.operators import Operator
from dlkit.inverse.problem import Point, Problem, hessian_times

WIDEST_BAND = 300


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


def newton_system(point: Point, w: Array) -> BandSystem | MatrixFreeSystem:
    """H at `point` with weights `w`, ready to solve with."""
    problem = point.problem
    if problem.solver == "auto" and not problem.noiseless:
        banded = problem.J.narrow and band_plan(problem).width <= WIDEST_BAND
    else:
        banded = problem.solver != "cg"
    return BandSystem(point, w) if banded else MatrixFreeSystem(point, w)


@lru_cache(maxsize=8)
def _patch_root(J: Operator, layout: Layout, beta: float) -> Array:
    """L of few columns such that L L' is close to S'M S on the middle patch: (pixels, rank)."""
    grid = layout.grid
    problem = Problem(J, np.zeros(J.data_shape(layout.shape)), layout, 1.0, 1.0, beta)
    middle = len(grid.tops) // 2 * len(grid.lefts) + len(grid.lefts) // 2
    S = layout.S[:, middle * grid.pixels : (middle + 1) * grid.pixels].T.tocsr()
    block = [S @ problem.M(row.toarray().reshape(layout.shape)).ravel() for row in S]
    values, vectors = np.linalg.eigh(block)
    kept = values >= 1e-3 * values[-1]
    return vectors[:, kept] * np.sqrt(values[kept])
