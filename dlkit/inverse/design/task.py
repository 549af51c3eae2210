"""A job for `design` made ready: its estimator chosen, and its examples split and observed."""

from dataclasses import dataclass, replace

import numpy as np

from dlkit.core.arrays import Array
from dlkit.inverse.design.estimators import Coupled, Estimator, Method, Patchwise, default_patch
from dlkit.inverse.design.examples import Example, split, stack
from dlkit.inverse.design.losses import Loss, within
from dlkit.inverse.design.own_operator import OwnOperator
from dlkit.inverse.design.sensor import Sensor
from dlkit.inverse.operators import Blur, Mask, Shape, norm, shrinkage
from dlkit.inverse.risk import psnr

VALIDATION_PATCHES = 2000


@dataclass(frozen=True, eq=False)
class Task:
    """Examples to train on, and held-out ones with their data. `peak` is the images' range."""

    estimator: Estimator
    train: list[Example]
    held: list[tuple[Example, Array]]
    crop: Shape  # of a training crop
    noise: float
    loss: Loss
    peak: float

    @property
    def gain(self) -> float:
        """|J|, the most that it stretches an image."""
        example = self.held[0][0]
        return norm(example.J, example.m.shape[-2:])

    @property
    def linear_noise(self) -> float:
        """The noise in the units of the data before any sensor."""
        return self.noise / (self.estimator.sensor.slope if self.estimator.sensor else 1)

    def observe(self, example: Example, random: np.random.Generator) -> Array:
        data, sensor = example.J.forward(example.m), self.estimator.sensor
        data = sensor.response(data)[0] if sensor else data
        return data + self.noise * random.standard_normal(data.shape)

    def score(self, method: Method) -> tuple[float, float]:
        """The validation loss, and the validation PSNR within the regions of interest."""
        total, errors = 0.0, []
        for example, data in self.held:
            x = method(example.J, data, example.m.shape[-2:])
            total += summed_loss(self.loss, x, example)[0]
            errors.append((x - example.m)[example.region > 0])
        error = np.concatenate(errors)
        return total, psnr(error, 0 * error, self.peak)


def summed_loss(loss: Loss, x: Array, example: Example) -> tuple[float, Array]:
    """The loss of an image or of a stack, and its gradient. `loss` sees one image at a time."""
    images = (array.reshape(-1, *x.shape[-2:]) for array in (example.region, x, example.m))
    pairs = [within(region, loss, *pair) for region, *pair in zip(*images, strict=True)]
    return sum(value for value, _ in pairs), np.reshape([part for _, part in pairs], x.shape)


def make_task(
    examples: list[Example],
    sensor: Sensor | None,
    noise: float,
    loss: Loss,
    patch: int | None,
    coupled: bool,
    random: np.random.Generator,
) -> Task:
    """Use the patchwise estimator where J allows, unless the `coupled` one is asked for."""
    J, shape = examples[0].J, examples[0].m.shape
    local, factor = not isinstance(J, OwnOperator), shrinkage(J)
    estimator: Estimator
    if coupled or not local or (sensor and isinstance(J, Blur)):
        estimator = Coupled(J, sensor, patch or min(max(8, 3 * factor), *shape))
        side, held_pixels = 3 * estimator.patch, 4096
    else:
        estimator = Patchwise(J, sensor, patch or default_patch(J))
        if estimator.patch % factor or estimator.patch < 2 * factor:
            raise ValueError(f"patch must be 2 or more times J's factor of {factor}, not {patch}")
        step = estimator.stride * factor
        side, held_pixels = estimator.patch + 10 * step, VALIDATION_PATCHES * step**2
        held_pixels //= 2 if sensor or isinstance(J, Mask) else 1  # these take longer to solve
    train, held = split(examples, local, held_pixels, estimator.patch)
    side = min(side, max(min(example.m.shape) for example in train)) // factor * factor
    train = [example for example in train if min(example.m.shape) >= side or not local]
    peak = max(example.m.max() for example in train) - min(example.m.min() for example in train)
    task = Task(estimator, train, [], (side, side) if local else shape, noise, loss, float(peak))
    if len({(example.m.shape, example.J) for example in held}) == 1 < len(held):
        held = [stack(held)]
    return replace(task, held=[(example, task.observe(example, random)) for example in held])
