"""`design`: a dictionary trained for one inverse problem, with every setting chosen for you."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array, Seed
from dlkit.core.display import Drawable
from dlkit.core.iterate import ConvergenceWarning, drive
from dlkit.core.threads import map_chunks, serial_blas
from dlkit.inverse import study as studies
from dlkit.inverse.adjoint import adam_rate
from dlkit.inverse.custom import Matrix
from dlkit.inverse.estimators import Coupled, Patchwise
from dlkit.inverse.examples import (
    AUGMENTATIONS,
    Example,
    checked_examples,
    checked_images,
    draw,
    stack,
)
from dlkit.inverse.losses import Loss, check_loss, squared_loss
from dlkit.inverse.operators import Mask, Operator, Shape, checked_data
from dlkit.inverse.problem import noisy_problem
from dlkit.inverse.sensor import Sensor
from dlkit.inverse.sqp import sqp_steps
from dlkit.inverse.study import ORDINARY, Study, recovery, summed_loss

RATES = {Patchwise: 0.03, Coupled: 0.015}  # the longest step, over the first dictionary's size
CHECKS = 8  # validations in one training run
DESIGNED = "designed dictionary"


class Step(NamedTuple):
    """The dictionary after one more step."""

    D: Array
    loss: float  # per pixel, on that step's crops
    augmentation: str


@dataclass(frozen=True, eq=False)
class Design(Drawable):
    """The best dictionary that training saw, and the baselines tuned beside it."""

    view = "design.design"

    J: Operator | Sensor = field(repr=False)
    atoms: Array = field(repr=False)  # (pixels, n_atoms); a longer atom is penalised less
    penalty: float  # alpha
    eps: float
    coupled: bool
    augmentation: str
    history: Array = field(repr=False)  # each step's training loss per pixel
    validation: Array = field(repr=False)  # one row per check: step, loss, PSNR
    scores: dict[str, float]  # the validation PSNR of these atoms and of each baseline
    ordinary: Array = field(repr=False)  # the baseline's atoms
    settings: dict[str, float] = field(repr=False)  # of the baselines

    @property
    def estimator(self) -> Patchwise | Coupled:
        kind, patch = Coupled if self.coupled else Patchwise, math.isqrt(len(self.atoms))
        J, sensor = (self.J.B, self.J) if isinstance(self.J, Sensor) else (self.J, None)
        return kind(J, sensor, patch, self.penalty, self.eps)

    def recover(self, data: ArrayLike, *, shape: Shape | None = None) -> Array:
        """The image behind `data`, or each of a stack. Give `shape` where data leaves it open."""
        return self._each(recovery(self.estimator, self.atoms), data, shape)

    def baseline(self, name: str, data: ArrayLike, *, shape: Shape | None = None) -> Array:
        """As `recover`, by "spline", "Tikhonov", "TV" or "ordinary dictionary", as tuned."""
        checks.choice("name", name, [name for name in self.scores if name != DESIGNED])
        method = partial(studies.baseline, name, self.settings, self.estimator, self.ordinary)
        return self._each(method, data, shape)

    def _each(self, recover: studies.Recover, data: ArrayLike, shape: Shape | None) -> Array:
        J = self.estimator.J
        data = checks.real_array("data", data, 1, 2, 3)
        if isinstance(J, Matrix) and data.shape[-1] != data.size == J.linear.shape[0]:
            raise ValueError(f"data has shape {data.shape}, but J makes a vector; try data.ravel()")
        data, shape = checked_data(J, data, shape)
        if self.coupled and min(shape) < self.estimator.patch:
            raise ValueError(f"data is for an image of shape {shape}, smaller than one atom")
        with serial_blas():
            return recover(J, data, shape)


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
        study = studies.make_study(examples, sensor, noise, loss, patch, sqp, random)
        check_loss(loss, draw(study.train, study.crop, "none", random).m)
        start = _untrained(study, n_atoms, penalty, random)
        study = replace(study, estimator=start.estimator)
        steps = steps or _default_steps(study, sqp)
        generator = _fixed_sqp_steps if sqp else adjoint_steps
        states = generator(study, start.atoms, steps, augmentation, random)
        return _trained(start, study, states, steps)


def adjoint_steps(
    study: Study, D: Array, steps: int, augmentation: str | None, random: np.random.Generator
) -> Iterator[Step]:
    """Stochastic descent on fresh crops and noise. Augmentation, if None, is chosen early on."""
    momentum, size = 0 * D, np.linalg.norm(D) * RATES[type(study.estimator)]
    for done in range(steps):
        if augmentation is None and done == min(100, steps // 2):  # D has specialised by then
            augmentation = studies.choose_augmentation(study, D)
        batches = [_batch(study, augmentation or "none", random) for _ in range(2)]
        work = partial(_gradients, study, D, [(one, study.observe(one, random)) for one in batches])
        value, gradient = map(sum, zip(*map_chunks(work, len(batches), 1), strict=True))
        momentum = 0.9 * momentum + gradient
        D = D - adam_rate(done, steps) * size * evened(0.9 * momentum + gradient)
        yield Step(D, value / sum(one.region.sum() for one in batches), augmentation or "none")


def evened(G: Array) -> Array:
    """G with its singular values made equal, and of size one: rare patterns then learn as fast."""
    if len(G) < G.shape[1]:
        return evened(G.T).T
    if not G.any():
        return G
    G = G / np.abs(G).max()
    squares, V = np.linalg.eigh(G.T @ G)
    even = G @ (V / np.sqrt(squares + 1e-8 * squares[-1]) @ V.T)
    return even / np.linalg.norm(even)


def _gradients(
    study: Study, D: Array, batches: list[tuple[Example, Array]], which: slice
) -> tuple[float, Array]:
    example, data = batches[which.start]
    estimator = replace(study.estimator, J=example.J)
    x, pullback = estimator.differentiate(D, data, study.crop)
    if isinstance(estimator, Patchwise):
        example = replace(example, region=example.region * estimator.trust(study.crop))
    value, error = summed_loss(study.loss, x, example)
    return value, pullback(example.weight * error)


def _batch(study: Study, augmentation: str, random: np.random.Generator) -> Example:
    """One crop, or a stack of small ones that share an operator."""
    alone = isinstance(study.estimator, Patchwise) or isinstance(study.estimator.J, Mask)
    count = 1 if alone else max(1, 1024 // math.prod(study.crop))
    crops = [draw(study.train, study.crop, augmentation, random) for _ in range(count)]
    return crops[0] if alone else stack(crops)


def _fixed_sqp_steps(
    study: Study, D: Array, steps: int, augmentation: str | None, random: np.random.Generator
) -> Iterator[Step]:
    """The paper's SQP on one draw of crops and noise, to fit what the smooth offset leaves."""
    estimator, shape, augmentation = study.estimator, study.crop, augmentation or "none"
    assert isinstance(estimator, Coupled)
    count = max(1, 2**14 // math.prod(shape))
    crops = stack([draw(study.train, shape, augmentation, random) for _ in range(count)])
    data = study.observe(crops, random)
    x0 = replace(estimator, J=crops.J).offset(data, shape)
    options: dict[str, Any] = {"alpha": estimator.alpha, "eps": estimator.eps, "shape": shape}
    data = data - crops.J.forward(x0)
    problem = noisy_problem(crops.J, data, estimator.patch, stride=estimator.stride, **options)
    for state in islice(sqp_steps(problem, crops.m - x0, D), 1, None):
        yield Step(state.D, state.loss / crops.m.size, augmentation)


def _operators(J: Any, images: list[Array]) -> tuple[Operator, Sensor | None]:
    """J's linear part and its sensor, both tested."""
    B = J.B if isinstance(J, Sensor) else J
    B = B if isinstance(B, Operator) else Matrix(B, images[0].shape)
    if all(image.min() == image.max() for image in images):
        raise ValueError("images are blank, so there is nothing to learn")
    if not isinstance(J, Sensor):
        return B, None
    ranges = np.array([(z.min(), z.max()) for z in map(B, images)])
    sensor = Sensor(B, J.response, (float(ranges.min()), float(ranges.max())))
    sensor.check()
    return B, sensor


def _untrained(
    study: Study, n_atoms: int | None, penalty: float | None, random: np.random.Generator
) -> Design:
    """The tuned baselines, and the ordinary dictionary as a model to start from."""
    estimator = study.estimator
    coupled = isinstance(estimator, Coupled)
    n_atoms = n_atoms or (64 if coupled or isinstance(estimator.J, Mask) else 128)
    start, D, settings = studies.tune_ordinary(study, n_atoms, random)
    settings |= studies.tune_classical(study)
    settings["correction"] = studies.tune_correction(study, D, settings)
    names = ["spline"] * (not isinstance(estimator.J, Matrix)) + ["Tikhonov", "TV", ORDINARY]
    methods = {name: partial(studies.baseline, name, settings, estimator, D) for name in names}
    scores = {name: study.score(method)[1] for name, method in methods.items()}
    if coupled:
        alpha, eps = penalty or settings[ORDINARY], settings["width"] ** 2
    else:
        alpha = penalty or max(
            math.hypot(2 * settings["start"], 1.5 * study.linear_noise), 0.01 * settings["unit"]
        )
        eps = (0.35 * alpha) ** 2
    J, empty = estimator.sensor or estimator.J, np.empty(0)
    return Design(J, start, alpha, eps, coupled, "none", empty, empty, scores, D, settings)


def _default_steps(study: Study, sqp: bool) -> int:
    if isinstance(estimator := study.estimator, Patchwise):
        return 150 if estimator.sensor else 500 if len(estimator.B) <= 25 else 250
    return 8 if sqp else int(np.clip(2**17 // math.prod(study.crop), 24, 100))


def _trained(start: Design, study: Study, states: Iterator[Step], steps: int) -> Design:
    """Validate along the way, stop once that has long been getting worse, and keep the best."""
    history: list[float] = []
    seen: dict[int, tuple[float, float, Step]] = {}
    last = Step(start.atoms, math.nan, start.augmentation)

    def validate() -> None:
        if len(history) not in seen:
            seen[len(history)] = (*study.score(recovery(study.estimator, last.D)), last)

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
