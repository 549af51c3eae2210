"""How `design` moves its atoms: by the adjoint gradient on fresh crops, or by the paper's SQP."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from dlkit.core.arrays import Array
from dlkit.core.threads import map_each
from dlkit.inverse.descent import adam_rate
from dlkit.inverse.design.estimators import Coupled, Patchwise
from dlkit.inverse.design.examples import Example, draw, stack
from dlkit.inverse.design.task import Task, summed_loss
from dlkit.inverse.operators import Mask
from dlkit.inverse.sqp import sqp_steps

RATES = {Patchwise: 0.03, Coupled: 0.015}  # the longest step, over the first dictionary's size
TIE = 0.15  # dB between two validation scores


class Step(NamedTuple):
    """The dictionary after one more step."""

    D: Array
    loss: float  # per pixel, on that step's crops
    augmentation: str


def adjoint_steps(
    task: Task, D: Array, steps: int, augmentation: str | None, random: np.random.Generator
) -> Iterator[Step]:
    """Stochastic descent on fresh crops and noise. Augmentation, if None, is chosen early on."""
    momentum, size = 0 * D, np.linalg.norm(D) * RATES[type(task.estimator)]
    for done in range(steps):
        if augmentation is None and done == min(100, steps // 2):  # D has specialised by then
            augmentation = choose_augmentation(task, D)
        batches = [_batch(task, augmentation or "none", random) for _ in range(2)]
        observed = [(one, task.observe(one, random)) for one in batches]
        parts = map_each(partial(_gradient, task, D), observed)
        value, gradient = map(sum, zip(*parts, strict=True))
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


def fixed_sqp_steps(
    task: Task, D: Array, steps: int, augmentation: str | None, random: np.random.Generator
) -> Iterator[Step]:
    """The paper's SQP on one draw of crops and noise, to fit what the smooth offset leaves."""
    estimator, shape, augmentation = task.estimator, task.crop, augmentation or "none"
    assert isinstance(estimator, Coupled)
    count = max(1, 2**14 // math.prod(shape))
    crops = stack([draw(task.train, shape, augmentation, random) for _ in range(count)])
    data = task.observe(crops, random)
    estimator = replace(estimator, J=crops.J)
    x0 = estimator.offset(data, shape)
    problem = estimator.problem(data - crops.J.forward(x0), shape).but(solver="auto")
    for state in islice(sqp_steps(problem, crops.m - x0, D), 1, None):
        yield Step(state.D, state.loss / crops.m.size, augmentation)


def default_steps(task: Task, sqp: bool) -> int:
    """Fewer where each step costs more."""
    if isinstance(estimator := task.estimator, Patchwise):
        return 150 if estimator.sensor else 500 if len(estimator.B) <= 25 else 250
    return 8 if sqp else int(np.clip(2**17 // math.prod(task.crop), 24, 100))


def choose_augmentation(task: Task, D: Array) -> str:
    """The flips and turns that leave D about as good on held-out images, which then share them."""
    tiles = D.reshape(task.estimator.patch, task.estimator.patch, -1)
    plain, down, across, turned = (
        task.score(task.estimator.method(view.reshape(D.shape)))[1]
        for view in (tiles, tiles[::-1], tiles[:, ::-1], tiles.swapaxes(0, 1))
    )
    if plain - min(down, across) > TIE:
        return "none"
    return "flips" if plain - turned > TIE else "flips and turns"


def _gradient(task: Task, D: Array, batch: tuple[Example, Array]) -> tuple[float, Array]:
    """The loss of a batch and its data, and its gradient by D."""
    example, data = batch
    estimator = replace(task.estimator, J=example.J)
    x, pullback = estimator.differentiate(D, data, task.crop)
    if isinstance(estimator, Patchwise):
        example = replace(example, region=example.region * estimator.trust(task.crop))
    value, error = summed_loss(task.loss, x, example)
    return value, pullback(example.weight * error)


def _batch(task: Task, augmentation: str, random: np.random.Generator) -> Example:
    """One crop, or a stack of small ones that share an operator."""
    alone = isinstance(task.estimator, Patchwise) or isinstance(task.estimator.J, Mask)
    count = 1 if alone else max(1, 1024 // math.prod(task.crop))
    crops = [draw(task.train, task.crop, augmentation, random) for _ in range(count)]
    return crops[0] if alone else stack(crops)
