"""Dictionary learning, (M1): min over D and A of the sum of 1/2 |x - D a|^2 + penalty |a|_1."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dlkit.core import checks
from dlkit.core.arrays import Array, Indices, Seed
from dlkit.core.display import Drawable
from dlkit.core.files import Saveable
from dlkit.core.iterate import drive
from dlkit.core.limits import MAX_ATOMS
from dlkit.core.threads import map_chunks, serial_blas
from dlkit.sparse.atoms import random_atoms, unit_columns
from dlkit.sparse.coding import Coder
from dlkit.sparse.objective import warn_if_all_zero
from dlkit.sparse.schedule import batches, count_batches
from dlkit.sparse.update import add_to_sums, update_atoms

PATIENCE = 8  # an atom is dead if unused by this many signals per atom in the dictionary
SAMPLE = 8192  # signals that choose the default penalty and the starting atoms


@dataclass(frozen=True, eq=False)
class LearnState:
    """The dictionary after one more batch."""

    atoms: Array
    penalty: float
    objective: float  # the mean over that batch, under the atoms that came before these
    redrawn: int  # dead atoms just replaced


@dataclass(frozen=True, eq=False)
class LearnedDictionary(Drawable, Saveable):
    """Atoms of unit length, (pixels, n_atoms), and the mean objective of each batch."""

    atoms: Array = field(repr=False)
    penalty: float
    history: Array = field(repr=False)

    view = "sparse.learned_dictionary"


def learn(
    X: ArrayLike,
    n_atoms: int | None = None,
    penalty: float | None = None,
    *,
    epochs: float | None = None,
    batch_size: int | None = None,
    start: ArrayLike | None = None,
    positive: bool = False,
    seed: Seed = 0,
) -> LearnedDictionary:
    """Learn atoms for the columns of X, which is (pixels, n).

    By default there are twice as many atoms as pixels, they `start` as columns of X, the penalty
    follows the signals' contrast, batches grow from 512 signals, and learning sees about 100,000
    signals or one epoch, whichever is more. `positive` keeps the codes non-negative. With
    `batch_size` >= n, every step codes all the signals and then updates all the atoms, so the
    objective never rises.
    """
    X = checks.numeric_array("X", X, 2)
    epochs = None if epochs is None else checks.number("epochs", epochs)
    steps = learn_steps(
        X, n_atoms, penalty, batch_size=batch_size, start=start, positive=positive, seed=seed
    )
    limit = count_batches(X.shape[1], batch_size, epochs)
    run = drive(steps, limit, "learn", lambda state: state.objective)
    if run.state.redrawn == 0:  # atoms are redrawn only from signals that the penalty would spare
        longest = np.sqrt(np.einsum("ij,ij->j", X, X, dtype=float, casting="unsafe").max())
        warn_if_all_zero(run.state.penalty, longest)
    return LearnedDictionary(run.state.atoms, run.state.penalty, run.history)


def learn_steps(
    X: ArrayLike,
    n_atoms: int | None = None,
    penalty: float | None = None,
    *,
    batch_size: int | None = None,
    start: ArrayLike | None = None,
    positive: bool = False,
    seed: Seed = 0,
) -> Iterator[LearnState]:
    """The endless steps of `learn`: code a batch, add it to the running sums, update the atoms."""
    signals, random = checks.real_array("X", X, 2).T, checks.generator(seed)
    D, penalty = _start(signals, n_atoms, penalty, start, random)
    AA, AX = np.zeros((D.shape[1], D.shape[1])), np.zeros(D.T.shape)
    idle = np.zeros(len(AA), np.int64)  # signals coded since each atom was last used
    for batch in batches(len(signals), batch_size, len(AA) if start is None else 0, random):
        AA *= batch.memory
        AX *= batch.memory
        usage, rows, weight = AA.diagonal().copy(), batch.rows, batch.strictness * penalty
        with serial_blas():
            misfits, l1 = _code_batch(signals, rows, D, weight, bool(positive), AA, AX)
            D = update_atoms(D, AA, AX)
        idle = np.where(AA.diagonal() > usage, 0, idle + len(rows))
        dead = np.flatnonzero(idle >= min(len(signals), PATIENCE * len(idle)))
        fresh = _badly_coded(signals, rows, misfits, len(dead), penalty, random)
        dead = dead[: fresh.shape[1]]
        D[:, dead], AA[dead], AA[:, dead], AX[dead], idle[dead] = fresh, 0, 0, 0, 0
        yield LearnState(D, penalty, (0.5 * misfits.sum() + penalty * l1) / len(rows), len(dead))


def default_penalty(X: Array) -> float:
    """The spread of pixels about their patch's mean, or about zero if the patches are flat."""
    spread, size = np.sqrt(X.var(axis=0).mean()), np.sqrt(np.mean(X**2))
    return float(spread if spread > 1e-9 * size else 0.1 * size)


