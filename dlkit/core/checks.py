"""Input checks. Each returns the value ready for use, or raises a ValueError that names it."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dlkit.core import limits
from dlkit.core.arrays import Array, Seed
from dlkit.core.threads import map_chunks

# Solvers multiply up to four values together, and the product has to stay within float64.
LARGEST, SMALLEST = 1e60, 1e-60
PART = 2**19  # values


def numeric_array(name: str, value: ArrayLike, *dimensions: int) -> NDArray[Any]:
    """A non-empty array of real numbers in its own dtype, so that large input is never copied."""
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; fill them first")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array") from error
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    if array.ndim not in dimensions:
        allowed = " or ".join(f"{count}-D" for count in dimensions)
        raise ValueError(f"{name} must be {allowed}, but has shape {array.shape}")
    if array.size == 0:
        raise ValueError(f"{name} is empty: it has shape {array.shape}")
    limits.values(name, array.shape, "work on a part at a time")
    return array


def real_array(name: str, value: ArrayLike, *dimensions: int) -> NDArray[Any]:
    """As `numeric_array`, and finite."""
    array = numeric_array(name, value, *dimensions)
    size = _largest_size(array)
    if not math.isfinite(size):
        raise ValueError(f"{name} contains NaN or infinity")
    if size > LARGEST or 0 < size < SMALLEST:
        raise ValueError(
            f"{name} has values of size {size:g}; rescale it to between {SMALLEST} and {LARGEST}"
        )
    return array


def _largest_size(array: NDArray[Any]) -> float:
    """max |array|, or NaN. A large array is read in parts that fit the cache, on all cores."""
    rows = array.T if array.flags.f_contiguous else array
    if array.size <= PART or len(rows) == 1:
        return max(abs(float(array.min())), abs(float(array.max())))
    count = max(1, PART * len(rows) // array.size)
    parts = map_chunks(lambda part: (rows[part].min(), rows[part].max()), len(rows), count)
    return float(np.abs(np.array(list(parts), float)).max())


def float_array(name: str, value: ArrayLike, *dimensions: int) -> Array:
    """As `real_array`, in C-ordered float64."""
    return for_kernel(real_array(name, value, *dimensions))


def for_kernel(array: NDArray[Any]) -> Array:
    """The one array type that kernels are compiled for; any other would compile them again."""
    array = np.asarray(array, np.float64, order="C")
    return array if array.flags.behaved else array.copy()  # aligned and writeable


def image(name: str, value: ArrayLike) -> Array:
    """A grey image, as 2-D float64 in its own units."""
    array = numeric_array(name, value, 2, 3)
    if array.ndim == 3:
        raise ValueError(
            f"{name} must be 2-D, but has shape {array.shape}; pick one channel or page of it"
        )
    limits.pixels(name, array.shape)
    return float_array(name, array, 2)


def number(name: str, value: Any, *, zero_allowed: bool = False) -> float:
    """A finite number above zero."""
    if not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    if value < 0 or (value == 0 and not zero_allowed):
        bound = "zero or positive" if zero_allowed else "positive"
        raise ValueError(f"{name} must be {bound}, not {value}")
    return float(value)


def count(name: str, value: Any, *, least: int = 1) -> int:
    """A whole number of at least `least`."""
    if not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def pair(name: str, value: Any) -> tuple[int, int]:
    """(rows, columns), from two positive whole numbers or from one that stands for both."""
    both = list(value) if np.iterable(value) else [value, value]
    if len(both) != 2:
        raise ValueError(f"{name} must be a whole number or (rows, columns), not {value!r}")
    return count(name, both[0]), count(name, both[1])


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """One of a few names."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def generator(seed: Seed) -> np.random.Generator:
    """The random generator for a `seed` argument."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise ValueError(f"seed must be a whole number of at least 0, not {seed!r}") from error
