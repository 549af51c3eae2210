import numpy as np

import dlkit as dl
from dlkit.teach.exercises import exercise

IMAGE = np.random.default_rng(0).random((8, 12))


@exercise(
    cases=lambda: [(np.arange(16.0).reshape(4, 4),), (IMAGE,)],
    hints=[
        "`dl.Average(4)(m)` gives the block means.",
        "Enlarge the means to the size of `m`, and subtract them. What is left has block means of zero.",
    ],
    mistakes={
        "That is the part that the camera does see. Return the rest.": lambda m: np.kron(
            dl.Average(4)(m), np.ones((4, 4))
        ),
        "Each block has a mean of its own.": lambda m: m - m.mean(),
    },
)
def invisible_part(m):
    """The part of the image m that dl.Average(4) cannot see: same shape as m."""
    means = dl.Average(4)(m)
    return m - np.kron(means, np.ones((4, 4)))


PAIRS = np.kron(np.eye(3), [0.5, 0.5])


@exercise(
    cases=lambda: [
        (np.array([[0.5, 0.5]]), np.array([3.5]), np.array([[-1.0, 1]]), 1.0),
        (PAIRS, np.array([1.0, 4, 2]), np.diff(np.eye(6), axis=0), 0.3),
    ],
    hints=[
        "Set the gradient to zero, and collect the terms in $x$ on one side.",
        "The system is $(J^\\top J + \\gamma C^\\top C)\\,x = J^\\top d$; use `np.linalg.solve`.",
    ],
    mistakes={
        "That penalises the size of `x`. We penalise its differences, `C @ x`.": (
            lambda J, d, C, gamma: np.linalg.solve(J.T @ J + gamma * np.eye(J.shape[1]), J.T @ d)
        ),
        "The weight `gamma` is missing.": lambda J, d, C, gamma: np.linalg.solve(
            J.T @ J + C.T @ C, J.T @ d
        ),
        "The factor 1/2 cancels when you differentiate the square.": lambda J, d, C, gamma: (
            np.linalg.solve(J.T @ J + gamma / 2 * C.T @ C, J.T @ d)
        ),
    },
)
def smoothest_fit(J, d, C, gamma):
    """Tikhonov's x: (pixels,). J is (data, pixels), d is (data,) and C is (differences, pixels)."""
    return np.linalg.solve(J.T @ J + gamma * C.T @ C, J.T @ d)


def _repeat_twice(d):
    return np.repeat(d, 2)


def _losses(recover, J, images, etas):
    pairs = zip(images, etas, strict=True)
    return np.array([0.5 * np.sum((recover(J @ m + eta) - m) ** 2) for m, eta in pairs])


@exercise(
    cases=lambda: [(_repeat_twice, PAIRS, IMAGE[:4, :6], IMAGE[4:, :3] - 0.5)],
    hints=[
        "For each example, simulate the data `J @ m + eta`, and give only that to `recover`.",
        "Each loss is `0.5 * np.sum((x - m) ** 2)`. Return their mean.",
    ],
    mistakes={
        "That is the sum. Divide by the number of examples.": lambda *given: _losses(*given).sum(),
        "The loss has a factor 1/2.": lambda *given: 2 * _losses(*given).mean(),
        "The simulated data needs its noise.": lambda recover, J, images, etas: _losses(
            recover, J, images, 0 * etas
        ).mean(),
    },
)
def mean_rehearsal_loss(recover, J, images, etas):
    """The quantity that (D7) minimises, with the one draw etas[i] for images[i]. J is a matrix."""
    total = 0
    for m, eta in zip(images, etas, strict=True):
        x = recover(J @ m + eta)
        total += 0.5 * np.sum((x - m) ** 2)
    return total / len(images)


@exercise(
    cases=lambda: [(20.0, 30.0), (27.0, 26.5)],
    hints=[
        "The loss is proportional to the mean squared error, which is `10 ** (-psnr / 10)`.",
        "The loss reduction is one minus the ratio of the two losses.",
    ],
    mistakes={
        "Decibels are logarithms. Turn them back into errors first.": lambda before, after: (
            (after - before) / before
        ),
        "That is the share of the loss that remains.": lambda before, after: (
            10 ** ((before - after) / 10)
        ),
        "The loss is a *squared* error, so divide by 10, not by 20.": lambda before, after: (
            1 - 10 ** ((before - after) / 20)
        ),
    },
)
def reduction_from_psnr(before, after):
    """The loss reduction, as a fraction, of going from `before` dB to `after` dB."""
    return 1 - 10 ** ((before - after) / 10)
