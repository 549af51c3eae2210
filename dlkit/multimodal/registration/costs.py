"""The metrics as functions of the pose, each with its gradient.

A pose is three numbers, all in pixels of the level so that one step length suits them all: the arc
through which the fixed image turns at its radius, and the row and column where its centre lands.
Each sample a of the fixed image then meets a value b of the moving one.
"""

import math
from collections.abc import Callable

import numpy as np

from dlkit.core.arrays import Array
from dlkit.core.jit import kernel
from dlkit.core.threads import map_each
from dlkit.multimodal.registration.metrics import TINY, binning, mutual_information, votes, window
from dlkit.multimodal.registration.pyramid import Level, Samples, count_valid
from dlkit.multimodal.registration.sampling import interpolate

Cost = Callable[[Level, Level, Array], tuple[float, Array]]

LEAST_OVERLAP = 16  # samples
FLAT = 1e-12  # added to each variance, as an overlap may be blank
NO_OVERLAP = math.inf, np.zeros(3)


def ssd_cost(fixed: Level, moving: Level, pose: Array) -> tuple[float, Array]:
    """The SSD once a and b have mean 0 and variance 1, which is 2 - 2 x their correlation.

    Plain SSD would depend on units, and would push a faint prediction off the bright parts.
    """
    sums = moments(fixed, moving, pose)
    return NO_OVERLAP if sums[0, 0] < LEAST_OVERLAP else _standardised_ssd(sums, fixed.radius)


def mi_cost(fixed: Level, moving: Level, pose: Array) -> tuple[float, Array]:
    """Minus the mutual information, with fewer bins when there are few samples to fill them."""

    def meet(samples: Samples) -> tuple[tuple[Array, Array], int]:
        b = _meet(samples, fixed, moving, pose)
        return (samples.values, b), count_valid(samples.values + b[0])

    chunks, counts = zip(*map_each(meet, fixed.samples), strict=True)
    a, b, overlap = [a for a, _ in chunks], [b[0] for _, b in chunks], sum(counts)
    if overlap < LEAST_OVERLAP:
        return NO_OVERLAP
    bins = min(max(round(math.sqrt(overlap) / 2), 6), 32)
    scales, blur = (binning(a, bins), binning(b, bins)), window(bins)
    tables = map_each(lambda pair: votes(pair[0], pair[1], *scales, bins), chunks)
    table = np.sum(tables, axis=0) / overlap
    p = blur @ table[..., 0] @ blur
    worth = blur @ np.log((p + TINY) / (p.sum(axis=0) + TINY)) @ blur  # of a vote in each bin
    gradient = np.diff(worth).ravel() @ table[:, :-1, 1:].reshape(-1, 3)
    return -mutual_information(p), -gradient / (fixed.radius, 1, 1)


COSTS: dict[str, Cost] = {"ssd": ssd_cost, "mi": mi_cost}


def moments(fixed: Level, moving: Level, pose: Array) -> Array:
    """The sums over the overlap of (1, a, b) times (1, a, b, b's three derivatives): (3, 6).

    Those below the diagonal would repeat others, and are left as zero.
    """
    first, *rest = map_each(
        lambda each: _moments(each.values, _meet(each, fixed, moving, pose)), fixed.samples
    )
    return sum(rest, first)


def _meet(samples: Samples, fixed: Level, moving: Level, pose: Array) -> Array:
    """b and its three derivatives, at each sample: (4, n)."""
    return interpolate(moving.values, samples.places, pose[0] / fixed.radius, pose[1:])


@kernel
def _moments(a: Array, b: Array) -> Array:
    sums = np.zeros((3, 6))
    count = total = squares = 0.0
    for n in range(len(a)):
        valid = not math.isnan(a[n] + b[0, n])
        x = np.float64(a[n]) if valid else 0.0
        count, total, squares = count + valid, total + x, squares + x * x
    sums[0, 0], sums[0, 1], sums[1, 1] = count, total, squares
    for m in range(4):
        total = by_a = by_b = 0.0
        for n in range(len(a)):
            valid = not math.isnan(a[n] + b[0, n])
            x, y = (a[n], b[0, n]) if valid else (0.0, 0.0)
            z = np.float64(b[m, n]) if valid else 0.0
            total, by_a, by_b = total + z, by_a + x * z, by_b + y * z
        sums[0, 2 + m], sums[1, 2 + m], sums[2, 2 + m] = total, by_a, by_b
    return sums


@kernel
def _standardised_ssd(sums: Array, radius: float) -> tuple[float, Array]:
    """2 - 2 cov(a, b) / sqrt(var a var b) and its gradient, from the `moments`."""
    covariance, gradient = np.empty((3, 6)), np.empty(3)
    for j in range(3):
        for k in range(6):
            covariance[j, k] = (sums[j, k] - sums[0, j] * sums[0, k] / sums[0, 0]) / sums[0, 0]
    aa, ab, bb = covariance[1, 1] + FLAT, covariance[1, 2], covariance[2, 2] + FLAT
    gain = -2 / math.sqrt(aa * bb)
    for k in range(3):
        gradient[k] = gain * (covariance[1, 3 + k] - ab / bb * covariance[2, 3 + k])
    gradient[0] /= radius
    return 2 + gain * ab, gradient
