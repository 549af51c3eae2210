"""The four baselines that `design` tunes on its held-out examples, and keeps beside its atoms.

Their `settings` hold each one's weight under its name, and for the ordinary dictionary also:
"width", the sqrt(eps) of its smoothed norm; "unit", the size of penalty that the data suggests;
"start", its best penalty for squared error with the atoms that training starts from; and
"correction", the weight of a last Tikhonov step. These names are part of the file format.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from dlkit.core.arrays import Array
from dlkit.images.patches import patch_grid
from dlkit.inverse.baselines import best_setting, spline, tikhonov, total_variation
from dlkit.inverse.design.estimators import Coupled, Estimator, Patchwise
from dlkit.inverse.design.examples import draw
from dlkit.inverse.design.losses import squared_loss
from dlkit.inverse.design.own_operator import OwnOperator
from dlkit.inverse.design.task import Task
from dlkit.inverse.operators import Mask, Operator, Shape
from dlkit.sparse.atoms import unit_columns
from dlkit.sparse.learn import learn

Settings = dict[str, float]

ORDINARY = "ordinary dictionary"


def tuned(task: Task, n_atoms: int, random: np.random.Generator) -> tuple[Array, Array, Settings]:
    """The ordinary atoms at the lengths that training starts from, and at their best; settings."""
    start, ordinary, settings = _tune_ordinary(task, n_atoms, random)
    settings |= _tune_classical(task)
    return start, ordinary, settings | {"correction": _tune_correction(task, ordinary, settings)}


def scores(task: Task, ordinary: Array, settings: Settings) -> Settings:
    """Each baseline's validation PSNR. A spline needs data that has a place in the image."""
    names = ["Tikhonov", "TV", ORDINARY]
    return {
        name: task.score(partial(baseline, name, settings, task.estimator, ordinary))[1]
        for name in (names if isinstance(task.estimator.J, OwnOperator) else ["spline", *names])
    }


def baseline(
    name: str,
    settings: Settings,
    estimator: Estimator,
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
    x = _ordinary_coder(estimator, settings).method(ordinary)(J, data, shape)
    return _corrected(x, J, linear, settings.get("correction", 0))


def _tune_classical(task: Task) -> Settings:
    """The weights of Tikhonov and of total variation that do best on the held-out examples."""

    def loss(name: str, weight: float) -> float:
        return task.score(partial(baseline, name, {name: weight}, task.estimator, np.empty(0)))[0]

    smooth = best_setting(partial(loss, "Tikhonov"), task.gain**2, (-5, 2), 0.1)
    noise = max(task.linear_noise, 0.002 * task.peak * task.gain)
    sharp = best_setting(partial(loss, "TV"), noise * task.gain, (-2.5, 0.5), 0.15)
    return {"Tikhonov": smooth, "TV": sharp}


def _tune_ordinary(
    task: Task, n_atoms: int, random: np.random.Generator
) -> tuple[Array, Array, Settings]:
    """The best of several dictionaries that are learned without regard to J, and its settings.

    They differ in augmentation, in the penalty of learning, and in their atoms' lengths.
    """
    estimator = task.estimator
    samples = [_centred_patches(task, name, random) for name in ("none", "flips and turns")]
    size = _size(samples[0])
    options = [
        learn(X, n_atoms, size / share, epochs=1, batch_size=256, seed=random).atoms
        for X in samples
        for share in (16, 8)
    ]
    if isinstance(estimator, Patchwise):
        if _size(estimator.B @ samples[0]) <= 1e-12 * size:
            raise ValueError("J erases all the detail of images, so there is nothing to learn")
        options = [_balanced(estimator.B, D, 0.5) for D in options]
        unit, decades = _size(estimator.B @ samples[0]), (-4.0, 0.0)
    else:
        for D in options:
            D[:, 0] = 1 / estimator.patch  # here no patch has its mean taken out
        unit, decades = size * task.gain**2, (-4.5, -1.0)
    settings = {"width": 0.03 * size, "unit": unit}

    def loss(D: Array, alpha: float, judge: Task = task) -> float:
        coder = _ordinary_coder(estimator, settings | {ORDINARY: alpha})
        return judge.score(coder.method(D))[0]

    # Training starts where it would for squared error: other losses can favour untrained atoms
    # so heavily penalised that few are used, and then few can learn.
    plain = replace(task, loss=squared_loss)
    alpha = settings["start"] = best_setting(
        partial(loss, options[0], judge=plain), unit, decades, 0.2
    )
    start = D = min(options, key=lambda D: loss(D, alpha, plain))
    if task.loss is not squared_loss:
        alpha = best_setting(partial(loss, options[0]), unit, decades, 0.2)
        D = min(options, key=lambda D: loss(D, alpha))
    if isinstance(estimator, Patchwise) and _shares_one_A(estimator):  # so tuning is quick
        lengths = (_balanced(estimator.B, D, power) for power in (0, 0.5, 1))
        tuned = [(D, best_setting(partial(loss, D), alpha, (-0.7, 0.7), 0.2)) for D in lengths]
        D, alpha = min(tuned, key=lambda pair: loss(*pair))
    return start, D, settings | {ORDINARY: alpha}


def _tune_correction(task: Task, D: Array, settings: Settings) -> float:
    """The weight of a Tikhonov estimate of what the ordinary dictionary misses, or 0 for none."""
    plain = _ordinary_coder(task.estimator, settings).method(D)
    found = {id(data): plain(one.J, data, one.m.shape[-2:]) for one, data in task.held}

    def loss(weight: float) -> float:
        return task.score(
            lambda J, data, _: _corrected(found[id(data)], J, task.estimator.linear(data), weight)
        )[0]

    return min(0.0, best_setting(loss, settings["Tikhonov"], (0, 3), 0.3), key=loss)


def _corrected(x: Array, J: Operator, data: Array, weight: float) -> Array:
    return x + tikhonov(J, data - J.forward(x), weight, shape=x.shape[-2:]) if weight else x


def _ordinary_coder(estimator: Estimator, settings: Settings) -> Estimator:
    """The exact lasso wherever all patches share one A, and otherwise a smoothed one."""
    width = settings["width"] * (1 if isinstance(estimator, Coupled) else 0.1)
    return replace(
        estimator, alpha=settings[ORDINARY], eps=0 if _shares_one_A(estimator) else width**2
    )


def _shares_one_A(estimator: Estimator) -> bool:
    """Whether every patch is coded with the same A = B D, as the exact lasso needs."""
    plain = not (estimator.sensor or isinstance(estimator.J, Mask))
    return isinstance(estimator, Patchwise) and plain


def _centred_patches(task: Task, augmentation: str, random: np.random.Generator) -> Array:
    """Random patches less their means, without those that reach held-out or ignored pixels."""
    grid = patch_grid(task.crop, task.estimator.patch)
    patches, shares = [], []
    for _ in range(160):
        crop = draw(task.train, task.crop, augmentation, random)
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
