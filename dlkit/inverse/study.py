"""A design problem made ready: its examples split, its estimator chosen, its baselines tuned."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dlkit.core.arrays import Array
from dlkit.images.patches import patch_grid
from dlkit.inverse.baselines import best_setting, spline, tikhonov, total_variation
from dlkit.inverse.custom import Matrix
from dlkit.inverse.estimators import Coupled, Estimator, Patchwise, default_patch
from dlkit.inverse.examples import Example, draw, split, stack
from dlkit.inverse.losses import Loss, within
from dlkit.inverse.operators import Average, Blur, Mask, Operator, Shape, norm
from dlkit.inverse.risk import psnr
from dlkit.inverse.sensor import Sensor
from dlkit.sparse.atoms import unit_columns
from dlkit.sparse.learn import learn

Recover = Callable[[Operator, Array, Shape], Array]

VALIDATION_PATCHES = 2000
TIE = 0.15  # dB
ORDINARY = "ordinary dictionary"


@dataclass(frozen=True, eq=False)
class Study:
    """Examples to train on, and held-out ones with their data. `peak` is the images' range."""

    estimator: Patchwise | Coupled
    train: list[Example]
    held: list[tuple[Example, Array]]
    crop: Shape
    noise: float
    loss: Loss
    peak: float

    @property
    def gain(self) -> float:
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

    def score(self, recover: Recover) -> tuple[float, float]:
        """The validation loss, and the validation PSNR within the regions of interest."""
        total, errors = 0.0, []
        for example, data in self.held:
            x = recover(example.J, data, example.m.shape[-2:])
            total += summed_loss(self.loss, x, example)[0]
            errors.append((x - example.m)[example.region > 0])
        error = np.concatenate(errors)
        return total, psnr(error, 0 * error, self.peak)


def summed_loss(loss: Loss, x: Array, example: Example) -> tuple[float, Array]:
    """The loss of an image or of a stack, and its gradient. `loss` sees one image at a time."""
    images = (array.reshape(-1, *x.shape[-2:]) for array in (example.region, x, example.m))
    pairs = [within(region, loss, *pair) for region, *pair in zip(*images, strict=True)]
    return sum(value for value, _ in pairs), np.reshape([part for _, part in pairs], x.shape)


def make_study(
    examples: list[Example],
    sensor: Sensor | None,
    noise: float,
    loss: Loss,
    patch: int | None,
    coupled: bool,
    random: np.random.Generator,
) -> Study:
    J, shape = examples[0].J, examples[0].m.shape
    local, factor = not isinstance(J, Matrix), J.factor if isinstance(J, Average) else 1
    estimator: Patchwise | Coupled
    if coupled or not local or (sensor and isinstance(J, Blur)):
        estimator = Coupled(J, sensor, patch or min(max(8, 3 * factor), *shape))
        side, pixels = 3 * estimator.patch, 4096
    else:
        estimator = Patchwise(J, sensor, patch or default_patch(J))
        if estimator.patch % factor or estimator.patch < 2 * factor:
            raise ValueError(f"patch must be 2 or more times J's factor of {factor}, not {patch}")
        step = estimator.stride * factor
        side, pixels = estimator.patch + 10 * step, VALIDATION_PATCHES * step**2
        pixels //= 2 if sensor or isinstance(J, Mask) else 1  # these take longer to solve
    train, held = split(examples, local, pixels, estimator.patch)
    side = min(side, max(min(example.m.shape) for example in train)) // factor * factor
    train = [example for example in train if min(example.m.shape) >= side or not local]
    peak = max(example.m.max() for example in train) - min(example.m.min() for example in train)
    study = Study(estimator, train, [], (side, side) if local else shape, noise, loss, float(peak))
    if len({(example.m.shape, example.J) for example in held}) == 1 < len(held):
        held = [stack(held)]
    return replace(study, held=[(example, study.observe(example, random)) for example in held])


def recovery(estimator: Patchwise | Coupled, D: Array) -> Recover:
    return lambda J, data, shape: replace(estimator, J=J).recover(D, data, shape)


def baseline(
    name: str,
    settings: dict[str, float],
    estimator: Patchwise | Coupled,
    ordinary: Array,
    J: Operator,
    data: Array,
    shape: Shape,
) -> Array:
    """One of the four baselines. All but the dictionary begin by undoing any sensor."""
    linear = estimator.linear(data)
    if name == "spline":
        images = [spline(J, one, shape=shape) for one in linear.reshape(-1, *J.data_shape(shape))]
        return np.reshape(images, (*linear.shape[: -J.data_ndim], *shape))
    if name != ORDINARY:
        method = tikhonov if name == "Tikhonov" else total_variation
        return method(J, linear, settings[name], shape=shape)
    x = recovery(_ordinary_coder(estimator, settings), ordinary)(J, data, shape)
    return _corrected(x, J, linear, settings.get("correction", 0))


def tune_classical(study: Study) -> dict[str, float]:
    """The weights of Tikhonov and of total variation that do best on the held-out examples."""

    def loss(name: str, weight: float) -> float:
        return study.score(partial(baseline, name, {name: weight}, study.estimator, np.empty(0)))[0]

    smooth = best_setting(partial(loss, "Tikhonov"), study.gain**2, (-5, 2), 0.1)
    noise = max(study.linear_noise, 0.002 * study.peak * study.gain)
    sharp = best_setting(partial(loss, "TV"), noise * study.gain, (-2.5, 0.5), 0.15)
    return {"Tikhonov": smooth, "TV": sharp}


