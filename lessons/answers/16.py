import numpy as np

from dlkit.teach.exercises import exercise

RANDOM = np.random.default_rng(0)
DIM = 0.01 + 0.05 * RANDOM.random((20, 30)) ** 3
EXPOSURES = tuple(DIM + 0.002 * RANDOM.normal(size=DIM.shape) for _ in range(2))


def between(image, low, high):
    return (image - low) / (high - low)


@exercise(
    cases=lambda: [(np.arange(11.0)[None], 10), (DIM, 2)],
    hints=[
        "`np.percentile(image, [percent, 100 - percent])` gives the values that become 0 and 1.",
        "Subtract the lower one, divide by their difference, and finish with `np.clip`.",
    ],
    mistakes={
        "Some values are still outside [0, 1]. Clip them.": (
            lambda image, p: between(image, *np.percentile(image, [p, 100 - p]))
        ),
        "That uses the extreme pixels, so one hot pixel would darken everything.": (
            lambda image, p: between(image, image.min(), image.max())
        ),
    },
)
def stretch(image, percent):
    """The image scaled to [0, 1], with its darkest and its brightest `percent` % saturated."""
    low, high = np.percentile(image, [percent, 100 - percent])
    return np.clip((image - low) / (high - low), 0, 1)


@exercise(
    cases=lambda: [(np.array([[1.0, 5.0]]), 10.0, 3.0), (DIM, 0.5, 0.1)],
    hints=["First bring the image to mean 0 and standard deviation 1. Then scale, and then shift."],
    mistakes={
        "Divide by the image's own standard deviation before you multiply by the new one.": (
            lambda image, mean, spread: (image - image.mean()) * spread + mean
        ),
        "Scale first and add the mean last, or the mean is scaled too.": (
            lambda image, mean, spread: ((image - image.mean()) / image.std() + mean) * spread
        ),
    },
)
def match_brightness(image, mean, spread):
    """The image, shifted and scaled to have this mean and this standard deviation."""
    return (image - image.mean()) / image.std() * spread + mean


@exercise(
    cases=lambda: [EXPOSURES],
    hints=["If each exposure has noise of variance $s^2$, their difference has variance $2s^2$."],
    mistakes={
        "That is the noise of the difference, which holds the noise of both exposures.": (
            lambda first, second: np.std(first - second)
        ),
        "It is the variance that doubles, so divide the standard deviation by the root of 2.": (
            lambda first, second: np.std(first - second) / 2
        ),
    },
)
def noise_level(first, second):
    """The standard deviation of the noise in one exposure, from two exposures of the same scene."""
    return np.std(first - second) / np.sqrt(2)
