"""How well two sets of intensities agree: squared differences, and mutual information.

Throughout, a and b are (n,) float64: the fixed and the moving image at the same n places.
A cost returns its value and its derivative with respect to each entry of b.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import ndimage

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.jit import kernel

Cost = Callable[[Array, Array], tuple[float, Array]]

TINY = 1e-300  # keeps the spread of a constant signal, and an empty bin, away from zero


@kernel
def ssd(a: Array, b: Array) -> float:
    """The sum of squared differences, per pixel: sum_i (a_i - b_i)^2 / n."""
    total = 0.0
    for i in range(min(len(a), len(b))):
        total += (np.float64(a[i]) - np.float64(b[i])) ** 2
    return total / len(a)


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
    return _histogram(_in_bins(a, bins)[0], _in_bins(b, bins)[0], bins)


@kernel
def ssd_cost(a: Array, b: Array) -> tuple[float, Array]:
    """The SSD once a and b have mean 0 and variance 1, which is 2 - 2 x their correlation.

    Plain SSD would depend on units, and would push a faint prediction off the bright parts.
    """
    a, _ = _standardised(a)
    b, spread = _standardised(b)
    value = ssd(a, b)
    gain = 2 / (len(a) * spread)
    for i in range(len(a)):
        b[i] = gain * ((1 - value / 2) * b[i] - a[i])
    return value, b


def mi_cost(a: Array, b: Array) -> tuple[float, Array]:
    """Minus the mutual information, with fewer bins when there are few places to fill them."""
    bins = min(max(round(math.sqrt(len(a)) / 2), 6), 32)
    (a, _), (b, bins_per_unit) = _in_bins(a, bins), _in_bins(b, bins)
    p = _histogram(a, b, bins)
    log_a_given_b = np.log((p + TINY) / (p.sum(axis=0) + TINY))
    table = _window(bins) @ log_a_given_b @ _window(bins) * (-bins_per_unit / len(a))
    return -mutual_information(p), _slopes(a, b, table)


COSTS: dict[str, Cost] = {"ssd": ssd_cost, "mi": mi_cost}


@kernel
def _standardised(values: Array) -> tuple[Array, float]:
    mean, variance, result = 0.0, 0.0, np.empty(len(values))
    for i in range(len(values)):
        mean += values[i]
    mean /= len(values)
    for i in range(len(values)):
        variance += (values[i] - mean) ** 2
    spread = math.sqrt(variance / len(values) + TINY)
    gain = 1 / spread
    for i in range(len(values)):
        result[i] = (values[i] - mean) * gain
    return result, spread


def _in_bins(values: Array, bins: int) -> tuple[Array, float]:
    """The values stretched from 0 to just under bins - 1, and the factor that does it."""
    low, high = float(values.min()), float(values.max())
    factor = (bins - 1.000001) / ((high - low) or 1.0)
    return (values - low) * factor, factor


def _histogram(a: Array, b: Array, bins: int) -> Array:
    return _window(bins) @ _count(a, b, np.zeros((bins, bins))) @ _window(bins)


@cache
def _window(bins: int) -> Array:
    """The symmetric matrix that passes a quarter of each bin to either neighbour."""
    return ndimage.convolve1d(np.eye(bins), [0.25, 0.5, 0.25], mode="nearest")


@kernel
def _count(a: Array, b: Array, p: Array) -> Array:
    share = 1 / len(a)
    for i in range(len(a)):
        j, k = int(a[i]), int(b[i])
        u, v = a[i] - j, b[i] - k
        p[j, k] += share * (1 - u) * (1 - v)
        p[j, k + 1] += share * (1 - u) * v
        p[j + 1, k] += share * u * (1 - v)
        p[j + 1, k + 1] += share * u * v
    return p


@kernel
def _slopes(a: Array, b: Array, table: Array) -> Array:
    """The derivative of sum_jk table_jk (n p_jk) with respect to each b_i."""
    slopes = np.empty(len(a))
    for i in range(len(a)):
        j, k = int(a[i]), int(b[i])
        u = a[i] - j
        slopes[i] = (1 - u) * (table[j, k + 1] - table[j, k])
        slopes[i] += u * (table[j + 1, k + 1] - table[j + 1, k])
    return slopes
