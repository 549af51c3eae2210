import numpy as np

import dlkit as dl
from dlkit.teach.exercises import exercise

RANDOM = np.random.default_rng(0)
BY_HAND = np.array([[1.0, 0, -1], [-1, 0, 1]]), np.array([[1.0, 1, 1], [-1, -1, -1]])
LARGER = RANDOM.random((9, 5)), RANDOM.random((9, 5))


@exercise(
    cases=lambda: [BY_HAND, LARGER],
    hints=[
        "First subtract each column's mean, `Y - Y.mean(axis=0)`, and likewise for `F`.",
        "Both averages are over a patch, so sums over `axis=0` will do.",
    ],
    mistakes={
        "Subtract each patch's mean first.": (
            lambda Y, F: np.sum((Y - F) ** 2, axis=0) / np.sum(Y**2 + F**2, axis=0)
        ),
        "That is the numerator alone.": lambda Y, F: np.var(Y - F, axis=0),
    },
)
def patch_discordance(Y, F):
    """s for each column of the target patches Y and predicted patches F: (N,)."""
    Y, F = Y - Y.mean(axis=0), F - F.mean(axis=0)
    return np.sum((Y - F) ** 2, axis=0) / np.sum(Y**2 + F**2, axis=0)


def downhill(x, D, a, L):
    return a + D.T @ (x - D @ a) / L


@exercise(
    cases=lambda: [
        (np.array([-2.0]), np.array([[1.0, -1]]), np.zeros(2), 0.5, 2.0),
        (np.array([3.0, -4]), np.array([[1, 0, 0.6], [0, 1, 0.8]]), np.array([1, 0, 0.5]), 1, 2.0),
    ],
    hints=[
        "For $a \\ge 0$ the penalty is $\\lambda a$, so the derivative vanishes at $z - \\lambda$.",
        "If that is negative, the best allowed weight is 0: use `np.maximum(..., 0)`.",
    ],
    mistakes={
        "That is the signed soft threshold. A weight that would be negative must be zero.": (
            lambda x, D, a, penalty, L: dl.soft_threshold(downhill(x, D, a, L), penalty / L)
        ),
        "The threshold is the penalty divided by `L`.": (
            lambda x, D, a, penalty, L: np.maximum(downhill(x, D, a, L) - penalty, 0)
        ),
        "The weights that stay positive must still shrink.": (
            lambda x, D, a, penalty, L: np.maximum(downhill(x, D, a, L), 0)
        ),
    },
)
def positive_step(x, D, a, penalty, L):
    """The code after one ISTA step from a, when no weight may be negative: (atoms,)."""
    z = a + D.T @ (x - D @ a) / L
    return np.maximum(z - penalty / L, 0)


@exercise(
    cases=lambda: [(np.array([[0, 1, 1], [2, 0, 1]]), np.array([[5.0, 1, 2], [7, 3, 6]]), 3)],
    hints=["`target[source == value]` are the pixels that have one value.", "A loop is fine."],
    mistakes={
        "Those are sums. Divide each by its number of pixels.": (
            lambda source, target, levels: np.bincount(source.ravel(), target.ravel())
        ),
    },
)
def lookup_table(source, target, levels):
    """For each source value, the mean of the target over the pixels that have it: (levels,)."""
    return np.array([target[source == value].mean() for value in range(levels)])


EXPECTED = 1 + 9 * RANDOM.random((25, 6))
COUNTS = RANDOM.poisson(np.hstack([EXPECTED[:, :3], EXPECTED[::-1, 3:]]))


@exercise(
    cases=lambda: [(COUNTS, EXPECTED)],
    hints=[
        "The second story expects `counts.mean(axis=0)` photons at every pixel of a patch.",
        "Sum `counts * np.log(F) - F` over `axis=0` for each story, and subtract.",
    ],
    mistakes={
        "That is the first story alone. Subtract the second.": (
            lambda K, F: np.sum(K * np.log(F) - F, axis=0)
        ),
        "The term $-f$ is missing: without it, a brighter prediction would always win.": (
            lambda K, F: np.sum(K * np.log(F / K.mean(axis=0)), axis=0)
        ),
    },
)
def poisson_log_odds(counts, F):
    """For each column of `counts` and of positive predictions F, both (d, N), the log odds: (N,)."""
    mean = np.maximum(counts.mean(axis=0), 1e-12)  # a patch may have no photons at all
    return np.sum(counts * np.log(F) - F, axis=0) - np.sum(counts * np.log(mean) - mean, axis=0)
