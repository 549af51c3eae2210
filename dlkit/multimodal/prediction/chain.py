"""Predictors of one image from another, built as a chain of steps that each improve a guess.

A step is a function (source, guess) -> better guess, on images in standard units. A learner makes
one step from the training data and the guesses so far.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.files import Saveable
from dlkit.core.progress import progress
from dlkit.core.threads import serial_blas
from dlkit.images.bands import widened
from dlkit.images.patches import PatchGrid, patch_grid
from dlkit.multimodal.pairs import Scale
from dlkit.multimodal.prediction.training import SIZE, TrainingSet

STRIDE = 4  # of the patches that are predicted and then averaged
TILE, MARGIN = 960, 48  # multiples of STRIDE; no chain looks further than MARGIN

Step = Callable[[Array, Array], Array]
Learner = Callable[[TrainingSet, list[Array]], Step]


@dataclass(frozen=True, eq=False)
class Predictor(Saveable):
    """A chain of steps, and the units of the two modalities."""

    steps: tuple[Step, ...] = field(repr=False)
    source_scale: Scale
    target_scale: Scale

    @serial_blas()
    def predict(self, source: ArrayLike) -> Array:
        """The target image that goes with `source`, in the target's units."""
        image = checks.image("source", source)
        if min(image.shape) < SIZE:
            raise ValueError(f"source has shape {image.shape}, smaller than a {SIZE}x{SIZE} patch")
        result = np.empty(image.shape)
        corners = list(product(*(range(0, side, TILE) for side in image.shape)))
        for top, left in progress(corners, len(corners), "predict"):
            outer, inner = zip(widened(top, TILE, MARGIN), widened(left, TILE, MARGIN), strict=True)
            guess = self._guess(self.source_scale.standard(image[outer]))[inner]
            result[top : top + TILE, left : left + TILE] = self.target_scale.original(guess)
        return result

    def _guess(self, source: Array) -> Array:
        guess: Array = np.zeros(source.shape)
        for step in self.steps:
            guess = step(source, guess)
        return guess


def fit_chain(training: TrainingSet, learners: Sequence[Learner]) -> Predictor:
    """Let each learner in turn make a step, from the guesses of the steps before it."""
    steps: list[Step] = []
    guesses: list[Array] = [np.zeros(source.shape) for source in training.pairs.sources]
    with serial_blas():
        for learner in progress(learners, len(learners), "fit"):
            if steps:
                guesses = list(map(steps[-1], training.sources, guesses))
            steps.append(learner(training, guesses))
    return Predictor(tuple(steps), training.pairs.source_scale, training.pairs.target_scale)


def average_patches(shape: tuple[int, ...], make: Callable[[PatchGrid, slice], Array]) -> Array:
    """The image that averages overlapping patches, which `make` predicts a chunk at a time."""
    grid = patch_grid(shape, SIZE, STRIDE)
    return grid.average(lambda which: make(grid, which))
