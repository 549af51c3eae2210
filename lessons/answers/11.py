import numpy as np

import dlkit as dl
from dlkit.teach.exercises import exercise

THREE_PIXELS = np.eye(3)[[0, 1, 1, 2]]
FIVE_PIXELS = np.eye(5)[[0, 1, 2, 1, 2, 3, 2, 3, 4]]


def _jacobians():
    Phi, U, g_D = dl.random_atoms(3, 5), dl.random_atoms(3, 4, 1), dl.random_atoms(5, 4, 2)
    one_pixel = (*np.reshape([2.0, 2, 4, 3], (4, 1, 1)), np.array([-1.0]))
    return [one_pixel, (Phi, U, Phi.T @ Phi + np.eye(5), g_D, np.array([1, -2, 0.5]))]


@exercise(
    cases=_jacobians,
    hints=[
        "(D12a) is a linear system for `lam`: $g_u^\\top \\lambda = -\\Phi^\\top e$.",
        "Then (D12b) has two terms, each a transposed matrix times a vector.",
    ],
    mistakes={
        "`lam` has the wrong sign.": lambda Phi, U, g_u, g_D, e: (
            U.T @ e + g_D.T @ np.linalg.solve(g_u.T, Phi.T @ e)
        ),
        "That holds the codes still. Add the term in `lam`.": lambda Phi, U, g_u, g_D, e: U.T @ e,
        "The atoms also move the image directly, through `U`.": lambda Phi, U, g_u, g_D, e: (
            -g_D.T @ np.linalg.solve(g_u.T, Phi.T @ e)
        ),
    },
)
def slope_by_atoms(Phi, U, g_u, g_D, e):
    """L_D, with the lam that satisfies (D12a): (entries of D,). The first four are matrices."""
    lam = np.linalg.solve(g_u.T, -Phi.T @ e)
    return U.T @ e + g_D.T @ lam


@exercise(
    cases=lambda: [(THREE_PIXELS,), (FIVE_PIXELS,)],
    hints=[
        "$(P^\\top P)^{-1} B$ is `np.linalg.solve(P.T @ P, B)`.",
        "Or, since $P^\\top P$ is diagonal, divide each row of `P.T` by its sum.",
    ],
    mistakes={
        "That adds the patches up. Divide by the number that cover each pixel.": lambda P: P.T,
        "Pixels at the edge are covered by fewer patches than those inside.": lambda P: (
            P.T / P.sum(axis=0).max()
        ),
    },
)
def averaging_matrix(P):
    """S: (image pixels, stacked patch pixels), for a dense P."""
    return np.linalg.solve(P.T @ P, P.T)


@exercise(
    cases=lambda: [
        (np.linalg.pinv(THREE_PIXELS), np.array([[1.0, 2], [2, -1], [3, 1]]), 2),
        (np.linalg.pinv(FIVE_PIXELS), dl.random_atoms(4, 3), 3),
    ],
    hints=[
        "`for u_j in u.T` runs through the patches' codes.",
        "Each block is `np.kron(np.eye(pixels), u_j)`. Stack them, and then apply `S`.",
    ],
    mistakes={
        "That order suits a `D` read column by column. We read it row by row.": (
            lambda S, u, pixels: S @ np.vstack([np.kron(u_j, np.eye(pixels)) for u_j in u.T])
        ),
        "Those rows are for patches. `S` turns them into an image.": lambda S, u, pixels: np.vstack(
            [np.kron(np.eye(pixels), u_j) for u_j in u.T]
        ),
    },
)
def kronecker_U(S, u, pixels):
    """U of (D15): (len(S), pixels * atoms). u is (atoms, patches); `pixels` is the size of a patch."""
    return S @ np.vstack([np.kron(np.eye(pixels), u_j) for u_j in u.T])


@exercise(
    cases=lambda: [
        (np.array([0.5]), np.array([2.0]), 1e-12),
        (dl.random_atoms(4, 3), dl.random_atoms(4, 3, 1), 0.1),
    ],
    hints=[
        "While `u` stands still, $\\alpha$ does not move the image, so there is no term like $U^\\top e$.",
        "What remains is $\\lambda^\\top g_\\alpha$, and $g$ contains $\\alpha$ only in $\\alpha u/t$.",
    ],
    mistakes={
        "Differentiate $g$, which holds `u / t`, and not the objective, which holds `t`.": (
            lambda lam, u, eps: np.sum(lam * np.sqrt(u**2 + eps))
        ),
        "One $\\alpha$ serves every code entry, so add them all up.": lambda lam, u, eps: (
            lam * u / np.sqrt(u**2 + eps)
        ),
    },
)
def slope_by_alpha(lam, u, eps):
    """The derivative of the loss by alpha, a number. lam satisfies (D12a), and has the shape of u."""
    return np.sum(lam * u / np.sqrt(u**2 + eps))
