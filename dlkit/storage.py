"""`save` and `load` for every kind of model. docs/files.md describes the format."""

from dataclasses import replace
from typing import Any

from dlkit.core import container
from dlkit.core.files import PathLike, checked_path
from dlkit.inverse.design.model import Design
from dlkit.inverse.design.sensor import Saturation, Sensor
from dlkit.inverse.design.stand_ins import OwnPart, lacks_code, with_code, without_code
from dlkit.inverse.operators import Average, Blur, Mask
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
        model = replace(model, J=without_code(model.J))
    container.write(checked_path(path), model, KINDS)


def load(path: PathLike, *, J: Any = None) -> Any:
    """Open what a model's `save` wrote. Loading runs no code from the file.

    A model designed for your own operator or sensor response needs the same `J` again.
    """
    model = container.read(checked_path(path), KINDS)
    if not (isinstance(model, Design) and lacks_code(model.J)):
        if J is not None:
            raise ValueError(f"J must be left out: {path} holds all that its model needs")
        return model
    if J is None:
        raise ValueError(f"J must be given: the model in {path} was designed for your own operator")
    return replace(model, J=with_code(model.J, J))
