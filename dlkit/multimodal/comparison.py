"""A quick trial of the dictionary against the baselines, on parts of the training pairs."""

import numpy as np

from dlkit.core.arrays import Array, Flags, Seed
from dlkit.core.progress import progress
from dlkit.multimodal.baselines import BASELINES
from dlkit.multimodal.confidence import decide
from dlkit.multimodal.pairs import Pairs, Window
from dlkit.multimodal.prediction.chain import fit_chain
from dlkit.multimodal.prediction.stages import DICTIONARY_CHAIN
from dlkit.multimodal.prediction.training import SIZE, TrainingSet

METHODS = BASELINES | {"dictionary": DICTIONARY_CHAIN}
WINDOW, SQUARE = 192, 40  # the error is scored on squares within a central window


def held_out_errors(pairs: Pairs, confidence: list[Array], seed: Seed = 0) -> dict[str, float]:
    """Each method's RMSE on trusted squares that were hidden from it. Empty for tiny images.

    To be quick, this learns from 5,000 patches within the middle of at most three pairs.
    """
    windows = [(n, _middle(each.shape)) for n, each in enumerate(confidence)]
    windows = windows[:: (len(windows) + 2) // 3]
    middles, trust = pairs.cropped(windows), [confidence[n][window] for n, window in windows]
    hidden = [_squares(each.shape) for each in trust]
    scored = [squares & decide(each) for squares, each in zip(hidden, trust, strict=True)]
    if max(min(each.shape) for each in trust) < 4 * SIZE or not any(map(np.any, scored)):
        return {}
    shown = [each * ~squares for squares, each in zip(hidden, trust, strict=True)]
    training, errors = TrainingSet.of(middles, shown, 5000, seed), {}
    for name in progress(METHODS, len(METHODS), "compare"):
        guesses = map(fit_chain(training, METHODS[name]).predict, middles.sources)
        misses = map(np.extract, scored, map(np.subtract, guesses, middles.targets))
        errors[name] = float(np.sqrt(np.mean(np.hstack(list(misses)) ** 2)))
    return errors


def _middle(shape: tuple[int, ...]) -> Window:
    starts = (max(0, side - WINDOW) // 2 for side in shape)
    return tuple(slice(start, start + WINDOW) for start in starts)


def _squares(shape: tuple[int, ...]) -> Flags:
    """One square in five, a knight's move apart."""
    down, across = np.indices(shape) // min(SQUARE, min(shape) // 3)
    return (down + 2 * across) % 5 == 3
