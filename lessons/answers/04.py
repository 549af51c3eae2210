import numpy as np

import dlkit as dl
from dlkit.teach.exercises import exercise

RANDOM = np.random.default_rng(0)
PAIR = RANDOM.random((12, 13)), 500 + 100 * RANDOM.random((12, 13))
STACKED, ATOMS = RANDOM.normal(size=(8, 11)), dl.random_atoms(8, 6)


def stacked(prepare, *images):
    return np.vstack([dl.extract_patches(prepare(image), 10) for image in images])


@exercise(
    cases=lambda: [PAIR],
    hints=[
        "For each image, `(image - image.mean()) / image.std()`, then `dl.extract_patches(..., 10)`.",
        "`np.vstack` puts one matrix on top of another. The source goes on top.",
    ],
    mistakes={
        "Each image must be centred and scaled first.": lambda *pair: stacked(np.array, *pair),
        "The source goes on top.": (
            lambda *pair: stacked(lambda image: (image - image.mean()) / image.std(), *pair[::-1])
        ),
        "Subtract each *image's* mean, not each patch's.": lambda *pair: np.vstack(
            [X - X.mean(axis=0) for X in (stacked(lambda x: x / x.std(), x) for x in pair)]
        ),
        "Divide each image by its standard deviation, too.": (
            lambda *pair: stacked(lambda image: image - image.mean(), *pair)
        ),
    },
)
def stack(source, target):
    """All 10 x 10 patches of a pair, each image first brought to mean 0 and deviation 1: (200, N)."""
    X1 = dl.extract_patches((source - source.mean()) / source.std(), 10)
    X2 = dl.extract_patches((target - target.mean()) / target.std(), 10)
    return np.vstack([X1, X2])


@exercise(
    cases=lambda: [
        (np.array([[3.0]]), np.array([[0.6], [-0.8]]), 0.36),
        (STACKED[:4], ATOMS, 0.1),
    ],
    hints=[
        "The source half is the first `len(X1)` rows of `D`, and the target half is the rest.",
        "Code with one half, using `dl.encode`, and multiply by the other.",
    ],
    mistakes={
        "That rebuilds the source. Multiply the codes by the target half.": (
            lambda X1, D, p: D[: len(X1)] @ dl.encode(X1, D[: len(X1)], p)
        ),
        "An unknown target is not a target of zero. Leave its rows out of the lasso.": (
            lambda X1, D, p: D[len(X1) :] @ dl.encode(np.vstack([X1, 0 * X1]), D, p)
        ),
    },
)
def translate(X1, D, penalty):
    """Predicted target patches for the source patches X1, from the stacked dictionary D."""
    D1, D2 = D[: len(X1)], D[len(X1) :]
    return D2 @ dl.encode(X1, D1, penalty)


@exercise(
    cases=lambda: [(STACKED, ATOMS, 0.3)],
    hints=["The residuals are the columns of `X - D @ A`.", "Sum their squares over `axis=0`."],
    mistakes={
        "Each patch is a column, so sum over `axis=0`.": (
            lambda X, D, p: np.sum((X - D @ dl.encode(X, D, p)) ** 2, axis=1)
        ),
        "Those are lengths. Square them.": (
            lambda X, D, p: np.linalg.norm(X - D @ dl.encode(X, D, p), axis=0)
        ),
    },
)
def squared_residuals(X, D, penalty):
    """|x - D a|^2 for each stacked patch x, where a is its lasso code: (N,)."""
    return np.sum((X - D @ dl.encode(X, D, penalty)) ** 2, axis=0)


@exercise(
    cases=lambda: [(STACKED[:4], STACKED[4:], ATOMS[:4], 0.1, 0.5)],
    hints=[
        "The codes are `A = dl.encode(X1, D1, penalty)`.",
        "It is the formula for $W$, with `A` in place of $X_1$. The identity is `np.eye(len(A))`.",
    ],
    mistakes={
        "Without `gamma`, a rarely used atom can get an enormous second half.": (
            lambda X1, X2, D1, p, gamma: X2 @ np.linalg.pinv(dl.encode(X1, D1, p))
        ),
    },
)
def refit(X1, X2, D1, penalty, gamma):
    """The new D2, (pixels, atoms), from training patches X1 and X2 and the ridge penalty gamma."""
    A = dl.encode(X1, D1, penalty)
    return np.linalg.solve(A @ A.T + gamma * np.eye(len(A)), A @ X2.T).T
