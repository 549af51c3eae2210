"""Stand-ins for paper D's images, none of which is public, and a small tomography operator.

All images are grey, in [0, 1].
"""

import math

import numpy as np
import skimage
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont
from scipy import sparse

from dlkit.core import checks
from dlkit.core.arrays import Array, Seed
from dlkit.images import datasets
from dlkit.images.patches import extract_patches
from dlkit.inverse.features import feature_atoms
from dlkit.inverse.layout import patch_layout

CHARACTER = (11, 7)  # pixels
TILE = 32
TRAINING_SLICE = 4


def feature_images(count: int, size: int = 24, seed: Seed = 0) -> Array:
    """One random 0/1 feature atom on every 4x4 patch, averaged: (count, size, size)."""
    layout, atoms = patch_layout((size, size), 4, stride=1), feature_atoms(4, 32)
    drawn = checks.generator(seed).integers(32, size=(count, layout.grid.count))
    return layout.average(np.sign(atoms).T[drawn].mT)


def cat() -> Array:
    """Chelsea, for the paper's tiger cubs: (256, 256)."""
    return middle(datasets.photograph("chelsea"), 256, 256)


def handwriting() -> Array:
    """scikit-image's text, enlarged by half to reach the paper's size: (256, 256)."""
    return middle(skimage.transform.rescale(datasets.photograph("text"), 1.5, order=3), 256, 256)


def text_art() -> Array:
    """An eye, drawn in 24 lines of 72 characters: (264, 504)."""
    y, x = np.meshgrid(np.linspace(-1, 1, 24), np.linspace(-1.9, 1.9, 72), indexing="ij")
    lid, radius = np.abs(y + 0.06 * x) - 0.75 * (1 - (x / 1.7) ** 2), np.hypot(x - 0.15, y)
    iris = 0.55 + 0.15 * np.sin(9 * np.arctan2(y, x - 0.15))
    skin = 0.15 + 0.85 * np.exp(-5 * np.abs(lid))
    ink = np.where(lid > 0, skin, np.select([radius < 0.3, radius < 0.68], [1, iris]))
    page = Image.new("L", (72 * CHARACTER[1], 24 * CHARACTER[0]), 255)
    pen, font = ImageDraw.Draw(page), ImageFont.load_default_imagefont()
    for (row, column), level in np.ndenumerate(np.round(9 * ink).astype(int)):
        pen.text((column * CHARACTER[1], row * CHARACTER[0]), " .:-+oxX#M"[level], 0, font)
    return np.asarray(page) / 255


def mri_tiles(count: int = 15, seed: Seed = 0) -> Array:
    """Random 32x32 tiles of one slice, among those above a fifth of the mean variance."""
    tiles = extract_patches(datasets.mri()[TRAINING_SLICE], TILE, stride=TILE).T
    busy = tiles[tiles.var(axis=1) > 0.2 * tiles.var(axis=1).mean()]
    if checks.count("tiles", count) > len(busy):
        raise ValueError(f"tiles must be at most {len(busy)}, not {count}")
    return checks.generator(seed).permutation(busy)[:count].reshape(count, TILE, TILE)


def mri_slices(count: int = 17) -> Array:
    """The other slices, beginning from the middle of the head: (count, 256, 256)."""
    others = np.roll(np.delete(datasets.mri(), TRAINING_SLICE, axis=0), -8, axis=0)
    return others[: checks.count("slices", count)]


def middle(image: Array, rows: int, columns: int) -> Array:
    """The middle of an image or of a stack, at most `rows` by `columns`."""
    top, left = max(0, image.shape[-2] - rows) // 2, max(0, image.shape[-1] - columns) // 2
    return image[..., top : top + rows, left : left + columns]


def rendered_text(size: int = 512, seed: Seed = 0) -> Array:
    """A page of random words in black 20-pixel letters on white: (size, size)."""
    random, page = checks.generator(seed), Image.new("L", (size, size), 255)
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(20)
    letters = list("eeeeeettttaaaaooooiiinnnssshhhrrrddllcumwfgypbvk")  # about as in English
    for top in range(0, size, 23):
        words = ("".join(random.choice(letters, random.integers(2, 9))) for _ in range(size // 20))
        pen.text((0, top), " ".join(words), 0, font)
    return np.asarray(page) / 255


def projections(size: int, degrees: ArrayLike) -> sparse.csr_array:
    """Parallel-beam tomography of a `size` x `size` image: (angles * detectors, pixels).

    At each angle, a pixel is shared between the two detectors nearest to its shadow.
    """
    y, x = np.indices((size, size)).reshape(2, -1) - (size - 1) / 2
    angles, detectors = np.radians(np.reshape(degrees, (-1, 1))), math.ceil(size * 2**0.5) + 1
    shadow = x * np.cos(angles) + y * np.sin(angles) + (detectors - 1) / 2
    rows, share = np.divmod(shadow + detectors * np.arange(len(angles))[:, None], 1)
    columns = np.tile(np.arange(x.size), 2 * len(angles))
    places = np.ravel([rows, rows + 1]).astype(np.int64), columns
    shape = len(angles) * detectors, x.size
    return sparse.csr_array((np.ravel([1 - share, share]) / size, places), shape=shape)
