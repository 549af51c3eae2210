"""The kinds of array that the library passes around."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]  # float64, unless a kernel says otherwise
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]
Seed = int | np.random.Generator | None

LANES = 8  # the float64 values in a line of the cache, and in the widest vector instructions


def aligned_rows(rows: int, columns: int) -> Array:
    """An unfilled array with at least that many columns, for kernels that sweep along rows.

    Each row fills an odd number of cache lines, so that rows do not compete for the same places.
    """
    width = LANES * (-(-columns // LANES) | 1)
    memory = np.empty(rows * width + LANES)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + rows * width].reshape(rows, width)
