"""Your own linear operator: an array, a sparse matrix, or anything with matvec and rmatvec."""

import math
import threading
from typing import Any

import numpy as np
from scipy import sparse

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.inverse.operators import Operator, Shape, norm

_ONE_AT_A_TIME = threading.RLock()  # an operator may keep its own buffers or FFT plans


class OwnOperator(Operator):
    """`J` applied to an image of `shape`, flattened row by row. Its data is a vector.

    Making one tests J against its adjoint.
    """

    data_ndim = 1

    def __init__(self, J: Any, shape: Shape) -> None:
        self.shape, self.linear = checks.pair("shape", shape), _linear_operator(J)
        if self.linear.shape[1] != math.prod(shape):
            advice = "; try J.T" if self.linear.shape[0] == math.prod(shape) else ""
            raise ValueError(
                f"J has {self.linear.shape[1]} columns, but an image of shape {self.shape} "
                f"has {math.prod(shape)} pixels{advice}"
            )
        self._check_adjoint()
        self.unit = norm(self, self.shape)

    def forward(self, image: Array) -> Array:
        with _ONE_AT_A_TIME:
            data = np.array(self.linear.matmat(image.reshape(-1, self.linear.shape[1]).T))
        return data.T.reshape(*image.shape[:-2], -1)

    def adjoint(self, data: Array, shape: Shape) -> Array:
        with _ONE_AT_A_TIME:
            image = np.array(self.linear.rmatmat(data.reshape(-1, data.shape[-1]).T))
        return image.T.reshape(*data.shape[:-1], *shape)

    def matrix(self, shape: Shape) -> sparse.csr_array:
        pixels = sparse.eye_array(math.prod(shape), format="csr")
        rows = (pixels[n : n + 256].toarray() for n in range(0, math.prod(shape), 256))
        blocks = [sparse.csr_array(self.forward(part.reshape(-1, *shape))) for part in rows]
        return sparse.vstack(blocks).T.tocsr()

    def data_shape(self, shape: Shape) -> Shape:
        if tuple(shape) != self.shape:
            raise ValueError(f"image has shape {shape}, but J is for {self.shape}")
        return (int(self.linear.shape[0]),)

    def image_shape(self, data_shape: Shape) -> Shape:
        return self.shape

    def _check_adjoint(self) -> None:
        """The dot test: (J x)'y must equal x'(J'y) for any x and y."""
        random = np.random.default_rng(0)
        x = random.standard_normal((3, *self.shape))
        data = checks.real_array("J applied to an image", self.forward(x), 2)
        if not data.any():
            raise ValueError("J is zero, so its data says nothing about the image")
        y = data + data.std() * random.standard_normal(data.shape)
        try:
            back = self.adjoint(y, self.shape)
        except (NotImplementedError, TypeError) as error:
            raise ValueError("J has no adjoint: give it an rmatvec that applies J'") from error
        left, right = np.sum(data * y, axis=1), np.sum(x * back, axis=(1, 2))
        if not np.abs(left - right).max() <= 1e-5 * np.abs(left).max():  # float32 passes
            raise ValueError(
                f"J's adjoint is wrong, or J is not linear: for random x and y, (J x)'y is "
                f"{left[0]:.6g} but x'(J'y) is {right[0]:.6g}. rmatvec must apply J's transpose"
            )


def _linear_operator(J: Any) -> "sparse.linalg.LinearOperator":
    if isinstance(J, np.ndarray | list):
        J = checks.float_array("J", J, 2).copy()
    try:
        return sparse.linalg.aslinearoperator(J)
    except TypeError as error:
        raise ValueError(
            "J must be Average, Blur, Mask, a Sensor, an array, a sparse matrix or a "
            f"LinearOperator, not {J!r}"
        ) from error
