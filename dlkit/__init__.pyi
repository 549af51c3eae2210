from .core.iterate import ConvergenceWarning, take
from .images import datasets
from .images.correlative import fetch_correlative_pairs
from .images.files import read_image, write_image
from .images.patches import assemble_patches, extract_patches
from .inverse.baselines import spline, tikhonov, total_variation, tune_tikhonov
from .inverse.descent import adam_steps, descent_steps, lbfgs_steps
from .inverse.design.fit import design
from .inverse.design.losses import edge_loss
from .inverse.design.sensor import Saturation, Sensor
from .inverse.features import feature_atoms
from .inverse.forward import irls_steps, newton_steps, reconstruct
from .inverse.operators import Average, Blur, Mask, observe
from .inverse.problem import noiseless_problem, noisy_problem
from .inverse.risk import loss_reduction, psnr
from .inverse.sqp import sqp_steps
from .inverse.training import train_dictionary
from .multimodal.coupled import learn_coupled
from .multimodal.em import em_steps, learn_em, learn_gaussian_em
from .multimodal.model import learn_multimodal
from .multimodal.registration.register import RegistrationWarning, register
from .multimodal.registration.rigid import Rigid
from .sparse.atoms import dct_atoms, random_atoms
from .sparse.coding import active_set_steps, encode, omp
from .sparse.ista import ista, ista_steps, lipschitz, soft_threshold
from .sparse.learn import learn, learn_steps
from .sparse.objective import duality_gap, lasso_objective
from .sparse.update import update_atoms
from .storage import load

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
