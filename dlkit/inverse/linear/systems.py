"""Solve with H = Phi' M Phi + diag(w): by its band if that is narrow, and otherwise matrix-free."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Protocol

import numpy as np
from scipy import sparse

from dlkit.core.arrays import Array
from dlkit.core.threads import map_chunks
from dlkit.inverse.layout import Layout
from dlkit.inverse.linear.band import BandSystem
from dlkit.inverse.linear.columns import ColumnSystem
from dlkit.inverse.linear.krylov import Map, solve_positive
from dlkit.inverse.operators import Average, Blur, Mask, Operator, Separable, shrinkage
from dlkit.inverse.problem import Point, Problem, hessian_times

WIDEST_BAND = 300
WIDEST_BAND_ONCE = 100  # for one rough solve with patches that are nearly alone
MOST_BAND_BYTES = 2**30
PATCHES_AT_ONCE = 512


class System(Protocol):
    def solve(self, r: Array, tolerance: float) -> Array:
        """H^-1 r, to a relative residual of `tolerance` or better."""


def newton_system(point: Point, w: Array) -> System:
    """H at `point` with weights `w`, ready to solve with."""
    chosen = route(point.problem)
    if chosen == "columns":
        return ColumnSystem(point.D, w, point.problem.c)
    return BandSystem(point, w) if chosen == "band" else MatrixFreeSystem(point, w)


def route(problem: Problem, *, reused: bool = False) -> str:
    """The problem's `solver`, with "auto" made into "band" or "cg".

    A factorised band is worth more if it is `reused` for many solves, as in training.
    """
    if problem.solver != "auto":
        return problem.solver
    if problem.noiseless:
        return "band"
    if np.any(problem.c != 1):
        return "cg"  # the band takes no weights
    if problem.layout.overlapping:
        return "band" if _band_fits(problem) and not _wide_blur(problem.J) else "cg"
    widest = WIDEST_BAND_ONCE if _nearly_alone(problem) and not reused else WIDEST_BAND
    return "band" if _band_shape(problem.J, problem.layout, problem.beta > 0)[1] <= widest else "cg"


class MatrixFreeSystem:
    """Conjugate gradients on H, with the preconditioner that suits the problem."""

    def __init__(self, point: Point, w: Array) -> None:
        self.times = partial(hessian_times, point, w)
        self.precondition = _preconditioner(point.problem)(point, w)

    def solve(self, r: Array, tolerance: float) -> Array:
        return solve_positive(self.times, r, self.precondition, tolerance)


def _preconditioner(problem: Problem) -> Callable[[Point, Array], Map]:
    if np.ndim(problem.c) == 0 and isinstance(problem.J, Separable | Mask):
        if not problem.layout.overlapping:
            return _patch_by_patch
        if _wide_blur(problem.J):
            return _coarse_band
    return _mean_diagonal


def _patch_by_patch(point: Point, w: Array) -> Map:
    """Solve for each patch as if it were alone, with its block of S'M S as L diag(c) L'."""
    problem, layout = point.problem, point.problem.layout
    if isinstance(problem.J, Mask):
        diagonal = problem.J.observed.ravel() + problem.beta * layout.GG.diagonal()
        A, c = point.D, layout.spread(diagonal.reshape(layout.shape))
    else:
        A, c = _patch_root(problem.J, layout, problem.beta).T @ point.D, np.ones((1, w.shape[-1]))
    # Weights far below A'A would leave only rounding error in Woodbury's subtraction.
    w = np.maximum(w, 1e-6 * np.sum(A * A, axis=0).max())

    def factorise(part: slice) -> ColumnSystem:
        return ColumnSystem(A, w[..., part], c[:, part])

    in_parts = partial(map_chunks, total=w.shape[-1], size=PATCHES_AT_ONCE)
    systems = list(in_parts(factorise))

    def solve(r: Array, part: slice) -> Array:
        return systems[part.start // PATCHES_AT_ONCE].solve(r[..., part])

    return lambda r: np.concatenate(list(in_parts(partial(solve, r))), axis=-1)


@dataclass(frozen=True)
class _SampledBlur(Blur):
    """One value in every `width` of a blurred image, scaled so that J'J is nearly the same."""

    def along(self, length: int) -> sparse.csr_array:
        step = min(length, round(self.width))
        return step**0.5 * super().along(length)[step // 2 :: step]


def _coarse_band(point: Point, w: Array) -> Map:
    """Solve with a sample of the blur's data, whose band is far smaller."""
    problem = point.problem
    assert isinstance(problem.J, Blur)
    J = _SampledBlur(problem.J.width)
    coarse = replace(problem, J=J, data=J.forward(problem.data))
    if not _band_fits(coarse):
        return _mean_diagonal(point, w)
    return BandSystem(Point(coarse, point.D, point.u), w).solve


def _mean_diagonal(point: Point, w: Array) -> Map:
    """Divide by w plus the mean diagonal of Phi' M Phi, which one random probe estimates."""
    probe = np.random.default_rng(0).standard_normal(w.shape)
    diagonal = w + abs(np.mean(probe * hessian_times(point, 0 * w, probe)))
    return lambda r: r / diagonal


def _nearly_alone(problem: Problem) -> bool:
    """Whether each datum lies in one patch, and the seams are weak beside a zero code's weight."""
    grid, factor = problem.layout.grid, shrinkage(problem.J)
    tiled = grid.count * grid.pixels == problem.layout.size and math.gcd(*grid.size) % factor == 0
    weak = problem.beta <= 0.1 * problem.alpha / math.sqrt(problem.eps)
    return isinstance(problem.J, Average | Mask) and tiled and weak


def _wide_blur(J: Operator) -> bool:
    """Whether every second value of its data says nearly all."""
    return isinstance(J, Blur) and J.width >= 1.5


def _band_fits(problem: Problem) -> bool:
    rows, width = _band_shape(problem.J, problem.layout, problem.beta > 0)
    return 8 * rows * width <= MOST_BAND_BYTES


@lru_cache(maxsize=8)
def _band_shape(J: Operator, layout: Layout, seams: bool) -> tuple[int, int]:
    """Its rows, and about its width: the rows that touch one strip of patches across the image."""
    grid = layout.grid
    strip = np.zeros((len(grid.tops), len(grid.lefts)))
    (strip if len(grid.lefts) <= len(grid.tops) else strip.T)[max(strip.shape) // 2] = 1
    data = J.forward(layout.average(np.tile(strip.ravel(), (grid.pixels, 1))))
    width = int(np.count_nonzero(data)) + seams * min(strip.shape) * sum(grid.size)
    return data.size + (layout.G.shape[0] if seams else 0), width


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
