"""Forward operators J, which turn an image into data."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import sparse

from dlkit.core import checks, limits
from dlkit.core.arrays import Array, Indices, Seed
from dlkit.core.threads import serial_blas

Shape = tuple[int, ...]

BLOCK_ROWS = 32  # of the dense blocks in which a separable operator is applied


class Operator(ABC):
    """A linear map from an image, or from each image of a stack, to its data."""

    data_ndim: ClassVar[int] = 2  # axes of one image's data
    unit: float = 1.0  # about the size of the data of an image of size one

    def __call__(self, image: ArrayLike) -> Array:
        """J m."""
        image = checks.numeric_array("image", image, 2, 3)
        limits.pixels("image", image.shape[-2:])
        image = checks.float_array("image", image, 2, 3)
        self.data_shape(image.shape[-2:])
        with serial_blas():
            return self.forward(image)

    @abstractmethod
    def forward(self, image: Array) -> Array:
        """J m, without checks."""

    @abstractmethod
    def adjoint(self, data: Array, shape: Shape) -> Array:
        """J' d, for images of `shape` (rows, columns)."""

    @abstractmethod
    def matrix(self, shape: Shape) -> sparse.csr_array:
        """J as a matrix, for an image of `shape` flattened row by row."""

    @abstractmethod
    def data_shape(self, shape: Shape) -> Shape:
        """The shape of one image's data; a ValueError if J does not take images of `shape`."""

    @abstractmethod
    def image_shape(self, data_shape: Shape) -> Shape:
        """The largest image that gives data of `data_shape`."""


class Separable(Operator):
    """An operator that does the same thing down the columns and then along the rows."""

    @abstractmethod
    def along(self, length: int) -> sparse.csr_array:
        """The matrix that acts on one row or column of `length` pixels."""

    def forward(self, image: Array) -> Array:
        return self._both_ways(image, image.shape[-2:], transposed=False)

    def adjoint(self, data: Array, shape: Shape) -> Array:
        return self._both_ways(data, shape, transposed=True)

    def matrix(self, shape: Shape) -> sparse.csr_array:
        return sparse.kron(self.along(shape[0]), self.along(shape[1]), format="csr")

    def data_shape(self, shape: Shape) -> Shape:
        return tuple(_blocks(self, length, False)[-1][0].stop for length in shape)

    def _both_ways(self, images: Array, shape: Shape, transposed: bool) -> Array:
        for length in reversed(shape):
            blocks, lines = _blocks(self, length, transposed), images.mT
            images = np.empty((*lines.shape[:-2], blocks[-1][0].stop, lines.shape[-1]))
            for rows, columns, block in blocks:
                np.matmul(block, lines[..., columns, :], out=images[..., rows, :])
        return images


@dataclass(frozen=True)
class Average(Separable):
    """The mean of each `factor` x `factor` block. Blocks at the far edges may be smaller."""

    factor: int

    def __post_init__(self) -> None:
        checks.count("factor", self.factor)

    def along(self, length: int) -> sparse.csr_array:
        pixels = np.arange(length)
        blocks = pixels // self.factor
        return sparse.csr_array((1 / np.bincount(blocks)[blocks], (blocks, pixels)))

    def image_shape(self, data_shape: Shape) -> Shape:
        return tuple(self.factor * side for side in data_shape)


@dataclass(frozen=True)
class Blur(Separable):
    """A Gaussian point spread function of standard deviation `width` pixels, mirrored at edges."""

    width: float

    def __post_init__(self) -> None:
        checks.number("width", self.width)

    def along(self, length: int) -> sparse.csr_array:
        reach = int(4 * self.width + 0.5)  # as in scipy.ndimage
        limits.values("the blur", (length, 2 * reach + 1), "lower its width", limits.MAX_NONZEROS)
        taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / self.width) ** 2)
        columns = sliding_window_view(np.pad(np.arange(length), reach, "symmetric"), len(taps))
        places = np.repeat(np.arange(length), len(taps)), columns.ravel()
        return sparse.csr_array((np.tile(taps / taps.sum(), length), places))

    def image_shape(self, data_shape: Shape) -> Shape:
        return data_shape


