import numpy as np

from dlkit.multimodal import confidence as paper
from dlkit.teach.exercises import exercise

R = np.array([1.0, 1, 25, 3, 2.5, 9])
V = np.array([9.0, 2, 26, 14, 6, 20])
KEPT = np.array([True, True, False, True, False, True])


@exercise(
    cases=lambda: [(R[:3], np.array([1.0, 1, 0]), 1), (R, np.linspace(0.9, 0.1, 6), 200)],
    hints=["The formula gives the *square* of sigma.", "Divide by `d * q.sum()`."],
    mistakes={
        "That is the variance. Take its square root.": lambda r, q, d: q @ r / (d * q.sum()),
        "Divide by the total weight, not by the number of patches.": (
            lambda r, q, d: np.sqrt(np.mean(q * r) / d)
        ),
        "Each energy is a sum over `d` pixels.": lambda r, q, d: np.sqrt(q @ r / q.sum()),
    },
)
def weighted_sigma(energy, q, d):
    """The sigma that best fits patches of d pixels with these squared residuals and weights q."""
    return np.sqrt(np.sum(q * energy) / (d * np.sum(q)))


@exercise(
    cases=lambda: [(R, V, KEPT, sigma1, 2) for sigma1 in (2.0, 3.0)],
    hints=[
        "With weights of 0 and 1, $\\sigma_0^2$ is `r[kept].mean() / d`.",
        "Judge every patch, including those that were rejected before.",
    ],
    mistakes={
        "Estimate sigma0 from the kept patches alone.": (
            lambda r, v, kept, sigma1, d: r <= r.mean() / d / sigma1**2 * v
        ),
        "A rejected patch must be able to return.": (
            lambda r, v, kept, sigma1, d: kept & (r <= r[kept].mean() / d / sigma1**2 * v)
        ),
    },
)
def next_kept(r, v, kept, sigma1, d):
    """Estimate sigma0 from the patches `kept` so far, and return the new boolean array by (M8)."""
    variance0 = r[kept].mean() / d
    return r <= variance0 / sigma1**2 * v


@exercise(
    cases=lambda: [(np.random.default_rng(0).normal(0.5, np.linspace(0, 0.4, 40), (50, 40)), 0.25)],
    hints=["$\\sqrt{v/d}$ is `X.std(axis=0)`.", "The mean of a boolean array is a share."],
    mistakes={
        "Each patch is a column, so use `axis=0`.": lambda X, s: np.mean(X.std(axis=1) >= s),
        "Compare sigma1 with a standard deviation, not a variance.": (
            lambda X, s: np.mean(X.var(axis=0) >= s)
        ),
    },
)
def share_with_contrast(X, sigma1):
    """The share of the columns of X, (d, N), whose pixels have a standard deviation >= sigma1."""
    return np.mean(X.std(axis=0) >= sigma1)


def share_that_corresponds(r, log_p1, sigma0, prior, d):
    q = paper.confidence(paper.log_likelihood(r, sigma0, d), log_p1, prior)
    return paper.fit_sigma(r, q, d), q.mean()


@exercise(
    cases=lambda: [(R, paper.log_likelihood(V, 3.0, 2), 1.5, 0.3, 2)],
    hints=[
        "Setting the derivative to zero makes the prior the mean of $1 - q_i$.",
        "`paper.log_likelihood(r, sigma0, d)` and `paper.confidence(log_p0, log_p1, prior)` give q.",
    ],
    mistakes={"The prior is the share that does *not* correspond.": share_that_corresponds},
)
def round_with_prior(r, log_p1, sigma0, prior, d):
    """The new (sigma0, prior) after one E-step and one M-step. You may use the module `paper`."""
    q = paper.confidence(paper.log_likelihood(r, sigma0, d), log_p1, prior)
    return np.sqrt(np.sum(q * r) / (d * np.sum(q))), np.mean(1 - q)
