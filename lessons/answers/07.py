import numpy as np
from scipy.special import entr

from dlkit.teach.exercises import exercise

POINTS, CENTRE, SHIFT = (
    np.array([[0.0, 0], [5, 2], [1, 7]]),
    np.array([3.0, 4]),
    np.array([1.0, -2]),
)


def turn(radians):
    return np.array([[np.cos(radians), -np.sin(radians)], [np.sin(radians), np.cos(radians)]])


@exercise(
    cases=lambda: [(POINTS, CENTRE, degrees, SHIFT) for degrees in (90, 10)],
    hints=[
        "`np.radians` converts the angle. Build the 2 × 2 matrix `R`.",
        "The points are rows, so `R @ z` for all of them is `points @ R.T`.",
    ],
    mistakes={
        "That turns the other way: rows of points need `R.T`.": (
            lambda p, c, degrees, t: (p - c) @ turn(np.radians(degrees)) + c + t
        ),
        "`np.cos` and `np.sin` expect radians.": (
            lambda p, c, degrees, t: (p - c) @ turn(degrees).T + c + t
        ),
        "That turns about the corner. Subtract the centre first, and add it back.": (
            lambda p, c, degrees, t: p @ turn(np.radians(degrees)).T + t
        ),
    },
)
def move_points(points, centre, degrees, shift):
    """T(z) for each row of `points`, which is (n, 2). `centre` and `shift` are (2,)."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    R = np.array([[cos, -sin], [sin, cos]])
    return (points - centre) @ R.T + centre + shift


def by_entropies(p):
    return entr(p.sum(axis=0)).sum() + entr(p.sum(axis=1)).sum() - entr(p).sum()


@exercise(
    cases=lambda: [
        (np.array([[0, 0.5], [0.5, 0]]),),
        (np.full((2, 2), 0.25),),
        (np.array([[0.1, 0, 0.3], [0.2, 0.35, 0.05]]),),
    ],
    hints=[
        "The table of products is `np.outer(p.sum(axis=1), p.sum(axis=0))`.",
        "Use the mask `p > 0` on both tables before you take the logarithm.",
    ],
    mistakes={
        "Use the natural logarithm, `np.log`.": lambda p: by_entropies(p) / np.log(2),
        "Divide by the product of the row and column sums inside the logarithm.": (
            lambda p: -entr(p).sum()
        ),
    },
)
def information(p):
    """The mutual information of a joint histogram p, whose entries add up to 1."""
    unrelated = np.outer(p.sum(axis=1), p.sum(axis=0))
    used = p > 0
    return np.sum(p[used] * np.log(p[used] / unrelated[used]))


@exercise(
    cases=lambda: [(np.array([5.0, 9, 4, 7, 3, 6]), np.array([1.0, 2, 1.5, 1, 0.5, 2]))],
    hints=["Work with `first - second` alone.", "`np.std(..., ddof=1)` divides by n - 1."],
    mistakes={
        "`np.std` divides by n unless you give it `ddof=1`.": (
            lambda a, b: np.mean(a - b) / np.std(a - b) * np.sqrt(len(a))
        ),
        "The uncertainty of a mean is the standard deviation over the root of n.": (
            lambda a, b: np.mean(a - b) / np.std(a - b, ddof=1)
        ),
    },
)
def paired_t(first, second):
    """t for the differences first - second. Their standard deviation divides by n - 1."""
    differences = first - second
    return differences.mean() / (differences.std(ddof=1) / np.sqrt(len(differences)))


IMAGE = np.random.default_rng(0).normal(size=(16, 20))


@exercise(
    cases=lambda: [(IMAGE, np.roll(IMAGE, shift, axis=(0, 1))) for shift in ((3, 5), (11, 2))],
    hints=[
        "`np.conj` is the bar. Keep the `.real` part of the inverse transform.",
        "`np.unravel_index(table.argmax(), table.shape)` gives the row and column of a maximum.",
    ],
    mistakes={
        "That is the opposite shift. The conjugate goes on the fixed image's transform.": (
            lambda fixed, moving: best_shift.solution(moving, fixed)
        ),
    },
    compare=np.array,
)
def best_shift(fixed, moving):
    """The (rows, columns), each from 0 up, by which `fixed` was rolled to give about `moving`."""
    correlations = np.fft.ifft2(np.conj(np.fft.fft2(fixed)) * np.fft.fft2(moving)).real
    return np.unravel_index(correlations.argmax(), correlations.shape)
