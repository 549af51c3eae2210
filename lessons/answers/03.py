import numpy as np

import dlkit as dl
from dlkit.teach.exercises import exercise


def coded_patches():
    X, D = np.random.default_rng(1).normal(size=(4, 12)), dl.random_atoms(4, 6)
    by_hand = np.array([[3.0, 2], [2, 1]]), np.array([[1.0], [0]]), np.array([[2.0, 1]]), 0
    return [by_hand, *((X, D, dl.encode(X, D, 0.2), j) for j in (1, 4))]


def unit(v):
    return v / np.linalg.norm(v)


@exercise(
    cases=coded_patches,
    hints=[
        "The weights are `w = A[j]`, and `np.outer(D[:, j], w)` is this atom's part in every patch.",
        "Make the $e_i$ the columns of `E`. Then $v$ is `E @ w`.",
    ],
    mistakes={
        "The atom must have length one.": (
            lambda X, D, A, j: (X - D @ A + np.outer(D[:, j], A[j])) @ A[j]
        ),
        "Add atom j's own part back to the residuals.": lambda X, D, A, j: unit((X - D @ A) @ A[j]),
        "Weight each patch by how much it uses the atom.": (
            lambda X, D, A, j: unit(np.sum(X - D @ A + np.outer(D[:, j], A[j]), axis=1))
        ),
        "Take away what the other atoms already explain.": lambda X, D, A, j: unit(X @ A[j]),
    },
)
def best_atom(X, D, A, j):
    """The best unit-length replacement for atom j: (pixels,). X is (pixels, N), A is (atoms, N)."""
    E = X - D @ A + np.outer(D[:, j], A[j])
    v = E @ A[j]
    return v / np.linalg.norm(v)


@exercise(
    cases=lambda: [(D, A @ A.T, X @ A.T, j) for X, D, A, j in coded_patches()],
    hints=["Column $j$ of `C` is `C[:, j]`.", "$v$ has three terms. Then make its length one."],
    mistakes={
        "The term that puts atom j's own part back is missing.": (
            lambda D, B, C, j: unit(C[:, j] - D @ B[:, j])
        ),
        "The atom must have length one.": (
            lambda D, B, C, j: C[:, j] - D @ B[:, j] + B[j, j] * D[:, j]
        ),
    },
)
def best_atom_from_sums(D, B, C, j):
    """As in exercise 1, from B = A @ A.T and C = X @ A.T alone."""
    v = C[:, j] - D @ B[:, j] + B[j, j] * D[:, j]
    return v / np.linalg.norm(v)


def rebuilt(image, D, penalty, *, removed, restored):
    patches = dl.extract_patches(image, 8, stride=3)
    means = patches.mean(axis=0)
    patches = D @ dl.encode(patches - removed * means, D, penalty) + restored * means
    return dl.assemble_patches(patches, image.shape, 8, stride=3)


@exercise(
    cases=lambda: [(np.random.default_rng(0).random((17, 20)), dl.dct_atoms(8, 100), 0.2)],
    hints=[
        "Each column is a patch, so the means are `patches.mean(axis=0)`.",
        "Subtract the means, code, multiply by `D`, add the means, and assemble.",
    ],
    mistakes={
        "The means have to be added back.": lambda *case: rebuilt(*case, removed=1, restored=0),
        "Take out the means before coding, or the penalty shrinks the brightness too.": (
            lambda *case: rebuilt(*case, removed=0, restored=0)
        ),
    },
)
def denoise(image, D, penalty):
    """The image rebuilt from the lasso codes of its centred 8 x 8 patches at stride 3."""
    patches = dl.extract_patches(image, 8, stride=3)
    means = patches.mean(axis=0)
    A = dl.encode(patches - means, D, penalty)
    return dl.assemble_patches(D @ A + means, image.shape, 8, stride=3)


def over_all_patches(X, D, A, j):
    U, sizes, Vt = np.linalg.svd(X - D @ A + np.outer(D[:, j], A[j]))
    return U[:, 0], sizes[0] * Vt[0]


@exercise(
    cases=coded_patches,
    hints=[
        "`users = A[j] != 0` picks the columns of `E` from exercise 1.",
        "`U, sizes, Vt = np.linalg.svd(E, full_matrices=False)`; $w$ is `sizes[0] * Vt[0]`.",
    ],
    mistakes={"Use only the patches that use atom j, or its row fills in.": over_all_patches},
    # An atom and its weights may both change sign.
    compare=lambda result: (np.outer(*result), np.linalg.norm(result[0])),
)
def ksvd_update(X, D, A, j):
    """The new atom j, (pixels,), and its new row of A, (N,), which is zero wherever it was."""
    users = A[j] != 0
    E = X[:, users] - D @ A[:, users] + np.outer(D[:, j], A[j, users])
    U, sizes, Vt = np.linalg.svd(E, full_matrices=False)
    row = np.zeros(len(users))
    row[users] = sizes[0] * Vt[0]
    return U[:, 0], row
