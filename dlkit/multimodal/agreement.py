"""An E-step across the modalities: trust the target where it agrees with its prediction.

Paper M's E-step looks for white noise, and passes a target that is shifted, blurred or blank,
because stacked atoms reconstruct such pairs well. Predicting the target from the source does not.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from scipy import ndimage, special

from dlkit.core import checks
from dlkit.core.arrays import Array, Seed
from dlkit.multimodal.baselines import BASELINES
from dlkit.multimodal.pairs import Pairs
from dlkit.multimodal.regression import SIZE, Training, fit_chain

WIDTH = 6.0  # pixels over which agreement is judged
START_ROUNDS, ROUNDS = 2, 5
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
    """EM for the mixture, starting from the half of the values that agree best."""
    q = (s <= np.median(s)).astype(float)
    for _ in range(rounds):
        mean = np.average(s, weights=q)
        spread = max(np.sqrt(np.average((s - mean) ** 2, weights=q)), NARROWEST)
        mixture = Mixture(float(mean), float(spread), float(np.clip(1 - q.mean(), 0.01, 0.5)))
        q = mixture.confidence(s)
    return mixture


@dataclass(frozen=True, eq=False)
class AgreementState:
    """One round. Each list holds an image per training pair."""

    guesses: list[Array] = field(repr=False)
    discordance: list[Array] = field(repr=False)
    confidence: list[Array] = field(repr=False)
    mixture: Mixture


def agreement_steps(pairs: Pairs, seed: Seed = 0) -> Iterator[AgreementState]:
    """Endless rounds: fit a quick predictor where there is confidence, then judge every pixel.

    The first rounds trust only the better half, so that damage cannot teach the predictor to
    expect damage.
    """
    random, confidence = checks.generator(seed), None
    for done in count():
        training = Training.of(pairs, confidence, 6000, random)
        predictor = fit_chain(training, BASELINES["ridge on both"])
        guesses = [predictor.predict(source) for source in pairs.sources]
        s, t = zip(*map(discordance, pairs.targets, guesses), strict=True)
        # Where neither image has any detail, s is a ratio of two noises and says nothing.
        quiet = 0.1 * np.mean([each.mean() for each in t])
        telling = np.hstack([a[b >= quiet][::17] for a, b in zip(s, t, strict=True)])
        mixture = fit_mixture(telling)
        if done < START_ROUNDS:
            verdicts = [each <= np.median(telling) for each in s]
        else:
            verdicts = [mixture.confidence(each) for each in s]
        confidence = [np.where(b >= quiet, a, 1.0) for a, b in zip(verdicts, t, strict=True)]
        yield AgreementState(guesses, list(s), confidence, mixture)
