"""Predictors of one image from another, built as a chain of steps that each improve a guess.

A step is a function (source, guess) -> better guess, on images in standard units. A learner makes
one step from the training data and the guesses so far.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from dlkit.core import checks
from dlkit.core.arrays import Array, Indices, Seed
from dlkit.core.files import Saveable
from dlkit.core.progress import progress
from dlkit.core.threads import map_chunks, serial_blas
from dlkit.images.patches import PatchGrid, patch_grid
from dlkit.multimodal.confidence import decide
from dlkit.multimodal.pairs import Pairs, Scale

SIZE, STRIDE = 10, 4  # of the patches that are predicted and then averaged
FOLDS, BLOCK = 3, 96  # cross-validation deals out squares of this side, as neighbours are alike
RIDGES = np.logspace(2, -9, 23)
TILE, MARGIN = 960, 48  # multiples of STRIDE; no step chain looks further than MARGIN


@dataclass(frozen=True, eq=False)
class Training:
    """Training pairs, and the places in each where patches are taken."""

    pairs: Pairs
    places: list[Indices]
    seed: int

    @classmethod
    def of(
        cls,
        pairs: Pairs,
        confidence: Sequence[Array] | None = None,
        count: int = 40_000,
        seed: Seed = 0,
    ) -> "Training":
        """Up to `count` patches that lie where `confidence` is high, or failing that, highest."""
        random = checks.generator(seed)
        places = pairs.sample(count if confidence is None else 4 * count, random)
        if confidence is not None:
            trust = np.hstack(list(map(_share_kept, pairs.grids, confidence, places)))
            good = np.flatnonzero(trust >= min(0.99, float(np.quantile(trust, 0.95))))
            chosen = np.isin(np.arange(len(trust)), random.permutation(good)[:count])
            shares = np.split(chosen, np.cumsum([len(each) for each in places])[:-1])
            places = [each[share] for each, share in zip(places, shares, strict=True)]
        return cls(pairs, places, int(random.integers(2**32)))

    def cut(self, images: Iterable[Array]) -> Array:
        """The training patches of one image per pair: (pixels, n)."""
        return np.hstack(list(map(PatchGrid.cut, self.pairs.grids, images, self.places)))

    def sources(self) -> Iterable[Array]:
        return map(self.pairs.source_scale.standard, self.pairs.sources)

    def targets(self) -> Iterable[Array]:
        return map(self.pairs.target_scale.standard, self.pairs.targets)

    def folds(self) -> Indices:
        """Each patch's fold in cross-validation; `FOLDS` if it straddles two, and would leak."""
        corners = np.vstack(list(map(PatchGrid.corners, self.pairs.grids, self.places)))
        side = min(BLOCK, (corners.max() + SIZE) // FOLDS + 1)
        first, last = ((place // side).sum(axis=1) for place in (corners, corners + SIZE - 1))
        return np.where(first == last, first % FOLDS, FOLDS)


Step = Callable[[Array, Array], Array]
Learner = Callable[[Training, list[Array]], Step]


@dataclass(frozen=True, eq=False)
class Predictor(Saveable):
    """A chain of steps, and the units of the two modalities."""

    steps: tuple[Step, ...] = field(repr=False)
    source_scale: Scale
    target_scale: Scale

    def predict(self, source: ArrayLike) -> Array:
        """The target image that goes with `source`, in the target's units."""
        image = checks.image("source", source)
        if min(image.shape) < SIZE:
            raise ValueError(f"source has shape {image.shape}, smaller than a {SIZE}x{SIZE} patch")
        result = np.empty(image.shape)
        tiles = list(product(*(range(0, length, TILE) for length in image.shape)))
        for top, left in progress(tiles, len(tiles), "predict"):
            up, back = min(top, MARGIN), min(left, MARGIN)
            tile = image[top - up : top + TILE + MARGIN, left - back : left + TILE + MARGIN]
            guess = self._guess(self.source_scale.standard(tile))[up:, back:][:TILE, :TILE]
            result[top : top + TILE, left : left + TILE] = self.target_scale.original(guess)
        return result

    def _guess(self, source: Array) -> Array:
        guess: Array = np.zeros(source.shape)
        for step in self.steps:
            guess = step(source, guess)
        return guess


def fit_chain(training: Training, learners: Sequence[Learner]) -> Predictor:
    """Let each learner in turn make a step, from the guesses of the steps before it."""
    steps: list[Step] = []
    guesses: list[Array] = [np.zeros(source.shape) for source in training.pairs.sources]
    with serial_blas():
        for learner in progress(learners, len(learners), "fit"):
            if steps:
                guesses = list(map(steps[-1], training.sources(), guesses))
            steps.append(learner(training, guesses))
    return Predictor(tuple(steps), training.pairs.source_scale, training.pairs.target_scale)


def average_patches(shape: tuple[int, ...], make: Callable[[PatchGrid, slice], Array]) -> Array:
    """The image that averages overlapping patches, which `make` predicts a chunk at a time."""
    grid = patch_grid(shape, SIZE, STRIDE)
    return grid.average(lambda which: make(grid, which))


def ridge(F: Array, Y: Array, folds: Indices) -> tuple[Array, Array]:
    """W and b that minimise the mean of |y - W f - b|^2, plus alpha |W|^2, over columns f and y.

    Alpha is the one of `RIDGES` that best predicts each fold from the others. Columns of
    fold number `FOLDS` take no part in that choice.
    """
    centre, mean = F.mean(axis=1, dtype=float, keepdims=True), Y.mean(axis=1, keepdims=True)

    def sums(part: slice) -> tuple[Array, Array]:
        FF, FY = (np.zeros((FOLDS + 1, len(F), len(each))) for each in (F, Y))
        for fold in range(FOLDS + 1):
            chosen = part.start + np.flatnonzero(folds[part] == fold)
            f = F[:, chosen] - centre
            FF[fold], FY[fold] = f @ f.T, f @ (Y[:, chosen] - mean).T
        return FF / len(folds), FY / len(folds)

    FF, FY = reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]), map_chunks(sums, len(folds), 4096))

    def errors(which: slice) -> Array:
        """The held-out squared error for every alpha, less a constant, from the sums alone."""
        own_FF, own_FY = FF[which.start], FY[which.start]
        values, V = np.linalg.eigh(FF[:FOLDS].sum(axis=0) - own_FF)
        fit, own_FF, own_FY = (
            V.T @ (FY[:FOLDS].sum(axis=0) - own_FY),
            V.T @ own_FF @ V,
            V.T @ own_FY,
        )
        shrink = 1 / (values + RIDGES[:, None])
        square = np.sum(shrink @ (own_FF * (fit @ fit.T)) * shrink, axis=1)
        return square - 2 * shrink @ np.sum(fit * own_FY, axis=1)

    alpha = RIDGES[np.argmin(sum(map_chunks(errors, FOLDS, 1)))]
    W = np.linalg.solve(FF.sum(axis=0) + alpha * np.eye(len(F)), FY.sum(axis=0)).T
    return W, mean - W @ centre


def _share_kept(grid: PatchGrid, confidence: Array, places: Indices) -> Array:
    middles = grid.corners(places) + SIZE // 2
    return ndimage.uniform_filter(decide(confidence), SIZE, output=np.float32)[tuple(middles.T)]
