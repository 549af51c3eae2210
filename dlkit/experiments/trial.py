"""One row of paper D's tables: tune the start, train, and validate (sections 5.1 and 5.2).

A loss reduction mostly measures how bad the start was. So the start is tuned first, on the training
images, and every row carries its PSNR and that of tuned Tikhonov regularisation.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.threads import map_chunks
from dlkit.inverse.adjoint import solved
from dlkit.inverse.baselines import tikhonov, tune_tikhonov
from dlkit.inverse.features import feature_atoms
from dlkit.inverse.operators import Operator, observe
from dlkit.inverse.problem import Problem, noiseless_problem, noisy_problem
from dlkit.inverse.risk import loss, loss_reduction, psnr
from dlkit.inverse.training import train_dictionary
from dlkit.sparse.atoms import dct_atoms, random_atoms

NOISE = 0.01
TUNING_EXAMPLES = 16
CHUNK_PIXELS = 2**13

SOLVERS: dict[str, dict[str, Any]] = {
    "SQP 1, IRLS g_u": {"method": "sqp", "strategy": 1, "exact": False},  # the paper's choice
    "SQP 2, exact g_u": {"method": "sqp"},
    "L-BFGS": {"method": "lbfgs"},
    "Adam": {"method": "adam", "batch": 16},
}
PAPER_SQP, SQP, LBFGS, ADAM = SOLVERS


@dataclass(frozen=True, eq=False)
class Study:
    """An inverse problem with stacks of images to train and to validate on."""

    name: str
    J: Operator
    train: Array
    validate: Array
    patch: tuple[int, int] = (4, 8)
    n_atoms: int = 128
    stride: int | None = None
    eps: float = 1e-3
    noise: float = NOISE
    seed: int = 0

    @cached_property
    def data(self) -> list[Array]:
        """For the training images and for the validation images, each with its own noise."""
        random = checks.generator(self.seed)
        return [observe(self.J, m, self.noise, random) for m in (self.train, self.validate)]

    @cached_property
    def baseline(self) -> Array:
        """The validation images by Tikhonov, with its weight tuned on the training images."""
        weight = tune_tikhonov(self.J, self.data[0], self.train)
        shape = self.validate.shape[1:]
        return np.array([tikhonov(self.J, data, weight, shape=shape) for data in self.data[1]])

    def atoms(self, start: str) -> Array:
        if checks.choice("start", start, ["DCT", "feature", "random"]) == "random":
            return random_atoms(math.prod(self.patch), self.n_atoms, self.seed)
        return (dct_atoms if start == "DCT" else feature_atoms)(self.patch, self.n_atoms)

    def problem(self, data: Array, images: Array, alpha: float, beta: float) -> Problem:
        options: dict[str, Any] = {"eps": self.eps, "beta": beta, "stride": self.stride}
        if self.noise == 0:
            return noiseless_problem(self.J, data, self.patch, shape=images.shape[1:], **options)
        return noisy_problem(
            self.J, data, self.patch, alpha=alpha, shape=images.shape[1:], **options
        )


@dataclass(frozen=True, eq=False)
class Trial:
    """A dictionary before and after training, and the validation images that each recovers."""

    study: Study
    start: str
    solver: str
    paper: tuple[float, float] | None  # its training and validation loss reduction, in %
    problem: Problem  # on the training data, with the tuned alpha and beta
    atoms: Array
    history: Array  # the training loss of each iterate
    training_reduction: float
    before: Array
    after: Array

    @property
    def validation_reduction(self) -> float:
        truth = self.study.validate
        return loss_reduction(loss(self.before, truth), loss(self.after, truth))

    @property
    def reductions(self) -> Array:
        """The loss reduction of each validation image."""
        images = zip(self.before, self.after, self.study.validate, strict=True)
        return np.array([loss_reduction(loss(old, m), loss(new, m)) for old, new, m in images])

    @property
    def psnr(self) -> dict[str, float]:
        """Over all validation images together."""
        estimates = {"before": self.before, "after": self.after, "Tikhonov": self.study.baseline}
        return {name: psnr(x, self.study.validate) for name, x in estimates.items()}


def run_trial(
    study: Study, start: str, solver: str, steps: int, paper: tuple[float, float] | None = None
) -> Trial:
    """Train from the "DCT", "feature" or "random" `start` with one of `SOLVERS`, and validate."""
    D, options = study.atoms(start), SOLVERS[checks.choice("solver", solver, SOLVERS)]
    # Weights tuned to noise for atoms would hold back what training makes of them.
    alpha, beta = tune(study, study.atoms("DCT") if start == "random" else D)
    train = study.problem(study.data[0], study.train, alpha, beta)
    validate = study.problem(study.data[1], study.validate, alpha, beta)
    fit = train_dictionary(train, study.train, D, steps=steps, **options)
    reduction = loss_reduction(*(loss(recover(train, E), study.train) for E in (D, fit.atoms)))
    before, after = recover(validate, D), recover(validate, fit.atoms)
    return Trial(
        study, start, solver, paper, train, fit.atoms, fit.history, reduction, before, after
    )


def tune(study: Study, D: Array) -> tuple[float, float]:
    """The alpha and beta that suit D on the training images, by a walk in steps of a factor 2.

    A noiseless problem has no alpha to tune, and overlapping patches have no seams.
    """
    m, alpha = study.train[:TUNING_EXAMPLES], 5e-4 if study.noise else 1.0
    problem = study.problem(study.data[0][: len(m)], m, alpha, 0 if study.stride else 4 * alpha)
    moves = [(2, 2), (0.5, 0.5)] * (study.noise > 0) + [(1, 2), (1, 0.5)] * (not study.stride)
    best, last, tried = solved(problem, D), None, {(problem.alpha, problem.beta)}
    while best is not last:
        last = best
        for by_alpha, by_beta in moves:
            while True:  # go on in this direction for as long as it helps
                alpha, beta = best.problem.alpha * by_alpha, best.problem.beta * by_beta
                if (alpha, beta) in tried:
                    break
                tried.add((alpha, beta))
                point = solved(problem.but(alpha=alpha, beta=beta), D, best)
                if loss(point.x, m) < 0.999 * loss(best.x, m):
                    best = point
    return best.problem.alpha, best.problem.beta


def recover(problem: Problem, D: Array) -> Array:
    """The images of a stack, solved a few at a time."""
    size = max(1, CHUNK_PIXELS // math.prod(problem.layout.shape))

    def solve(part: slice) -> Array:
        return solved(problem.but(data=problem.data[part]), D).x

    return np.concatenate(list(map_chunks(solve, len(problem.data), size, "validate")))
