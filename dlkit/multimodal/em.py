"""Algorithm 1 of paper M: learn a dictionary from only those stacked patches that correspond.

X is (d, n) with each modality's mean removed. It is hard EM with no single objective, because the
E-step ignores the penalty, so nothing need fall from round to round.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array, Flags, Seed
from dlkit.core.files import Saveable
from dlkit.core.iterate import drive
from dlkit.multimodal.confidence import (
    bayes_rule,
    centred_energy,
    fit_sigma,
    residual_energy,
    threshold_rule,
)
from dlkit.sparse.coding import encode
from dlkit.sparse.learn import learn

RULES = ("threshold", "bayes")
BATCH_SIZE, COLD_BATCHES, WARM_BATCHES = 256, 40, 8
SETTLED = 0.01  # EM has converged when no more than this share of the patches changes sides


@dataclass(frozen=True, eq=False)
class EMState:
    """One round: the E-step's evidence and verdict, and the atoms that the M-step then made."""

    atoms: Array = field(repr=False)
    r: Array = field(repr=False)
    v: Array = field(repr=False)
    sigma0: float  # both sigmas as the verdict used them
    sigma1: float
    kept: Flags = field(repr=False)
    changed: float  # the share of patches that changed sides
    collapsed: bool  # fewer patches than atoms were kept, so `atoms` are the starting ones


@dataclass(frozen=True, eq=False)
class RobustDictionary(EMState, Saveable):
    """The last round, the standard dictionary that EM started from, and each round's share kept."""

    start: Array = field(repr=False)
    history: Array = field(repr=False)


def learn_standard(
    X: Array, n_atoms: int, penalty: float, seed: Seed = 0, start: Array | None = None
) -> Array:
    """(M1) for a fixed number of batches, so that small and large sets get equal effort."""
    epochs = (COLD_BATCHES if start is None else WARM_BATCHES) / np.ceil(X.shape[1] / BATCH_SIZE)
    fit = learn(X, n_atoms, penalty, epochs=epochs, batch_size=BATCH_SIZE, start=start, seed=seed)
    return fit.atoms


def m_step(X: Array, kept: Flags, D: Array, penalty: float, seed: Seed = 0) -> Array:
    """(M7): improve D on the kept patches. With weights of 0 and 1 that is (M1) on a subset."""
    return learn_standard(X[:, kept], D.shape[1], penalty, seed, start=D)


def em_steps(
    X: ArrayLike,
    start: ArrayLike,
    penalty: float,
    *,
    rule: str = "threshold",
    sigma1: float | None = None,
    mean: Array | float = 0.0,
    seed: Seed = 0,
) -> Iterator[EMState]:
    """The endless rounds of Algorithm 1, from a dictionary `start` learned on all the patches.

    `rule` is "threshold" for (M8) or "bayes" for (M6). `sigma1` is learned unless it is given.
    `mean`, (d, 1), is what was removed from X; it is put back to find v, as the paper's x is raw.
    """
    X, D = _checked(X), checks.float_array("start", start, 2)
    checks.choice("rule", rule, RULES)
    if checks.real_array("mean", mean, 0, 2).shape not in [(), (len(X), 1)]:
        raise ValueError(f"mean must be a number or have shape ({len(X)}, 1)")
    d, first, random, fixed = len(X), D, checks.generator(seed), sigma1 is not None
    v, kept = centred_energy(X + mean), np.ones(X.shape[1], bool)
    sigma1 = fit_sigma(v, kept, d) if sigma1 is None else checks.number("sigma1", sigma1)
    while True:
        r = residual_energy(X, D, encode(X, D, penalty))  # rejected patches get a second hearing
        sigma0, before = fit_sigma(r, kept, d), kept
        if rule == "threshold":
            kept = threshold_rule(r, v, sigma0, sigma1)
        else:
            kept = bayes_rule(r, v, sigma0, sigma1, d)
        changed, collapsed = float(np.mean(kept != before)), bool(kept.sum() < D.shape[1])
        if changed:
            D = first if collapsed else m_step(X, kept, D, penalty, random)
        state = EMState(D, r, v, sigma0, sigma1, kept, changed, collapsed)
        yield state
        while collapsed:  # (M7) has nothing left to learn from
            yield state
        if not fixed and v[~kept].any():
            sigma1 = fit_sigma(v, ~kept, d)


