import numpy as np

import dlkit as dl
from dlkit.teach.exercises import exercise

BY_HAND = np.ones((1, 1)), np.array([3.0]), np.ones(1), 1.0, 1e-12
WIDE = dl.random_atoms(3, 6)
CODE = np.array([0.1, 1.5, 0, -2, -0.05, 0.5])
LARGER = WIDE, np.array([2.0, -1, 0.5]), CODE, 0.3, 0.01


def _gradient(A, d, u, alpha, eps):
    return A.T @ (A @ u - d) + alpha * u / np.sqrt(u**2 + eps)


def _direction(A, d, u, alpha, eps, w):
    return -np.linalg.solve(A.T @ A + np.diag(w), _gradient(A, d, u, alpha, eps))


@exercise(
    cases=lambda: [BY_HAND, LARGER],
    hints=[
        "First `t = np.sqrt(u**2 + eps)`.",
        "No diagonal matrix is needed: the last term is `alpha * u / t`.",
    ],
    mistakes={
        "The misfit is `A @ u - d`, in that order.": lambda A, d, u, alpha, eps: (
            A.T @ (d - A @ u) + alpha * u / np.sqrt(u**2 + eps)
        ),
        "`eps` is not squared.": lambda A, d, u, alpha, eps: _gradient(A, d, u, alpha, eps**2),
        "The penalty term needs its `alpha`.": lambda A, d, u, alpha, eps: _gradient(
            A, d, u, 1, eps
        ),
    },
)
def smoothed_gradient(A, d, u, alpha, eps):
    """g of (D10): (codes,). A is (data, codes), d is (data,) and u is (codes,)."""
    t = np.sqrt(u**2 + eps)
    return A.T @ (A @ u - d) + alpha * u / t


@exercise(
    cases=lambda: [BY_HAND, LARGER],
    hints=[
        "Compute the weights `w`, and then `g` as in exercise 1.",
        "`np.diag(w)` makes the diagonal matrix, and `np.linalg.solve` gives `du`.",
    ],
    mistakes={
        "That is `du`. Return the new code, `u + du`.": lambda A, d, u, alpha, eps: _direction(
            A, d, u, alpha, eps, alpha / np.sqrt(u**2 + eps)
        ),
        "The step goes uphill: the right-hand side is `-g`.": lambda A, d, u, alpha, eps: (
            u - _direction(A, d, u, alpha, eps, alpha / np.sqrt(u**2 + eps))
        ),
        "Those are Newton's weights. IRLS has `alpha / t`.": lambda A, d, u, alpha, eps: (
            u + _direction(A, d, u, alpha, eps, alpha * eps / np.sqrt(u**2 + eps) ** 3)
        ),
    },
)
def reweighted_step(A, d, u, alpha, eps):
    """The code after one full IRLS step from u: (codes,)."""
    w = alpha / np.sqrt(u**2 + eps)
    g = A.T @ (A @ u - d) + w * u
    return u + np.linalg.solve(A.T @ A + np.diag(w), -g)


def _bowl(u):
    return 0.5 * np.sum(u**2)


HERE = np.array([3.0, 4])


@exercise(
    cases=lambda: [(_bowl, HERE, -reach * HERE, HERE) for reach in (1, 2, 3, 20)],
    hints=[
        "Start with `length = 1`, and halve it in a `while` loop for as long as the test fails.",
        "The slope is the number `g @ du`.",
    ],
    mistakes={
        "Halve as many times as it takes, not just once.": lambda F, u, du, g: (
            1 if F(u + du) < F(u) else 0.5
        ),
        "Not rising is not enough: `F` must fall. Check the last term and its sign.": (
            lambda F, u, du, g: next(s for s in 0.5 ** np.arange(9) if F(u + s * du) <= F(u))
        ),
    },
)
def halving_search(F, u, du, g):
    """The first length of 1, 1/2, 1/4, ... that passes the test above. F is a function."""
    length = 1.0
    while F(u + length * du) > F(u) + 1e-4 * length * (g @ du):
        length /= 2
    return length


@exercise(
    cases=lambda: [(WIDE, np.array([1.0, 2, 0.5, 4, 10, 0.2]), CODE)],
    hints=[
        "$W^{-1}$ times a vector is that vector divided by `w`, and $AW^{-1}$ is `A / w`.",
        "Work from the right, starting with `z = -g / w`. Only one `np.linalg.solve` is needed.",
    ],
    mistakes={
        "The small matrix has lost its identity, `np.eye(len(A))`.": lambda A, w, g: (
            -g / w + A.T @ np.linalg.solve(A / w @ A.T, A @ (g / w)) / w
        ),
        "The correction needs $W^{-1}$ on its left too.": lambda A, w, g: (
            -g / w + A.T @ np.linalg.solve(np.eye(len(A)) + A / w @ A.T, A @ (g / w))
        ),
    },
)
def woodbury_direction(A, w, g):
    """The du that solves (A.T @ A + diag(w)) du = -g, from a system with only len(A) unknowns."""
    z = -g / w
    small = np.eye(len(A)) + (A / w) @ A.T
    return z - A.T @ np.linalg.solve(small, A @ z) / w
