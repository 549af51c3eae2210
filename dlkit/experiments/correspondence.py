"""Paper M's Figure 1: what a region that does not correspond does to the dictionary."""

from dataclasses import dataclass

import numpy as np

from dlkit.core.arrays import Array, Flags
from dlkit.images import datasets
from dlkit.images.patches import extract_patches
from dlkit.multimodal.coupled import CoupledDictionary, learn_coupled
from dlkit.sparse.coding import encode

NOISE = 0.2


@dataclass(frozen=True, eq=False)
class DamagedFit:
    """A training pair, what was learned from it, and which atoms serve only its damage."""

    source: Array
    target: Array
    model: CoupledDictionary
    wasted: Flags


def train_with_damage(share: float, seed: int = 0) -> DamagedFit:
    """Learn from the gravel pair's top-left quarter, with `share` of the target turned to noise.

    An atom is wasted if its mean squared coefficient is at least ten times as large on damaged
    patches as on sound ones.
    """
    source, target = (image[:256, :256].copy() for image in datasets.texture_pair())
    edge = round((1 - share) * len(target))
    target[edge:] = np.random.default_rng(seed).normal(target.mean(), NOISE, target[edge:].shape)
    model = learn_coupled(source, target, n_atoms=64, seed=seed)

    def energy(rows: slice) -> Array:
        halves = (model.source_scale.standard(source), model.target_scale.standard(target))
        X = np.vstack([extract_patches(half[rows], model.size, count=2000) for half in halves])
        return np.mean(encode(X, model.atoms, model.penalty) ** 2, axis=1)

    wasted = energy(np.s_[edge:]) >= 10 * energy(np.s_[:edge]) if share else np.zeros(64, bool)
    return DamagedFit(source, target, model, wasted)


def m_figure_1() -> dict[str, DamagedFit]:
    """The standard method on a pair that corresponds everywhere, and on one that does not."""
    return {"perfect": train_with_damage(0), "half noise": train_with_damage(0.5)}
