"""`save` and `load` for every kind of model. docs/files.md describes the format."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dlkit.core import container
from dlkit.core.arrays import Array
from dlkit.core.files import PathLike, checked_path
from dlkit.inverse.design.model import Design
from dlkit.inverse.design.own_operator import OwnOperator
from dlkit.inverse.design.sensor import Saturation, Sensor
from dlkit.inverse.operators import Average, Blur, Mask, Shape
from dlkit.inverse.training import Training
from dlkit.multimodal.baselines import Nearest
from dlkit.multimodal.coupled import CoupledDictionary
from dlkit.multimodal.em import RobustDictionary
from dlkit.multimodal.model import MultimodalModel
from dlkit.multimodal.pairs import Scale
from dlkit.multimodal.prediction.chain import Predictor
from dlkit.multimodal.prediction.lookup import Lookup
from dlkit.multimodal.prediction.stages import Features, Stage, ViewDictionary
from dlkit.multimodal.registration.register import Registration
from dlkit.multimodal.registration.rigid import Rigid
from dlkit.sparse.coding import Coder
from dlkit.sparse.learn import LearnedDictionary


@dataclass(frozen=True, eq=False)
class OwnPart:
    """Stands in a file for the user's code: what that gave for a test input of `shape`."""

    shape: Shape
    output: Array


# These names, and those of each class's arguments, are the file format. Never change one.
KINDS: dict[str, type] = {
    "dictionary": LearnedDictionary,
    "coupled dictionary": CoupledDictionary,
    "robust dictionary": RobustDictionary,
    "multimodal model": MultimodalModel,
    "predictor": Predictor,
    "rigid": Rigid,
    "registration": Registration,
    "trained dictionary": Training,
    "design": Design,
    # The parts of those.
    "scale": Scale,
    "lookup": Lookup,
    "nearest": Nearest,
    "stage": Stage,
    "features": Features,
    "view dictionary": ViewDictionary,
    "coder": Coder,
    "average": Average,
    "blur": Blur,
    "mask": Mask,
    "sensor": Sensor,
    "saturation": Saturation,
    "own part": OwnPart,
}


def save(model: Any, path: PathLike) -> None:
    if isinstance(model, Design):
        model = replace(model, J=_without_code(model.J))
    container.write(checked_path(path), model, KINDS)


def load(path: PathLike, *, J: Any = None) -> Any:
    """Open what a model's `save` wrote. Loading runs no code from the file.

    A model designed for your own operator or sensor response needs the same `J` again.
    """
    model = container.read(checked_path(path), KINDS)
    stored = _parts(model.J) if isinstance(model, Design) else ()
    if not any(isinstance(part, OwnPart) for part in stored):
        if J is not None:
            raise ValueError(f"J must be left out: {path} holds all that its model needs")
        return model
    if J is None:
        raise ValueError(f"J must be given: the model in {path} was designed for your own operator")
    return replace(model, J=_with_code(model.J, J))


def _parts(J: Any) -> tuple[Any, Any]:
    """The linear part, and the response if there is one."""
    return (J.B, J.response) if isinstance(J, Sensor) else (J, None)


def _without_code(J: Any) -> Any:
    B, response = _parts(J)
    if isinstance(B, OwnOperator):
        B = OwnPart(B.shape, B(_test_image(B.shape)))
    if response is None:
        return B
    if not isinstance(response, Saturation):
        z = _test_values(J)
        response = OwnPart(z.shape, response(z)[0])
    return replace(J, B=B, response=response)


def _with_code(stored: Any, J: Any) -> Any:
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