def learn_em(
    X: ArrayLike,
    n_atoms: int = 100,
    penalty: float = 0.3,
    *,
    rule: str = "threshold",
    sigma1: float | None = None,
    mean: Array | float = 0.0,
    start: ArrayLike | None = None,
    rounds: int = 30,
    seed: Seed = 0,
) -> RobustDictionary:
    """Algorithm 1 as printed. The default `penalty` suits 10x10 patches of images in [0, 1].

    If nearly every patch is rejected, the result is `collapsed` and keeps the starting atoms.
    """
    X, random = _checked(X), checks.generator(seed)
    start = learn_standard(X, n_atoms, penalty, random) if start is None else start
    start = checks.float_array("start", start, 2)
    steps = em_steps(X, start, penalty, rule=rule, sigma1=sigma1, mean=mean, seed=random)
    return _finish(steps, start, rounds)


def gaussian_em_steps(
    X: ArrayLike, start: ArrayLike, penalty: float, *, seed: Seed = 0
) -> Iterator[EMState]:
    """Algorithm 1 with Bayes' rule, mended so that it works at any share of noise.

    Atoms learned from noise go on vouching for noise. So `start` only picks the tenth of the
    patches that it fits most closely, and every M-step begins afresh from the patches kept.
    """
    X, first = _checked(X), checks.float_array("start", start, 2)
    (d, n_atoms), v, random = first.shape, centred_energy(X), checks.generator(seed)
    r = residual_energy(X, first, encode(X, first, penalty))
    kept = r <= np.quantile(r, 0.1)
    D, sigma1 = learn_standard(X[:, kept], n_atoms, penalty, random), fit_sigma(v, v >= 0, d)
    while True:
        A = encode(X, D, penalty)
        r, before = residual_energy(X, D, A), kept
        safe = unexplained_share(X, D, A) < 0.4  # atoms never explain white noise this well
        for _ in range(10):  # labels and sigmas are cheap, so let them settle before the M-step
            if kept.any():
                sigma0 = fit_sigma(r, kept, d)
            sigma1 = fit_sigma(v, ~kept, d) if v[~kept].any() else sigma1
            kept = bayes_rule(r, v, sigma0, sigma1, d) | safe
        collapsed = bool(kept.sum() < n_atoms)
        D = first if collapsed else learn_standard(X[:, kept], n_atoms, penalty, random)
        yield EMState(D, r, v, sigma0, sigma1, kept, float(np.mean(kept != before)), collapsed)


def unexplained_share(X: Array, D: Array, A: Array) -> Array:
    """r / v for each patch, in whichever of its two modalities is explained worse."""
    halves = zip(np.array_split(X, 2), np.array_split(D, 2), strict=True)
    floor = 1e-9 * np.mean(X**2)
    return np.max([residual_energy(x, d, A) / (centred_energy(x) + floor) for x, d in halves], 0)


def learn_gaussian_em(
    X: ArrayLike, n_atoms: int = 100, penalty: float = 0.3, *, rounds: int = 30, seed: Seed = 0
) -> RobustDictionary:
    """The recommended way to find patches of white noise: `gaussian_em_steps`, until settled."""
    X, random = _checked(X), checks.generator(seed)
    start = learn_standard(X, n_atoms, penalty, random)
    return _finish(gaussian_em_steps(X, start, penalty, seed=random), start, rounds)


def _checked(X: ArrayLike) -> Array:
    X = np.asfortranarray(checks.real_array("X", X, 2), float)  # the layout that coding reads
    if not np.ptp(X, axis=0).any():
        raise ValueError("X is constant within every patch, so noise cannot be told from signal")
    return X


def _finish(steps: Iterator[EMState], start: Array, rounds: int) -> RobustDictionary:
    run = drive(
        steps,
        checks.count("rounds", rounds),
        "EM",
        measure=lambda state: state.kept.mean(),
        done=lambda state: state.collapsed or state.changed <= SETTLED,
    )
    return RobustDictionary(**vars(run.state), start=start, history=run.history)
