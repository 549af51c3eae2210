"""Sparse codes for many signals at once: the exact lasso, and OMP."""

import math
import warnings
from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.iterate import ConvergenceWarning
from dlkit.core.threads import map_chunks, run_chunks
from dlkit.sparse.active_set import active_set, lasso, pursuit
from dlkit.sparse.atoms import unit_columns
from dlkit.sparse.gram import gram_of
from dlkit.sparse.ista import CodingState
from dlkit.sparse.objective import checked_problem, warn_if_all_zero

FEW = 8  # signals; so few use too little of the Gram matrix to pay for the whole of it


class Coder:
    """A checked dictionary with its Gram matrix, ready to code chunk after chunk of signals.

    It takes and gives one signal per row, the layout that the kernels need. `n_signals`, if it is
    known, is how many there will be in all.
    """

    def __init__(self, D: Array, n_signals: int | None = None) -> None:
        self.D, self.n_signals, self.n_atoms = checks.for_kernel(D.T).T, n_signals, D.shape[1]
        self.room = min(D.shape)  # the most atoms that a code can need
        # Enough signals to hide Python's overhead, yet few enough to be brief for dense codes.
        enough, brief = max(128, 2**22 // D.size), 2**31 // (self.room**2 * self.n_atoms)
        self.chunk = 2 ** int(math.log2(max(1, min(enough, brief, 4096))))
        whole = n_signals is None or n_signals > min(FEW, self.chunk)  # threads must not write it
        self.gram = gram_of(self.D, whole)

    def __reduce__(self) -> tuple:
        return Coder, (self.D, self.n_signals)  # a copied Gram matrix would lose its alignment

    def lasso(
        self, signals: Array, penalty: float, positive: bool = False, out: Array | None = None
    ) -> Array:
        """Exact codes, (n, atoms), written into `out` if there is one."""
        codes = np.empty((len(signals), self.n_atoms)) if out is None else out
        workspace, limit = active_set(self.room, self.n_atoms), 100 * (self.room + 10)
        if lasso(self.gram, signals @ self.D, penalty, positive, limit, workspace, codes):
            message = "some codes are not exact: the atoms are too alike for so small a penalty"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return codes


def encode(X: ArrayLike, D: ArrayLike, penalty: float, *, positive: bool = False) -> Array:
    """The exact minimiser of 1/2 |x - D a|^2 + penalty |a|_1 for each column x of X.

    X is (pixels, n) and D is (pixels, atoms); the codes are (atoms, n). One 1-D signal gives one
    1-D code. With `positive`, no coefficient is negative.
    """
    X, D = checked_problem(X, D)
    penalty = checks.number("penalty", penalty, zero_allowed=True)
    signals = np.atleast_2d(X.T)
    coder = Coder(D, len(signals))
    codes = np.empty((len(signals), D.shape[1]))

    def work(rows: slice) -> float:
        """Code some signals. Returns the penalty above which all of their codes are zero."""
        chunk = checks.for_kernel(signals[rows])
        coder.lasso(chunk, penalty, bool(positive), out=codes[rows])
        if codes[rows.start].any() or codes[rows].any():
            return np.inf
        return float(np.max(chunk @ D if positive else np.abs(chunk @ D)))

    warn_if_all_zero(penalty, max(map_chunks(work, len(signals), coder.chunk, "encode")))
    return codes.T if X.ndim == 2 else codes[0]


def active_set_steps(x: ArrayLike, D: ArrayLike, penalty: float) -> Iterator[CodingState]:
    """The code of one signal before any atom has entered, and after each one that `encode` adds."""
    x, D = checked_problem(checks.float_array("x", x, 1), D)
    penalty = checks.number("penalty", penalty, zero_allowed=True)
    coder = Coder(D, 1)
    workspace = active_set(coder.room, D.shape[1])
    for entries in count():
        codes = np.empty((1, D.shape[1]))
        if not lasso(coder.gram, x[None] @ D, penalty, False, entries, workspace, codes):
            return
        yield CodingState(codes[0], x, D, penalty)


def omp(
    X: ArrayLike, D: ArrayLike, n_nonzero: int | None = None, *, tolerance: float | None = None
) -> Array:
    """Orthogonal matching pursuit: add the atom most like the residual, refit, and repeat.

    Each code stops at `n_nonzero` atoms, or once |x - D a| <= `tolerance`. Shapes are as for
    `encode`. Atoms are compared by direction, whatever their lengths.
    """
    X, D = checked_problem(X, D)
    if n_nonzero is None and tolerance is None:
        raise ValueError("n_nonzero or tolerance must be given, to say when to stop")
    signals = np.atleast_2d(X.T)
    coder = Coder(unit_columns(D), len(signals))
    limit = coder.room if n_nonzero is None else checks.count("n_nonzero", n_nonzero, least=0)
    limit = min(limit, coder.room)
    allowed = checks.number("tolerance", tolerance or 0, zero_allowed=True) ** 2
    codes, lengths = np.empty((len(signals), D.shape[1])), np.linalg.norm(D, axis=0)
    to_own_length = 1 / np.where(lengths > 0, lengths, 1)

    def work(rows: slice) -> None:
        chunk = checks.for_kernel(signals[rows])
        surplus = np.vecdot(chunk, chunk) - allowed if allowed else np.full(len(chunk), np.inf)
        workspace = active_set(limit, D.shape[1])
        pursuit(coder.gram, chunk @ coder.D, surplus, limit, workspace, codes[rows])
        codes[rows] *= to_own_length

    run_chunks(work, len(signals), coder.chunk, "OMP")
    return codes.T if X.ndim == 2 else codes[0]
