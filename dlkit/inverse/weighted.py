"""Forward problems in which each datum has a weight, and two quick ways to solve with their H.

The weights serve for pixels that are missing, and for a sensor's slope and curvature.
"""

import math
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from dlkit.core.arrays import Array
from dlkit.core.checks import for_kernel
from dlkit.core.jit import kernel
from dlkit.images.patches import patch_grid
from dlkit.inverse.band import BandSystem
from dlkit.inverse.krylov import solve_positive
from dlkit.inverse.layout import Layout
from dlkit.inverse.operators import Average, Shape
from dlkit.inverse.problem import Point, Problem, hessian_times


@dataclass(frozen=True, eq=False)
class WeightedProblem(Problem):
    """The misfit is 1/2 sum c (J x - d)^2, so rho = J' diag(c) (J x - d) and M = J' diag(c) J."""

    c: Array | float = 1.0

    def back(self, data: Array) -> Array:
        return super().back(self.c * data)


class _Identity(Average):
    def forward(self, image: Array) -> Array:
        return image

    def adjoint(self, data: Array, shape: Shape) -> Array:
        return data


class _Columns(Layout):
    def average(self, patches: Array) -> Array:
        return patches

    def spread(self, image: Array) -> Array:
        return image


def column_problem(Y: Array, c: Array | float, alpha: float, eps: float) -> WeightedProblem:
    """One small problem for each column y of Y: 1/2 sum c (A u - y)^2 + alpha sum t.

    Y passes for an image whose patches are its columns, and A for the dictionary.
    """
    return WeightedProblem(_Identity(1), Y, _columns(Y.shape), alpha, eps, 0.0, c=c)


class ColumnSystem:
    """H of a `column_problem`. By Woodbury's identity, one small factorisation per column.

    With r = sqrt|c| it is of N = sign(c) + r A W^-1 A' r, which allows zero and negative weights.
    """

    def __init__(self, point: Point, w: Array, c: Array | float) -> None:
        self.A, self.compliance, self.root = point.D, 1 / w, np.sqrt(np.abs(c))
        rows, columns = _triangle(len(self.A))
        self.N = _products(self.A.tobytes(), len(self.A)) @ self.compliance
        if isinstance(self.root, np.ndarray):
            self.N *= self.root[rows] * self.root[columns]
        self.N[rows == columns] += np.copysign(1, c)
        _factorise(self.N, np.empty(point.problem.data.shape))

    def solve(self, r: Array, tolerance: float) -> Array:
        """H^-1 r, exactly whatever the `tolerance`."""
        y = for_kernel(self.root * (self.A @ (r * self.compliance)))
        _substitute(self.N, y)
        return (r - self.A.T @ (self.root * y)) * self.compliance


@dataclass(frozen=True, eq=False)
class DiagonalSystem:
    """Conjugate gradients on H, preconditioned by w plus the mean diagonal of Phi' M Phi."""

    point: Point
    w: Array

    def solve(self, r: Array, tolerance: float) -> Array:
        times = partial(hessian_times, self.point, self.w)
        probe = np.random.default_rng(0).standard_normal(r.shape)
        diagonal = self.w + abs(np.mean(probe * hessian_times(self.point, 0 * self.w, probe)))
        return solve_positive(times, r, lambda residual: residual / diagonal, tolerance)


def weighted_system(
    point: Point, w: Array, c: Array | float
) -> ColumnSystem | BandSystem | DiagonalSystem:
    """H, ready to solve with. The band may be full for an unknown J, so it must be small."""
    layout = point.problem.layout
    if isinstance(layout, _Columns):
        return ColumnSystem(point, w, c)
    work = math.prod(point.problem.J.data_shape(layout.shape)) ** 2 * layout.grid.count
    plain = np.ndim(c) == 0 and c == 1
    return BandSystem(point, w) if plain and work <= 2**24 else DiagonalSystem(point, w)


@lru_cache(maxsize=16)
def _columns(shape: Shape) -> Layout:
    return _Columns(patch_grid(shape, (shape[0], 1)))


_triangle = lru_cache(maxsize=16)(np.tril_indices)


@lru_cache(maxsize=2)
def _products(values: bytes, count: int) -> Array:
    """The product of each pair of A's rows, kept from one Newton step to the next."""
    A, (rows, columns) = np.frombuffer(values).reshape(count, -1), _triangle(count)
    return A[rows] * A[columns]


@kernel
def _factorise(N: Array, scaled: Array) -> None:
    """N = L P L' in place, with 1 / P on the diagonal. Each column of N is one lower triangle.

    The innermost loops run across the matrices, so vector instructions do several at once.
    """
    for i in range(len(scaled)):
        row = i * (i + 1) // 2
        for j in range(i + 1):
            other, entry, total = j * (j + 1) // 2, N[row + j], scaled[j]
            for n in range(len(entry)):
                total[n] = entry[n]
            for k in range(j):
                left, right = scaled[k], N[other + k]
                for n in range(len(entry)):
                    total[n] -= left[n] * right[n]
            pivot = N[other + j]
            for n in range(len(entry)):
                entry[n] = total[n] * pivot[n] if j < i else 1 / total[n]


@kernel
def _substitute(N: Array, y: Array) -> None:
    """Replace each column of y by N^-1 y, given `_factorise`'s result."""
    for i in range(len(y)):
        for j in range(i):
            for n in range(y.shape[1]):
                y[i, n] -= N[i * (i + 1) // 2 + j, n] * y[j, n]
    for i in range(len(y) - 1, -1, -1):
        for n in range(y.shape[1]):
            y[i, n] *= N[i * (i + 1) // 2 + i, n]
        for j in range(i + 1, len(y)):
            for n in range(y.shape[1]):
                y[i, n] -= N[j * (j + 1) // 2 + i, n] * y[j, n]
