"""What a dictionary has to beat: Tikhonov regularisation with a well-chosen weight."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.threads import serial_blas
from dlkit.inverse.krylov import solve_positive
from dlkit.inverse.layout import differences, each
from dlkit.inverse.operators import Operator, Shape, checked_data
from dlkit.inverse.risk import loss


def tikhonov(J: Operator, data: ArrayLike, weight: float, *, shape: Shape | None = None) -> Array:
    """The image that minimises 1/2 |J x - d|^2 + weight/2 |grad x|^2, for one or a stack."""
    data, shape = checked_data(J, data, shape)
    weight = checks.number("weight", weight)
    grad = differences(shape, np.arange(1, shape[0]), np.arange(1, shape[1]))
    smoothing = (weight * grad.T @ grad).tocsr()

    def times(x: Array) -> Array:
        return J.adjoint(J.forward(x), shape) + each(smoothing, x).reshape(x.shape)

    # What J cannot see enters the residual only through the weight, so the tolerance follows it.
    tolerance = float(np.clip(1e-4 * weight, 1e-13, 1e-7))
    with serial_blas():
        return solve_positive(times, J.adjoint(data, shape), None, tolerance)


def tune_tikhonov(J: Operator, data: ArrayLike, images: ArrayLike) -> float:
    """The weight, from 1e-6 to 100, that best recovers the training `images` from their `data`."""
    truth = checks.float_array("images", images, 2, 3)

    def score(exponent: float) -> float:
        return loss(tikhonov(J, data, 10**exponent, shape=truth.shape[-2:]), truth)

    return float(10 ** optimize.minimize_scalar(score, bounds=(-6, 2), options={"xatol": 0.05}).x)
