"""`learn_multimodal`: find where training pairs correspond, then learn to predict from there."""

from dataclasses import dataclass, field

import numpy as np

from dlkit.core import checks
from dlkit.core.arrays import Array, Seed
from dlkit.core.display import Drawable
from dlkit.core.iterate import drive
from dlkit.core.threads import serial_blas
from dlkit.multimodal.agreement import (
    COUNT,
    ROUNDS,
    AgreementState,
    agreement_steps,
    confidence_everywhere,
)
from dlkit.multimodal.comparison import METHODS, held_out_errors
from dlkit.multimodal.confidence import decide
from dlkit.multimodal.pairs import Images, Pairs
from dlkit.multimodal.prediction.chain import Predictor, fit_chain
from dlkit.multimodal.prediction.stages import DICTIONARY_CHAIN
from dlkit.multimodal.prediction.training import SIZE, TrainingSet


@dataclass(frozen=True, eq=False)
class MultimodalModel(Predictor, Drawable):
    """A predictor, the trust that it put in its training pairs, and how it compares."""

    confidence: list[Array] = field(repr=False)  # an image per pair; 1 where it corresponds
    left_out: bool  # whether regions of low confidence would mislead, and so were not learned from
    held_out: dict[str, float]  # RMSE of each of the METHODS, in the target's units

    view = "multimodal.multimodal_model"


@serial_blas()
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
    pairs, trust = (state.mended(pairs), state.confidence) if left_out else (pairs, None)
    predictor = fit_chain(TrainingSet.of(pairs, trust, seed=random), DICTIONARY_CHAIN)
    held_out = held_out_errors(pairs, state.confidence, random)
    return MultimodalModel(
        **vars(predictor), confidence=confidence, left_out=left_out, held_out=held_out
    )


@serial_blas()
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
    training = TrainingSet.of(pairs, confidence, checks.count("count", count), seed)
    return fit_chain(training, METHODS[checks.choice("method", method, METHODS)])


def misleads(pairs: Pairs, state: AgreementState, seed: Seed = 0) -> bool:
    """Whether learning from the rejected pixels too would spoil the prediction of the kept ones.

    A region that is merely hard can be learned at little loss elsewhere. A damaged one looks like
    any other in the source, so least squares must compromise: the kept pixels then lose a fair
    part of what the rejected ones gain.
    """
    kept = list(map(decide, state.confidence))
    if np.mean([each.mean() for each in kept]) > 0.995:
        return False

    def errors(training: TrainingSet) -> Array:
        """The squared error summed over rejected pixels, and over kept ones."""
        guesses = map(fit_chain(training, DICTIONARY_CHAIN).predict, pairs.sources)
        maps = zip(kept, guesses, pairs.targets, strict=True)
        return np.sum([np.bincount(k.ravel(), (f - y).ravel() ** 2, 2) for k, f, y in maps], axis=0)

    careful = errors(state.trusted(pairs, COUNT, seed))
    trusting = errors(TrainingSet.of(pairs, None, COUNT, seed))
    gain, loss = careful[0] - trusting[0], trusting[1] - careful[1]
    return bool(loss > max(0.03 * gain, 0.15 * careful[1]))
