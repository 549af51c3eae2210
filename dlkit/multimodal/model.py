"""`learn_multimodal`: find where training pairs correspond, then learn to predict from there."""

from dataclasses import dataclass, field, replace

import numpy as np

from dlkit.core import checks
from dlkit.core.arrays import Array, Flags, Seed
from dlkit.core.display import Drawable
from dlkit.core.iterate import drive
from dlkit.core.progress import progress
from dlkit.images.patches import patch_grid
from dlkit.multimodal.agreement import (
    ROUNDS,
    agreement_steps,
    confidence_everywhere,
    mended,
    misleads,
)
from dlkit.multimodal.baselines import BASELINES
from dlkit.multimodal.pairs import Images, Pairs
from dlkit.multimodal.regression import SIZE, Predictor, Training, fit_chain
from dlkit.multimodal.stages import DICTIONARY_CHAIN

METHODS = BASELINES | {"dictionary": DICTIONARY_CHAIN}
WINDOW, SQUARE = 192, 40  # the held-out error is scored on squares within a central window


@dataclass(frozen=True, eq=False)
class MultimodalModel(Predictor, Drawable):
    """A predictor, the trust that it put in its training pairs, and how it compares."""

    confidence: list[Array] = field(repr=False)  # an image per pair; 1 where it corresponds
    left_out: bool  # whether regions of low confidence would mislead, and so were not learned from
    held_out: dict[str, float]  # RMSE of each of the METHODS, in the target's units

    view = "multimodal.multimodal_model"


def learn_multimodal(sources: Images, targets: Images, *, seed: Seed = 0) -> MultimodalModel:
    """Learn to predict targets from sources: a registered image of each, or two lists of them.

    Regions where a target does not match its source get low confidence, and are left out if
    they would mislead the predictor. The images may be in any units.
    """
    whole, random = Pairs.of(sources, targets, SIZE), checks.generator(seed)
    pairs = whole.excerpts(random)
    steps = agreement_steps(pairs, random)
    state = drive(steps, ROUNDS, "EM", lambda state: state.mixture.prior).state
    confidence = state.confidence
    if pairs is not whole:
        confidence = confidence_everywhere(whole, pairs, state, random)
    left_out = misleads(pairs, state, random)
    pairs, trust = (mended(pairs, state), state.confidence) if left_out else (pairs, None)
    predictor = fit_chain(Training.of(pairs, trust, seed=random), DICTIONARY_CHAIN)
    held_out = held_out_errors(pairs, state.confidence, random)
    return MultimodalModel(
        **vars(predictor), confidence=confidence, left_out=left_out, held_out=held_out
    )


def learn_predictor(
    sources: Images,
    targets: Images,
    method: str = "dictionary",
    *,
    confidence: list[Array] | None = None,
    count: int = 40_000,
    seed: Seed = 0,
) -> Predictor:
    """One of the `METHODS` with no E-step, from `count` patches where `confidence` is high."""
    pairs = Pairs.of(sources, targets, SIZE)
    if confidence is not None and list(map(np.shape, confidence)) != [g.shape for g in pairs.grids]:
        raise ValueError(
            "confidence must be a list with one map per pair, each of its pair's shape"
        )
    training = Training.of(pairs, confidence, checks.count("count", count), seed)
    return fit_chain(training, METHODS[checks.choice("method", method, METHODS)])


def held_out_errors(pairs: Pairs, confidence: list[Array], seed: Seed = 0) -> dict[str, float]:
    """Each method's RMSE on trusted squares that were hidden from it. Empty for tiny images.

    To be quick, this learns from 5,000 patches within the middle of at most three pairs.
    """
    some = slice(None, None, (len(confidence) + 2) // 3)
    sources, targets, trust = (
        [_middle(image) for image in images[some]]
        for images in (pairs.sources, pairs.targets, confidence)
    )
    hidden = [_squares(image.shape) for image in sources]
    scored = [each & (c >= 0.5) for each, c in zip(hidden, trust, strict=True)]
    if max(min(image.shape) for image in sources) < 4 * SIZE or not any(map(np.any, scored)):
        return {}
    grids = [patch_grid(image.shape, SIZE) for image in sources]
    middles = replace(pairs, sources=sources, targets=targets, grids=grids)
    training = Training.of(
        middles, list(map(np.multiply, trust, map(np.invert, hidden))), 5000, seed
    )
    errors = {}
    for name in progress(METHODS, len(METHODS), "compare"):
        guesses = map(fit_chain(training, METHODS[name]).predict, sources)
        misses = [(f - y)[where] for f, y, where in zip(guesses, targets, scored, strict=True)]
        errors[name] = float(np.sqrt(np.mean(np.hstack(misses) ** 2)))
    return errors


def _middle(image: Array) -> Array:
    top, left = (max(0, length - WINDOW) // 2 for length in image.shape)
    return image[top : top + WINDOW, left : left + WINDOW].copy()


def _squares(shape: tuple[int, ...]) -> Flags:
    """One square in five, a knight's move apart."""
    down, across = np.indices(shape) // min(SQUARE, min(shape) // 3)
    return (down + 2 * across) % 5 == 3
