"""The lasso, min over a of 1/2 |x - D a|^2 + penalty |a|_1, and how to tell that it is solved.

Throughout, X is (pixels, n), D is (pixels, atoms) and A is (atoms, n); one signal may be 1-D.
"""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dlkit.core import checks, limits
from dlkit.core.arrays import Array
from dlkit.core.limits import MAX_ATOMS
from dlkit.core.threads import map_chunks

Formula = TypeVar("Formula", bound=Callable[..., Array])

CHUNK_VALUES = 2**16


def in_chunks(formula: Formula) -> Formula:
    """Apply a formula to a chunk of signals at a time, on all cores and with small temporaries."""

    @wraps(formula)
    def chunked(X: Array, D: Array, A: Array, *rest: Any, **options: Any) -> Array:
        X, A = np.asarray(X), np.asarray(A)
        size = max(128, CHUNK_VALUES // max(1, *np.shape(D)))
        if not (X.ndim == A.ndim == 2 and X.shape[1] == A.shape[1] > size):
            return formula(X, D, A, *rest, **options)

        def work(part: slice) -> Array:
            return formula(X[:, part], D, A[:, part], *rest, **options)

        return np.concatenate(list(map_chunks(work, X.shape[1], size)))

    return cast(Formula, chunked)


@in_chunks
def lasso_objective(X: Array, D: Array, A: Array, penalty: float) -> Array:
    """1/2 |x - D a|^2 + penalty |a|_1 for each signal: one term of the sum in (M1)."""
    residual = X - D @ np.asarray(A, float)
    return 0.5 * np.sum(residual**2, axis=0) + penalty * np.sum(np.abs(A), axis=0)


@in_chunks
def duality_gap(X: Array, D: Array, A: Array, penalty: float, *, positive: bool = False) -> Array:
    """For each signal, an upper bound on how far its objective lies above the minimum.

    Any u with |D'u| <= penalty gives the lower bound x'u - 1/2 |u|^2. The residual, shrunk until
    it qualifies, is such a u, and at the solution the two bounds meet.
    """
    residual = X - D @ np.asarray(A, float)
    correlations = D.T @ residual
    strongest = np.max(correlations if positive else np.abs(correlations), axis=0)
    u = residual * penalty / np.maximum(strongest, penalty or np.finfo(float).tiny)
    return lasso_objective(X, D, A, penalty) - np.sum(X * u - 0.5 * u**2, axis=0)


def checked_problem(X: ArrayLike, D: ArrayLike) -> tuple[NDArray[Any], Array]:
    """Signals, left in their own dtype, and contiguous float64 atoms that fit them."""
    X, D = checks.real_array("X", X, 1, 2), checks.real_array("D", D, 2)
    if len(X) != len(D):
        fixes = {"X.T": X.shape[-1] == len(D), "D.T": len(X) == D.shape[1]}
        fixes["X.T and D.T"] = X.shape[-1] == D.shape[1] and not any(fixes.values())
        advice = " or ".join(fix for fix, fits in fixes.items() if fits)
        raise ValueError(
            f"X has {len(X)} rows but D has {len(D)}; signals and atoms are columns"
            + (f", so try {advice}" if advice else "")
        )
    if D.shape[1] > MAX_ATOMS:
        raise ValueError(f"D has {D.shape[1]} atoms, and the limit is {MAX_ATOMS}")
    limits.values("the codes of X", (D.shape[1], *X.shape[1:]), "code a part at a time")
    return X, checks.for_kernel(D.T).T


def warn_if_all_zero(penalty: float, largest_useful: float) -> None:
    """Tell the caller's caller when the penalty alone has made every code zero."""
    if 0 < largest_useful <= penalty:
        message = (
            f"every code is zero: penalty is {penalty:g}, and must be below {largest_useful:g}"
        )
        warnings.warn(message, stacklevel=3)
