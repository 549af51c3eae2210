"""Solve with H = W + A' R^-1 A through a banded matrix the size of the data, not of the codes.

A = B Phi, where B stacks the rows of J and G. R is 1 on data rows and 1/beta on seam rows; in a
noiseless problem it is 0 on data rows, which makes them constraints. By Woodbury's identity only
N = R + A W^-1 A' needs factorising, and two rows meet in N only if they touch the same patch.
"""

import ctypes
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numba.extending import get_cython_function_address
from scipy import sparse

from dlkit.core import limits
from dlkit.core.arrays import Array, Indices
from dlkit.core.checks import for_kernel
from dlkit.core.jit import kernel
from dlkit.inverse.layout import Layout, each
from dlkit.inverse.operators import Operator
from dlkit.inverse.problem import Point, Problem


@dataclass(frozen=True, eq=False)
class BandPlan:
    """What N's pattern owes to the operator and the patches. A piece is one row on one patch."""

    B: sparse.csr_array  # its rows in band order
    B_transposed: sparse.csr_array
    data_rows: Indices  # where the rows of J went
    width: int  # diagonals below the main one
    first_piece: Indices  # of each patch, and one past the last
    piece_rows: Indices
    pieces: tuple[Indices, Indices, Array]  # CSR pointers, columns and values of (pieces, pixels)


def band_plan(problem: Problem) -> BandPlan:
    return _plan(problem.J, problem.layout, problem.beta > 0)


class BandSystem:
    """H at one point and for one set of weights `w`, factorised."""

    def __init__(self, point: Point, w: Array) -> None:
        self.point, self.w, self.plan = point, w, band_plan(point.problem)
        self.factor = band_matrix(point, w)
        diagonals, rows = self.factor.shape
        if _lapack("dpbtrf", rows, diagonals - 1, self.factor, diagonals):  # Cholesky, in place
            raise _singular(point.problem)

    def solve(self, r: Array, tolerance: float = 0.0) -> Array:
        """H^-1 r, exactly whatever the `tolerance`."""
        return self.solve_saddle(r, np.zeros_like(self.point.problem.data))[0]

    def solve_saddle(self, r: Array, c: Array) -> tuple[Array, Array]:
        """Woodbury's identity: y = N^-1 (A W^-1 r - c) and du = W^-1 (r - A'y).

        Returns du and the data rows of y. Without noise they solve [H A'; A 0] [du; y] = [r; c].
        """
        point, plan = self.point, self.plan
        y, (diagonals, rows) = each(plan.B, point.Phi(r / self.w)), self.factor.shape
        y[..., plan.data_rows] -= c.reshape(*point.problem.examples, -1)
        _lapack("dpbtrs", rows, diagonals - 1, 1, self.factor, diagonals, y, rows)
        force = (plan.B_transposed @ y.T).T.reshape(*y.shape[:-1], *point.problem.layout.shape)
        return (r - point.Phi_T(force)) / self.w, y[..., plan.data_rows].reshape(c.shape)


def band_matrix(point: Point, w: Array) -> Array:
    """N = R + A W^-1 A' in LAPACK's storage: row i holds the i-th diagonal below the main one."""
    problem, plan = point.problem, band_plan(point.problem)
    compliance = for_kernel(1 / w.mT).reshape(-1, w.shape[-1], w.shape[-2])
    shape = (len(compliance), plan.B.shape[0], plan.width + 1)
    limits.values("the band", shape, 'use smaller images, or a noisy problem with solver="cg"')
    band = np.zeros(shape)
    band[:, :, 0] = 1 / problem.beta if problem.beta else 0
    band[:, plan.data_rows, 0] = 0 if problem.noiseless else 1
    scratch = np.empty((np.diff(plan.first_piece).max() + 1, w.shape[-2]))
    D = for_kernel(point.D)
    _add_patches(band, compliance, D, plan.first_piece, plan.piece_rows, *plan.pieces, scratch)
    return band.reshape(-1, plan.width + 1).T


