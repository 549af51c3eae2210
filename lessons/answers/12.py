import numpy as np
from numpy.linalg import solve

from dlkit.teach.exercises import exercise


def systems():
    """(Phi, U, H, g_D, L_u, L_D, L_lam): the lesson's small case, and a random one."""
    by_hand = *np.reshape([1.0, 2, 1, -1], (4, 1, 1)), *np.reshape([-3.0, -6, -1], (3, 1))
    draw = np.random.default_rng(0).standard_normal
    root = draw((5, 5))
    matrices = draw((4, 5)), draw((4, 3)), root @ root.T + np.eye(5), draw((5, 3))
    return [by_hand, (*matrices, draw(5), draw(3), draw(5))]


@exercise(
    cases=lambda: [(H, g_D, L_lam, L_D / -3.75) for _, _, H, g_D, _, L_D, L_lam in systems()],
    hints=[
        "`np.linalg.solve(H, v)` is $H^{-1}v$.",
        "Here $v$ is `L_lam + g_D @ dD`. Mind the sign in front.",
    ],
    mistakes={
        "The codes must also repair the present violation, `L_lam`.": (
            lambda H, g_D, L_lam, dD: -solve(H, g_D @ dD)
        ),
        "Solve with `H`; do not multiply by it.": lambda H, g_D, L_lam, dD: -H @ (L_lam + g_D @ dD),
        "The minus sign applies to both terms.": (
            lambda H, g_D, L_lam, dD: solve(H, g_D @ dD - L_lam)
        ),
    },
)
def kkt_code_step(H, g_D, L_lam, dD):
    """du by (D17b): (codes,). H and g_D are matrices; L_lam and dD are vectors."""
    return -np.linalg.solve(H, L_lam + g_D @ dD)


@exercise(
    cases=lambda: [(Phi, H, L_u, -2.6 * L_lam) for Phi, _, H, _, L_u, _, L_lam in systems()],
    hints=[
        "Move $\\Phi^\\top\\Phi\\,\\delta u$ to the right side of the first row.",
        "What is left is $H\\,\\delta\\lambda = -(\\mathcal{L}_u + \\Phi^\\top\\Phi\\,\\delta u)$.",
    ],
    mistakes={
        "`du` already holds the minus sign of (D17b). Start from the first row itself.": (
            lambda Phi, H, L_u, du: solve(H, Phi.T @ Phi @ du - L_u)
        ),
        "The term with `du` is missing.": lambda Phi, H, L_u, du: -solve(H, L_u),
    },
)
def kkt_multiplier_step(Phi, H, L_u, du):
    """dlam by (D18): (codes,). Phi and H are matrices; L_u and du are vectors."""
    return -np.linalg.solve(H, L_u + Phi.T @ Phi @ du)


def variant(matrix, beside_L_lam):
    """A reduced system whose matrix, and whose factor before Phi H^-1 L_lam, come from U and K."""

    def step(Phi, U, H, g_D, L_u, L_D, L_lam):
        K = -Phi @ solve(H, g_D)
        repair = beside_L_lam(U, K).T @ Phi @ solve(H, L_lam)
        return np.linalg.pinv(matrix(U, K)) @ (g_D.T @ solve(H, L_u) + repair - L_D)

    return step


def apart(U, K):
    return U.T @ U + K.T @ K


def together(U, K):
    return (U + K).T @ (U + K)


@exercise(
    cases=systems,
    hints=[
        "First the sensitivity: `K_s = -Phi @ np.linalg.solve(H, g_D)`.",
        "Build the three terms of the right side, and solve with `U.T @ U + K_s.T @ K_s`.",
    ],
    mistakes={
        "The term with `L_lam` has the wrong sign. Does your `K_s` begin with a minus?": variant(
            apart, lambda U, K: -K
        ),
        "The term with `L_lam` is missing.": variant(apart, lambda U, K: 0 * K),
        "The matrix lacks `K_s.T @ K_s`.": variant(lambda U, K: U.T @ U, lambda U, K: K),
    },
)
def reduced_dictionary_step(Phi, U, H, g_D, L_u, L_D, L_lam):
    """dD by (D19), as a vector. The first four arguments are matrices, and the rest vectors."""
    K_s = -Phi @ np.linalg.solve(H, g_D)
    right_side = g_D.T @ np.linalg.solve(H, L_u) + K_s.T @ Phi @ np.linalg.solve(H, L_lam) - L_D
    return np.linalg.solve(U.T @ U + K_s.T @ K_s, right_side)


@exercise(
    cases=systems,
    hints=[
        "The last row is unchanged. Use it to show that the images change by "
        "$\\delta x = \\Phi\\,\\delta u + U\\delta D = (U + K_s)\\,\\delta D - \\Phi H^{-1}\\mathcal{L}_\\lambda$.",
        "The first row gives $\\delta\\lambda = -H^{-1}(\\mathcal{L}_u + \\Phi^\\top\\delta x)$. "
        "Put it into the middle row, $U^\\top\\delta x + g_D^\\top\\delta\\lambda = -\\mathcal{L}_D$.",
    ],
    mistakes={
        "That is (D19) itself, without the mixed terms.": variant(apart, lambda U, K: K),
        "The matrix is right, but the term with `L_lam` changes too.": variant(
            together, lambda U, K: K
        ),
    },
)
def step_with_mixed_terms(Phi, U, H, g_D, L_u, L_D, L_lam):
    """dD as in exercise 3, but for the KKT system that keeps the mixed terms."""
    total = U - Phi @ np.linalg.solve(H, g_D)
    right_side = g_D.T @ np.linalg.solve(H, L_u) + total.T @ Phi @ np.linalg.solve(H, L_lam) - L_D
    return np.linalg.solve(total.T @ total, right_side)
