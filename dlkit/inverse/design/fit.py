"""`design`: a dictionary trained for one inverse problem, with every setting chosen for you."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from dlkit.core import checks
from dlkit.core.arrays import Array, Seed
from dlkit.core.iterate import ConvergenceWarning, drive
from dlkit.core.threads import serial_blas
from dlkit.inverse.design import rivals
from dlkit.inverse.design.estimators import Coupled
from dlkit.inverse.design.examples import AUGMENTATIONS, checked_examples, checked_images, draw
from dlkit.inverse.design.losses import Loss, check_loss, squared_loss
from dlkit.inverse.design.model import DESIGNED, Design
from dlkit.inverse.design.own_operator import OwnOperator
from dlkit.inverse.design.sensor import Sensor
from dlkit.inverse.design.steps import Step, adjoint_steps, default_steps, fixed_sqp_steps
from dlkit.inverse.design.task import Task, make_task
from dlkit.inverse.operators import Mask, Operator

CHECKS = 8  # validations in one training run


def design(
    images: Any,
    J: Any,
    *,
    noise: float,
    loss: Loss = squared_loss,
    regions: Any = None,
    method: str = "adjoint",
    n_atoms: int | None = None,
    patch: int | None = None,
    penalty: float | None = None,
    augmentation: str | None = None,
    steps: int | None = None,
    seed: Seed = 0,
) -> Design:
    """Train a dictionary to recover images like `images` from J(image) plus `noise` (D7).

    J is `Average`, `Blur`, `Mask`, a `Sensor`, or an array, sparse matrix or LinearOperator for
    images flattened row by row. `loss(x, m)` returns a value and its gradient by x, and counts
    only within the boolean `regions`. `method="sqp"` is the paper's, on a fixed set of crops.
    An interrupt ends training and returns the best dictionary so far.
    """
    random, noise = checks.generator(seed), checks.number("noise", noise, zero_allowed=True)
    sqp = checks.choice("method", method, ["adjoint", "sqp"]) == "sqp"
    if sqp and (isinstance(J, Sensor) or loss is not squared_loss or regions is not None):
        raise ValueError('method "sqp" takes no Sensor, loss or regions; "adjoint" does')
    counts = {"n_atoms": n_atoms, "patch": patch, "steps": steps}
    n_atoms, patch, steps = (n if n is None else checks.count(k, n) for k, n in counts.items())
    penalty = penalty if penalty is None else checks.number("penalty", penalty)
    if augmentation is not None:
        checks.choice("augmentation", augmentation, AUGMENTATIONS)
    images = checked_images(images)
    with serial_blas():
        B, sensor = _operators(J, images)
        examples = checked_examples(images, regions, B)
        task = make_task(examples, sensor, noise, loss, patch, sqp, random)
        check_loss(loss, draw(task.train, task.crop, "none", random).m)
        start = _untrained(task, n_atoms, penalty, random)
        task = replace(task, estimator=start.estimator)
        steps = steps or default_steps(task, sqp)
        generator = fixed_sqp_steps if sqp else adjoint_steps
        states = generator(task, start.atoms, steps, augmentation, random)
        return _trained(start, task, states, steps)


def _operators(J: Any, images: list[Array]) -> tuple[Operator, Sensor | None]:
    """J's linear part and its sensor, both tested."""
    B = J.B if isinstance(J, Sensor) else J
    B = B if isinstance(B, Operator) else OwnOperator(B, images[0].shape)
    if all(image.min() == image.max() for image in images):
        raise ValueError("images are blank, so there is nothing to learn")
    if not isinstance(J, Sensor):
        return B, None
    ranges = np.array([(z.min(), z.max()) for z in map(B, images)])
    sensor = Sensor(B, J.response, (float(ranges.min()), float(ranges.max())))
    sensor.check()
    return B, sensor


def _untrained(
    task: Task, n_atoms: int | None, penalty: float | None, random: np.random.Generator
) -> Design:
    """The tuned baselines, and the ordinary dictionary as a model to start from."""
    estimator = task.estimator
    coupled = isinstance(estimator, Coupled)
    n_atoms = n_atoms or (64 if coupled or isinstance(estimator.J, Mask) else 128)
    start, D, settings = rivals.tuned(task, n_atoms, random)
    scores = rivals.scores(task, D, settings)
    if coupled:
        alpha, eps = penalty or settings[rivals.ORDINARY], settings["width"] ** 2
    else:
        # The factors are empirical. The floor serves for data without noise.
        suggested = math.hypot(2 * settings["start"], 1.5 * task.linear_noise)
        alpha = penalty or max(suggested, 0.01 * settings["unit"])
        # A corner that is rounded too widely sets no code to zero, and so lets noise through.
        eps = min(0.35 * alpha, 0.012 * settings["unit"]) ** 2
    J, empty = estimator.sensor or estimator.J, np.empty(0)
    return Design(J, start, alpha, eps, coupled, "none", empty, empty, scores, D, settings)


def _trained(start: Design, task: Task, states: Iterator[Step], steps: int) -> Design:
    """Validate along the way, stop once that has long been getting worse, and keep the best."""
    history: list[float] = []
    seen: dict[int, tuple[float, float, Step]] = {}
    last = Step(start.atoms, math.nan, start.augmentation)

    def validate() -> None:
        if len(history) not in seen:
            seen[len(history)] = (*task.score(task.estimator.method(last.D)), last)

    def validated() -> Iterator[Step]:
        nonlocal last
        validate()
        yield last
        for last in states:
            history.append(last.loss)
            if (steps - len(history)) % math.ceil(steps / CHECKS) == 0:
                validate()
            yield last
            if overfitting([value for value, _, _ in seen.values()][1:]):
                return

    try:
        drive(validated(), steps + 1, "design", lambda state: state.loss)
    except KeyboardInterrupt:
        message = f"design was interrupted after {len(history)} steps, and keeps its best so far"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    validate()
    _, decibels, best = min(seen.values(), key=lambda check: check[0])
    return replace(
        start,
        atoms=best.D,
        augmentation=best.augmentation,
        history=np.array(history),
        validation=np.array([(step, *check[:2]) for step, check in seen.items()]),
        scores=start.scores | {DESIGNED: decibels},
    )


def overfitting(losses: list[float]) -> bool:
    """Whether the last three validation losses are all 5% above the best."""
    return len(losses) > 3 and min(losses[-3:]) - min(losses) > 0.05 * abs(min(losses))
