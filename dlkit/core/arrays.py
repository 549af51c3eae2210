"""Names for the kinds of array that the library passes around."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]  # float64, unless a kernel says otherwise
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]
Seed = int | np.random.Generator | None
