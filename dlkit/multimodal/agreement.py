"""An E-step across the modalities: trust the target where it agrees with its prediction.

Paper M's E-step looks for white noise, and passes a target that is shifted, blurred or blank,
because stacked atoms reconstruct such pairs well. Predicting the target from the source does not.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

import numpy as np
import scipy

from dlkit.core import checks
from dlkit.core.arrays import Array, Flags, Seed
from dlkit.images.bands import filtered
from dlkit.multimodal.baselines import BASELINES
from dlkit.multimodal.confidence import decide
from dlkit.multimodal.pairs import Pairs
from dlkit.multimodal.prediction.chain import fit_chain
from dlkit.multimodal.prediction.training import SIZE, TrainingSet

WIDTH, SPECK = 6.0, 1.0  # pixels over which agreement, and whiteness, are judged
START_ROUNDS, ROUNDS = 2, 5
BEST = 1 / 3  # the share of the pixels that is taken to be sound at the start
COUNT = 5000  # patches for each round's predictor
NARROWEST = 0.03  # a discordance this close to the usual one never counts against a pixel


def detail(image: Array) -> Array:
    """The image less its mean over a patch, so that uneven lighting is no disagreement."""
    return filtered(lambda x: x - scipy.ndimage.uniform_filter(x, SIZE), image, margin=SIZE)


def smooth(image: Array, width: float) -> Array:
    """A local mean with a standard deviation of about `width` pixels: two passes of a box."""
    side = 2 * round(width * 1.22) + 1
    box = partial(scipy.ndimage.uniform_filter, size=side)
    return filtered(lambda x: np.maximum(box(box(x)), 0), image, margin=side)


def discordance(target: Array, guess: Array, width: float = WIDTH) -> tuple[Array, Array]:
    """s = e / t at each pixel, and t. Locally, e = mean (y - f)^2 and t = mean (y^2 + f^2).

    Here y and f are the `detail` of the target and of its prediction. So s is 0 where they agree,
    about 1 where they are unrelated or one is blank, and 2 where they are opposite.
    """
    y, f = detail(target), detail(guess)
    e, t = smooth((y - f) ** 2, width), smooth(y**2 + f**2, width)
    return np.minimum(ratio(e, t), 2), t


def ratio(energy: Array, whole: Array) -> Array:
    """One energy over another, or zero where both vanish."""
    return energy / (whole + (1e-9 * whole.max() + np.finfo(whole.dtype).tiny))


def whiteness(image: Array) -> Array:
    """Near 1 where an image is white noise about its mean, and near 0 where it is smooth."""
    down, across = np.diff(image, axis=0, prepend=image[:1]), np.diff(image, prepend=image[:, :1])
    steps, energy = (down**2 + across**2) / 4, (image - image.mean()) ** 2
    return ratio(smooth(steps, SPECK), smooth(energy, SPECK))


def looks_white(image: Array) -> Flags:
    """Areas of white noise at least 7 pixels wide, and their rims. A sharp edge is too thin."""

    def areas(white: Flags) -> Flags:
        return scipy.ndimage.maximum_filter(scipy.ndimage.uniform_filter(1.0 * white, 7) > 0.9, 9)

    return filtered(areas, whiteness(image) > 0.5, margin=7)


def noise_pixels(target: Array, guess: Array, suspects: Flags) -> Flags:
    """Paper M's h = 1: `suspects` whose error is twice the usual, and half their own energy."""
    if suspects.all() or not suspects.any():
        return np.zeros_like(suspects)
    r = (target - guess) ** 2
    usual = r.mean(where=~suspects)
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
        return scipy.special.expit(float(np.log(odds)) - z**2 / 2)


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

    def mended(self, pairs: Pairs) -> Pairs:
        """The pairs with each rejected pixel replaced by its guess."""
        kept = map(decide, self.confidence)
        return replace(pairs, targets=list(map(np.where, kept, pairs.targets, self.guesses)))

    def trusted(self, pairs: Pairs, count: int, seed: Seed) -> TrainingSet:
        """Patches where there is confidence, `mended` in case none of them is all sound."""
        return TrainingSet.of(self.mended(pairs), self.confidence, count, seed)


def agreement_steps(pairs: Pairs, seed: Seed = 0) -> Iterator[AgreementState]:
    """Endless rounds: fit a quick predictor where there is confidence, then judge every pixel.

    The first rounds trust only the best third, and nothing that looks like noise, so that damage
    cannot teach the predictor to expect damage.
    """
    random = checks.generator(seed)
    suspects = [looks_white(y) for y in pairs.targets]
    training = TrainingSet.of(pairs, [1.0 - each for each in suspects], COUNT, random)
    for done in count():
        predictor = fit_chain(training, BASELINES["ridge on both"])
        guesses = [predictor.predict(source) for source in pairs.sources]
        starting = done < START_ROUNDS
        noise = suspects if starting else list(map(noise_pixels, pairs.targets, guesses, suspects))
        state = e_step(pairs.targets, guesses, noise, starting)
        yield state
        training = state.trusted(pairs, COUNT, random)


def e_step(
    targets: list[Array], guesses: list[Array], noise: list[Flags], starting: bool = False
) -> AgreementState:
    """Confidence by the mixture, or when `starting` in the `BEST` share alone; none in `noise`."""
    s, t = zip(*map(discordance, map(np.where, noise, guesses, targets), guesses), strict=True)
    # Where neither image has any detail, s is a ratio of two noises and says nothing.
    quiet = 0.1 * np.mean([each.mean() for each in t])
    telling = np.hstack([a[b >= quiet][::17] for a, b in zip(s, t, strict=True)])
    mixture, cut = fit_mixture(telling), np.quantile(telling, BEST)

    def trust(s: Array, t: Array, noise: Flags) -> Array:
        if starting:
            return 1.0 * (((s <= cut) | (t < quiet)) & ~noise)
        return _fill_silence(mixture.confidence(s), t < quiet) * ~noise

    confidence = list(map(partial(filtered, trust, margin=3 * int(WIDTH)), s, t, noise))
    return AgreementState(guesses, list(s), confidence, mixture)


def confidence_everywhere(
    whole: Pairs, excerpts: Pairs, state: AgreementState, seed: Seed = 0
) -> list[Array]:
    """One more round: learn from the `excerpts` that `state` judged, and judge the `whole`."""
    predictor = fit_chain(state.trusted(excerpts, COUNT, seed), BASELINES["ridge on both"])
    guesses, targets = (  # in single precision, as the E-step holds many arrays of this size
        [whole.target_scale.standard(image).astype(np.float32) for image in images]
        for images in (map(predictor.predict, whole.sources), whole.targets)
    )
    noise = list(map(noise_pixels, targets, guesses, map(looks_white, targets)))
    return [each.astype(np.float64) for each in e_step(targets, guesses, noise).confidence]


def _fill_silence(trust: Array, silent: Flags) -> Array:
    """Give `silent` pixels the confidence of those around them, or 1 if all are silent."""
    heard = (~silent).astype(np.float32)
    doubt = smooth((1 - trust) * heard, WIDTH) / (smooth(heard, WIDTH) + 0.05)
    return np.where(silent, 1 - doubt, trust)
