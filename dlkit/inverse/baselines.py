"""What a dictionary has to beat: a spline, Tikhonov regularisation and total variation."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import scipy
from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array, Flags
from dlkit.core.iterate import drive
from dlkit.core.jit import kernel
from dlkit.core.threads import serial_blas
from dlkit.inverse.linear.krylov import solve_positive
from dlkit.inverse.operators import Average, Blur, Mask, Operator, Shape, checked_data, norm
from dlkit.inverse.risk import loss


def tikhonov(J: Operator, data: ArrayLike, weight: float, *, shape: Shape | None = None) -> Array:
    """The image that minimises 1/2 |J x - d|^2 + weight/2 |grad x|^2, for one or a stack."""
    data, shape = checked_data(J, data, shape)
    weight = checks.number("weight", weight)

    def times(x: Array) -> Array:
        return add_roughness(J.adjoint(J.forward(x), shape), weight, x)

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
    found = scipy.optimize.minimize_scalar(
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
    return scipy.ndimage.zoom(data, factor, mode="reflect", grid_mode=True)[: shape[0], : shape[1]]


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


def add_roughness(force: Array, weight: float, x: Array) -> Array:
    """force + weight grad' grad x, the gradient of weight/2 |grad x|^2. `force` is used up."""
    force = checks.for_kernel(force)
    _add_roughness(_stack(x), weight, _stack(force))
    return force


def _primal_dual_steps(
    J: Operator, data: Array, weight: float, x: Array, gain: float, contrast: float
) -> Iterator[tuple[Array, float]]:
    """Chambolle and Pock's iteration: each image, and how far it and its multipliers moved."""
    tau = min(0.05 * contrast / weight, 30 / gain**2)
    data_rate, slope_rate = 0.45 / (tau * gain**2), 0.5 / (8 * tau)
    ahead, q, p = x, J.forward(x) - data, np.zeros((2, *_stack(x).shape))
    while True:
        q = (q + data_rate * (J.forward(ahead) - data)) / (1 + data_rate)
        force = checks.for_kernel(J.adjoint(q, x.shape[-2:]))
        turn = _move_slope_multipliers(p, slope_rate, _stack(ahead), weight, _stack(force))
        move = tau * force
        x = x - move
        ahead = x - move
        yield x, float(tau * np.sqrt((np.vdot(force, force) + turn) / x.size))


def _stack(images: Array) -> Array:
    return checks.for_kernel(images).reshape(-1, *images.shape[-2:])


def _scattered_spline(observed: Flags, image: Array) -> Array:
    """Cubics on triangles between observed pixels, and the nearest one beyond them."""
    nearest = scipy.ndimage.distance_transform_edt(
        ~observed, return_distances=False, return_indices=True
    )
    filled, size = image[tuple(nearest)], np.abs(image).max() or 1
    try:
        cubic = scipy.interpolate.CloughTocher2DInterpolator(
            np.argwhere(observed), image[observed] / size
        )
    except scipy.spatial.QhullError:  # the observed pixels lie on one line
        return filled
    between = size * cubic(np.argwhere(~observed))
    filled[~observed] = np.where(np.isnan(between), filled[~observed], between)
    return filled


@kernel
def _add_roughness(images: Array, weight: float, force: Array) -> None:
    """As a matrix, grad' grad would be eight times the image's size."""
    rows, columns = images.shape[1:]
    for n in range(len(images)):
        x = images[n]
        for i in range(rows):
            above, here, below = x[max(i - 1, 0)], x[i], x[min(i + 1, rows - 1)]
            for j in range(columns):
                left, right = here[max(j - 1, 0)], here[min(j + 1, columns - 1)]
                force[n, i, j] += weight * (4 * here[j] - above[j] - below[j] - left - right)


@kernel
def _move_slope_multipliers(p: Array, rate: float, x: Array, weight: float, force: Array) -> float:
    """Add rate grad x to p, shorten it to `weight` at each pixel, and add grad' p to `force`.

    Returns the squared distance that p moved.
    """
    rows, columns = x.shape[1:]
    moved = 0.0
    for n in range(len(x)):
        for i in range(rows):
            below = min(i + 1, rows - 1)
            for j in range(columns):
                right = min(j + 1, columns - 1)
                down = p[0, n, i, j] + rate * (x[n, below, j] - x[n, i, j])
                across = p[1, n, i, j] + rate * (x[n, i, right] - x[n, i, j])
                shrink = weight / max(math.sqrt(down * down + across * across), weight)
                down, across = shrink * down, shrink * across
                moved += (down - p[0, n, i, j]) ** 2 + (across - p[1, n, i, j]) ** 2
                p[0, n, i, j], p[1, n, i, j] = down, across
                force[n, i, j] -= down + across
                force[n, below, j] += down
                force[n, i, right] += across
    return moved
