"""Cut an image into patches, and average patches back into an image.

A patch is flattened row by row into one column of a (pixels, patches) matrix.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks, limits
from dlkit.core.arrays import Array, Indices, Seed
from dlkit.core.jit import kernel
from dlkit.core.threads import map_chunks, run_chunks

Size = int | tuple[int, int]

CHUNK_VALUES = 2**17  # about a megabyte of patches at a time


@dataclass(frozen=True, eq=False)
class PatchGrid:
    """Where the patches of one image lie. They are numbered row by row."""

    shape: tuple[int, int]  # of the image
    size: tuple[int, int]  # of a patch
    tops: Indices
    lefts: Indices

    @property
    def count(self) -> int:
        return len(self.tops) * len(self.lefts)

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def chunk(self) -> int:
        return max(1, CHUNK_VALUES // self.pixels)

    def corners(self, which: Indices | slice = slice(None)) -> Indices:
        """The top-left (row, column) of the patches numbered `which`, as (n, 2)."""
        numbers = np.arange(*which.indices(self.count)) if isinstance(which, slice) else which
        down, across = np.divmod(numbers, len(self.lefts))
        return np.column_stack([self.tops[down], self.lefts[across]])

    def sample(self, count: int, seed: Seed) -> Indices:
        """The numbers of `count` different patches in random order, or of all there are."""
        count = min(checks.count("count", count), self.count)
        return checks.generator(seed).choice(self.count, count, replace=False)

    def cut(self, image: Array, which: Indices | slice = slice(None)) -> Array:
        """The patches numbered `which` of a checked image, as (pixels, n)."""
        if image.shape != self.shape:
            raise ValueError(f"image has shape {image.shape}, but the grid is for {self.shape}")
        corners = self.corners(which)
        patches = np.empty((len(corners), *self.size))
        run_chunks(lambda part: _cut(image, corners[part], patches[part]), len(corners), self.chunk)
        return patches.reshape(-1, self.pixels).T

    def cover(self) -> tuple[Array, Array]:
        """How many rows of patches cover each image row, and likewise for columns."""
        down, across = (
            np.convolve(np.bincount(starts), np.ones(side))
            for starts, side in zip((self.tops, self.lefts), self.size, strict=True)
        )
        return down, across

    def average(self, make: Callable[[slice], Array], label: str | None = None) -> Array:
        """The image that averages all patches; `make(which)` supplies them a chunk at a time."""
        down, across = self.cover()
        if not (down.all() and across.all()):
            raise ValueError(f"stride is larger than the patch size {self.size}, which leaves gaps")
        image = np.zeros(self.shape)
        chunks = map_chunks(lambda which: (which, make(which)), self.count, self.chunk, label)
        for which, patches in chunks:
            corners = self.corners(which)
            _add(image, corners, checks.for_kernel(patches.T).reshape(len(corners), *self.size))
        image /= down[:, None]
        image /= across
        return image


def patch_grid(shape: tuple[int, ...], size: Size, stride: Size = 1) -> PatchGrid:
    """Patches `stride` apart, and a last row and column of them flush with the image's edge."""
    shape, size = checks.pair("shape", shape), checks.pair("size", size)
    limits.pixels("shape", shape)
    if size[0] > shape[0] or size[1] > shape[1]:
        raise ValueError(f"size {size} is larger than the image, which has shape {shape}")
    tops, lefts = (
        np.append(np.arange(0, length - side, step, dtype=np.int64), length - side)
        for length, side, step in zip(shape, size, checks.pair("stride", stride), strict=True)
    )
    return PatchGrid(shape, size, tops, lefts)


def extract_patches(
    image: ArrayLike, size: Size, *, stride: Size = 1, count: int | None = None, seed: Seed = 0
) -> Array:
    """The patches of `image`, one per column: (pixels, n).

    With `count`, a random sample without repeats. One seed picks the same places in every image
    of the same shape.
    """
    image = checks.image("image", image)
    grid = patch_grid(image.shape, size, stride)
    taken = grid.count if count is None else min(checks.count("count", count), grid.count)
    limits.values("the patches", (grid.pixels, taken), "give a lower count, or a stride")
    return grid.cut(image, slice(None) if count is None else grid.sample(count, seed))


def assemble_patches(
    X: ArrayLike, shape: tuple[int, ...], size: Size, *, stride: Size = 1
) -> Array:
    """The inverse of `extract_patches`: an image of `shape`, averaged where patches overlap."""
    patches = checks.real_array("X", X, 2)
    grid = patch_grid(shape, size, stride)
    expected = (grid.pixels, grid.count)
    if patches.shape != expected:
        advice = "; try X.T" if patches.shape[::-1] == expected else ""
        raise ValueError(
            f"X has shape {patches.shape}, but this shape, size and stride need {expected}{advice}"
        )
    return grid.average(lambda which: patches[:, which])


@kernel
def _cut(image: Array, corners: Indices, patches: Array) -> None:
    for n in range(len(corners)):
        for i in range(patches.shape[1]):
            row = image[corners[n, 0] + i, corners[n, 1] :]
            for j in range(patches.shape[2]):
                patches[n, i, j] = row[j]


@kernel
def _add(image: Array, corners: Indices, patches: Array) -> None:
    for n in range(len(corners)):
        for i in range(patches.shape[1]):
            row = image[corners[n, 0] + i, corners[n, 1] :]
            for j in range(patches.shape[2]):
                row[j] += patches[n, i, j]
