"""The Jacobians and KKT systems as scipy.sparse matrices, for problems small enough to look at.

Images and D are flattened row by row, codes patch by patch (`layout.flatten`), and the examples of
a stack follow one another.
"""

import math
from typing import TypeAlias

import numpy as np
from scipy import sparse

from dlkit.core.arrays import Array, Indices
from dlkit.core.checks import for_kernel
from dlkit.core.jit import kernel
from dlkit.inverse.derivatives import Blocks, Jacobians, NoiselessJacobians
from dlkit.inverse.layout import flatten, unflatten
from dlkit.inverse.problem import Point, Problem

Matrix: TypeAlias = sparse.csr_array


def J_matrix(problem: Problem) -> Matrix:
    """I kron J, one block per example."""
    return _per_example(problem, problem.J.matrix(problem.layout.shape))


def M_matrix(problem: Problem) -> Matrix:
    """M = J'J + beta G'G. Without noise, J'J is absent."""
    J, G = J_matrix(problem), _per_example(problem, problem.layout.G)
    return (problem.beta * G.T @ G + (0 if problem.noiseless else J.T @ J)).tocsr()


def Phi_matrix(point: Point) -> Matrix:
    """Phi = S (I kron D), which turns codes into an image (section 4.1)."""
    atoms = point.D.shape[1]
    blocks = np.broadcast_to(point.D, (point.u.size // atoms, *point.D.shape))
    return _S(point) @ _stack(blocks, (atoms, 0, 1), point.u.size)


def U_matrix(point: Point) -> Matrix:
    """U = S stack_j (I kron u_j'), the derivative of the image with respect to D (D15)."""
    pixels, atoms = point.D.shape
    blocks = np.repeat(point.u.mT.reshape(-1, 1, atoms), pixels, axis=1)
    return _S(point) @ _stack(blocks, (0, atoms, 1), point.D.size)


def T_matrix(point: Point, image: Array) -> Matrix:
    """stack_j (y_j' kron I), where y_j is patch j of S'y: the derivative of Phi'y by D (D14).

    The paper's T has y = M x and its Y has y = J'd, so T - Y has y = rho.
    """
    pixels, atoms = point.D.shape
    blocks = np.repeat(point.problem.layout.spread(image).mT.reshape(-1, 1, pixels), atoms, axis=1)
    return _stack(blocks, (0, 1, atoms), point.D.size)


def g_u_matrix(point: Point, w: Array) -> Matrix:
    """g_u = Phi' M Phi + diag(w), with `exact_weights` or `irls_weights` (section 4.1)."""
    Phi = Phi_matrix(point)
    return (Phi.T @ (M_matrix(point.problem) @ Phi) + sparse.diags_array(flatten(w))).tocsr()


def g_D_matrix(point: Point) -> Matrix:
    """g_D = T - Y + Phi' M U (D13): one row per code, and one column per entry of D."""
    through_rho = Phi_matrix(point).T @ (M_matrix(point.problem) @ U_matrix(point))
    return T_matrix(point, point.rho) + through_rho


def kkt_blocks(jac: Jacobians, damping: float = 0.0) -> list[list[Matrix | None]]:
    """The blocks of D16, for the unknowns (du, dD, dlam). The paper has no damping, mu = 0.

    [ Phi'Phi   0            g_u' ]
    [ 0         U'U + mu I   g_D' ]
    [ g_u       g_D          0    ]
    """
    Phi, U = Phi_matrix(jac.point), U_matrix(jac.point)
    g_u, g_D = g_u_matrix(jac.point, jac.w), g_D_matrix(jac.point)
    damped = U.T @ U + damping * sparse.eye_array(U.shape[1])
    return [[Phi.T @ Phi, None, g_u.T], [None, damped, g_D.T], [g_u, g_D, None]]


def noiseless_kkt_blocks(jac: Jacobians, damping: float = 0.0) -> list[list[Matrix | None]]:
    """The blocks of section 4.4, for the unknowns (du, dD, dp, ds, dxi), with A = J Phi.

    [ Phi'Phi   0            W    A'     0  ]
    [ 0         U'U + mu I   Z'   U'J'   0  ]
    [ W         Z            0    0      A' ]
    [ A         J U          0    0      0  ]
    [ 0         0            A    0      0  ]
    """
    (PhiPhi, _, _), (_, damped, Z_T), (W, Z, _) = kkt_blocks(jac, damping)
    J = J_matrix(jac.point.problem)
    A, JU = J @ Phi_matrix(jac.point), J @ U_matrix(jac.point)
    return [
        [PhiPhi, None, W, A.T, None],
        [None, damped, Z_T, JU.T, None],
        [W, Z, None, None, A.T],
        [A, JU, None, None, None],
        [None, None, A, None, None],
    ]


def kkt_matrix(jac: Jacobians, damping: float = 0.0) -> Matrix:
    """The whole matrix: of D16 for a noisy problem, and of section 4.4 for a noiseless one."""
    blocks = noiseless_kkt_blocks if jac.point.problem.noiseless else kkt_blocks
    return sparse.block_array(blocks(jac, damping), format="csr")


def kkt_vector(jac: Jacobians, parts: Blocks) -> Array:
    """A step, or the Lagrangian's derivatives, as one vector in the order of `kkt_matrix`."""
    if isinstance(jac, NoiselessJacobians):
        (u, xi), (p, s) = jac.split(parts.u), jac.split(parts.lam)
        return np.concatenate([flatten(u), parts.D.ravel(), flatten(p), s.ravel(), xi.ravel()])
    return np.concatenate([flatten(parts.u), parts.D.ravel(), flatten(parts.lam)])


def kkt_parts(jac: Jacobians, vector: Array) -> Blocks:
    """The inverse of `kkt_vector`."""
    point = jac.point
    u, D, lam, rest = np.split(vector, np.cumsum([point.u.size, point.D.size, point.u.size]))
    u, lam = unflatten(u, point.u.shape), unflatten(lam, point.u.shape)
    if isinstance(jac, NoiselessJacobians):
        s, xi = np.split(rest, 2)
        u, lam = jac.join(u, xi), jac.join(lam, s)
    return Blocks(u, D.reshape(point.D.shape), lam)


def _per_example(problem: Problem, matrix: Matrix) -> Matrix:
    return sparse.block_diag([matrix] * math.prod(problem.examples), format="csr")


def _S(point: Point) -> Matrix:
    return _per_example(point.problem, point.problem.layout.S)


def _stack(blocks: Array, strides: tuple[int, int, int], columns: int) -> Matrix:
    """One row for each (j, i), with blocks[j, i, k] in the column (j, i, k) . strides."""
    values, indices = np.empty(blocks.size), np.empty(blocks.size, np.int64)
    _fill(for_kernel(blocks), *strides, values, indices)
    pointers = np.arange(0, blocks.size + 1, blocks.shape[2])
    return Matrix((values, indices, pointers), shape=(len(pointers) - 1, columns))


@kernel
def _fill(blocks: Array, by_j: int, by_i: int, by_k: int, values: Array, columns: Indices) -> None:
    entry = 0
    for j in range(blocks.shape[0]):
        for i in range(blocks.shape[1]):
            for k in range(blocks.shape[2]):
                values[entry] = blocks[j, i, k]
                columns[entry] = j * by_j + i * by_i + k * by_k
                entry += 1
