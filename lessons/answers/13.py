import numpy as np

from dlkit.teach.exercises import exercise

draw = np.random.default_rng(0).standard_normal
PHI, CAMERA, WEIGHTS = draw((4, 5)), draw((2, 4)), np.diag(np.arange(1.0, 6))
SEEN = CAMERA @ PHI
BY_HAND = np.array([[0.6, 0.8]]), np.array([1.82]), np.array([0.9, 1.6])
LARGER = SEEN, draw(2), draw(5)
ERROR, BY_ATOMS = draw(4), (draw((5, 3)), draw((2, 3)))


@exercise(
    cases=lambda: [(*BY_HAND, np.array([-1.0]), 1.44), (*LARGER, np.array([0.5, -2]), 0.1)],
    hints=["First `t = np.sqrt(u**2 + eps)`.", "Return both, as in `return c1, c2`."],
    mistakes={
        "`c1` lacks the term with `xi`.": lambda A, d, u, xi, eps: (
            u / np.sqrt(u**2 + eps),
            A @ u - d,
        ),
        "`eps` is not squared under the root.": lambda A, d, u, xi, eps: (
            u / np.hypot(u, eps) + A.T @ xi,
            A @ u - d,
        ),
    },
)
def noiseless_constraints(A, d, u, xi, eps):
    """The pair (c1, c2). A is (data, codes), u is (codes,), and d and xi are (data,)."""
    return u / np.sqrt(u**2 + eps) + A.T @ xi, A @ u - d


def saddle(W, A):
    return np.block([[W, A.T], [A, np.zeros((len(A), len(A)))]])


@exercise(
    cases=lambda: [(PHI, WEIGHTS, SEEN, ERROR)],
    hints=[
        "The two rows are $Wp + A^\\top s = -\\Phi^\\top e$ and $Ap = 0$. The block of zeros is "
        "`np.zeros((len(A), len(A)))`.",
        "Join the right side with `np.concatenate`. The first `len(W)` entries of the solution are `p`.",
    ],
    mistakes={
        "`Phi.T @ e` changes sign when it moves to the right side.": lambda Phi, W, A, e: tuple(
            np.split(np.linalg.solve(saddle(W, A), np.r_[Phi.T @ e, np.zeros(len(A))]), [len(W)])
        ),
        "That makes `L_u` zero, but not `A @ p`.": lambda Phi, W, A, e: (
            -np.linalg.solve(W, Phi.T @ e),
            np.zeros(len(A)),
        ),
    },
)
def noiseless_multipliers(Phi, W, A, e):
    """The pair (p, s) that makes L_u and L_xi zero. Phi, W and A are matrices; e is (pixels,)."""
    matrix = np.block([[W, A.T], [A, np.zeros((len(A), len(A)))]])
    both = np.linalg.solve(matrix, np.concatenate([-Phi.T @ e, np.zeros(len(A))]))
    return both[: len(W)], both[len(W) :]


@exercise(
    cases=lambda: [(PHI, WEIGHTS, SEEN, *BY_ATOMS)],
    hints=[
        "In (D16), the last row of blocks is $H$, $g_D$ and 0.",
        "The new `Phi` needs one more column for each entry of $\\xi$: there are `len(A)` of them.",
    ],
    mistakes={
        "`Phi` must accept the longer vector (u, xi): give it columns of zeros.": (
            lambda Phi, W, A, Z, JU: (Phi, saddle(W, A), np.vstack([Z, JU]))
        ),
        "`g_D` has rows for both constraints, first `c1` and then `c2`.": lambda Phi, W, A, Z, JU: (
            np.pad(Phi, [(0, 0), (0, len(A))]),
            saddle(W, A),
            Z,
        ),
    },
)
def five_blocks_as_three(Phi, W, A, Z, JU):
    """The matrices (Phi, H, g_D) to use in lesson 12's formulas, for the unknowns (u, xi)."""
    wider_Phi = np.hstack([Phi, np.zeros((len(Phi), len(A)))])
    H = np.block([[W, A.T], [A, np.zeros((len(A), len(A)))]])
    return wider_Phi, H, np.vstack([Z, JU])


@exercise(
    cases=lambda: [(*LARGER, 0.01)],
    hints=["After the division, (D10) reads $u/t + A^\\top(\\dots) = 0$. What is in the brackets?"],
    mistakes={
        "That is the misfit. It still has to be divided by `alpha`.": lambda A, d, u, alpha: (
            A @ u - d
        )
    },
)
def xi_from_noisy_codes(A, d, u, alpha):
    """The xi that makes c1 zero, when u solves the noisy problem with this alpha: (data,)."""
    return (A @ u - d) / alpha
