"""Paper M's confidence that a stacked patch x = [x1; x2] corresponds: (M2) to (M6), and (M8).

Under h = 0 a patch corresponds: it is D a plus noise of standard deviation sigma0. Under h = 1 it
does not: it is its own mean plus noise of standard deviation sigma1. `prior` is p(h = 1).
X is (d, n), and the other arrays hold one number per patch.
"""

import math

import numpy as np
import scipy

from dlkit.core.arrays import Array, Flags
from dlkit.core.jit import kernel


def residual_energy(X: Array, D: Array, A: Array) -> Array:
    """r = |x - D a|^2, the left side of (M8): what the dictionary leaves unexplained."""
    residuals = X.T - A.T @ D.T  # transposed, because a patch's pixels lie together in memory
    return np.vecdot(residuals, residuals)


def centred_energy(X: Array) -> Array:
    """v = |x - mu 1|^2, on the right of (M8): what the patch's own mean mu leaves unexplained."""
    return np.sum((X - X.mean(axis=0)) ** 2, axis=0)


def log_likelihood(energy: Array, sigma: float, d: int) -> Array:
    """(M3): the log density of d independent N(0, sigma^2) values whose squares sum to `energy`.

    With r and sigma0 this is log p(x | h = 0). With v and sigma1 it is log p(x | h = 1).
    """
    return -energy / (2 * sigma**2) - d * np.log(sigma * math.sqrt(2 * math.pi))


@kernel
def confidence(log_p0: Array, log_p1: Array, prior: float) -> Array:
    """(M6): p(h = 0 | x) from the two log-likelihoods. (M2), p(h = 1 | x), is one minus this.

    The densities themselves would overflow, so Bayes' rule is divided through by its numerator.
    """
    posterior = np.empty(len(log_p0))
    for i in range(len(posterior)):
        log_odds = log_p0[i] - log_p1[i] + np.log((1 - prior) / prior)
        posterior[i] = 1 / (1 + np.exp(-log_odds))
    return posterior


def decide(posterior: Array) -> Flags:
    """(M5): keep a patch if p(h = 0 | x) is at least a half."""
    return posterior >= 0.5


def bayes_rule(
    r: Array, v: Array, sigma0: float, sigma1: float, d: int, prior: float = 0.5
) -> Flags:
    """The patches to keep according to (M3), (M6) and (M5)."""
    return decide(confidence(log_likelihood(r, sigma0, d), log_likelihood(v, sigma1, d), prior))


def threshold_rule(r: Array, v: Array, sigma0: float, sigma1: float) -> Flags:
    """(M8): keep a patch if r <= c v, where c = sigma0^2 / sigma1^2.

    This is `bayes_rule` at equal priors, less a term d log(sigma1 / sigma0) in the log odds.
    """
    return r <= (sigma0 / sigma1) ** 2 * v


def fit_sigma(energy: Array, weights: Array | Flags, d: int) -> float:
    """The update of theta in Algorithm 1: the sigma under which (M3) best fits these patches.

    For sigma0 give r and the kept patches; for sigma1, v and the rejected ones.
    """
    return math.sqrt(np.average(energy, weights=weights) / d)


def marginal_log_likelihood(log_p0: Array, log_p1: Array, prior: float = 0.5) -> float:
    """(M4): l(theta), the sum over patches of log(p(x, h = 0) + p(x, h = 1))."""
    return float(np.sum(np.logaddexp(log_p0 + np.log(1 - prior), log_p1 + np.log(prior))))


def expected_log_likelihood(q: Array, log_p0: Array, log_p1: Array, prior: float = 0.5) -> float:
    """Q of section 2.3: the mean of log p(x, h) when each patch has h = 0 with probability q."""
    return float(np.sum(q * (log_p0 + np.log(1 - prior)) + (1 - q) * (log_p1 + np.log(prior))))


def lower_bound(q: Array, log_p0: Array, log_p1: Array, prior: float = 0.5) -> float:
    """Q plus the entropy of q. It never exceeds (M4), and touches it when q is (M6)."""
    entropy = np.sum(scipy.special.entr(q) + scipy.special.entr(1.0 - q))
    return expected_log_likelihood(q, log_p0, log_p1, prior) + float(entropy)
