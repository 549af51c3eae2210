"""Many small forward problems side by side, one to a column, and how to solve with their H."""

from functools import lru_cache

import numpy as np

from dlkit.core.arrays import Array, Indices
from dlkit.core.jit import kernel
from dlkit.images.patches import patch_grid
from dlkit.inverse.layout import Layout
from dlkit.inverse.operators import Average, Shape
from dlkit.inverse.problem import Problem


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


def column_problem(Y: Array, c: Array | float, alpha: float, eps: float) -> Problem:
    """One small problem for each column y of Y: 1/2 sum c (A u - y)^2 + alpha sum t.

    Y passes for an image whose patches are its columns, and A for the dictionary.
    """
    return Problem(_Identity(1), Y, _columns(Y.shape), alpha, eps, 0.0, solver="columns", c=c)


class ColumnSystem:
    """H = A' diag(c) A + diag(w) for each column of w, which may be a stack.

    By Woodbury's identity only the small N = diag(1 / c) + A W^-1 A' needs factorising. A weight
    may be negative, or zero: an infinite pivot then takes its row out of the system.
    """

    def __init__(self, A: Array, w: Array, c: Array | float = 1.0) -> None:
        self.A, self.compliance = A, 1 / w
        products, diagonal = _row_products(A.tobytes(), len(A))
        N = products @ self.compliance
        with np.errstate(divide="ignore"):
            N[..., diagonal, :] += np.divide(1, c)
        self.N = N.reshape(-1, *N.shape[-2:])
        for example in self.N:
            _factorise(example, np.empty((len(A), w.shape[-1])))

    def solve(self, r: Array, tolerance: float = 0.0) -> Array:
        """H^-1 r = W^-1 (r - A' N^-1 A W^-1 r), exactly whatever the `tolerance`."""
        y = self.A @ (r * self.compliance)
        for N, example in zip(self.N, y.reshape(-1, *y.shape[-2:]), strict=True):
            _substitute(N, example)
        return (r - self.A.T @ y) * self.compliance


@lru_cache(maxsize=16)
def _columns(shape: Shape) -> Layout:
    return _Columns(patch_grid(shape, (shape[0], 1)))


@lru_cache(maxsize=4)
def _row_products(values: bytes, count: int) -> tuple[Array, Indices]:
    """The product of each pair of A's rows, and which are squares. Newton's steps share them."""
    A, (rows, columns) = np.frombuffer(values).reshape(count, -1), np.tril_indices(count)
    return A[rows] * A[columns], np.flatnonzero(rows == columns)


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
