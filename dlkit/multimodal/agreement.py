"""An E-step across the modalities: trust the target where it agrees with its prediction.

Paper M's E-step looks for white noise, and passes a target that is shifted, blurred or blank,
because stacked atoms reconstruct such pairs well. Predicting the target from the source does not.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
from scipy import ndimage, special

from dlkit.core import checks
from dlkit.core.arrays import Array, Flags, Seed
from dlkit.multimodal.baselines import BASELINES
from dlkit.multimodal.confidence import decide
from dlkit.multimodal.pairs import Pairs
from dlkit.multimodal.regression import SIZE, Training, fit_chain
from dlkit.multimodal.stages import DICTIONARY_CHAIN

WIDTH, SPECK = 6.0, 1.0  # pixels over which agreement, and whiteness, are judged
START_ROUNDS, ROUNDS = 2, 5
BEST = 1 / 3  # the share of the pixels that is taken to be sound at the start
COUNT = 5000  # patches for each round's predictor
NARROWEST = 0.03  # a discordance this close to the usual one never counts against a pixel


def detail(image: Array) -> Array:
    """The image less its mean over a patch, so that uneven lighting is no disagreement."""
    return image - ndimage.uniform_filter(image, SIZE)


def smooth(image: Array, width: float) -> Array:
    """A local mean with a standard deviation of about `width` pixels: two passes of a box."""
    side = 2 * round(width * 1.22) + 1
    return np.maximum(ndimage.uniform_filter(ndimage.uniform_filter(image, side), side), 0)


def discordance(target: Array, guess: Array, width: float = WIDTH) -> tuple[Array, Array]:
    """s = e / t at each pixel, and t. Locally, e = mean (y - f)^2 and t = mean (y^2 + f^2).

    Here y and f are the `detail` of the target and of its prediction. So s is 0 where they agree,
    about 1 where they are unrelated or one is blank, and 2 where they are opposite.
    """
    y, f = detail(target), detail(guess)
    e, t = smooth((y - f) ** 2, width), smooth(y**2 + f**2, width)
    return np.minimum(e / (t + 1e-9 * t.max() + np.finfo(t.dtype).tiny), 2), t


def whiteness(image: Array) -> Array:
    """Near 1 where an image is white noise about its mean, and near 0 where it is smooth."""
    down, across = np.diff(image, axis=0, prepend=image[:1]), np.diff(image, prepend=image[:, :1])
    steps = down**2 + across**2
    energy = smooth((image - image.mean()) ** 2, SPECK)
    return smooth(steps / 4, SPECK) / (energy + 1e-9 * energy.max() + np.finfo(energy.dtype).tiny)


def looks_white(image: Array) -> Flags:
    """Areas of white noise at least 7 pixels wide, and their rims. A sharp edge is too thin."""
    return ndimage.maximum_filter(
        ndimage.uniform_filter(1.0 * (whiteness(image) > 0.5), 7) > 0.9, 9
    )


def noise_pixels(target: Array, guess: Array, suspects: Flags) -> Flags:
    """Paper M's h = 1: `suspects` whose error is twice the usual, and half their own energy."""
    r = (target - guess) ** 2
    usual = np.inf if suspects.all() else r.mean(where=~suspects)
    local = smooth((target - target.mean()) ** 2, SPECK)
    return suspects & (smooth(r, SPECK) > np.maximum(2 * usual, local / 2))


@dataclass(frozen=True)
class Mixture:
    """Discordance is N(mean, spread^2) where pairs correspond, else uniform on [0, 2]."""

    mean: float
    spread: float
    prior: float  # of not corresponding

    def confidence(self, s: Array) -> Array:
        """(M6) for this mixture. Agreeing better than usual is no cause for doubt."""
        z = np.maximum(s - self.mean, 0) / self.spread
        odds = (1 - self.prior) / self.prior * 2 / (self.spread * np.sqrt(2 * np.pi))
        return special.expit(float(np.log(odds)) - z**2 / 2)


def fit_mixture(s: Array, rounds: int = 20) -> Mixture:
    """EM for the mixture, starting from the `BEST` share of values that agree best."""
    q = (s <= np.quantile(s, BEST)).astype(float)
    for _ in range(rounds):
        mean = np.average(s, weights=q)
        spread = max(np.sqrt(np.average((s - mean) ** 2, weights=q)), NARROWEST)
        mixture = Mixture(float(mean), float(spread), float(np.clip(1 - q.mean(), 0.01, 1 - BEST)))
        q = mixture.confidence(s)
    # Where prediction is hard, its quality varies far more from place to place than a Gaussian.
    return replace(mixture, spread=max(mixture.spread, mixture.mean / 2))


