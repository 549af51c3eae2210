"""The paper's third starting dictionary, beside the DCT and random atoms."""

import numpy as np

from dlkit.core import checks, limits
from dlkit.core.arrays import Array, Seed
from dlkit.images.patches import Size
from dlkit.sparse.atoms import unit_columns


def feature_atoms(size: Size, n_atoms: int, seed: Seed = 0) -> Array:
    """A constant, then different 0/1 half-planes and bars, at length one: (pixels, n_atoms).

    The paper does not define its "feature" dictionary; this is our reading of the name.
    """
    size, n_atoms = checks.pair("size", size), checks.count("n_atoms", n_atoms)
    limits.dictionary(50 * size[0] * size[1], n_atoms)  # fifty shapes are drawn for each atom
    random, draws = checks.generator(seed), 50 * n_atoms
    angles = random.uniform(0, 2 * np.pi, draws)
    along = np.indices(size).reshape(2, -1).T @ [np.cos(angles), np.sin(angles)]
    along -= random.uniform(along.min(axis=0), along.max(axis=0))
    widths = random.choice([1, 2, np.inf, np.inf], draws)
    shapes = np.column_stack([np.ones(len(along), bool), (along >= 0) & (along < widths)])
    shapes = shapes[:, shapes.any(axis=0)]
    different = np.sort(np.unique(np.packbits(shapes, axis=0), axis=1, return_index=True)[1])
    if len(different) < n_atoms:
        raise ValueError(f"n_atoms is {n_atoms}, but size {size} gave {len(different)} features")
    return unit_columns(shapes[:, different[:n_atoms]].astype(np.float64))
