"""Registered pairs of training images, brought to one scale and cut into stacked patches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks, limits
from dlkit.core.arrays import Array, Indices, Seed
from dlkit.images.patches import PatchGrid, Size, patch_grid

Images = ArrayLike | Sequence[ArrayLike]
Window = tuple[slice, ...]

MOST_PIXELS, TILE = 2**21, 192  # ample for the tens of thousands of patches that are learned from


@dataclass(frozen=True)
class Scale:
    """One modality's mean and standard deviation, in its own units."""

    mean: float
    spread: float

    @classmethod
    def of(cls, name: str, images: list[Array]) -> "Scale":
        if min(image.min() for image in images) == max(image.max() for image in images):
            raise ValueError(f"{name} is constant, so there is nothing to learn from it")
        sizes = [image.size for image in images]
        means = np.array([image.mean() for image in images])
        mean = np.average(means, weights=sizes)
        variances = (means - mean) ** 2 + [image.var() for image in images]
        return cls(float(mean), float(np.sqrt(np.average(variances, weights=sizes))))

    def standard(self, values: Array) -> Array:
        return (values - self.mean) / self.spread

    def original(self, values: Array) -> Array:
        return values * self.spread + self.mean


@dataclass(frozen=True, eq=False)
class Pairs:
    """Checked training pairs in their own units, and the size of their patches."""

    sources: list[Array]
    targets: list[Array]
    size: tuple[int, int]
    source_scale: Scale
    target_scale: Scale

    @classmethod
    def of(cls, sources: Images, targets: Images, size: Size) -> "Pairs":
        """From one image of each modality, or two lists of images."""
        firsts, seconds = _image_list("sources", sources), _image_list("targets", targets)
        if len(firsts) != len(seconds):
            raise ValueError(f"there are {len(firsts)} sources but {len(seconds)} targets")
        for number, (source, target) in enumerate(zip(firsts, seconds, strict=True)):
            if source.shape != target.shape:
                raise ValueError(
                    f"sources and targets must be registered, but in pair {number} their shapes "
                    f"are {source.shape} and {target.shape}"
                )
            patch_grid(source.shape, size)  # checks that a patch fits
        scales = Scale.of("sources", firsts), Scale.of("targets", seconds)
        return cls(firsts, seconds, checks.pair("size", size), *scales)

    @cached_property
    def grids(self) -> list[PatchGrid]:
        """Every patch position in each pair."""
        return [patch_grid(source.shape, self.size) for source in self.sources]

    def cropped(self, windows: list[tuple[int, Window]]) -> "Pairs":
        """A new pair for each (number of a pair, window in it), on the same scales."""
        sources, targets = (
            [images[n][window].copy() for n, window in windows]
            for images in (self.sources, self.targets)
        )
        return replace(self, sources=sources, targets=targets)

    def excerpts(self, seed: Seed) -> "Pairs":
        """These pairs, or if they are large, evenly scattered tiles of about `MOST_PIXELS`."""
        share = MOST_PIXELS / sum(source.size for source in self.sources)
        if share >= 1:
            return self
        tiles = [(n, tile) for n, grid in enumerate(self.grids) for tile in _tiles(grid.shape)]
        runs = np.array_split(np.arange(len(tiles)), math.ceil(share * len(tiles)))
        return self.cropped([tiles[n] for n in map(checks.generator(seed).choice, runs)])

    def sample(self, count: int, seed: Seed) -> list[Indices]:
        """For each pair, the numbers of its share of `count` different patches."""
        ends = np.cumsum([grid.count for grid in self.grids])
        count = min(checks.count("count", count), ends[-1])
        chosen = np.sort(checks.generator(seed).choice(ends[-1], count, replace=False))
        shares = np.split(chosen, np.searchsorted(chosen, ends[:-1]))
        return [share - start for share, start in zip(shares, [0, *ends[:-1]], strict=True)]

    def cut(self, images: list[Array], places: list[Indices]) -> Array:
        """The patches at `places` in one image per pair: (pixels, n)."""
        patches = list(map(PatchGrid.cut, self.grids, images, places))
        return patches[0] if len(patches) == 1 else np.hstack(patches)

    def stacked(self, places: list[Indices]) -> Array:
        """x = [x1; x2] of (M1) at each place, in standard units: (2 pixels, n)."""
        shape = (2 * math.prod(self.size), sum(map(len, places)))
        limits.values("the stacked patches", shape, "lower count or size")
        X1 = self.source_scale.standard(self.cut(self.sources, places))
        X2 = self.target_scale.standard(self.cut(self.targets, places))
        return np.vstack([X1, X2])


def _image_list(name: str, images: Any) -> list[Array]:
    """Checked images, from one image, a list of them, or a stack with the images first."""
    listed = isinstance(images, list | tuple) and len(images) > 0 and np.ndim(images[0]) >= 2
    colour_channels = 4
    if listed or (getattr(images, "ndim", 0) == 3 and images.shape[-1] > colour_channels):
        return [checks.image(f"{name}[{number}]", image) for number, image in enumerate(images)]
    return [checks.image(name, images)]


def _tiles(shape: tuple[int, int]) -> list[Window]:
    """Windows that share out an image, with sides of at least `TILE` where it has room."""
    edges = (np.linspace(0, side, max(1, side // TILE) + 1).astype(int) for side in shape)
    return list(product(*([slice(*ends) for ends in pairwise(each)] for each in edges)))
