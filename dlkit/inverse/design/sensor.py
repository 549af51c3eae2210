"""Nonlinear operators: a linear one, and then a sensor's response to each of its values."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.inverse.design.own_operator import OwnOperator
from dlkit.inverse.forward import backtrack, reconstruct
from dlkit.inverse.operators import Operator
from dlkit.inverse.problem import Point, Problem, origin

Response = Callable[[Array], tuple[Array, Array, Array]]  # z -> s(z), s'(z), s''(z)


@dataclass(frozen=True)
class Saturation:
    """The response s(z) = level tanh(z / level): z itself at first, but never above `level`."""

    level: float

    def __post_init__(self) -> None:
        checks.number("level", self.level)

    def __call__(self, z: Array) -> tuple[Array, Array, Array]:
        t = np.tanh(z / self.level)
        return self.level * t, 1 - t * t, -2 * t * (1 - t * t) / self.level


@dataclass(frozen=True, eq=False)
class Sensor:
    """J(m) = s(B m), for any linear operator B that `design` takes and a rising response s.

    `response(z)` returns s(z) and its first two derivatives. `design` fills in `span`, the range
    of B m over its examples.
    """

    B: Any
    response: Response
    span: tuple[float, float] = (0.0, 1.0)

    def __call__(self, image: ArrayLike) -> Array:
        image = checks.float_array("image", image, 2, 3)
        B = self.B if isinstance(self.B, Operator) else OwnOperator(self.B, image.shape[-2:])
        return self.response(B(image))[0]

    @property
    def slope(self) -> float:
        """The response's mean slope over the span."""
        low, high = self.response(np.array(self.span))[0]
        return float((high - low) / (self.span[1] - self.span[0]))

    def undo(self, data: Array) -> Array:
        """The z within the span whose response is nearest to each datum."""
        z = np.linspace(*self.span, 1025)
        return np.interp(data, self.response(z)[0], z)

    def check(self) -> None:
        """Test the response's derivatives by finite differences, and that it rises."""
        z, width = np.linspace(*self.span, 34)[1:-1], self.span[1] - self.span[0]
        try:
            at, above, below = (np.array(self.response(z + h * width)) for h in (0, 1e-5, -1e-5))
            _, first, second = at.reshape(3, len(z))
        except (TypeError, ValueError) as error:
            raise ValueError("response(z) must return s, s' and s'', each shaped like z") from error
        if not (self.slope > 0 and first.min() >= 0):
            raise ValueError("response must rise over the range of the examples")
        measured = (above - below) / (2e-5 * width)
        for order, given in enumerate((first, second)):
            if not np.allclose(given, measured[order], 1e-3, 1e-4 * self.slope / width**order):
                raise ValueError(
                    f"response's derivative {order + 1} is wrong, by finite differences"
                )


def sensor_point(
    problem: Problem, D: Array, sensor: Sensor, offset: Array, tolerance: float
) -> Point:
    """Minimise 1/2 |s(offset + B Phi u) - d|^2 + alpha sum t by Gauss-Newton. `problem` has B, d.

    The point's own problem is linear, with the true rho and M at the solution, so the linear
    case's derivatives are exact there. The misfit is measured in units of the sensor's slope.
    """
    scale = problem.c / sensor.slope**2

    def objective(point: Point) -> float:
        misfit = sensor.response(offset + problem.J.forward(point.x))[0] - problem.data
        return float(np.sum(scale * misfit**2) / 2 + problem.alpha * point.t.sum())

    def linearised(point: Point, exact: bool) -> Point:
        z = problem.J.forward(point.x)
        s, slope, curvature = sensor.response(offset + z)
        c = sensor_weights(s - problem.data, slope, curvature if exact else 0 * curvature)
        c = np.where(np.abs(c) > 1e-12 * sensor.slope**2, c, 1e-12 * sensor.slope**2)
        linear = replace(problem, data=z - slope * (s - problem.data) / c, c=scale * c)
        return Point(linear, D, point.u)

    def search(point: Point, du: Array) -> float:
        now, slope = objective(point), float(np.vdot(point.g, du))
        return backtrack(lambda s: objective(Point(problem, D, point.u + s * du)) - now, slope)

    point = linearised(origin(problem, D), exact=False)
    for _ in range(100):
        if point.violation < tolerance:
            break
        du = reconstruct(point.problem, D, start=point, tolerance=tolerance / 2).codes - point.u
        step = search(point, du)
        if step == 0:
            break
        point = linearised(Point(problem, D, point.u + step * du), exact=False)
    return linearised(point, exact=True)


def sensor_weights(misfit: Array, slope: Array, curvature: Array) -> Array:
    """c = s'^2 + (s - d) s'', the second derivative of 1/2 (s(z) - d)^2; M is B' diag(c) B.

    Forward steps may drop the second term. The adjoint may not.
    """
    return slope**2 + misfit * curvature
