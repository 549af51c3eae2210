"""How a learned dictionary shows itself."""

import numpy as np

from dlkit.sparse.learn import LearnedDictionary
from dlkit.teach import Plot, Sheet, atoms, line, show


def learned_dictionary(fit: LearnedDictionary) -> Sheet:
    curve = line(np.arange(1, len(fit.history) + 1), fit.history)
    return show(
        atoms(fit.atoms, f"{fit.atoms.shape[1]} atoms"),
        Plot(f"Learning with penalty {fit.penalty:.3g}", curve, x="batch", y="mean objective"),
    )
