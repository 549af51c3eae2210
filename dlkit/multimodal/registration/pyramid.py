"""An image at ever coarser scales. NaN marks what is not valid."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dlkit.core.arrays import Array
from dlkit.core.jit import kernel
from dlkit.core.threads import map_each
from dlkit.images.bands import map_bands
from dlkit.multimodal.registration.sampling import interpolate, lattice

CHUNK_SAMPLES = 50_000
SMOOTHING = np.array([0.25, 0.5, 0.25], np.float32)


class Samples(NamedTuple):
    """(2, n) rows and columns from the centre of a level, and its n values there."""

    places: Array
    values: Array


@dataclass(frozen=True, eq=False)
class Level:
    """Pixel (i, j) of the float32 `values` lies at `origin + scale * (i, j)` in the image."""

    values: Array
    origin: Array
    scale: int

    @cached_property
    def area(self) -> int:
        return sum(map_bands(lambda band, _: count_valid(band), self.values))

    @cached_property
    def power(self) -> float:
        """The mean square of the valid pixels."""
        energy = sum(map_bands(lambda band, _: _energy(band.ravel()), self.values))
        return energy / max(self.area, 1)

    @cached_property
    def middle(self) -> Array:
        """The centre, in pixels of this level."""
        return (np.array(self.values.shape) - 1) / 2

    @cached_property
    def radius(self) -> float:
        """The root-mean-square distance from the centre, in pixels of this level."""
        return math.hypot(*self.values.shape) / math.sqrt(12)

    @cached_property
    def samples(self) -> list[Samples]:
        """The level at evenly scattered places, in chunks.

        On the pixel grid, interpolation would smooth some shifts more than others and bias them.
        """
        height, width = self.values.shape
        total = min(self.values.size, 2**14 + self.values.size // 16)

        def chunk(first: int) -> Samples:
            places = lattice(height - 1, width - 1, first, min(first + CHUNK_SAMPLES, total), total)
            return Samples(places, interpolate(self.values, places, 0.0, self.middle)[0].copy())

        return map_each(chunk, range(0, total, CHUNK_SAMPLES))

    @cached_property
    def sample_count(self) -> int:
        return sum(count_valid(chunk.values) for chunk in self.samples)

    def shrunk(self, factor: int) -> "Level":
        """Lightly smoothed, then averaged over squares of `factor` pixels."""
        taps = np.convolve(SMOOTHING, np.ones(factor, np.float32) / factor)
        small = np.empty([side // factor for side in self.values.shape], np.float32)
        map_bands(lambda band, top: blur(self.values, taps, factor, top, band), small)
        return Level(small, self.origin + self.scale * (factor - 1) / 2, self.scale * factor)

    def holding(self, values: Array) -> "Level":
        return replace(self, values=values)


def pyramids(fixed: Level, moving: Level, area: int) -> list[tuple[Level, Level]]:
    """Both images from fine to coarse, halved for as long as each keeps `area` valid pixels."""
    levels = [(fixed, moving)]
    while all(x.area >= 4 * area and min(x.values.shape) >= 16 for x in levels[-1]):
        fixed, moving = fixed.shrunk(2), moving.shrunk(2)
        levels.append((fixed, moving))
    return levels


def count_valid(values: Array) -> int:
    return values.size - int(np.count_nonzero(np.isnan(values)))


def zero_filled(values: Array) -> Array:
    return np.where(np.isnan(values), 0, values)


@kernel
def _energy(values: Array) -> float:
    total = 0.0
    for n in range(len(values)):
        total += 0.0 if math.isnan(values[n]) else values[n] * values[n]
    return total


@kernel
def blur(image: Array, taps: Array, stride: int, first: int, result: Array) -> None:
    """Weighted means of the valid pixels, wherever those carry over a quarter of the weight.

    `result` takes the rows from `first` on. `down` and `both` hold a weighted sum above its weight.
    """
    (height, width), zero = image.shape, np.float32(0)
    down, both = np.empty((2, width + 2), np.float32), np.empty((2, width), np.float32)
    for i in range(len(result)):
        down.fill(0)
        both.fill(0)
        for k in range(len(taps)):
            row, tap = (first + i) * stride + k - 1, taps[k]
            for j in range(width if 0 <= row < height else 0):
                value = image[row, j]
                down[0, j + 1] += tap * value if value == value else zero
                down[1, j + 1] += tap if value == value else zero
        for k in range(len(taps)):
            for j in range(width - stride + 1):
                both[0, j] += taps[k] * down[0, np.uint64(j + k)]
                both[1, j] += taps[k] * down[1, np.uint64(j + k)]
        for j in range(width):
            both[0, j] = both[0, j] / both[1, j] if both[1, j] > 0.25 else np.float32(np.nan)
        for j in range(result.shape[1]):
            result[i, j] = both[0, np.uint64(j * stride)]
