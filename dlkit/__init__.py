"""dlkit: sparse coding and dictionary learning. Signals and atoms are columns."""

from dlkit.core.iterate import ConvergenceWarning, take
from dlkit.images import datasets
from dlkit.images.correlative import fetch_correlative_pairs
from dlkit.images.patches import assemble_patches, extract_patches
from dlkit.multimodal.coupled import learn_coupled
from dlkit.multimodal.em import em_steps, learn_em, learn_gaussian_em
from dlkit.multimodal.model import learn_multimodal
from dlkit.multimodal.registration import RegistrationWarning, register
from dlkit.multimodal.rigid import Rigid
from dlkit.sparse.atoms import dct_atoms, random_atoms
from dlkit.sparse.coding import active_set_steps, encode, omp
from dlkit.sparse.ista import ista, ista_steps, lipschitz, soft_threshold
from dlkit.sparse.learn import learn, learn_steps
from dlkit.sparse.objective import duality_gap, lasso_objective
from dlkit.sparse.update import update_atoms

__all__ = [
    "ConvergenceWarning",
    "RegistrationWarning",
    "Rigid",
    "active_set_steps",
    "assemble_patches",
    "datasets",
    "dct_atoms",
    "duality_gap",
    "em_steps",
    "encode",
    "extract_patches",
    "fetch_correlative_pairs",
    "ista",
    "ista_steps",
    "lasso_objective",
    "learn",
    "learn_coupled",
    "learn_em",
    "learn_gaussian_em",
    "learn_multimodal",
    "learn_steps",
    "lipschitz",
    "omp",
    "random_atoms",
    "register",
    "soft_threshold",
    "take",
    "update_atoms",
]
