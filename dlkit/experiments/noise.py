"""Paper M's Figures 2 and 3: learning with half the patches replaced by noise, for each sigma1."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dlkit.core.arrays import Array, Flags
from dlkit.core.threads import map_each
from dlkit.images import datasets
from dlkit.multimodal.coupled import CoupledDictionary, ssr
from dlkit.multimodal.damage import noise_patches
from dlkit.multimodal.em import RobustDictionary, learn_em, learn_standard
from dlkit.multimodal.pairs import Images, Pairs, Scale

SIGMAS = (0.05, 0.1, 0.13, 0.15, 0.17, 0.2, 0.23, 0.25, 0.3, 0.4, 0.6)
SIZE, N_ATOMS, STRIDE = 10, 100, 5
# Each is about 1.2 times the standard deviation of its source image.
GRAVEL_PENALTY, CELL_PENALTY = 0.3, 0.1


@dataclass(frozen=True, eq=False)
class NoisyPatches:
    """Stacked patches of images in [0, 1], less each modality's `mean`, and which are noise."""

    X: Array = field(repr=False)
    mean: Array = field(repr=False)  # (200, 1)
    noisy: Flags = field(repr=False)
    penalty: float
    seed: int

    @classmethod
    def of(
        cls,
        sources: Images,
        targets: Images,
        level: float = 0.5,
        *,
        penalty: float = GRAVEL_PENALTY,
        count: int = 4000,
        target_only: bool = False,
        seed: int = 0,
    ) -> "NoisyPatches":
        pairs, unchanged = Pairs.of(sources, targets, SIZE), Scale(0, 1)
        mean = np.repeat([[pairs.source_scale.mean], [pairs.target_scale.mean]], SIZE**2, axis=0)
        raw = replace(pairs, source_scale=unchanged, target_scale=unchanged)
        X = raw.stacked(raw.sample(count, seed))
        X, noisy = noise_patches(X, level, target_only=target_only, seed=seed + 1)
        return cls(X - mean, mean, noisy, penalty, seed)

    def standard(self, chosen: Flags | slice = slice(None)) -> Array:
        """The atoms of the standard method, which trusts every patch that it is given."""
        return learn_standard(self.X[:, chosen], N_ATOMS, self.penalty, self.seed)

    def robust(
        self, start: Array, sigma1: float | None = None, rule: str = "threshold"
    ) -> RobustDictionary:
        """Algorithm 1, from the standard atoms."""
        return learn_em(
            self.X,
            penalty=self.penalty,
            rule=rule,
            sigma1=sigma1,
            mean=self.mean,
            start=start,
            seed=self.seed,
        )

    def predict(self, atoms: Array, source: Array) -> Array:
        """(M9) with these atoms, at a quarter of the training penalty."""
        scales = Scale(self.mean[0, 0], 1), Scale(self.mean[-1, 0], 1)
        model = CoupledDictionary(atoms, (SIZE, SIZE), self.penalty, *scales)
        return model.predict(source, stride=STRIDE)


@dataclass(frozen=True, eq=False)
class Sweep:
    """Algorithm 1 at each of `sigmas` and with sigma1 learned, scored on an unseen half."""

    source: Array = field(repr=False)
    target: Array = field(repr=False)
    sigmas: Array
    ssr: Array
    rejected: Array  # the share of the patches
    learned: RobustDictionary  # its `start` is the standard dictionary
    learned_ssr: float
    standard_ssr: float
    clean_ssr: float  # of the standard method, when told which patches are noise


def sweep_sigma1(
    source: Array,
    target: Array,
    penalty: float,
    sigmas: Sequence[float],
    rule: str,
    count: int,
    seed: int,
) -> Sweep:
    """Train on the left half of a pair, at noise level 0.5, and predict its right half."""
    (left, right), (known, unknown) = np.hsplit(source, 2), np.hsplit(target, 2)
    patches = NoisyPatches.of(left, known, penalty=penalty, count=count, seed=seed)
    start = patches.standard()

    def score(atoms: Array) -> float:
        return ssr(patches.predict(atoms, right), unknown)

    *fits, learned = map_each(lambda s: patches.robust(start, s, rule), [*sigmas, None], "sigma1")
    return Sweep(
        source,
        target,
        np.array(sigmas),
        ssr=np.array([score(fit.atoms) for fit in fits]),
        rejected=np.array([1 - fit.kept.mean() for fit in fits]),
        learned=learned,
        learned_ssr=score(learned.atoms),
        standard_ssr=score(start),
        clean_ssr=score(patches.standard(~patches.noisy)),
    )


def m_figure_2(
    *, sigmas: Sequence[float] = SIGMAS, rule: str = "threshold", count: int = 4000, seed: int = 0
) -> Sweep:
    """On equalised gravel and its smoothed negative."""
    return sweep_sigma1(*datasets.texture_pair(), GRAVEL_PENALTY, sigmas, rule, count, seed)


def m_figure_3(
    *, sigmas: Sequence[float] = SIGMAS, rule: str = "threshold", count: int = 4000, seed: int = 0
) -> Sweep:
    """On the last microscopy frame, where cells fill most of the field."""
    light, nuclei = datasets.microscopy()
    return sweep_sigma1(light[-1], nuclei[-1], CELL_PENALTY, sigmas, rule, count, seed)
