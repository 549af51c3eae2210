"""An image at ever coarser scales, and its values between pixels. NaN marks what is not valid."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks, limits
from dlkit.core.arrays import Array, Flags
from dlkit.core.jit import kernel

SMALLEST_SIDE = 8
THINNEST = 250  # length over width; the search turns an image on a square as long as it is
GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class Level:
    """Pixel (i, j) of the float32 `values` lies at `origin + scale * (i, j)` in the image."""

    values: Array
    origin: Array
    scale: int

    @cached_property
    def area(self) -> int:
        return self.values.size - int(np.count_nonzero(np.isnan(self.values)))

    @cached_property
    def power(self) -> float:
        """The mean square of the valid pixels."""
        return float(np.nansum(self.values**2)) / max(self.area, 1)

    @cached_property
    def centre(self) -> Array:
        return self.origin + self.scale * (np.array(self.values.shape) - 1) / 2

    @cached_property
    def radius(self) -> float:
        """The root-mean-square distance from the centre, in pixels of this level."""
        return math.hypot(*self.values.shape) / math.sqrt(12)

    @cached_property
    def samples(self) -> Array:
        """(3, n): row and column from the centre, and value, at evenly scattered places.

        On the pixel grid, interpolation would smooth some shifts more than others and bias them.
        """
        size = self.values.size
        samples = np.empty((3, min(size, 2**14 + size // 16)))
        return samples[:, : _scatter(self.values, samples)].copy()

    def shrunk(self, factor: int) -> "Level":
        """Lightly smoothed, then averaged over squares of `factor` pixels."""
        taps = np.convolve([0.25, 0.5, 0.25], np.full(factor, 1 / factor))
        origin = self.origin + self.scale * (factor - 1) / 2
        return Level(_blur(self.values, taps, factor), origin, self.scale * factor)

    def holding(self, values: Array) -> "Level":
        return replace(self, values=values)


def finest_level(name: str, image: ArrayLike, mask: ArrayLike | None) -> Level:
    """The valid part of `image`, checked, freed of its units, and lightly smoothed."""
    limits.pixels(name, getattr(image, "shape", ()))
    image = checks.real_array(name, image, 2) if mask is None else np.asanyarray(image)
    valid = np.ones(image.shape, bool) if mask is None else _checked_mask(name, mask, image.shape)
    rows, columns = np.flatnonzero(valid.any(axis=1)), np.flatnonzero(valid.any(axis=0))
    box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    image, valid = image[box], valid[box]
    low, high = _range(name, checks.real_array(name, image[valid], 1))
    values = np.full(image.shape, np.nan, np.float32)
    for top in range(0, len(image), 256):  # in bands, to avoid a float64 copy of the whole
        band = slice(top, top + 256)
        scaled = (image[band].astype(np.float64).clip(low, high) - low) / (high - low)
        np.copyto(values[band], scaled, where=valid[band])
    level = Level(values, np.array([rows[0], columns[0]], float), 1).shrunk(1)
    if min(values.shape) < SMALLEST_SIDE or level.samples.shape[1] < SMALLEST_SIDE**2 / 2:
        raise ValueError(f"{name} is too small: it needs about 8 x 8 valid pixels side by side")
    if max(values.shape) > THINNEST * min(values.shape):
        raise ValueError(f"{name} is over {THINNEST} times as long as it is wide; crop it")
    return level


def pyramids(fixed: Level, moving: Level, area: int) -> list[tuple[Level, Level]]:
    """Both images from fine to coarse, halved for as long as each keeps `area` valid pixels."""
    levels = [(fixed, moving)]
    while all(x.area >= 4 * area and min(x.values.shape) >= 16 for x in levels[-1]):
        fixed, moving = fixed.shrunk(2), moving.shrunk(2)
        levels.append((fixed, moving))
    return levels


def _checked_mask(name: str, mask: ArrayLike, shape: tuple[int, ...]) -> Flags:
    mask = np.asarray(mask)
    if len(shape) != 2:
        raise ValueError(f"{name} must be 2-D, but has shape {shape}")
    if mask.dtype != bool:
        raise ValueError(f"{name}_mask must be boolean, True where valid, not {mask.dtype}")
    if mask.shape != shape:
        raise ValueError(f"{name}_mask has shape {mask.shape}, but {name} has shape {shape}")
    if not mask.any():
        raise ValueError(f"{name}_mask is False everywhere; it must be True on valid pixels")
    return mask


def _range(name: str, values: np.ndarray) -> tuple[float, float]:
    """The range of `values`, short of any hot pixels far beyond the rest."""
    least, most = float(values.min()), float(values.max())
    if most - least <= 1e-13 * abs(most):
        raise ValueError(f"{name} is blank: every valid pixel is {most:g}")
    some = np.sort(values[:: len(values) // 4096 | 1])
    low, high = float(some[len(some) // 500]), float(some[-1 - len(some) // 500])
    reach = 2 * (high - low) if high - low > 1e-6 * (most - least) else math.inf
    return max(least, low - reach), min(most, high + reach)


@kernel
def _blur(image: Array, taps: Array, stride: int) -> Array:
    """Weighted means of the valid pixels, wherever those carry over a quarter of the weight."""
    height, width = image.shape
    result = np.empty((height // stride, width // stride), np.float32)
    sums, weights = np.empty(width + 3), np.empty(width + 3)
    for i in range(result.shape[0]):
        for j in range(width + 3):
            sums[j] = weights[j] = 0.0
        for k in range(len(taps)):
            row, tap = i * stride + k - 1, taps[k]
            for j in range(width if 0 <= row < height else 0):
                value = image[row, j]
                sums[j + 1] += tap * value if value == value else 0.0
                weights[j + 1] += tap if value == value else 0.0
        for j in range(result.shape[1]):
            total = weight = 0.0
            for k in range(len(taps)):
                total += taps[k] * sums[j * stride + k]
                weight += taps[k] * weights[j * stride + k]
            result[i, j] = total / weight if weight > 0.25 else np.nan
    return result


@kernel
def _bilinear(image: Array, row: float, column: float) -> tuple[float, float, float]:
    """The image between its pixels, and its slopes down and across."""
    inside = (row >= 0) & (row < image.shape[0] - 1) & (column >= 0) & (column < image.shape[1] - 1)
    # Signed indices or an early return would make this several times slower.
    i, j, one = np.uint32(row * inside), np.uint32(column * inside), np.uint32(1)
    u, v = row - i, column - j
    upper, lower = image[i, j + one] - image[i, j], image[i + one, j + one] - image[i + one, j]
    top, bottom = image[i, j] + v * upper, image[i + one, j] + v * lower
    return top + u * (bottom - top) if inside else np.nan, bottom - top, upper + u * (lower - upper)


@kernel
def _scatter(image: Array, samples: Array) -> int:
    """Sample the image on a golden-ratio lattice, and return how many places were valid."""
    height, width, count = image.shape[0] - 1, image.shape[1] - 1, 0
    for n in range(samples.shape[1]):
        row, column = (n + 0.5) / samples.shape[1] * height, (n * GOLDEN - int(n * GOLDEN)) * width
        samples[0, count], samples[1, count] = row - height / 2, column - width / 2
        samples[2, count] = _bilinear(image, row, column)[0]
        count += not math.isnan(samples[2, count])
    return count


@kernel
def pair_up(samples: Array, image: Array, pose: Array, radius: float, pairs: Array) -> int:
    """Lay `samples` on `image`, turned by pose[0] / radius radians and centred on pose[1:].

    For each that lands on valid pixels, fill a column of the (5, n) `pairs` with its value, the
    image's, and the derivatives of the image's with respect to the pose. Returns their number.
    """
    cos, sin, count = math.cos(pose[0] / radius), math.sin(pose[0] / radius), 0
    for n in range(samples.shape[1]):
        row = cos * samples[0, n] - sin * samples[1, n]
        column = sin * samples[0, n] + cos * samples[1, n]
        value, down, across = _bilinear(image, row + pose[1], column + pose[2])
        if not math.isnan(value):
            pairs[0, count], pairs[1, count] = samples[2, n], value
            pairs[2, count] = (across * row - down * column) / radius
            pairs[3, count], pairs[4, count] = down, across
            count += 1
    return count


@kernel
def turn(image: Array, radians: Array, canvases: Array) -> None:
    """Draw `image`, turned by each angle, in the middle of the left square of each canvas."""
    middle = (canvases.shape[1] - 1) / 2
    for n in range(len(radians)):
        cos, sin = math.cos(radians[n]), math.sin(radians[n])
        for i in range(canvases.shape[1]):
            for j in range(canvases.shape[1]):
                row = cos * (i - middle) + sin * (j - middle) + (image.shape[0] - 1) / 2
                column = cos * (j - middle) - sin * (i - middle) + (image.shape[1] - 1) / 2
                value = _bilinear(image, row, column)[0]
                canvases[n, i, j] = 0.0 if math.isnan(value) else value