def _start(
    signals: NDArray[Any],
    n_atoms: int | None,
    penalty: float | None,
    start: ArrayLike | None,
    random: np.random.Generator,
) -> tuple[Array, float]:
    """The first dictionary and the penalty, with defaults filled in from a sample."""
    n, pixels = signals.shape
    if start is not None:
        start = checks.float_array("start", start, 2)
    if n_atoms is None:
        n_atoms = 2 * pixels if start is None else start.shape[1]
    if checks.count("n_atoms", n_atoms) > MAX_ATOMS:
        raise ValueError(f"n_atoms is {n_atoms}, and the limit is {MAX_ATOMS}; should X be X.T?")
    if start is not None and start.shape != (pixels, n_atoms):
        raise ValueError(f"start has shape {start.shape}, but X and n_atoms need {pixels, n_atoms}")
    sample = checks.for_kernel(signals[random.choice(n, min(n, SAMPLE), replace=False)]).T
    if not (sample.any() or signals.any()):
        raise ValueError("X is zero everywhere, so there is nothing to learn")
    if penalty is None:
        blank = not sample.any()
        penalty = default_penalty(signals[signals.any(axis=1)].T / 1.0 if blank else sample)
    penalty = checks.number("penalty", penalty, zero_allowed=True)
    if start is None:
        start = random_atoms(pixels, n_atoms, random)
        useful = np.flatnonzero(np.linalg.norm(sample, axis=0) > penalty)[:n_atoms]
        start[:, : len(useful)] = sample[:, useful]
    return unit_columns(start), penalty


def _code_batch(
    signals: NDArray[Any],
    batch: Indices,
    D: Array,
    penalty: float,
    positive: bool,
    AA: Array,
    AX: Array,
) -> tuple[Array, float]:
    """Add a batch to the sums. Returns each signal's squared residual, and the total |a|_1."""
    coder = Coder(D)

    def work(part: slice) -> tuple[slice, Array, Array]:
        chunk = checks.for_kernel(signals[batch[part]])
        return part, chunk, coder.lasso(chunk, penalty, positive)

    misfits, l1 = np.empty(len(batch)), 0.0
    size = min(coder.chunk, max(256, math.ceil(len(batch) / 4)))  # work for every thread
    for part, chunk, codes in map_chunks(work, len(batch), size):
        l1 += add_to_sums(chunk, codes, coder.D.T, AA, AX, misfits[part])
    return misfits, l1


def _badly_coded(
    signals: NDArray[Any],
    batch: Indices,
    misfits: Array,
    wanted: int,
    penalty: float,
    random: np.random.Generator,
) -> Array:
    """Up to `wanted` new atoms: signals of the batch, drawn in proportion to their misfit.

    A signal with a misfit under penalty^2 would gain nothing from an atom of its own.
    """
    weights = np.where(misfits > 1.001 * penalty**2, misfits, 0)
    wanted = min(wanted, int(np.count_nonzero(weights)))
    if wanted == 0:
        return np.empty((signals.shape[1], 0))
    chosen = random.choice(batch, wanted, replace=False, p=weights / weights.sum())
    return unit_columns(checks.for_kernel(signals[chosen]).T)
