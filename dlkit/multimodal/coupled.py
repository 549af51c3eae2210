"""One dictionary for two modalities, (M1), and prediction of one from the other, (M9)."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array, Seed
from dlkit.core.display import Drawable
from dlkit.core.files import Saveable
from dlkit.images.patches import Size, patch_grid
from dlkit.multimodal.pairs import Images, Pairs, Scale
from dlkit.sparse.coding import Coder
from dlkit.sparse.learn import learn
from dlkit.sparse.objective import warn_if_all_zero


def predict_patches(X1: Array, D1: Coder, D2: Array, penalty: float) -> Array:
    """(M9): a = argmin 1/2 |x1 - D1 a|^2 + penalty |a|_1 from the source alone, then x2 = D2 a."""
    codes = D1.lasso(X1.T, penalty).T
    return D2 @ codes


@dataclass(frozen=True, eq=False)
class CoupledDictionary(Drawable, Saveable):
    """Stacked atoms [D1; D2], (2 pixels, n_atoms), for images brought to standard units."""

    atoms: Array = field(repr=False)
    size: tuple[int, int]
    penalty: float
    source_scale: Scale
    target_scale: Scale

    view = "coupled.coupled_dictionary"

    @property
    def source_atoms(self) -> Array:
        return self.atoms[: len(self.atoms) // 2]

    @property
    def target_atoms(self) -> Array:
        return self.atoms[len(self.atoms) // 2 :]

    def predict(
        self, source: ArrayLike, *, penalty: float | None = None, stride: Size | None = None
    ) -> Array:
        """The target image, in its own units: (M9) on overlapping patches, averaged.

        The penalty defaults to a quarter of the training one, because the source is only a part
        of each atom and of each patch. The stride defaults to a third of a patch.
        """
        image = checks.image("source", source)
        weight = self.penalty / 4 if penalty is None else penalty
        weight = checks.number("penalty", weight, zero_allowed=True)
        third = max(1, self.size[0] // 3), max(1, self.size[1] // 3)
        grid = patch_grid(image.shape, self.size, third if stride is None else stride)
        coder = Coder(self.source_atoms)

        useful: list[float] = []  # for each chunk, the penalty that would leave it with no codes

        def make(which: slice) -> Array:
            X1 = self.source_scale.standard(grid.cut(image, which))
            X2 = predict_patches(X1, coder, self.target_atoms, weight)
            useful.append(np.inf if X2.any() else np.abs(X1.T @ coder.D).max())
            return np.asfortranarray(X2)  # here, or `average` would do it on one thread

        guess = grid.average(make, "predict")
        if penalty is not None:
            warn_if_all_zero(weight, max(useful))
        return self.target_scale.original(guess)


def learn_coupled(
    sources: Images,
    targets: Images,
    *,
    size: Size = 10,
    n_atoms: int = 100,
    penalty: float = 1.0,
    count: int = 10_000,
    epochs: float = 4,
    seed: Seed = 0,
) -> CoupledDictionary:
    """Paper M's standard method: (M1) on `count` stacked patches, all of them trusted.

    Give one registered image of each modality, or two lists. Each modality is first brought to
    mean 0 and standard deviation 1, and `penalty` is in those units.
    """
    pairs, random = Pairs.of(sources, targets, size), checks.generator(seed)
    X = pairs.stacked(pairs.sample(count, random))
    fit = learn(X, n_atoms, penalty, epochs=epochs, seed=random)
    return CoupledDictionary(
        fit.atoms, pairs.grids[0].size, fit.penalty, pairs.source_scale, pairs.target_scale
    )


def ssr(guess: Array, truth: Array) -> float:
    """The sum of squared residuals, by which paper M scores a predicted image."""
    return float(np.sum((guess - truth) ** 2))
