"""dlkit: sparse coding and dictionary learning. Signals and atoms are columns."""

from dlkit.core.iterate import ConvergenceWarning, take
from dlkit.images import datasets
from dlkit.images.patches import assemble_patches, extract_patches
from dlkit.sparse.atoms import dct_atoms, random_atoms

__all__ = [
    "ConvergenceWarning",
    "assemble_patches",
    "datasets",
    "dct_atoms",
    "extract_patches",
    "random_atoms",
    "take",
]