def check_rank(point: Point) -> None:
    """A noiseless problem needs J Phi of full row rank, or most data cannot be met at all."""
    problem = point.problem.but(beta=0.0)
    system = BandSystem(Point(problem, point.D, point.u), np.ones_like(point.u))
    # A pivot is what remains of a row of J Phi once the rows before it are projected out.
    scale = abs(system.plan.B).sum(axis=1).max() * np.abs(point.D).max()
    if system.factor[0].min() <= 1e-7 * scale:
        raise _singular(problem)


def _singular(problem: Problem) -> ValueError:
    if problem.noiseless:
        return ValueError(
            "J and D make a rank-deficient noiseless problem: the atoms cannot produce all data "
            "through J. Add atoms that J can see, or pose a noisy problem"
        )
    return ValueError("alpha or eps is too small for data of this size: the system is singular")


def _lapack(name: str, *arguments: int | Array) -> int:
    """Call LAPACK on a lower band, and return its error code.

    scipy's own wrappers for bands hold the GIL, which would stop every other thread.
    """
    error = ctypes.c_int()
    pointers = [
        value.ctypes.data if isinstance(value, np.ndarray) else ctypes.byref(ctypes.c_int(value))
        for value in arguments
    ]
    routine = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * (len(pointers) + 2))
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    routine(address)(b"L", *pointers, ctypes.byref(error))
    return error.value


@lru_cache(maxsize=8)
def _plan(J: Operator, layout: Layout, seams: bool) -> BandPlan:
    measured, grid = J.matrix(layout.shape), layout.grid
    B = sparse.vstack([measured, layout.G], format="csr") if seams else measured
    entries = (B @ layout.S).tocoo()
    patches, pixels = np.divmod(entries.col.astype(np.int64), grid.pixels)
    # Rows are ordered by the first patch they touch, scanning along the side with fewer patches.
    down, across = np.divmod(patches, len(grid.lefts))
    scan = patches if len(grid.lefts) <= len(grid.tops) else across * len(grid.tops) + down
    first_touch = np.full(B.shape[0], grid.count)
    np.minimum.at(first_touch, entries.row, scan)
    order = np.argsort(first_touch, kind="stable")
    place = np.argsort(order)

    keys, piece = np.unique(patches * len(order) + place[entries.row], return_inverse=True)
    piece_patches, rows = np.divmod(keys, len(order))
    first_piece = np.searchsorted(piece_patches, np.arange(grid.count + 1))
    width = int((rows - rows[first_piece[piece_patches]]).max())
    table = sparse.csr_array((entries.data, (piece, pixels)))
    pieces = table.indptr.astype(np.int64), table.indices.astype(np.int64), table.data
    B = B[order]
    return BandPlan(B, B.T.tocsr(), place[: measured.shape[0]], width, first_piece, rows, pieces)


@kernel
def _add_patches(
    band: Array,
    compliance: Array,
    D: Array,
    first_piece: Indices,
    rows: Indices,
    pointers: Indices,
    pixels: Indices,
    values: Array,
    A: Array,
) -> None:
    """Add A_j diag(compliance_j) A_j' to the band for each patch j. A is scratch space."""
    atoms, weighted = D.shape[1], len(A) - 1
    for j in range(compliance.shape[1]):
        first, count = first_piece[j], first_piece[j + 1] - first_piece[j]
        for a in range(count):
            for k in range(atoms):
                A[a, k] = 0.0
            for entry in range(pointers[first + a], pointers[first + a + 1]):
                value, atom_values, row = values[entry], D[pixels[entry]], A[a]
                for k in range(atoms):
                    row[k] += value * atom_values[k]
        for example in range(len(band)):
            for a in range(count):
                for k in range(atoms):
                    A[weighted, k] = A[a, k] * compliance[example, j, k]
                for b in range(a, count):
                    total = 0.0
                    for k in range(atoms):
                        total += A[weighted, k] * A[b, k]
                    band[example, rows[first + a], rows[first + b] - rows[first + a]] += total
