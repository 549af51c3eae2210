"""Work split into parts that threads can share: items of a list, or windows of an image."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from dlkit.core.threads import map_chunks

Item = TypeVar("Item")
Result = TypeVar("Result")

# Pixels in a band: enough to outweigh handing it to a thread, for a quick kernel and for a filter.
KERNEL_BAND, FILTER_BAND = 2**19, 2**17


def map_each(
    work: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
) -> list[Result]:
    """`work(item)` for each item, on all cores."""
    if len(items) == 1:
        return [work(items[0])]
    return list(map_chunks(lambda which: work(items[which.start]), len(items), 1, label))


def bands(shape: tuple[int, ...], pixels: int = KERNEL_BAND) -> list[slice]:
    """The rows of an image, in runs of about that many `pixels`."""
    rows = max(1, pixels // shape[1])
    return [slice(top, min(top + rows, shape[0])) for top in range(0, shape[0], rows)]


def widened(run: slice, margin: int) -> tuple[slice, slice]:
    """A run of pixels with a margin at each end, and where the run lies within that."""
    start = max(run.start - margin, 0)
    return slice(start, run.stop + margin), slice(run.start - start, run.stop - start)


def in_bands(local: Callable[..., Any], *images: np.ndarray, margin: int = 0) -> np.ndarray:
    """`local(*images)` on all cores, if each pixel depends only on those within `margin` of it."""

    def work(band: slice) -> np.ndarray:
        outer, inner = widened(band, margin)
        return local(*(image[outer] for image in images))[inner]

    shape = images[0].shape
    return np.vstack(map_each(work, bands(shape, max(FILTER_BAND, 12 * margin * shape[1]))))
