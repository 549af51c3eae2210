"""Work on an image in bands of its rows, which threads can share."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from dlkit.core.threads import map_each

Result = TypeVar("Result")

# Pixels in a band: enough to outweigh handing it to a thread, for a quick kernel and for a filter.
KERNEL_BAND, FILTER_BAND = 2**19, 2**17


def map_bands(
    work: Callable[[np.ndarray, int], Result], image: np.ndarray, pixels: int = KERNEL_BAND
) -> list[Result]:
    """`work(band, top)` for views of about that many `pixels`, each starting at row `top`."""
    rows = max(1, pixels // image.shape[1])
    return map_each(lambda top: work(image[top : top + rows], top), range(0, len(image), rows))


def filtered(local: Callable[..., Any], *images: np.ndarray, margin: int = 0) -> np.ndarray:
    """`local(*images)` band by band, for a filter that looks no further than `margin` pixels."""

    def work(band: np.ndarray, top: int) -> np.ndarray:
        outer, inner = widened(top, len(band), margin)
        return local(*(image[outer] for image in images))[inner]

    pixels = max(FILTER_BAND, 12 * margin * images[0].shape[1])
    return np.vstack(map_bands(work, images[0], pixels))


def widened(start: int, length: int, margin: int) -> tuple[slice, slice]:
    """A run of pixels with a margin at each end, and where the run lies within that."""
    before = min(start, margin)
    return slice(start - before, start + length + margin), slice(before, before + length)
