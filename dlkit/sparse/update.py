"""The atoms' half of (M1): the best atoms for given codes.

The codes matter only through two sums over the signals, A A' and A X'.
"""

import numpy as np

from dlkit.core.arrays import Array
from dlkit.core.jit import kernel

BLOCK = 32


def update_atoms(D: Array, AA: Array, AX: Array) -> Array:
    """Replace each atom in turn by the best one of unit length, given the others and the codes.

    Atom j turns to the direction of d_j AA[j, j] + AX[j] - D AA[j]. D is (pixels, atoms), AA = A A'
    is (atoms, atoms) and AX = A X' is (atoms, pixels). An unused atom stays as it is.
    """
    atoms = np.array(D.T, float, order="C")
    for start in range(0, len(atoms), BLOCK):
        block = slice(start, start + BLOCK)  # one matrix product serves a whole block of atoms
        pull = AX[block] - AA[block] @ atoms
        _turn_atoms(atoms[block], np.array(AA[block, block], float, order="C"), pull)
    return atoms.T


@kernel
def _turn_atoms(atoms: Array, AA: Array, pull: Array) -> None:
    pixels = atoms.shape[1]
    for j in range(len(atoms)):
        length = 0.0
        for p in range(pixels):
            length += (AA[j, j] * atoms[j, p] + pull[j, p]) ** 2
        if length == 0:
            continue
        shrink = 1 / np.sqrt(length)
        for p in range(pixels):
            turned = (AA[j, j] * atoms[j, p] + pull[j, p]) * shrink
            pull[j, p] = turned - atoms[j, p]  # from here on, the change in atom j
            atoms[j, p] = turned
        for later in range(j + 1, len(atoms)):
            overlap = AA[later, j]
            for p in range(pixels):
                pull[later, p] -= overlap * pull[j, p]


@kernel
def add_to_sums(
    signals: Array, codes: Array, atoms: Array, AA: Array, AX: Array, misfits: Array
) -> float:
    """Add a a' to AA and a x' to AX for each row, visiting only the nonzero coefficients.

    Writes each |x - D a|^2 into `misfits`, and returns the sum of |a|_1.
    """
    used, residual = np.empty(codes.shape[1] + 1, np.uint64), np.empty(signals.shape[1])
    l1 = 0.0
    for n in range(len(signals)):
        size = 0
        for k in range(codes.shape[1]):
            used[size] = k
            size += codes[n, k] != 0
        for p in range(len(residual)):
            residual[p] = signals[n, p]
        for i in range(size):
            j, a = used[i], codes[n, used[i]]
            l1 += abs(a)
            for k in range(size):
                AA[j, used[k]] += a * codes[n, used[k]]
            for p in range(len(residual)):
                AX[j, p] += a * signals[n, p]
                residual[p] -= a * atoms[j, p]
        misfit = 0.0
        for p in range(len(residual)):
            misfit += residual[p] ** 2
        misfits[n] = misfit
    return l1
