"""The largest jobs that dlkit takes on. Each is refused from its sizes, before any allocation."""

import math

MAX_PIXELS = 2**28  # of one image: 268 megapixels, or 2.1 GB as float64
MAX_ATOMS = 2**13  # a power of two, as the lasso keeps an atom's number in the last bits of a float
MAX_VALUES = 2**30  # of any other array, such as patches or codes: 8.6 GB
MAX_NONZEROS = 2**28  # of an assembled sparse matrix, such as the KKT matrix


def pixels(name: str, shape: tuple[int, ...]) -> None:
    if math.prod(map(int, shape)) > MAX_PIXELS:
        raise ValueError(
            f"{name} has shape {tuple(shape)}, and the limit is {MAX_PIXELS:,} pixels; use a part"
        )


def dictionary(pixels: int, n_atoms: int) -> None:
    if n_atoms > MAX_ATOMS:
        raise ValueError(f"n_atoms is {n_atoms}, and the limit is {MAX_ATOMS}")
    values("the dictionary", (pixels, n_atoms), "use smaller patches, or lower n_atoms")


def values(what: str, shape: tuple[int, ...], advice: str, limit: int = MAX_VALUES) -> None:
    if (count := math.prod(map(int, shape))) > limit:
        raise ValueError(
            f"{what} would hold {count:,} numbers, and the limit is {limit:,}; {advice}"
        )
