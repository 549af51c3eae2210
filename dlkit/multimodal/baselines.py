"""Predictors with no dictionary, which a dictionary has to beat. Each tunes itself."""

from dataclasses import dataclass, field

import numpy as np
import scipy

from dlkit.core.arrays import Array, Indices
from dlkit.images.patches import PatchGrid
from dlkit.multimodal.prediction.chain import Learner, average_patches
from dlkit.multimodal.prediction.lookup import learn_lookup
from dlkit.multimodal.prediction.ridge import FOLDS
from dlkit.multimodal.prediction.stages import learn_stage
from dlkit.multimodal.prediction.training import TrainingSet

NEIGHBOURS = (1, 2, 4, 8, 16, 32, 64, 128)


def nearest(X: Array, library: Array, k: int) -> Indices:
    """For each column of X, the k closest columns of `library`, closest first: (n, k)."""
    k, lengths, found = min(k, library.shape[1]), np.sum(library**2, axis=0), []
    for rows in np.array_split(X.T, X.shape[1] // 128 + 1):
        distances = lengths - (2 * rows).astype(library.dtype) @ library
        closest = np.argpartition(distances, k - 1)[:, :k]
        order = np.argsort(np.take_along_axis(distances, closest, 1))
        found.append(np.take_along_axis(closest, order, 1))
    return np.vstack(found)


def mean_of(Y: Array, chosen: Indices) -> Array:
    """For each row of `chosen`, the mean of those columns of Y."""
    n, k = chosen.shape
    rows = np.full(n * k, 1 / k), chosen.ravel(), np.arange(n + 1) * k
    return (scipy.sparse.csr_array(rows, shape=(n, Y.shape[1])) @ Y.T).T


@dataclass(frozen=True, eq=False)
class Nearest:
    """The step that averages the targets Y of the k training patches X most like each patch."""

    X: Array = field(repr=False)
    Y: Array = field(repr=False)
    k: int

    def __call__(self, source: Array, guess: Array) -> Array:
        def make(grid: PatchGrid, which: slice) -> Array:
            return mean_of(self.Y, nearest(grid.cut(source, which), self.X, self.k))

        return average_patches(source.shape, make)


def learn_nearest(training: TrainingSet, guesses: list[Array]) -> Nearest:
    """Keep the training patches, and choose the k that best predicts one fold from the others."""
    X, Y, folds = training.cut(training.sources).astype(np.float32), training.Y, training.folds
    held, rest = np.flatnonzero(folds == 0), np.flatnonzero((folds > 0) & (folds < FOLDS))
    if len(held) == 0 or len(rest) == 0:
        return Nearest(X, Y, 1)
    tried = held[:: len(held) // 1000 + 1]
    found = rest[nearest(X[:, tried], X[:, rest], max(NEIGHBOURS))]
    best = min(NEIGHBOURS, key=lambda k: np.sum((mean_of(Y, found[:, :k]) - Y[:, tried]) ** 2))
    return Nearest(X, Y, best)


BASELINES: dict[str, tuple[Learner, ...]] = {
    "lookup table": (learn_lookup,),
    "ridge": (learn_stage,),
    "ridge on both": (learn_lookup, learn_stage),
    "nearest patches": (learn_nearest,),
}
