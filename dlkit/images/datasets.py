"""The real images of the course, as float64 in [0, 1]. data/README.md gives their origins."""

import numpy as np
import scipy
import skimage

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.bundle import DATA

PHOTOGRAPHS = ("brick", "camera", "chelsea", "grass", "gravel", "text")
MICRONS_PER_PIXEL = 0.619


def photograph(name: str) -> Array:
    """One of `PHOTOGRAPHS`, in grey."""
    image = getattr(skimage.data, checks.choice("name", name, PHOTOGRAPHS))()
    return skimage.color.rgb2gray(image) if image.ndim == 3 else image / 255


def texture_pair(name: str = "gravel") -> tuple[Array, Array]:
    """Paper M's synthetic modalities: an equalised texture, and the same smoothed and inverted."""
    source = skimage.exposure.equalize_hist(photograph(name))
    return source, 1 - scipy.ndimage.gaussian_filter(source, 2)


def microscopy() -> tuple[Array, Array]:
    """Cells in transmitted light, and their nuclei in fluorescence: each (10 frames, 210, 576).

    Each modality is stretched so that its darkest and brightest 0.1% of pixels saturate.
    """
    with np.load(DATA / "scratch_pairs.npz") as stacks:
        return _stretched(stacks["a"]), _stretched(stacks["b"])


def mri() -> Array:
    """Eighteen sagittal slices of a head, from one side to the other: (18, 256, 256)."""
    with np.load(DATA / "colin27_sagittal18.npz") as stacks:
        return stacks["slices"] / 255


def _stretched(stack: Array) -> Array:
    low, high = np.percentile(stack, [0.1, 99.9])
    return np.clip((stack - low) / (high - low), 0, 1)
