"""How well two sets of intensities agree: squared differences, and mutual information.

Throughout, a and b are (n,): the fixed and the moving image at the same n places.
"""

from functools import cache

import numpy as np
import scipy

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.jit import kernel

TINY = 1e-300  # keeps an empty bin away from zero


def ssd(a: Array, b: Array) -> float:
    """The sum of squared differences, per pixel: sum_i (a_i - b_i)^2 / n."""
    return float(np.mean(np.subtract(a, b, dtype=float) ** 2))


def mutual_information(p: Array) -> float:
    """sum_jk p_jk log(p_jk / (p_j p_k)) in nats, for a joint histogram p that sums to 1."""
    independent = p.sum(axis=1, keepdims=True) * p.sum(axis=0, keepdims=True)
    return float(np.sum(p * np.log((p + TINY) / (independent + TINY))))


def joint_histogram(a: Array, b: Array, bins: int = 32) -> Array:
    """p_jk, the share of places where a is in bin j and b in bin k: (bins, bins).

    Each value is shared among its nearest bins, so p changes smoothly as an image moves.
    """
    a, b = checks.float_array("a", a, 1), checks.float_array("b", b, 1)
    if len(a) != len(b):
        raise ValueError(f"a has {len(a)} values, but b has {len(b)}")
    bins = checks.count("bins", bins, least=2)
    counts = votes(a, b[None], binning([a], bins), binning([b], bins), bins)[..., 0]
    return window(bins) @ counts @ window(bins) / len(a)


def binning(chunks: list[Array], bins: int) -> tuple[float, float]:
    """The offset and the gain that stretch some values from 0 to just under bins - 1."""
    low = float(np.fmin.reduce([np.fmin.reduce(values) for values in chunks]))
    high = float(np.fmax.reduce([np.fmax.reduce(values) for values in chunks]))
    return low, (bins - 1.000001) / ((high - low) or 1.0)


@cache
def window(bins: int) -> Array:
    """The symmetric matrix that passes a quarter of each bin to either neighbour."""
    return scipy.ndimage.convolve1d(np.eye(bins), [0.25, 0.5, 0.25], mode="nearest")


@kernel
def votes(
    a: Array, b: Array, a_bins: tuple[float, float], b_bins: tuple[float, float], bins: int
) -> Array:
    """Share each pair (a, b[0]) that has no NaN among four bins, and count them in [j, k, 0].

    Any further row m of b is a rate at which b[0] changes. Then [j, k, m] is the rate at which
    votes flow from bin (j, k) to (j, k + 1).
    """
    table, one = np.zeros((bins, bins, len(b))), np.uint32(1)
    for i in range(len(a)):
        x, y = (a[i] - a_bins[0]) * a_bins[1], (b[0, i] - b_bins[0]) * b_bins[1]
        if x + y == x + y:
            j, k = np.uint32(x), np.uint32(y)
            u, v = x - j, y - k
            table[j, k, 0] += (1 - u) * (1 - v)
            table[j, k + one, 0] += (1 - u) * v
            table[j + one, k, 0] += u * (1 - v)
            table[j + one, k + one, 0] += u * v
            for m in range(1, len(b)):
                table[j, k, m] += (1 - u) * b_bins[1] * b[m, i]
                table[j + one, k, m] += u * b_bins[1] * b[m, i]
    return table
