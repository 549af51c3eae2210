"""Dictionaries to start from. Every atom is a column of length one."""

import math

import numpy as np

from dlkit.core import checks, limits
from dlkit.core.arrays import Array, Seed
from dlkit.images.patches import Size


def unit_columns(D: Array) -> Array:
    """`D` with each column scaled to length one; a zero column stays zero."""
    lengths = np.linalg.norm(D, axis=0)
    return D / np.where(lengths > 0, lengths, 1)


def random_atoms(pixels: int, n_atoms: int, seed: Seed = 0) -> Array:
    """White noise: (pixels, n_atoms)."""
    shape = checks.count("pixels", pixels), checks.count("n_atoms", n_atoms)
    limits.dictionary(*shape)
    return unit_columns(checks.generator(seed).standard_normal(shape))


def dct_atoms(size: Size, n_atoms: int | None = None) -> Array:
    """Two-dimensional cosines for patches of `size`, smoothest first: (pixels, n_atoms).

    With one atom per pixel, the default, this is the orthonormal DCT. More atoms fill in the
    frequencies between, and fewer leave out the highest.
    """
    rows, columns = checks.pair("size", size)
    n_atoms = rows * columns if n_atoms is None else checks.count("n_atoms", n_atoms)
    limits.dictionary(rows * columns, n_atoms)
    limits.values("the cosines of this size", (rows, columns) * 2, "use smaller patches")
    if rows * columns == 1:
        return np.ones((1, n_atoms))
    # A side of one pixel has only the constant, so the other side takes all the extra frequencies.
    excess = max(1, n_atoms / (rows * columns)) ** (1 if 1 in (rows, columns) else 0.5)
    (down, vertical), (across, horizontal) = (_cosines(side, excess) for side in (rows, columns))
    order = np.argsort(np.hypot.outer(down, across), axis=None, kind="stable")[:n_atoms]
    return unit_columns(np.kron(vertical, horizontal)[:, order])


def _cosines(side: int, excess: float) -> tuple[Array, Array]:
    """Frequencies, and their cosines along one side of a patch; only the first has a mean."""
    count = math.ceil(side * excess) if side > 1 else 1
    frequencies = np.pi * np.arange(count) / count
    waves = np.cos(np.outer(np.arange(side) + 0.5, frequencies))
    waves[:, 1:] -= waves[:, 1:].mean(axis=0)
    return frequencies, waves
