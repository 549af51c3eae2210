import numpy as np

import dlkit as dl
from dlkit.teach.exercises import exercise

draw = np.random.default_rng(0).random


@exercise(
    cases=lambda: [
        (np.array([1.0, 9]), np.array([2.0, 3])),
        (np.array([4.0, 1, 7]), np.array([3, 0.9, 2])),
    ],
    hints=[
        "A reduction is `1 - after / before`.",
        "For the first, sum before you divide. For the second, divide and then take the mean.",
    ],
    mistakes={
        "Divide by the loss *before* training.": lambda before, after: (
            before.sum() / after.sum() - 1,
            np.mean(before / after - 1),
        ),
        "Those are the shares of the loss that remain.": lambda before, after: (
            after.sum() / before.sum(),
            np.mean(after / before),
        ),
    },
)
def pooled_and_mean_reduction(before, after):
    """The pair (reduction of the total, mean of the reductions), from each image's two losses."""
    return 1 - after.sum() / before.sum(), np.mean(1 - after / before)


@exercise(
    cases=lambda: [
        (np.eye(2), np.array([[-1, 0.6], [0, 0.8]])),
        (dl.random_atoms(6, 5), dl.random_atoms(6, 5, seed=1)),
        (dl.random_atoms(6, 7), dl.random_atoms(6, 7, seed=2)),
    ],
    hints=[
        "`D1.T @ D2` holds every product $a^\\top b$, with a row for each atom of `D1`.",
        "Take absolute values, and then the largest in each row.",
    ],
    mistakes={
        "An atom and its negative are the same atom: take absolute values.": lambda D1, D2: np.max(
            D1.T @ D2, axis=1
        ),
        "That gives a number for each atom of `D2`. Use the other axis.": lambda D1, D2: np.max(
            np.abs(D1.T @ D2), axis=0
        ),
    },
)
def likeness_of_nearest_atom(D1, D2):
    """For each unit atom of D1, its likeness to the most similar atom of D2: (atoms of D1,)."""
    return np.abs(D1.T @ D2).max(axis=1)


def ssim_with(x, m, covariance, spread):
    brightness = (2 * x.mean() * m.mean() + 1e-4) / (x.mean() ** 2 + m.mean() ** 2 + 1e-4)
    return brightness * (2 * covariance + 9e-4) / (spread + 9e-4)


EDGE, PATCHES = np.array([0.0, 1]), tuple(draw((2, 7, 7)))


@exercise(
    cases=lambda: [(EDGE + 0.5, EDGE), (np.full(2, 0.5), EDGE), PATCHES],
    hints=[
        "`x.mean()` and `x.var()` are $\\bar x$ and $v_x$.",
        "The covariance is `np.mean((x - x.mean()) * (m - m.mean()))`.",
    ],
    mistakes={
        "Take away each patch's mean before you multiply them.": lambda x, m: ssim_with(
            x, m, np.mean(x * m), x.var() + m.var()
        ),
        "`np.cov` divides by one less than the number of pixels. Use a plain mean.": (
            lambda x, m: ssim_with(x, m, np.cov(x.ravel(), m.ravel())[0, 1], x.var() + m.var())
        ),
    },
)
def patch_ssim(x, m):
    """The SSIM of two patches of the same shape: a number."""
    k1, k2 = 0.01**2, 0.03**2
    covariance = np.mean((x - x.mean()) * (m - m.mean()))
    brightness = (2 * x.mean() * m.mean() + k1) / (x.mean() ** 2 + m.mean() ** 2 + k1)
    pattern = (2 * covariance + k2) / (x.var() + m.var() + k2)
    return brightness * pattern


ROWS = tuple(draw((2, 5)))


@exercise(
    cases=lambda: [(*ROWS, np.diff(np.eye(5), axis=0))],
    hints=[
        "The gradient of $\\tfrac12\\|Ax - b\\|_2^2$ is $A^\\top(Ax - b)$. What are $A$ and $b$?"
    ],
    mistakes={
        "That is the gradient by the differences. `C.T` takes it back to the pixels.": (
            lambda x, m, C: C @ (x - m)
        ),
        "The factor 1/2 cancels the 2 from the square.": lambda x, m, C: 2 * C.T @ C @ (x - m),
    },
)
def edge_loss_gradient(x, m, C):
    """The gradient of that loss by x: (pixels,). C is (differences, pixels)."""
    return C.T @ (C @ (x - m))
