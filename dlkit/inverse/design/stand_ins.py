"""A user's code cannot be saved, so its output for a test input stands in for it in the file."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dlkit.core.arrays import Array
from dlkit.inverse.design.own_operator import OwnOperator
from dlkit.inverse.design.sensor import Saturation, Sensor
from dlkit.inverse.operators import Shape


@dataclass(frozen=True, eq=False)
class OwnPart:
    """Stands in a file for the user's code: what that gave for a test input of `shape`."""

    shape: Shape
    output: Array


def lacks_code(stored: Any) -> bool:
    return any(isinstance(part, OwnPart) for part in _parts(stored))


def without_code(J: Any) -> Any:
    B, response = _parts(J)
    if isinstance(B, OwnOperator):
        B = OwnPart(B.shape, B(_test_image(B.shape)))
    if response is None:
        return B
    if not isinstance(response, Saturation):
        z = _test_values(J)
        response = OwnPart(z.shape, response(z)[0])
    return replace(J, B=B, response=response)


def with_code(stored: Any, J: Any) -> Any:
    """The stored operator with its gaps filled from J, once J has given the same outputs."""
    (B, response), (given_B, given_response) = _parts(stored), _parts(J)
    _check((response is None) == (given_response is None))
    if isinstance(B, OwnPart):
        own = given_B if isinstance(given_B, OwnOperator) else OwnOperator(given_B, B.shape)
        _check(_alike(own(_test_image(B.shape)), B.output))
        B = own
    else:
        _check(_same(given_B, B))
    if response is None:
        return B
    z = _test_values(stored)
    expected = response.output if isinstance(response, OwnPart) else response(z)[0]
    _check(_alike(given_response(z)[0], expected))
    return replace(stored, B=B, response=given_response)


def _parts(J: Any) -> tuple[Any, Any]:
    """The linear part, and the response if there is one."""
    return (J.B, J.response) if isinstance(J, Sensor) else (J, None)


def _test_image(shape: Shape) -> Array:
    """A chirp, which holds every frequency and needs no random generator."""
    return np.cos(np.arange(math.prod(shape)) ** 1.5).reshape(shape)


def _test_values(sensor: Sensor) -> Array:
    return np.linspace(*sensor.span, 33)


def _same(given: Any, stored: Any) -> bool:
    return type(given) is type(stored) and all(
        np.array_equal(getattr(given, name), value) for name, value in vars(stored).items()
    )


def _alike(given: Array, stored: Array) -> bool:
    fits = np.shape(given) == stored.shape
    return fits and bool(np.abs(given - stored).max() <= 1e-5 * np.abs(stored).max())


def _check(matches: bool) -> None:
    if not matches:
        raise ValueError("J is not the operator that this model was designed for")
