"""What makes one dictionary better than another: loss and risk (D3 to D7, and section 5.2)."""

from collections.abc import Callable

import numpy as np

from dlkit.core import checks
from dlkit.core.arrays import Array, Seed
from dlkit.inverse.forward import reconstruct
from dlkit.inverse.operators import Operator, observe
from dlkit.inverse.problem import Problem

Recover = Callable[[Array], Array]  # any method at all: data in, image out


def loss(x: Array, m: Array) -> float:
    """1/2 |x - m|^2, for an estimate x of the true image m (D3). A stack's losses add up."""
    if np.shape(x) != np.shape(m):
        raise ValueError(f"x has shape {np.shape(x)}, but m has shape {np.shape(m)}")
    return float(np.sum(np.subtract(x, m, dtype=np.float64) ** 2) / 2)


def noiseless_estimate(problem: Problem, D: Array, m: Array) -> Array:
    """Phi u, for the u of least smoothed |u|_1 with J Phi u = J m (D4); `problem` is noiseless."""
    return reconstruct(problem.but(data=problem.J(m)), D).image


def noisy_estimate(problem: Problem, D: Array, m: Array, noise: float, seed: Seed = 0) -> Array:
    """Phi u, for the u that minimises 1/2 |J Phi u - J m - eta|^2 + alpha |u|_1, smoothed (D5)."""
    return reconstruct(problem.but(data=observe(problem.J, m, noise, seed)), D).image


def risk(
    recover: Recover, J: Operator, m: Array, noise: float, draws: int = 10, seed: Seed = 0
) -> float:
    """The expected loss over the noise (D6), estimated from a number of `draws`."""
    random, draws = checks.generator(seed), checks.count("draws", draws)
    return sum(loss(recover(observe(J, m, noise, random)), m) for _ in range(draws)) / draws


def empirical_risk(
    recover: Recover, J: Operator, images: Array, noise: float, draws: int = 1, seed: Seed = 0
) -> float:
    """The mean risk over a stack of examples, which the best dictionary minimises (D7)."""
    images, random = checks.float_array("images", images, 3), checks.generator(seed)
    return sum(risk(recover, J, m, noise, draws, random) for m in images) / len(images)


def loss_reduction(before: float, after: float) -> float:
    """(L(D_0) - L(D_t)) / L(D_0), the paper's score (section 5.2). A bad start inflates it."""
    before = checks.number("before", before)
    return (before - checks.number("after", after, zero_allowed=True)) / before


def psnr(x: Array, m: Array, peak: float = 1.0) -> float:
    """10 log10(peak^2 / mean squared error), in decibels, without clipping x."""
    x, m = checks.real_array("x", x, 1, 2, 3), checks.real_array("m", m, 1, 2, 3)
    peak = checks.number("peak", peak)
    error = 2 * loss(x, m) / np.size(m)
    return float(10 * np.log10(peak**2 / error)) if error else np.inf
