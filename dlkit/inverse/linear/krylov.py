"""scipy's Krylov solvers, on arrays of any shape and judged by their true residuals."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy import sparse

from dlkit.core.arrays import Array
from dlkit.core.iterate import ConvergenceWarning

Map = Callable[[Array], Array]


def conjugate_gradients(
    times: Map, rhs: Array, precondition: Map | None, tolerance: float, limit: int
) -> Array:
    """At most `limit` steps toward solving times(x) = rhs, for a positive definite map."""

    def flat(function: Map) -> "sparse.linalg.LinearOperator":
        return sparse.linalg.LinearOperator(
            (rhs.size, rhs.size), lambda v: function(v.reshape(rhs.shape)).ravel(), dtype=float
        )

    M = flat(precondition) if precondition else None
    x, _ = sparse.linalg.cg(flat(times), rhs.ravel(), rtol=tolerance, maxiter=limit, M=M)
    return x.reshape(rhs.shape)


def solve_positive(times: Map, rhs: Array, precondition: Map | None, tolerance: float) -> Array:
    """Solve times(x) = rhs by conjugate gradients, with a warning if that fails."""
    x = conjugate_gradients(times, rhs, precondition, tolerance / 2, limit=10_000)
    _check_residual("conjugate gradients", times(x), rhs, tolerance)
    return x


def minres(
    matrix: sparse.csr_array, rhs: Array, tolerance: float = 1e-8, limit: int = 100_000
) -> Array:
    """Solve a symmetric indefinite system, as section 4.4 does; warns if `limit` steps fail to.

    scipy's own stopping test can pass far from the solution. So the true residual decides, and
    MINRES starts again on what is left of it.
    """
    x = np.zeros_like(rhs)
    steps: list[None] = []
    while len(steps) < limit:
        residual = rhs - matrix @ x
        size = np.linalg.norm(residual)
        if size <= tolerance * np.linalg.norm(rhs):
            break
        options = {"maxiter": limit - len(steps), "callback": lambda _: steps.append(None)}
        x += size * sparse.linalg.minres(matrix, residual / size, rtol=1e-14, **options)[0]
    _check_residual("MINRES", matrix @ x, rhs, tolerance)
    return x


def _check_residual(name: str, reached: Array, rhs: Array, tolerance: float) -> None:
    residual, size = np.linalg.norm(rhs - reached), np.linalg.norm(rhs)
    if not residual <= tolerance * size:
        message = f"{name} had not converged: the relative residual is {residual / size:.2g}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
