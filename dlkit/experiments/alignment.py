"""Paper M's Figure 4 and Table 1: predict the fluorescence, then register it to the real one."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy

from dlkit.core.arrays import Array
from dlkit.core.progress import progress
from dlkit.core.threads import map_each
from dlkit.experiments.noise import CELL_PENALTY, NoisyPatches
from dlkit.experiments.perturbations import landmark_error, perturb, perturbations
from dlkit.images import datasets
from dlkit.multimodal.coupled import ssr
from dlkit.multimodal.model import learn_multimodal
from dlkit.multimodal.registration.refine import refine_steps
from dlkit.multimodal.registration.register import RegistrationWarning, register
from dlkit.multimodal.registration.rigid import Rigid

SIGMAS = (0.1, 0.15, 0.2, 0.25)
STANDARD, ROBUST, DEFAULT, RAW = "standard", "robust", "learn_multimodal", "raw pair"


def six_pairs() -> tuple[list[Array], list[Array]]:
    """Six 105x192 tiles of the last microscopy frame. Other frames would show the same cells."""
    sources, targets = (
        [tile.copy() for half in np.vsplit(frames[-1], 2) for tile in np.hsplit(half, 3)]
        for frames in datasets.microscopy()
    )
    return sources, targets


def choose_sigma1(
    sources: list[Array], targets: list[Array], level: float, sigmas: Sequence[float], seed: int
) -> float:
    """The sigma1 with the least SSR when the odd and the even pairs predict each other."""
    if len(sigmas) == 1:
        return sigmas[0]

    def scores(first: int) -> list[float]:
        known, unseen = np.s_[first::2], np.s_[1 - first :: 2]
        patches = _patches(sources[known], targets[known], level, seed)
        start, tests = patches.standard(), list(zip(sources[unseen], targets[unseen], strict=True))
        fits = [patches.robust(start, sigma1).atoms for sigma1 in sigmas]
        return [sum(ssr(patches.predict(D, x), y) for x, y in tests) for D in fits]

    return sigmas[int(np.argmin(np.sum(map_each(scores, (0, 1)), axis=0)))]


def paper_predictions(
    sources: list[Array],
    targets: list[Array],
    unseen: Array,
    level: float,
    sigmas: Sequence[float],
    seed: int,
) -> tuple[dict[str, Array], float]:
    """(M9) on `unseen` with the standard and the robust atoms, and the sigma1 that was chosen."""
    sigma1 = choose_sigma1(sources, targets, level, sigmas, seed)
    patches = _patches(sources, targets, level, seed)
    start = patches.standard()
    atoms = {STANDARD: start, ROBUST: patches.robust(start, sigma1).atoms}
    return {name: patches.predict(D, unseen) for name, D in atoms.items()}, sigma1


def _patches(sources: list[Array], targets: list[Array], level: float, seed: int) -> NoisyPatches:
    return NoisyPatches.of(sources, targets, level, penalty=CELL_PENALTY, seed=seed)


def realign(target: Array, image: Array, truth: Rigid, raw: bool) -> dict[str, Rigid]:
    """Move `image` by `truth`, and find it again by each metric.

    The global search compares by correlation under both metrics, so for a prediction it runs once,
    and MI descends from where SSD ended. The `raw` source suits MI alone.
    """
    moving, valid = perturb(image, truth)
    if raw:
        return {"mi": register(target, moving, "mi", valid)}
    found = register(target, moving, "ssd", valid)
    *_, last = refine_steps(target, moving, found, "mi", valid)
    return {"ssd": found, "mi": last.transform}


@dataclass(frozen=True, eq=False)
class Example:
    """An unseen pair; and by method, what is registered, where it ends, and how far off."""

    source: Array = field(repr=False)
    target: Array = field(repr=False)
    truth: Rigid
    images: dict[str, Array] = field(repr=False)
    found: dict[str, Rigid]
    errors: dict[str, float]  # pixels


def m_figure_4(
    *, level: float = 0.5, sigmas: Sequence[float] = SIGMAS, default: bool = True, seed: int = 0
) -> Example:
    """The first of the six pairs, predicted from the others, moved, and registered by MI.

    The paper's two methods learn with a share `level` of their patches replaced by noise. The other
    options are as for `m_table_1`.
    """
    (source, *sources), (target, *targets) = six_pairs()
    images = {RAW: source} | paper_predictions(sources, targets, source, level, sigmas, seed)[0]
    if default:
        images[DEFAULT] = learn_multimodal(sources, targets, seed=seed).predict(source)
    truth = Rigid(source.shape, 10.0, (10.0, -20.0))
    with warnings.catch_warnings(action="ignore", category=RegistrationWarning):
        found = {name: realign(target, x, truth, name == RAW)["mi"] for name, x in images.items()}
    errors = {name: landmark_error(each, truth) for name, each in found.items()}
    return Example(source, target, truth, images, found, errors)


@dataclass(frozen=True, eq=False)
class Trial:
    """One method, at one noise level, tested on one pair after learning from the other five."""

    method: str
    level: float
    sigma1: float | None
    scores: dict[str, Array] = field(repr=False)  # "ssr"; "ssd", "mi": pixels per perturbation


@dataclass(frozen=True, eq=False)
class Comparison:
    """The trials of Table 1."""

    trials: list[Trial] = field(repr=False)

    def scores(self, method: str, level: float, measure: str) -> Array:
        """(pairs, perturbations) for "ssd" and "mi"; (pairs, 1) for "ssr"."""
        chosen = [each for each in self.trials if (each.method, each.level) == (method, level)]
        return np.array([each.scores[measure] for each in chosen])

    def p_value(self, level: float, measure: str) -> float:
        """The paired t-test of robust against standard, on each pair's mean.

        The perturbations of one pair mostly end at one optimum, so they are not separate samples.
        """
        a, b = (self.scores(name, level, measure).mean(axis=1) for name in (ROBUST, STANDARD))
        return 1.0 if np.array_equal(a, b) else float(scipy.stats.ttest_rel(a, b).pvalue)


def leave_out(
    pair: int,
    truths: list[Rigid],
    levels: Sequence[float],
    sigmas: Sequence[float],
    default: bool,
    seed: int,
) -> list[Trial]:
    """Every method's trial on one of the six pairs."""
    sources, targets = six_pairs()
    source, target = sources.pop(pair), targets.pop(pair)

    def trial(method: str, level: float, image: Array, sigma1: float | None = None) -> Trial:
        def work(truth: Rigid) -> dict[str, float]:
            found = realign(target, image, truth, method == RAW)
            return {metric: landmark_error(each, truth) for metric, each in found.items()}

        errors = map_each(work, truths)
        scores = {metric: np.array([each[metric] for each in errors]) for metric in errors[0]}
        predicted = {} if method == RAW else {"ssr": np.array([ssr(image, target)])}
        return Trial(method, level, sigma1, predicted | scores)

    trials = []
    for level in levels:
        images, sigma1 = paper_predictions(sources, targets, source, level, sigmas, seed)
        trials.append(trial(STANDARD, level, images[STANDARD]))
        trials.append(trial(ROBUST, level, images[ROBUST], sigma1))
    if default:
        model = learn_multimodal(sources, targets, seed=seed)
        trials.append(trial(DEFAULT, 0, model.predict(source)))
    return [*trials, trial(RAW, 0, source)]


def m_table_1(
    *,
    count: int = 245,
    levels: Sequence[float] = (0.5, 0),
    sigmas: Sequence[float] = SIGMAS,
    default: bool = True,
    seed: int = 0,
) -> Comparison:
    """Leave each of six pairs out in turn, and register it after `count` of the perturbations.

    `levels` are the shares of training patches replaced by noise, `sigmas` are the choices for
    cross-validation, and `default` adds `learn_multimodal`. For a few seconds' taste, use
    count=2, levels=[0.5], sigmas=[0.15], default=False.
    """
    every = perturbations(six_pairs()[0][0].shape)
    truths = [every[i] for i in np.random.default_rng(seed).permutation(len(every))[:count]]
    trials = []
    with warnings.catch_warnings(action="ignore", category=RegistrationWarning):
        for pair in progress(range(6), 6, "pairs"):
            trials += leave_out(pair, truths, levels, sigmas, default, seed)
    return Comparison(trials)
