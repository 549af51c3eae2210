"""What a dictionary has to beat: a spline, Tikhonov regularisation and total variation."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy import interpolate, ndimage, optimize, spatial

from dlkit.core import checks
from dlkit.core.arrays import Array, Flags
from dlkit.core.iterate import drive
from dlkit.core.threads import serial_blas
from dlkit.inverse.krylov import solve_positive
from dlkit.inverse.layout import differences, each
from dlkit.inverse.operators import Average, Blur, Mask, Operator, Shape, checked_data, norm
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
    tolerance = float(np.clip(1e-4 * weight / J.unit**2, 1e-13, 1e-7))
    with serial_blas():
        return solve_positive(times, J.adjoint(data, shape), None, tolerance)


def tune_tikhonov(J: Operator, data: ArrayLike, images: ArrayLike) -> float:
    """The weight, from 1e-6 to 100, that best recovers the training `images` from their `data`."""
    truth = checks.float_array("images", images, 2, 3)

    def score(weight: float) -> float:
        return loss(tikhonov(J, data, weight, shape=truth.shape[-2:]), truth)

    return best_setting(score, J.unit**2, (-6, 2), 0.05)


def best_setting(
    score: Callable[[float], float], unit: float, decades: tuple[float, float], accuracy: float
) -> float:
    """The setting of least `score` from unit * 10^decades[0] to unit * 10^decades[1]."""
    found = optimize.minimize_scalar(
        lambda exponent: score(unit * 10**exponent), bounds=decades, options={"xatol": accuracy}
    )
    return float(unit * 10**found.x)


def spline(J: Operator, data: ArrayLike, *, shape: Shape | None = None) -> Array:
    """Cubic interpolation between one image's data. After a blur, that is the data itself."""
    if not isinstance(J, Average | Blur | Mask):
        raise ValueError("J must be Average, Blur or Mask: other data has no place in the image")
    data, shape = checked_data(J, checks.real_array("data", data, J.data_ndim), shape)
    if isinstance(J, Mask):
        return _scattered_spline(J.observed, J.adjoint(data, shape))
    factor = J.factor if isinstance(J, Average) else 1
    return ndimage.zoom(data, factor, mode="reflect", grid_mode=True)[: shape[0], : shape[1]]


def total_variation(
    J: Operator, data: ArrayLike, weight: float, *, shape: Shape | None = None
) -> Array:
    """The image that minimises 1/2 |J x - d|^2 + weight sum |grad x|, for one or a stack."""
    data, shape = checked_data(J, data, shape)
    weight, gain = checks.number("weight", weight), norm(J, shape)
    start = tikhonov(J, data, 0.1 * gain**2, shape=shape)
    contrast = float(np.std(start))
    if contrast <= 1e-6 * np.abs(start).max():
        return start
    steps = _primal_dual_steps(J, data, weight, start, gain, contrast)
    run = drive(steps, 20_000, "total_variation", lambda s: s[1], lambda s: s[1] < 1e-4 * contrast)
    return run.state[0]


def slopes(x: Array) -> Array:
    """grad x: the differences down and across, zero at the far edges. (2, *x.shape)."""
    result = np.zeros((2, *x.shape))
    result[0, ..., :-1, :], result[1, ..., :-1] = np.diff(x, axis=-2), np.diff(x, axis=-1)
    return result


def slopes_transposed(p: Array) -> Array:
    """grad' p, for a p that is zero where `slopes` is."""
    result = -p[0] - p[1]
    result[..., 1:, :] += p[0, ..., :-1, :]
    result[..., 1:] += p[1, ..., :-1]
    return result


def _primal_dual_steps(
    J: Operator, data: Array, weight: float, x: Array, gain: float, contrast: float
) -> Iterator[tuple[Array, float]]:
    """Chambolle and Pock's iteration: each image, and how far it and its multipliers moved."""
    tau = min(0.05 * contrast / weight, 30 / gain**2)
    data_rate, slope_rate = 0.45 / (tau * gain**2), 0.5 / (8 * tau)
    ahead, q, p = x, J.forward(x) - data, np.zeros((2, *x.shape))
    while True:
        q = (q + data_rate * (J.forward(ahead) - data)) / (1 + data_rate)
        last, p = p, p + slope_rate * slopes(ahead)
        p *= weight / np.maximum(np.sqrt(p[0] ** 2 + p[1] ** 2), weight)
        move = tau * (J.adjoint(q, x.shape[-2:]) + slopes_transposed(p))
        x, ahead, turn = x - move, x - 2 * move, tau * (p - last)
        yield x, float(np.sqrt((np.vdot(move, move) + np.vdot(turn, turn)) / x.size))


def _scattered_spline(observed: Flags, image: Array) -> Array:
    """Cubics on triangles between observed pixels, and the nearest one beyond them."""
    nearest = ndimage.distance_transform_edt(~observed, return_distances=False, return_indices=True)
    filled, size = image[tuple(nearest)], np.abs(image).max() or 1
    try:
        cubic = interpolate.CloughTocher2DInterpolator(
            np.argwhere(observed), image[observed] / size
        )
    except spatial.QhullError:  # the observed pixels lie on one line
        return filled
    between = size * cubic(np.argwhere(~observed))
    filled[~observed] = np.where(np.isnan(between), filled[~observed], between)
    return filled
