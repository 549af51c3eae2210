"""The Gram matrix G = D'D, which is all that the coding kernels need to know of a dictionary."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlkit.core import checks
from dlkit.core.arrays import LANES, Array, Flags, aligned_rows
from dlkit.core.jit import inlined
from dlkit.core.threads import serial_blas

Rows = NDArray[np.uint64]  # unsigned, which spares numba a test for negative indices


class Gram(NamedTuple):
    """G, with zeros after each row. A row that is not `known` is computed when its atom enters."""

    G: Array
    known: Flags
    atoms: Array  # D', one atom per row


def gram_of(D: Array, whole: bool = True) -> Gram:
    atoms = checks.for_kernel(D.T)
    G = aligned_rows(len(atoms), len(atoms))
    if whole:
        G[:, len(atoms) :] = 0
        with serial_blas():
            np.matmul(atoms, atoms.T, out=G[:, : len(atoms)])
    return Gram(G, np.array([whole]).repeat(len(atoms)), atoms)


@inlined
def compute_row(gram: Gram, j: int) -> None:
    G, known, atoms = gram
    if not known[j]:
        for k in range(G.shape[1]):
            overlap = 0.0
            for pixel in range(atoms.shape[1] if k < len(atoms) else 0):
                overlap += atoms[np.uint64(j), pixel] * atoms[k, pixel]
            G[j, k] = overlap
        known[j] = True


@inlined
def subtract_rows(
    total: Array, width: int, M: Array, rows: Rows, weights: Array, count: int
) -> None:
    """total[:width] -= weights[:count] @ M[rows[:count], :width]."""
    for four in range(count // 4):  # four rows at a time, so that the total is written less often
        i = 4 * four
        p, q, r, s = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        wp, wq, wr, ws = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for k in range(width):
            total[k] -= wp * M[p, k] + wq * M[q, k] + wr * M[r, k] + ws * M[s, k]
    for i in range(count - count % 4, count):
        p, wp = rows[i], weights[i]
        for k in range(width):
            total[k] -= wp * M[p, k]


@inlined
def whole_lanes(count: int) -> int:
    """Round up, since a loop over whole vectors is faster than a shorter one with a remainder."""
    return (count + LANES - 1) // LANES * LANES
