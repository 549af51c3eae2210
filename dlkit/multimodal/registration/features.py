"""What two images of one scene share when their lighting or contrast differs."""

import math

import numpy as np
import scipy

from dlkit.core.arrays import Array
from dlkit.core.jit import kernel
from dlkit.images.bands import map_bands
from dlkit.multimodal.registration.pyramid import Level, zero_filled

REACH = 3  # neighbours on each side of a pixel that make its local mean


def unshaded(level: Level, spacing: int = 1) -> Level:
    """The image without its shading, squashed so that no small bright part outvotes the rest.

    Shading is the mean of 7 x 7 neighbours that lie `spacing` pixels apart.
    """
    pad, values = REACH * spacing, np.empty_like(level.values)
    padded = np.full(np.add(values.shape, 2 * pad), np.nan, np.float32)
    padded[pad:-pad, pad:-pad] = level.values
    map_bands(lambda band, top: _high_pass(padded[top:], spacing, band), values)
    gain = 1 / (2 * math.sqrt(level.holding(values).power) + 1e-6)
    map_bands(lambda band, _: np.tanh(gain * band, out=band), values)
    return level.holding(values)


def edges(level: Level) -> Level:
    """The length of the gradient, which is large in the same places whatever the contrast."""
    down, across = np.gradient(level.values)
    return level.holding(np.sqrt(down**2 + across**2))


def grain(level: Level) -> float:
    """How many pixels make one independent measurement: the sum of the squared autocorrelation."""
    size = [scipy.fft.next_fast_len(n) for n in level.values.shape]
    power = np.abs(scipy.fft.fft2(zero_filled(level.values), size)).astype(float) ** 2 + 1e-30
    return float(np.mean(power**2) / np.mean(power) ** 2) / 2  # sampling noise doubles the sum


@kernel
def _high_pass(padded: Array, spacing: int, result: Array) -> None:
    """Each pixel minus the mean of its neighbours, which count only as valid opposite pairs.

    A lopsided mean would draw the outline of the image, and two outlines match at zero shift.
    """
    pad, counts = REACH * spacing, np.empty(result.shape[1], np.float32)
    for i in range(len(result)):
        centre, total = padded[i + pad, pad:], result[i]
        total.fill(0)
        counts.fill(0)
        for down in range(0, pad + 1, spacing):
            below, above = padded[i + pad + down], padded[i + pad - down]
            for j in range(len(total)):
                bumps = count = np.float32(0)
                for k in range(2 * REACH + 1):
                    ahead, behind = np.uint64(j + k * spacing), np.uint64(j + 2 * pad - k * spacing)
                    bump = (centre[j] - below[ahead]) + (centre[j] - above[behind])
                    used = (bump == bump) & ((down > 0) | (k >= REACH))  # each pair only once
                    bumps += bump if used else np.float32(0)
                    count += np.float32(used)
                total[j] += bumps
                counts[j] += count
        for j in range(len(total)):
            total[j] /= counts[j]