class Mask(Operator):
    """The pixels where `observed` is True, as a vector. The adjoint puts them back among zeros."""

    data_ndim = 1

    def __init__(self, observed: ArrayLike) -> None:
        self.observed = checks.real_array("observed", observed, 2).copy()
        if self.observed.dtype != bool:
            raise ValueError(f"observed must be boolean, not {self.observed.dtype}")
        if not self.observed.any():
            raise ValueError("observed is False everywhere, so there would be no data")

    @cached_property
    def places(self) -> Indices:
        """The numbers of the observed pixels, counted row by row."""
        return np.flatnonzero(self.observed)

    def forward(self, image: Array) -> Array:
        return image.reshape(*image.shape[:-2], -1).take(self.places, axis=-1)

    def adjoint(self, data: Array, shape: Shape) -> Array:
        image = np.zeros((*data.shape[:-1], self.observed.size))
        image.T[self.places] = data.T
        return image.reshape(*data.shape[:-1], *shape)

    def matrix(self, shape: Shape) -> sparse.csr_array:
        return picker(self.places, self.observed.size)

    def data_shape(self, shape: Shape) -> Shape:
        if tuple(shape) != self.observed.shape:
            raise ValueError(f"image has shape {shape}, but the mask is for {self.observed.shape}")
        return self.places.shape

    def image_shape(self, data_shape: Shape) -> Shape:
        return self.observed.shape


def observe(J: Operator, image: ArrayLike, noise: float, seed: Seed = 0) -> Array:
    """The data d = J m + eta, where eta is white Gaussian noise of standard deviation `noise`."""
    noise, clean = checks.number("noise", noise, zero_allowed=True), J(image)
    return clean + noise * checks.generator(seed).standard_normal(clean.shape)


@lru_cache(maxsize=16)
def norm(J: Operator, shape: Shape) -> float:
    """|J|, the most that J stretches an image of `shape`, estimated by power iteration."""
    image: Array = np.random.default_rng(0).random(shape)
    for _ in range(15):
        data = J.forward(image / (np.linalg.norm(image) or 1))
        image = J.adjoint(data, shape)
    return float(np.linalg.norm(data))


def shrinkage(J: Operator) -> int:
    """How many pixels along a side make one datum."""
    return J.factor if isinstance(J, Average) else 1


def checked_data(J: Operator, data: ArrayLike, shape: Shape | None) -> tuple[Array, Shape]:
    """A copy of `data` and the shape of its image, once it is clear that J fits both."""
    if not isinstance(J, Operator):
        raise ValueError(f"J must be an operator such as Average, Blur or Mask, not {J!r}")
    data = checks.float_array("data", data, J.data_ndim, J.data_ndim + 1).copy()
    found = data.shape[-J.data_ndim :]
    shape = J.image_shape(found) if shape is None else checks.pair("shape", shape)
    limits.pixels("the image behind data", shape)
    if J.data_shape(shape) != found:
        raise ValueError(
            f"data has shape {found}, but J turns an image of shape {shape} "
            f"into data of shape {J.data_shape(shape)}"
        )
    return data, shape


def picker(places: Indices, size: int, weights: Array | None = None) -> sparse.csr_array:
    """The matrix that picks the entries at `places` from a vector, each times its weight."""
    values = np.ones(len(places)) if weights is None else weights
    return sparse.csr_array((values, places, np.arange(len(places) + 1)), (len(places), size))


@lru_cache(maxsize=64)
def _blocks(J: Separable, length: int, transposed: bool) -> list[tuple[slice, slice, Array]]:
    """The banded `J.along(length)` as (rows, columns, dense block): BLAS is quickest with those."""
    matrix, blocks = J.along(length).T.tocsr() if transposed else J.along(length), []
    for top in range(0, matrix.shape[0], BLOCK_ROWS):
        part = matrix[top : top + BLOCK_ROWS]
        columns = slice(part.indices.min(), part.indices.max() + 1)
        blocks.append((slice(top, top + part.shape[0]), columns, part[:, columns].toarray()))
    return blocks
