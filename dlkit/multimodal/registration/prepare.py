"""A user's image and mask, checked and made into the finest level of a pyramid."""

import math

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks, limits
from dlkit.core.arrays import Array, Flags
from dlkit.core.jit import kernel
from dlkit.images.bands import map_bands, widened
from dlkit.multimodal.registration.pyramid import SMOOTHING, Level, blur

SMALLEST_SIDE = 8
THINNEST = 250  # length over width; the search turns an image on a square as long as it is


def finest_level(name: str, image: ArrayLike, mask: ArrayLike | None) -> Level:
    """The valid part of `image`, checked, freed of its units, and lightly smoothed."""
    limits.pixels(name, getattr(image, "shape", ()))
    if mask is not None and np.ma.is_masked(image):  # numpy's mask may lie under ours
        image = np.ma.filled(np.ma.asarray(image).astype(float), np.nan)
    image = checks.numeric_array(name, image, 2)
    valid = np.ones(image.shape, bool) if mask is None else _checked_mask(name, mask, image.shape)
    rows, columns = np.flatnonzero(valid.any(axis=1)), np.flatnonzero(valid.any(axis=0))
    box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    image, valid = image[box], valid[box]
    low, high = _range(name, image, valid)
    values = np.empty(image.shape, np.float32)

    def fill(band: Array, top: int) -> None:
        outer, inner = widened(top, len(band), 1)
        scaled = _rescaled(checks.for_kernel(image[outer]), valid[outer].copy(), low, high)
        blur(scaled, SMOOTHING, 1, inner.start, band)

    map_bands(fill, values)
    level = Level(values, np.array([rows[0], columns[0]], float), 1)
    # Counting samples costs time, and is needed only if most pixels are masked.
    scattered = level.area < values.size / 2 and level.sample_count < SMALLEST_SIDE**2 / 2
    if min(values.shape) < SMALLEST_SIDE or scattered:
        raise ValueError(f"{name} is too small: it needs about 8 x 8 valid pixels side by side")
    if max(values.shape) > THINNEST * min(values.shape):
        raise ValueError(f"{name} is over {THINNEST} times as long as it is wide; crop it")
    return level


def _checked_mask(name: str, mask: ArrayLike, shape: tuple[int, ...]) -> Flags:
    mask = np.asarray(mask)
    if mask.dtype != bool:
        raise ValueError(f"{name}_mask must be boolean, True where valid, not {mask.dtype}")
    if mask.shape != shape:
        raise ValueError(f"{name}_mask has shape {mask.shape}, but {name} has shape {shape}")
    if not mask.any():
        raise ValueError(f"{name}_mask is False everywhere; it must be True on valid pixels")
    return mask


def _range(name: str, image: np.ndarray, valid: Flags) -> tuple[float, float]:
    """The range of the valid pixels, short of any hot ones far beyond the rest."""
    step = np.count_nonzero(valid) // 4096 | 1

    def survey(band: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        chosen = valid[top : top + len(band)]
        seen = band.ravel() if chosen.all() else band[chosen]
        ends = np.array([seen.min(), seen.max()]) if seen.size else seen
        return ends, seen[::step].copy()

    ends, some = map(np.hstack, zip(*map_bands(survey, image), strict=True))
    least, most = float(checks.real_array(name, ends, 1).min()), float(ends.max())
    if most - least <= 1e-13 * abs(most):
        raise ValueError(f"{name} is blank: every valid pixel is {most:g}")
    some.sort()
    low, high = float(some[len(some) // 500]), float(some[-1 - len(some) // 500])
    reach = 2 * (high - low) if high - low > 1e-6 * (most - least) else math.inf
    return max(least, low - reach), min(most, high + reach)


@kernel
def _rescaled(image: Array, valid: Flags, low: float, high: float) -> Array:
    result = np.empty(image.shape, np.float32)
    for i in range(image.shape[0]):
        for j in range(image.shape[1]):
            value = min(max((image[i, j] - low) * (1 / (high - low)), 0.0), 1.0)
            result[i, j] = value if valid[i, j] else np.nan
    return result
