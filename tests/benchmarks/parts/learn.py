"""Time to the held-out objective that SPAMS has after 100,000 signals, from 40,000 patches.

Each solver's time is interpolated between two runs that straddle that goal. SPAMS may get there
sooner than its budget, and has the better of two batch sizes.
"""

import warnings
from functools import cache, partial

import numpy as np
from harness import peak_megabytes, row, timed
from sklearn.decomposition import MiniBatchDictionaryLearning
from workloads import centred_patches, timed_spams

import dlkit as dl

PATCHES, BUDGET = 40_000, 100_000
SKLEARN_SECONDS = 3
WORKLOADS = [  # image, patch side, atoms and penalty
    ("page", 5, 60, 0.1),
    ("astronaut", 7, 160, 0.1),
    ("coins", 9, 240, 0.12),
    ("immunohistochemistry", 11, 150, 0.06),
    ("coffee", 15, 450, 0.2),
]

warnings.filterwarnings("ignore", module="sklearn")


def time_to_reach(goal, run, seen):
    """Halve or double the signals seen until two runs straddle the goal, then interpolate."""
    last = run(seen)
    factor = 0.5 if last[1] <= goal else 2
    while ((new := run(seen := int(seen * factor)))[1] <= goal) == (last[1] <= goal):
        assert seen < 32 * BUDGET, "the goal is out of reach"
        last = new
    return last[0] * (new[0] / last[0]) ** ((goal - last[1]) / (new[1] - last[1]))


def case(image, side, n_atoms, penalty):
    X, held_out = np.hsplit(centred_patches(image, side, PATCHES + 4000), [PATCHES])

    def score(D):
        return dl.lasso_objective(held_out, D, dl.encode(held_out, D, penalty), penalty).mean()

    @cache
    def with_spams(batch, seen):
        fixed = {"K": n_atoms, "lambda1": penalty, "batchsize": batch, "verbose": False}
        seconds, D = timed_spams("trainDL", X, iter=seen // batch, **fixed)
        return seconds, score(D)

    def with_dlkit(seen):
        seconds, fit = timed(partial(dl.learn, X, n_atoms, penalty, epochs=seen / PATCHES))
        return seconds, score(fit.atoms)

    best = min((256, 512), key=lambda batch: with_spams(batch, BUDGET)[1])
    goal, other = with_spams(best, BUDGET)[1], 768 - best
    theirs = time_to_reach(goal, partial(with_spams, best), BUDGET)
    if with_spams(other, BUDGET)[0] < theirs:
        theirs = min(theirs, time_to_reach(goal, partial(with_spams, other), BUDGET))
    ours = time_to_reach(goal, with_dlkit, BUDGET // 2)

    model, spent = MiniBatchDictionaryLearning(n_atoms, alpha=penalty, random_state=0), 0
    while spent < SKLEARN_SECONDS:
        batch = X.T[np.random.default_rng(getattr(model, "n_steps_", 0)).choice(PATCHES, 256)]
        spent += timed(partial(model.partial_fit, batch), patience=0)[0]
    excess = score(model.components_.T) / goal - 1
    return row(
        "learn",
        f"{image}, {side}x{side}, {n_atoms} atoms",
        ours,
        peers={"SPAMS": theirs},
        megabytes=peak_megabytes(partial(dl.learn, X, n_atoms, penalty, epochs=1)),
        note=f"after {spent:.0f} s, scikit-learn is {excess:+.1%} from the goal",
    )


def rows():
    return (case(*workload) for workload in WORKLOADS)
