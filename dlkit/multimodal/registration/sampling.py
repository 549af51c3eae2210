"""Kernels that read an image between its pixels. NaN marks what is not valid."""

import math

import numpy as np

from dlkit.core.arrays import Array
from dlkit.core.jit import inlined, kernel

GOLDEN = (math.sqrt(5) - 1) / 2


@kernel
def lattice(height: int, width: int, first: int, last: int, total: int) -> Array:
    """Places `first` to `last` of `total`, evenly scattered about (0, 0): (2, n) row and column."""
    places = np.empty((2, last - first))
    for n in range(last - first):
        turns = (first + n) * GOLDEN
        places[0, n] = ((first + n + 0.5) * (1 / total) - 0.5) * height
        places[1, n] = (turns - np.floor(turns) - 0.5) * width
    return places


@kernel
def interpolate(image: Array, places: Array, radians: float, centre: Array) -> Array:
    """The float32 image at `places` that are turned about (0, 0) and then moved to `centre`.

    Returns (4, n): the bilinear value, and its derivatives with respect to `radians` and `centre`.
    Only the middle loop jumps about in memory, so the other two run on vector instructions.
    """
    (height, width), count = image.shape, places.shape[1]
    cos, sin, top, left = math.cos(radians), math.sin(radians), centre[0], centre[1]
    index, result = np.empty(count, np.uint32), np.empty((4, count), np.float32)
    for n in range(count):
        row, column, inside = _landing(places[0, n], places[1, n], cos, sin, top, left, image.shape)
        index[n] = np.int32(row) * width + np.int32(column) if inside else 0
    pixels, right, below = image.reshape(height * width), np.uint64(1), np.uint64(width)
    for n in range(count if min(height, width) > 1 else 0):
        at = np.uint64(index[n])
        result[0, n], result[1, n] = pixels[at], pixels[at + right]
        result[2, n], result[3, n] = pixels[at + below], pixels[at + below + right]
    for n in range(count):
        row, column, inside = _landing(places[0, n], places[1, n], cos, sin, top, left, image.shape)
        u, v = np.float32(row - np.floor(row)), np.float32(column - np.floor(column))
        upper, lower = result[1, n] - result[0, n], result[3, n] - result[2, n]
        above, beneath = result[0, n] + v * upper, result[2, n] + v * lower
        down, across = beneath - above, upper + u * (lower - upper)
        result[0, n] = above + u * down if inside else np.float32(np.nan)
        result[1, n] = across * np.float32(row - top) - down * np.float32(column - left)
        result[2, n], result[3, n] = down, across
    return result


@inlined
def _landing(
    y: float, x: float, cos: float, sin: float, top: float, left: float, shape: tuple[int, ...]
) -> tuple[float, float, bool]:
    row, column = top + cos * y - sin * x, left + sin * y + cos * x
    return row, column, (row >= 0) & (row < shape[0] - 1) & (column >= 0) & (column < shape[1] - 1)
