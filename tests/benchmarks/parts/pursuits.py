"""OMP beside SPAMS; and 100 steps of FISTA beside SPAMS, with its Gram matrix, and PyLops."""

import warnings
from functools import partial

import numpy as np
import pylops
from harness import peak_megabytes, row, timed
from pylops.optimization.sparsity import fista
from workloads import CODING, timed_spams

import dlkit as dl

STEPS = 100

warnings.filterwarnings("ignore", category=dl.ConvergenceWarning)


def omp(job):
    X, D, _ = job.problem
    theirs, B = timed_spams("omp", X, D, L=job.nonzeros)
    # SPAMS's variant chooses atoms a little better, so ours takes more, until it fits as well.
    misfit, needed = np.linalg.norm(X - D @ B.toarray()), job.nonzeros
    while np.linalg.norm(X - D @ dl.omp(X, D, needed)) > misfit:
        needed += 1
    call = partial(dl.omp, X, D, needed)
    megabytes, ours = peak_megabytes(call), timed(call)[0]
    case, note = f"{job}, {job.nonzeros} nonzeros", f"{needed} nonzeros for the same residual"
    return row("omp", case, ours, peers={"SPAMS": theirs}, megabytes=megabytes, note=note)


def ista(job):
    X, D, penalty = job.problem
    X, L = X[:, : 5 * 10**7 // (D.size + 5000) // 2], dl.lipschitz(D)
    call = partial(dl.ista, X, D, penalty, tolerance=1e-15, max_steps=STEPS)
    megabytes, (ours, run) = peak_megabytes(call), timed(call)
    start = np.zeros((D.shape[1], X.shape[1]), order="F")
    options = {"loss": "square", "regul": "l1", "lambda1": penalty, "compute_gram": True}
    options |= {"max_it": STEPS, "it0": STEPS + 1, "L0": L, "fixed_step": True, "tol": 0.0}
    theirs, B = timed_spams("fistaFlat", X, D, start, **options)
    operator = pylops.MatrixMult(D, otherdims=X.shape[1])
    settings = {"niter": STEPS, "eps": 2 * penalty, "alpha": 1 / L, "tol": 0}
    other, (C, *_) = timed(partial(fista, operator, X.ravel(), **settings))
    above = [
        dl.lasso_objective(X, D, codes.reshape(start.shape), penalty).sum() / run.state.objective
        for codes in (B, C)
    ]
    return row(
        "ista",
        f"{job}, {X.shape[1]:,} signals",
        ours,
        peers={"SPAMS": theirs, "PyLops": other},
        megabytes=megabytes,
        note="objective / ours: SPAMS {:.4f}, PyLops {:.4f}".format(*above),
    )


def rows():
    jobs = [job for job in CODING if not job.positive]
    yield from map(omp, jobs)
    yield from map(ista, jobs)
