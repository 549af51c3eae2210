"""The simplest predictor, and the first step of others: a table from grey level to grey level."""

from dataclasses import dataclass

import numpy as np

from dlkit.core.arrays import Array
from dlkit.core.jit import kernel
from dlkit.images.bands import filtered
from dlkit.multimodal.prediction.training import TrainingSet

BINS = 64


@dataclass(frozen=True, eq=False)
class Lookup:
    """The step that gives each pixel the mean target value of source pixels like it."""

    levels: Array
    values: Array

    def __call__(self, source: Array, guess: Array) -> Array:
        return filtered(lambda band: np.interp(band, self.levels, self.values), source)


def learn_lookup(training: TrainingSet, guesses: list[Array]) -> Lookup:
    """Sort the training pixels into bins by their source value, and average each bin."""
    x, y = training.cut(training.sources).ravel("F"), training.Y.ravel("F")
    low, high = np.quantile(x[::7], [0.0005, 0.9995])
    counts, *sums = _bin_sums(x, y, low, BINS / (high - low or 1)).T
    return Lookup(*(total[counts > 0] / counts[counts > 0] for total in sums))


@kernel
def _bin_sums(x: Array, y: Array, low: float, gain: float) -> Array:
    """For each bin of x: how many values fall in it, their sum, and the sum of their y."""
    sums = np.zeros((BINS + 3, 3))
    for n in range(len(x)):
        # The odd offset keeps whole-number grey levels off the bins' edges, where rounding decides.
        k = int(min(max((x[n] - low) * gain + 1.318, 0.0), BINS + 2.0))
        sums[k, 0] += 1
        sums[k, 1] += x[n]
        sums[k, 2] += y[n]
    return sums