def tune_ordinary(
    study: Study, n_atoms: int, random: np.random.Generator
) -> tuple[Array, Array, dict[str, float]]:
    """The best of several dictionaries that are learned without regard to J, and its settings.

    They differ in augmentation, in the penalty of learning, and in their atoms' lengths. Returns
    it with the lengths that training starts from, then with its best ones, and then the settings.
    """
    estimator = study.estimator
    samples = [_centred_patches(study, name, random) for name in ("none", "flips and turns")]
    size = _size(samples[0])
    options = [
        learn(X, n_atoms, size / share, epochs=1, batch_size=256, seed=random).atoms
        for X in samples
        for share in (16, 8)
    ]
    if isinstance(estimator, Patchwise):
        options = [_balanced(estimator.B, D, 0.5) for D in options]
        unit, decades = _size(estimator.B @ samples[0]), (-4.0, 0.0)
    else:
        for D in options:
            D[:, 0] = 1 / estimator.patch  # here no patch has its mean taken out
        unit, decades = size * study.gain**2, (-4.5, -1.0)
    settings = {"width": 0.03 * size, "unit": unit}

    def loss(D: Array, alpha: float) -> float:
        coder = _ordinary_coder(estimator, settings | {ORDINARY: alpha})
        return study.score(recovery(coder, D))[0]

    alpha = best_setting(partial(loss, options[0]), unit, decades, 0.2)
    start = D = min(options, key=lambda D: loss(D, alpha))
    settings["start"] = alpha
    if isinstance(estimator, Patchwise) and _shared(estimator):  # the exact lasso is quick
        lengths = (_balanced(estimator.B, D, power) for power in (0, 0.5, 1))
        tuned = [(D, best_setting(partial(loss, D), alpha, (-0.7, 0.7), 0.2)) for D in lengths]
        D, alpha = min(tuned, key=lambda pair: loss(*pair))
    return start, D, settings | {ORDINARY: alpha}


def choose_augmentation(study: Study, D: Array) -> str:
    """The flips and turns that leave D about as good on held-out images, which then share them."""
    tiles = D.reshape(study.estimator.patch, study.estimator.patch, -1)
    plain, down, across, turned = (
        study.score(recovery(study.estimator, view.reshape(D.shape)))[1]
        for view in (tiles, tiles[::-1], tiles[:, ::-1], tiles.swapaxes(0, 1))
    )
    if plain - min(down, across) > TIE:
        return "none"
    return "flips" if plain - turned > TIE else "flips and turns"


def tune_correction(study: Study, D: Array, settings: dict[str, float]) -> float:
    """The weight of a Tikhonov estimate of what the ordinary dictionary misses, or 0 for none."""
    plain = recovery(_ordinary_coder(study.estimator, settings), D)
    found = {id(data): plain(one.J, data, one.m.shape[-2:]) for one, data in study.held}

    def loss(weight: float) -> float:
        return study.score(
            lambda J, data, _: _corrected(found[id(data)], J, study.estimator.linear(data), weight)
        )[0]

    return min(0.0, best_setting(loss, settings["Tikhonov"], (0, 3), 0.3), key=loss)


def _corrected(x: Array, J: Operator, data: Array, weight: float) -> Array:
    return x + tikhonov(J, data - J.forward(x), weight, shape=x.shape[-2:]) if weight else x


def _ordinary_coder(
    estimator: Patchwise | Coupled, settings: dict[str, float]
) -> Patchwise | Coupled:
    """The exact lasso wherever all patches share one A, and otherwise a smoothed one."""
    width = settings["width"] * (1 if isinstance(estimator, Coupled) else 0.1)
    return replace(estimator, alpha=settings[ORDINARY], eps=0 if _shared(estimator) else width**2)


def _shared(estimator: Estimator) -> bool:
    plain = not (estimator.sensor or isinstance(estimator.J, Mask))
    return isinstance(estimator, Patchwise) and plain


def _centred_patches(study: Study, augmentation: str, random: np.random.Generator) -> Array:
    """Random patches less their means, without those that reach held-out or ignored pixels."""
    grid = patch_grid(study.crop, study.estimator.patch)
    patches, shares = [], []
    for _ in range(160):
        crop = draw(study.train, study.crop, augmentation, random)
        which = grid.sample(np.clip(2**16 // grid.pixels, 8, 80), random)  # bounds the memory
        patches.append(grid.cut(crop.m, which))
        shares.append(grid.cut(crop.region, which).mean(axis=0))
    inside = np.concatenate(shares)
    X = np.hstack(patches)[:, inside >= np.quantile(inside, 0.75)]
    return X - X.mean(axis=0)


def _size(X: Array) -> float:
    """The root mean square length of the columns."""
    return float(np.linalg.norm(X) / X.shape[1] ** 0.5)


def _balanced(B: Array, D: Array, power: float) -> Array:
    """Atoms rescaled so that each column of B D has length (its share of the longest)^power."""
    D = unit_columns(D)
    seen = np.linalg.norm(B @ D, axis=0)
    return D * np.maximum(seen / seen.max(), 0.05) ** (power - 1) / seen.max()
