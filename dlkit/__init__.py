"""dlkit: sparse coding and dictionary learning. Signals and atoms are columns."""

from dlkit.core.iterate import ConvergenceWarning, take
from dlkit.images import datasets
from dlkit.images.patches import assemble_patches, extract_patches
from dlkit.multimodal.registration import RegistrationWarning, register
from dlkit.sparse.atoms import dct_atoms, random_atoms

__all__ = [
    "ConvergenceWarning",
    "RegistrationWarning",
    "assemble_patches",
    "datasets",
    "dct_atoms",
    "extract_patches",
    "random_atoms",
    "register",
    "take",
]