@dataclass(frozen=True, eq=False)
class AgreementState:
    """One round. Each list holds an image per training pair."""

    guesses: list[Array] = field(repr=False)
    discordance: list[Array] = field(repr=False)
    confidence: list[Array] = field(repr=False)
    mixture: Mixture


def agreement_steps(pairs: Pairs, seed: Seed = 0) -> Iterator[AgreementState]:
    """Endless rounds: fit a quick predictor where there is confidence, then judge every pixel.

    The first rounds trust only the best third, and nothing that looks like noise, so that damage
    cannot teach the predictor to expect damage.
    """
    random = checks.generator(seed)
    suspects = [looks_white(y) for y in pairs.targets]
    training = Training.of(pairs, [1.0 - each for each in suspects], COUNT, random)
    for done in count():
        predictor = fit_chain(training, BASELINES["ridge on both"])
        guesses = [predictor.predict(source) for source in pairs.sources]
        starting = done < START_ROUNDS
        noise = suspects if starting else list(map(noise_pixels, pairs.targets, guesses, suspects))
        state = e_step(pairs.targets, guesses, noise, starting)
        yield state
        training = Training.of(mended(pairs, state), state.confidence, COUNT, random)


def e_step(
    targets: list[Array], guesses: list[Array], noise: list[Flags], starting: bool = False
) -> AgreementState:
    """Confidence by the mixture, or when `starting` in the `BEST` share alone; none in `noise`."""
    s, t = zip(*map(discordance, map(np.where, noise, guesses, targets), guesses), strict=True)
    # Where neither image has any detail, s is a ratio of two noises and says nothing.
    quiet = 0.1 * np.mean([each.mean() for each in t])
    telling = np.hstack([a[b >= quiet][::17] for a, b in zip(s, t, strict=True)])
    mixture, cut = fit_mixture(telling), np.quantile(telling, BEST)
    confidence = []
    for each, energy, noisy in zip(s, t, noise, strict=True):
        if starting:
            trust = 1.0 * ((each <= cut) | (energy < quiet))
        else:
            trust = _filled(mixture.confidence(each), energy < quiet)
        confidence.append(trust * ~noisy)
    return AgreementState(guesses, list(s), confidence, mixture)


def confidence_everywhere(
    whole: Pairs, excerpts: Pairs, state: AgreementState, seed: Seed = 0
) -> list[Array]:
    """One more round: learn from the `excerpts` that `state` judged, and judge the `whole`."""
    training = Training.of(mended(excerpts, state), state.confidence, COUNT, seed)
    predictor = fit_chain(training, BASELINES["ridge on both"])
    guesses, targets = (  # in single precision, as the E-step holds many arrays of this size
        [whole.target_scale.standard(image).astype(np.float32) for image in images]
        for images in (map(predictor.predict, whole.sources), whole.targets)
    )
    noise = list(map(noise_pixels, targets, guesses, map(looks_white, targets)))
    return [each.astype(np.float64) for each in e_step(targets, guesses, noise).confidence]


def _filled(trust: Array, silent: Flags) -> Array:
    """Give `silent` pixels the confidence of those around them, or 1 if all are silent."""
    heard = (~silent).astype(np.float32)
    doubt = smooth((1 - trust) * heard, WIDTH) / (smooth(heard, WIDTH) + 0.05)
    return np.where(silent, 1 - doubt, trust)


def misleads(pairs: Pairs, state: AgreementState, seed: Seed = 0) -> bool:
    """Whether learning from the rejected pixels too would spoil the prediction of the kept ones.

    A region that is merely hard can be learned at little loss elsewhere. A damaged one looks like
    any other in the source, so least squares must compromise: the kept pixels then lose a fair
    part of what the rejected ones gain.
    """
    kept = list(map(decide, state.confidence))
    if np.mean([each.mean() for each in kept]) > 0.995:
        return False

    def errors(training: Training) -> Array:
        """The squared error summed over rejected pixels, and over kept ones."""
        guesses = map(fit_chain(training, DICTIONARY_CHAIN).predict, pairs.sources)
        maps = zip(kept, guesses, pairs.targets, strict=True)
        return np.sum([np.bincount(k.ravel(), (f - y).ravel() ** 2, 2) for k, f, y in maps], axis=0)

    careful = errors(Training.of(mended(pairs, state), state.confidence, COUNT, seed))
    trusting = errors(Training.of(pairs, None, COUNT, seed))
    gain, loss = careful[0] - trusting[0], trusting[1] - careful[1]
    return bool(loss > max(0.03 * gain, 0.15 * careful[1]))


def mended(pairs: Pairs, state: AgreementState) -> Pairs:
    """The pairs with each rejected pixel replaced by its guess, for when no patch is all sound."""
    kept = map(decide, state.confidence)
    return replace(pairs, targets=list(map(np.where, kept, pairs.targets, state.guesses)))
