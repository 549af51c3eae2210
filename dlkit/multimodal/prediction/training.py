"""The patches that a predictor learns from: those of the training pairs that are trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from dlkit.core import checks
from dlkit.core.arrays import Array, Indices, Seed
from dlkit.images.bands import filtered
from dlkit.images.patches import PatchGrid
from dlkit.multimodal.confidence import decide
from dlkit.multimodal.pairs import Pairs
from dlkit.multimodal.prediction.ridge import FOLDS

SIZE = 10  # of the patches that are predicted
BLOCK = 96  # cross-validation deals out squares of this side, as neighbours are alike


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Training pairs, and the places in each where patches are taken. All in standard units."""

    pairs: Pairs
    places: list[Indices]
    seed: int

    @classmethod
    def of(
        cls,
        pairs: Pairs,
        confidence: Sequence[Array] | None = None,
        count: int = 40_000,
        seed: Seed = 0,
    ) -> "TrainingSet":
        """Up to `count` patches that lie where `confidence` is high, or failing that, highest."""
        random = checks.generator(seed)
        places = pairs.sample(count if confidence is None else 4 * count, random)
        if confidence is not None:
            trust = np.hstack(list(map(_share_kept, pairs.grids, confidence, places)))
            good = np.flatnonzero(trust >= min(0.99, float(np.quantile(trust, 0.95))))
            chosen = np.isin(np.arange(len(trust)), random.permutation(good)[:count])
            places = list(map(np.extract, by_pair(chosen, places), places))
        return cls(pairs, places, int(random.integers(2**32)))

    @cached_property
    def sources(self) -> list[Array]:
        return list(map(self.pairs.source_scale.standard, self.pairs.sources))

    @cached_property
    def Y(self) -> Array:
        """The target patches."""
        return self.cut(list(map(self.pairs.target_scale.standard, self.pairs.targets)))

    @cached_property
    def corners(self) -> list[Indices]:
        return list(map(PatchGrid.corners, self.pairs.grids, self.places))

    @cached_property
    def folds(self) -> Indices:
        """Each patch's fold in cross-validation; `FOLDS` if it straddles two, and would leak."""
        corners = np.vstack(self.corners)
        side = min(BLOCK, (corners.max() + SIZE) // FOLDS + 1)
        first, last = ((place // side).sum(axis=1) for place in (corners, corners + SIZE - 1))
        return np.where(first == last, first % FOLDS, FOLDS)

    def cut(self, images: list[Array]) -> Array:
        """The training patches of one image per pair: (pixels, n)."""
        return self.pairs.cut(images, self.places)


def by_pair(rows: np.ndarray, places: list[Indices]) -> list[np.ndarray]:
    """Views of an array with a row for each patch, one for each pair."""
    return np.split(rows, np.cumsum([len(each) for each in places])[:-1])


def _share_kept(grid: PatchGrid, confidence: Array, places: Indices) -> Array:
    def share(band: Array) -> Array:
        return scipy.ndimage.uniform_filter(decide(band), SIZE, output=np.float32)

    return filtered(share, confidence, margin=SIZE)[tuple(grid.corners(places).T + SIZE // 2)]
