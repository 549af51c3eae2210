"""The default predictor: (M9), with codes from three scales and the target atoms refitted.

(M9) predicts D2 a, but D2 was learned for codes that had seen the target. A stage instead learns,
by ridge regression, the best linear map from what is known when predicting: the source patch, the
guess so far, and the sparse codes of the neighbourhood.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import scipy

from dlkit.core.arrays import Array, Indices
from dlkit.core.threads import map_each, run_chunks
from dlkit.images.bands import filtered
from dlkit.images.patches import PatchGrid
from dlkit.multimodal.prediction.chain import Learner, average_patches
from dlkit.multimodal.prediction.lookup import learn_lookup
from dlkit.multimodal.prediction.ridge import ridge
from dlkit.multimodal.prediction.training import SIZE, TrainingSet, by_pair
from dlkit.sparse.atoms import unit_columns
from dlkit.sparse.coding import Coder
from dlkit.sparse.learn import learn

VIEW, SPACINGS = 6, (1, 2, 4)  # a view is 6x6 samples, this many pixels apart
N_ATOMS, PENALTY = 112, 1.2
ROUGH = 0.15  # a guess that leaves more than this share of the target's variance
CODE_SCALE = 0.1  # codes overfit sooner than pixels, and smaller features are shrunk more
PAD = VIEW * max(SPACINGS) // 2
GUESS, CODES = slice(SIZE**2, 2 * SIZE**2), slice(2 * SIZE**2, None)  # places among the features


def padded_blur(image: Array, spacing: int) -> Array:
    """The image blurred to suit samples `spacing` apart, and padded for views near its edge."""
    blur = partial(scipy.ndimage.gaussian_filter, sigma=0.45 * spacing * (spacing > 1))
    return np.pad(filtered(blur, image, margin=2 * spacing), PAD, "reflect")


def cut_views(padded: Array, corners: Indices, spacing: int) -> Array:
    """The view about the middle of each patch, from a `padded_blur`: (VIEW^2, n)."""
    line = PAD + (SIZE - (VIEW - 1) * spacing) // 2 + spacing * np.arange(VIEW)
    offsets = np.add.outer(line * padded.shape[1], line).ravel()
    return padded.take((corners @ [padded.shape[1], 1])[:, None] + offsets).T


@dataclass(frozen=True, eq=False)
class ViewDictionary:
    """Stacked atoms [view; target patch] for one scale, and the coder of views alone."""

    atoms: Array = field(repr=False)
    spacing: int
    spread: float  # of the training views, which are divided by it
    coder: Coder = field(repr=False)
    penalty: float = PENALTY

    def features(self, padded: Array, corners: Indices) -> Array:
        """Square roots of non-negative codes: (atoms, n).

        Signed codes would tie the prediction for a pattern to that for its negative. The root
        makes which atoms are present count for more than how strongly.
        """
        views = cut_views(padded, corners, self.spacing) / self.spread
        return np.sqrt(self.coder.lasso(views.T, self.penalty, positive=True)).T


def learn_views(training: TrainingSet, images: list[Array], spacing: int) -> ViewDictionary:
    """(M1) with non-negative codes, on views of `images` stacked on the target patches."""
    pairs, skip = zip(images, training.corners, strict=True), training.Y.shape[1] // 8192 + 1
    views = np.hstack([cut_views(padded_blur(x, spacing), c, spacing) for x, c in pairs])[:, ::skip]
    spread = max(float(views.std()), 1e-3)
    X = np.vstack([views / spread, training.Y[:, ::skip]])
    D = learn(X, N_ATOMS, PENALTY, epochs=1, positive=True, seed=training.seed).atoms
    return ViewDictionary(D, spacing, spread, Coder(unit_columns(D[: VIEW**2])))


@dataclass(frozen=True, eq=False)
class Features:
    """What a stage knows about a patch. Its dictionaries read the "source" or the "guess"."""

    dictionaries: tuple[ViewDictionary, ...]
    reads: str

    def prepare(self, source: Array, guess: Array) -> list[Array]:
        image = source if self.reads == "source" else guess
        return [source, guess, *(padded_blur(image, each.spacing) for each in self.dictionaries)]

    def cut(self, prepared: list[Array], grid: PatchGrid, which: Indices | slice) -> Array:
        """f = [source patch; guess patch; codes at each scale] for some patches."""
        patches = [grid.cut(image, which) for image in prepared[:2]]
        views, corners = zip(self.dictionaries, prepared[2:], strict=True), grid.corners(which)
        codes = [each.features(image, corners) for each, image in views]
        return np.vstack(patches + codes, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Stage:
    """The step that predicts what each patch of the guess lacks as W f + b, and averages."""

    features: Features
    W: Array = field(repr=False)
    b: Array = field(repr=False)
    limits: tuple[float, float]

    def __call__(self, source: Array, guess: Array) -> Array:
        prepared = self.features.prepare(source, guess)

        def make(grid: PatchGrid, which: slice) -> Array:
            return (self.features.cut(prepared, grid, which).T @ self.W.T + self.b.T).T

        return np.clip(guess + average_patches(source.shape, make), *self.limits)


def learn_stage(
    training: TrainingSet,
    guesses: list[Array],
    reads: str = "source",
    spacings: tuple[int, ...] = (),
) -> Stage:
    """Learn a dictionary at each spacing, then W and b. With no spacings it is ridge regression."""
    images, Y = training.sources if reads == "source" else guesses, training.Y
    features = Features(tuple(map_each(partial(learn_views, training, images), spacings)), reads)
    F = np.empty((Y.shape[1], CODES.start + N_ATOMS * len(spacings)), np.float32)
    grids, places = training.pairs.grids, training.places
    for pair in zip(training.sources, guesses, grids, places, by_pair(F, places), strict=True):
        _write_features(features, *pair)
    # Ridge shrinks toward the guess, which is safe; but a rough picture is better redrawn.
    lacking = Y - F[:, GUESS].T
    redraw = reads == "guess" and np.linalg.norm(lacking) ** 2 > ROUGH * lacking.size
    W, b = ridge(F.T, Y if redraw else lacking, training.folds)
    W[:, CODES] *= CODE_SCALE
    W[:, GUESS] -= redraw * np.eye(SIZE**2)  # cancels the guess
    return Stage(features, W.astype(np.float32), b, _saturation(Y))


def _saturation(Y: Array) -> tuple[float, float]:
    """The floor and ceiling of the target, where many pixels lie against one; else infinity."""
    least, low, high, most = np.quantile(Y[SIZE**2 // 2], [0, 0.1, 0.9, 1])
    return (Y.min() if low - least < 0.25 else -np.inf, Y.max() if most - high < 0.25 else np.inf)


def _write_features(
    features: Features, source: Array, guess: Array, grid: PatchGrid, places: Indices, F: Array
) -> None:
    """Write the features of one pair's training patches into the rows of F."""
    prepared = features.prepare(source, guess)

    def work(part: slice) -> None:
        F[part] = features.cut(prepared, grid, places[part]).T
        F[part, CODES] *= CODE_SCALE

    run_chunks(work, len(places), grid.chunk)


# The second stage reads the first one's picture, and so learns what target shapes look like.
DICTIONARY_CHAIN: tuple[Learner, ...] = (
    learn_lookup,
    partial(learn_stage, reads="source", spacings=SPACINGS),
    partial(learn_stage, reads="guess", spacings=SPACINGS),
)
