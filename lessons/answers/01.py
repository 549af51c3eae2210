import numpy as np

import dlkit as dl
from dlkit.teach.exercises import exercise

TOY = np.array([3.0, 4.0]), np.array([[1, 0, 0.6], [0, 1, 0.8]])
LARGER = np.array([2.0, -1, 0.5, 3, -2, 1]), dl.random_atoms(6, 9)
CODE = np.array([0, 1.5, 0, -2, 0, 0, 0.5, 0, -0.1])


@exercise(
    cases=lambda: [(*TOY, np.array([0.0, 0, 4]), 1.0), (*LARGER, CODE, 0.3)],
    hints=[
        "Start with the residual, `x - D @ a`.",
        "A squared length is `np.sum(v**2)`, and the $\\ell_1$ norm is `np.sum(np.abs(v))`.",
    ],
    mistakes={
        "The misfit has lost its factor 1/2.": lambda x, D, a, p: (
            np.sum((x - D @ a) ** 2) + p * np.abs(a).sum()
        ),
        "Negative weights cost as much as positive ones: take absolute values.": lambda x, D, a, p: (
            0.5 * np.sum((x - D @ a) ** 2) + p * a.sum()
        ),
        "The penalty term is the $\\ell_1$ norm; `np.linalg.norm(a)` is the $\\ell_2$ norm.": (
            lambda x, D, a, p: 0.5 * np.sum((x - D @ a) ** 2) + p * np.linalg.norm(a)
        ),
        "The misfit is the *squared* length of the residual.": lambda x, D, a, p: (
            0.5 * np.linalg.norm(x - D @ a) + p * np.abs(a).sum()
        ),
    },
)
def objective(x, D, a, penalty):
    """The lasso objective, a number. x is (pixels,), D is (pixels, atoms) and a is (atoms,)."""
    residual = x - D @ a
    return 0.5 * np.sum(residual**2) + penalty * np.sum(np.abs(a))


@exercise(
    cases=lambda: [(np.array([-2.5, -0.8, 0, 0.8, 2.5]), 1.0), (CODE, 0.3)],
    hints=[
        "Shrink the size, `np.abs(z)`, and then give it back its sign with `np.sign(z)`.",
        "`np.maximum(v, 0)` works entry by entry; `np.max` does something else.",
    ],
    mistakes={
        "Negative entries have lost their sign.": lambda z, t: np.maximum(np.abs(z) - t, 0),
        "Large negative entries should survive too.": lambda z, t: np.maximum(z - t, 0),
        "That is a *hard* threshold. The survivors must also move toward zero.": lambda z, t: (
            z * (np.abs(z) > t)
        ),
        "Small entries overshoot. They should stop at zero.": lambda z, t: z - t * np.sign(z),
    },
)
def shrink(z, threshold):
    """The soft threshold of each entry of the array z."""
    return np.sign(z) * np.maximum(np.abs(z) - threshold, 0)


@exercise(
    cases=lambda: [(*TOY, np.zeros(3), 1.0, 2.0), (*LARGER, CODE, 0.3, 4.0)],
    hints=[
        "First the correlations, `D.T @ (x - D @ a)`, and from them `z`.",
        "`L` appears twice: once in the step and once in the threshold.",
    ],
    mistakes={
        "The threshold must be divided by `L` too.": lambda x, D, a, p, L: dl.soft_threshold(
            a + D.T @ (x - D @ a) / L, p
        ),
        "The step goes uphill: the residual is `x - D @ a`.": lambda x, D, a, p, L: (
            dl.soft_threshold(a - D.T @ (x - D @ a) / L, p / L)
        ),
        "The correlations must be divided by `L` too.": lambda x, D, a, p, L: dl.soft_threshold(
            a + D.T @ (x - D @ a), p / L
        ),
        "The step must start from the present code `a`.": lambda x, D, a, p, L: dl.soft_threshold(
            D.T @ (x - D @ a) / L, p / L
        ),
    },
)
def ista_step(x, D, a, penalty, L):
    """The code after one ISTA step from a: (atoms,)."""
    correlations = D.T @ (x - D @ a)
    return dl.soft_threshold(a + correlations / L, penalty / L)


KNOWN = np.array([True, False, True, True, False, True])


@exercise(
    cases=lambda: [(LARGER[0], KNOWN, LARGER[1], 0.1)],
    hints=[
        "Each row of `D` belongs to one pixel. Which rows can be compared with anything?",
        "Code `x[known]` with `D[known]`, and rebuild with all of `D`.",
    ],
    mistakes={
        "Rebuild with all of `D`, so that the hidden pixels come back.": (
            lambda x, known, D, p: D[known] @ dl.encode(x[known], D[known], p)
        ),
        "You have used the hidden pixels.": lambda x, known, D, p: D @ dl.encode(x, D, p),
        "That treats the hidden pixels as known to be zero. Leave out their rows of `D`.": (
            lambda x, known, D, p: D @ dl.encode(x * known, D, p)
        ),
    },
)
def fill_in(x, known, D, penalty):
    """The whole patch D a, where a codes only the pixels at which `known` is True: (pixels,)."""
    a = dl.encode(x[known], D[known], penalty)
    return D @ a
