"""Ways to spoil training data on purpose. Each also says which part it spoiled."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array, Flags, Seed

DAMAGES = ("shifted", "replaced", "blurred", "blank", "poisson")
PHOTONS = 10  # at the brightest pixel


def noise_patches(
    X: ArrayLike, level: float, *, sigma: float = 0.2, target_only: bool = False, seed: Seed = 0
) -> tuple[Array, Flags]:
    """Section 4 of paper M: replace a share `level` of the stacked patches X, (d, n), by noise.

    A noise patch is the mean of all patches, plus N(0, (sigma / 10)^2) once, plus N(0, sigma^2) at
    each pixel. Returns the new patches, and which of them are noise.
    """
    X, random = np.array(checks.real_array("X", X, 2), float), checks.generator(seed)
    sigma = checks.number("sigma", sigma, zero_allowed=True)
    noisy = random.permutation(X.shape[1]) < round(_share("level", level) * X.shape[1])
    part = X[len(X) // 2 :] if target_only else X
    means = random.normal(part.mean(), sigma / 10, noisy.sum())
    part[:, noisy] = random.normal(means, sigma, (len(part), len(means)))
    return X, noisy


def damage_band(
    image: ArrayLike, kind: str, share: float = 1 / 3, *, seed: Seed = 0
) -> tuple[Array, Flags]:
    """Spoil a band of rows, placed at random, in one of the `DAMAGES`. Returns image and band."""
    image, random = checks.image("image", image), checks.generator(seed)
    rows = round(_share("share", share) * len(image))
    top, band = random.integers(len(image) - rows + 1), np.zeros(image.shape, bool)
    band[top : top + rows] = True
    spoiled = _spoiled(image, checks.choice("kind", kind, DAMAGES), random)
    return np.where(band, spoiled, image), band


def _spoiled(image: Array, kind: str, random: np.random.Generator) -> Array:
    if kind == "shifted":
        return scipy.ndimage.shift(image, (1, 2), order=0, mode="reflect")
    if kind == "replaced":
        return np.roll(image, np.array(image.shape) // 2, axis=(0, 1))[:, ::-1]
    if kind == "blurred":
        return scipy.ndimage.gaussian_filter(image, 4)
    if kind == "blank":
        return np.full(image.shape, image.mean())
    photon = np.ptp(image) / PHOTONS or 1
    return image.min() + photon * random.poisson((image - image.min()) / photon)


def _share(name: str, value: float) -> float:
    if checks.number(name, value, zero_allowed=True) > 1:
        raise ValueError(f"{name} must be between 0 and 1, not {value}")
    return value
