import numpy as np

import dlkit as dl
from dlkit.teach.exercises import exercise

TOY = np.array([3.0, 4.0]), np.array([[1, 0, 0.6], [0, 1, 0.8]])
LARGER = np.array([2.0, -1, 0.5, 3, -2, 1]), dl.random_atoms(6, 9)


def codes_to_judge():
    x, D = TOY
    best = dl.encode(*LARGER, 0.3)
    return [
        *((x, D, np.array(a, float), 1.0) for a in ([0, 0, 4], [0, 0, 5], [2, 3, 0], [0, 0, 6])),
        (-x, D, np.array([0.0, 0, -4]), 1.0),
        (-x, D, np.zeros(3), 1.0),
        (*LARGER, best, 0.3),
        (*LARGER, 0.99 * best, 0.3),
    ]


@exercise(
    cases=codes_to_judge,
    hints=[
        "Compute `c = D.T @ (x - D @ a)`. The mask `a != 0` picks out the active atoms.",
        "`np.allclose(p, q, atol=1e-6)` tests the equalities, and `np.all` the inequalities.",
    ],
    mistakes={
        "The active atoms must offer *exactly* the penalty, with their weight's sign.": (
            lambda x, D, a, p: np.all(np.abs(D.T @ (x - D @ a)) <= p + 1e-6)
        ),
        "The size of an active correlation is not enough: its sign must be the weight's.": (
            lambda x, D, a, p: (
                np.allclose(np.abs(D.T @ (x - D @ a))[a != 0], p)
                and np.all(np.abs(D.T @ (x - D @ a)) <= p + 1e-6)
            )
        ),
        "You have not tested the inactive atoms.": lambda x, D, a, p: np.allclose(
            (D.T @ (x - D @ a))[a != 0], p * np.sign(a[a != 0])
        ),
    },
)
def is_optimal(x, D, a, penalty):
    """Whether a, which is (atoms,), solves the lasso for x."""
    c = D.T @ (x - D @ a)
    active = a != 0
    pay_their_way = np.allclose(c[active], penalty * np.sign(a[active]), atol=1e-6)
    return pay_their_way and np.all(np.abs(c) <= penalty + 1e-6)


def floor_from(x, u):
    return u @ x - 0.5 * u @ u


@exercise(
    cases=lambda: [
        (*TOY, np.array([0.0, 0, 4]), 1.0),
        (*TOY, np.array([0.0, 0, 4.5]), 1.0),
        (*TOY, np.array([0.0, 0, 7]), 1.0),
        (*LARGER, np.zeros(9), 0.3),
    ],
    hints=[
        "Compute the residual, then its largest correlation in size, `np.abs(D.T @ r).max()`.",
        "Scale the residual to get `u`. The floor is `u @ x - 0.5 * u @ u`.",
    ],
    mistakes={
        "The residual must be scaled to fit the hexagon, or this is no floor.": (
            lambda x, D, a, p: floor_from(x, x - D @ a)
        ),
        "That is a floor too, but ours leaves a residual alone if it already fits.": (
            lambda x, D, a, p: floor_from(x, (x - D @ a) * p / np.abs(D.T @ (x - D @ a)).max())
        ),
        "Large negative correlations count too: take absolute values before the maximum.": (
            lambda x, D, a, p: floor_from(x, (x - D @ a) * min(1, p / (D.T @ (x - D @ a)).max()))
        ),
        "That is the gap. Return the floor itself.": dl.duality_gap,
    },
)
def lower_bound(x, D, a, penalty):
    """A number that no code's objective can go below, made from the residual of a."""
    r = x - D @ a
    u = r * min(1, penalty / np.abs(D.T @ r).max())
    return u @ x - 0.5 * u @ u


def solved(x, chosen, docked):
    return np.linalg.solve(chosen.T @ chosen, chosen.T @ x - docked)


@exercise(
    cases=lambda: [
        (*TOY, np.array([2]), np.array([1.0]), 1.0),
        (*LARGER, np.array([1, 4, 7]), np.array([1.0, -1, -1]), 0.3),
    ],
    hints=["`D[:, active]` is $D_S$.", "`np.linalg.solve(matrix, vector)` solves a linear system."],
    mistakes={
        "That is plain least squares: the penalty is missing.": (
            lambda x, D, S, s, p: solved(x, D[:, S], 0)
        ),
        "Multiply the penalty by each weight's sign.": (
            lambda x, D, S, s, p: solved(x, D[:, S], p)
        ),
        "That would be right for orthogonal atoms. These are not, so solve the system.": (
            lambda x, D, S, s, p: D[:, S].T @ x - p * s
        ),
    },
)
def solve_on(x, D, active, signs, penalty):
    """The weights of the atoms numbered `active`, given their signs: (len(active),)."""
    D_S = D[:, active]
    return np.linalg.solve(D_S.T @ D_S, D_S.T @ x - penalty * signs)


@exercise(
    cases=lambda: [(*TOY, np.array([0.0, 0, 4])), (*LARGER, dl.encode(*LARGER, 1.0))],
    hints=[
        "This is exercise 3 with no penalty, or `np.linalg.lstsq`.",
        "Start from `np.zeros_like(a)`, and fill in the entries where `a != 0`.",
    ],
    mistakes={
        "Put the weights back in their places, with zeros between.": (
            lambda x, D, a: solved(x, D[:, a != 0], 0)
        ),
    },
)
def debias(x, D, a):
    """The code that fits x best among those that are zero wherever a is: (atoms,)."""
    refitted = np.zeros_like(a)
    refitted[a != 0] = np.linalg.lstsq(D[:, a != 0], x)[0]
    return refitted
