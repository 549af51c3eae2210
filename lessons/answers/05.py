import numpy as np
from scipy.special import expit

from dlkit.teach.exercises import exercise


@exercise(
    cases=lambda: [(np.array([0.04, 2]), 1.0, 2), (np.array([1.4, 6.3]), 0.08, 200)],
    hints=["`energy` is $\\|x - m\\|_2^2$, and is already squared.", "Use `np.log` and `np.pi`."],
    mistakes={
        "The second term is missing: a wide bell curve is also a low one.": (
            lambda energy, sigma, d: -energy / (2 * sigma**2)
        ),
        "Every one of the `d` pixels pays the second term.": (
            lambda energy, sigma, d: -energy / (2 * sigma**2) - np.log(sigma * np.sqrt(2 * np.pi))
        ),
    },
)
def log_density(energy, sigma, d):
    """log N for d pixels whose squared distances from their means add up to `energy`."""
    return -energy / (2 * sigma**2) - d * np.log(sigma * np.sqrt(2 * np.pi))


@exercise(
    cases=lambda: [
        (np.array([-0.02, -0.98]), np.array([-1.0, 0]), 0.5),
        (np.array([2000.0, -3000, 900]), np.array([1999.0, -3002, 905]), 0.2),
    ],
    hints=[
        "Form the log odds first, with no `np.exp` at all.",
        "If you get `nan`, you have exponentiated a log-likelihood on its own.",
    ],
    mistakes={
        "That is (M2), the probability that the patch does *not* correspond.": (
            lambda p0, p1, prior: expit(p1 - p0 - np.log((1 - prior) / prior))
        ),
        "The prior is missing.": lambda p0, p1, prior: expit(p0 - p1),
        "`prior` is the share that does *not* correspond, so its ratio is upside down.": (
            lambda p0, p1, prior: expit(p0 - p1 + np.log(prior / (1 - prior)))
        ),
    },
)
def safe_confidence(log_p0, log_p1, prior):
    """(M6) from arrays of the two log-likelihoods, which may be in the thousands."""
    log_odds = log_p0 - log_p1 + np.log((1 - prior) / prior)
    return 1 / (1 + np.exp(-log_odds))


@exercise(
    cases=lambda: [(np.array([1, 1, 1, 1, 0, 0, 0]) == 1, np.array([0, 0, 1, 1, 0, 1, 1]) == 1)],
    hints=[
        "`~kept` are the rejected patches, and `~kept & noisy` those that were rightly rejected.",
        "Both shares have the same numerator. `np.sum` counts the `True` entries.",
    ],
    mistakes={
        "The two are the wrong way round.": (
            lambda kept, noisy: (np.mean(~kept[noisy]), np.mean(noisy[~kept]))
        ),
        "It is the *rejected* patches that claim to be noise.": (
            lambda kept, noisy: (np.mean(noisy[kept]), np.mean(kept[noisy]))
        ),
    },
)
def precision_and_recall(kept, noisy):
    """The pair (precision, recall), from two boolean arrays with one entry per patch."""
    caught = np.sum(~kept & noisy)
    return caught / np.sum(~kept), caught / np.sum(noisy)


@exercise(
    cases=lambda: [(np.array([-3, -1, 0.5, 2, 3, 12]), stakes) for stakes in (1, 10)],
    hints=[
        "With confidence $p$, keeping costs `stakes` times $1 - p$ on average, and discarding $p$.",
        "So keep if $p / (1 - p)$ is at least `stakes`. The log odds are the log of that ratio.",
    ],
    mistakes={
        "Compare log odds with a logarithm.": lambda log_odds, stakes: log_odds >= stakes,
        "Higher stakes should keep fewer patches.": (
            lambda log_odds, stakes: log_odds >= -np.log(stakes)
        ),
    },
)
def keep_at_stakes(log_odds, stakes):
    """Which patches to keep, as a boolean array, from the log odds that each corresponds."""
    return log_odds >= np.log(stakes)
