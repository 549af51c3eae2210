"""dlkit: sparse coding and dictionary learning. Signals and atoms are columns."""

from dlkit.core.iterate import ConvergenceWarning, take
from dlkit.images import datasets
from dlkit.images.correlative import fetch_correlative_pairs
from dlkit.images.files import read_image, write_image
from dlkit.images.patches import assemble_patches, extract_patches
from dlkit.inverse.baselines import spline, tikhonov, total_variation, tune_tikhonov
from dlkit.inverse.descent import adam_steps, descent_steps, lbfgs_steps
from dlkit.inverse.design import design
from dlkit.inverse.features import feature_atoms
from dlkit.inverse.forward import irls_steps, newton_steps, reconstruct
from dlkit.inverse.losses import edge_loss
from dlkit.inverse.operators import Average, Blur, Mask, observe
from dlkit.inverse.problem import noiseless_problem, noisy_problem
from dlkit.inverse.risk import loss_reduction, psnr
from dlkit.inverse.sensor import Saturation, Sensor
from dlkit.inverse.sqp import sqp_steps
from dlkit.inverse.training import train_dictionary
from dlkit.multimodal.coupled import learn_coupled
from dlkit.multimodal.em import em_steps, learn_em, learn_gaussian_em
from dlkit.multimodal.model import learn_multimodal
from dlkit.multimodal.registration.register import RegistrationWarning, register
from dlkit.multimodal.registration.rigid import Rigid
from dlkit.sparse.atoms import dct_atoms, random_atoms
from dlkit.sparse.coding import active_set_steps, encode, omp
from dlkit.sparse.ista import ista, ista_steps, lipschitz, soft_threshold
from dlkit.sparse.learn import learn, learn_steps
from dlkit.sparse.objective import duality_gap, lasso_objective
from dlkit.sparse.update import update_atoms
from dlkit.storage import load

__all__ = [
    "Average",
    "Blur",
    "ConvergenceWarning",
    "Mask",
    "RegistrationWarning",
    "Rigid",
    "Saturation",
    "Sensor",
    "active_set_steps",
    "adam_steps",
    "assemble_patches",
    "datasets",
    "dct_atoms",
    "descent_steps",
    "design",
    "duality_gap",
    "edge_loss",
    "em_steps",
    "encode",
    "extract_patches",
    "feature_atoms",
    "fetch_correlative_pairs",
    "irls_steps",
    "ista",
    "ista_steps",
    "lasso_objective",
    "lbfgs_steps",
    "learn",
    "learn_coupled",
    "learn_em",
    "learn_gaussian_em",
    "learn_multimodal",
    "learn_steps",
    "lipschitz",
    "load",
    "loss_reduction",
    "newton_steps",
    "noiseless_problem",
    "noisy_problem",
    "observe",
    "omp",
    "psnr",
    "random_atoms",
    "read_image",
    "reconstruct",
    "register",
    "soft_threshold",
    "spline",
    "sqp_steps",
    "take",
    "tikhonov",
    "total_variation",
    "train_dictionary",
    "tune_tikhonov",
    "update_atoms",
    "write_image",
]
