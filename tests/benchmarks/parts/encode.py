"""The exact lasso on many signals, 100 and one, beside SPAMS's faster mode and scikit-learn."""

import warnings
from functools import partial

import numpy as np
from harness import THREADS, peak_megabytes, row, timed
from sklearn.decomposition import sparse_encode
from workloads import CODING, timed_spams

import dlkit as dl

LARS_SIGNALS = 20  # scikit-learn's time on more signals is scaled up from so many

warnings.filterwarnings("ignore", module="sklearn")


def race(X, D, penalty, positive, patience):
    """Seconds for dlkit, SPAMS and scikit-learn, then the codes of the first two."""
    ours, A = timed(partial(dl.encode, X, D, penalty, positive=positive), patience)
    options = {"D": D, "lambda1": penalty, "pos": positive, "patience": patience}
    options["threads"] = min(THREADS, X.shape[1])  # an idle thread would only hinder it
    runs = [timed_spams("lasso", X, cholesky=mode, **options) for mode in (False, True)]
    theirs, B = min(runs, key=lambda run: run[0])
    some = X.T[:LARS_SIGNALS]
    lars = partial(sparse_encode, some, D.T, alpha=penalty, positive=positive)
    slow = timed(lars, patience / 10)[0] * X.shape[1] / len(some)
    return np.array([ours, theirs, slow]), A, B.toarray()


def cases(job):
    (X, D, penalty), name = job.problem, f"{job}{', non-negative' * job.positive}"

    def report(work, case, seconds, **more):
        peers = {"SPAMS": seconds[1], "scikit-learn": seconds[2]}
        return row(work, case, seconds[0], peers=peers, **more)

    seconds, A, B = race(X, D, penalty, job.positive, 0.6)
    mine, peer = (dl.lasso_objective(X, D, codes, penalty).sum() for codes in (A, B))
    note = f"{np.count_nonzero(A) / X.shape[1]:.1f} nonzeros; objective / SPAMS's - 1 = "
    megabytes = peak_megabytes(partial(dl.encode, X, D, penalty, positive=job.positive))
    case = f"{name}, {X.shape[1]:,} signals"
    yield report("encode", case, seconds, megabytes=megabytes, note=f"{note}{mine / peer - 1:.0e}")
    yield report("encode of 100", name, race(X[:, :100], D, penalty, job.positive, 0.1)[0])
    singles = [X[:, n : n + 1] for n in np.flatnonzero(A.any(axis=0))[:10]]
    each = [race(x, D, penalty, job.positive, 0.01)[0] for x in singles]
    yield report("encode of one", name, np.mean(each, axis=0), note="mean of ten signals")


def rows():
    yield from sorted((each for job in CODING for each in cases(job)), key=lambda r: r["work"])
