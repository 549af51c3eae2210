"""Ridge regression that chooses its own penalty by cross-validation."""

import numpy as np

from dlkit.core.arrays import Array, Indices
from dlkit.core.threads import map_chunks, map_each

FOLDS = 3
RIDGES = np.logspace(2, -9, 23)
CHUNK = 4096  # columns


def ridge(F: Array, Y: Array, folds: Indices) -> tuple[Array, Array]:
    """W and b that minimise the mean of |y - W f - b|^2, plus alpha |W|^2, over columns f and y.

    Alpha is the one of `RIDGES` that best predicts each fold from the others. Columns of
    fold number `FOLDS` take no part in that choice.
    """
    centre, mean = F.mean(axis=1, dtype=float, keepdims=True), Y.mean(axis=1, keepdims=True)
    members = [np.flatnonzero(folds == fold) for fold in range(FOLDS + 1)]
    chunks = [each[n : n + CHUNK] for each in members for n in range(0, len(each), CHUNK)]

    def products(which: slice) -> tuple[int, Array, Array]:
        chosen = chunks[which.start]
        f = F[:, chosen] - centre
        return folds[chosen[0]], f @ f.T, f @ (Y[:, chosen] - mean).T

    FF, FY = (np.zeros((FOLDS + 1, len(F), len(each))) for each in (F, Y))
    for fold, ff, fy in map_chunks(products, len(chunks), 1):
        FF[fold] += ff / len(folds)
        FY[fold] += fy / len(folds)

    def errors(fold: int) -> Array:
        """The held-out squared error for every alpha, less a constant, from the sums alone."""
        values, V = np.linalg.eigh(FF[:FOLDS].sum(axis=0) - FF[fold])
        fit, shrink = V.T @ (FY[:FOLDS].sum(axis=0) - FY[fold]), 1 / (values + RIDGES[:, None])
        square = np.sum(shrink @ ((V.T @ FF[fold] @ V) * (fit @ fit.T)) * shrink, axis=1)
        return square - 2 * shrink @ np.sum(fit * (V.T @ FY[fold]), axis=1)

    alpha = RIDGES[np.argmin(sum(map_each(errors, range(FOLDS))))]
    W = np.linalg.solve(FF.sum(axis=0) + alpha * np.eye(len(F)), FY.sum(axis=0)).T
    return W, mean - W @ centre
