"""Kernels of the two solvers that grow a code one atom at a time: the exact lasso and OMP.

Both need only the Gram matrix G = D'D and a signal's correlations b = D'x. The correlations of the
residual are then c = b - G a. S is the set of active atoms, and L L' = G[S, S].
"""

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from dlkit.core.arrays import Array, Indices
from dlkit.core.jit import kernel
from dlkit.core.limits import MAX_ATOMS

GROUP = 32  # a sweep over the atoms nominates one from each run of this many
WORTHWHILE = 0.25  # a nominee enters if it keeps this share of the first nominee's excess
SLACK = 1e-11  # a correlation may exceed the penalty by this share of it
ROUNDING = 1e-15
EMPTY = cast(int, np.int64(0))  # given a literal 0, numba would compile every step twice


class ActiveSet(NamedTuple):
    """Room for one signal's active atoms, reused for the next. The first `size` rows count."""

    atoms: NDArray[np.uint64]  # unsigned, which spares numba a test for negative indices
    values: Array  # their coefficients
    signs: Array
    L: Array  # the diagonal holds reciprocals, since multiplying is faster than dividing
    row: Array  # the row of L that the entering atom will have
    mix: Array  # the combination of active atoms that is nearest to the entering atom
    c: Array  # padded with zeros to whole groups
    keys: Indices  # one per group


def active_set(room: int, n_atoms: int) -> ActiveSet:
    """An empty set with room for that many atoms."""
    values, signs, row, mix = np.zeros((4, room))
    keys = np.zeros(-(-n_atoms // GROUP), np.int64)
    atoms, L, c = np.zeros(room, np.uint64), np.empty((room, room)), np.zeros(len(keys) * GROUP)
    return ActiveSet(atoms, values, signs, L, row, mix, c, keys)


@kernel
def lasso(
    G: Array, B: Array, penalty: float, positive: bool, limit: int, S: ActiveSet, A: Array
) -> int:
    """Solve one lasso per row of B into the zeroed rows of A, letting `limit` atoms enter at most.

    Returns the number of signals that reached the limit.
    """
    c, bits = S.c, S.c.view(np.int64)
    unfinished = 0
    for n in range(len(B)):
        b, size, entered, before = B[n], EMPTY, 0, -1
        while entered > before:  # until a whole sweep finds no correlation above the penalty
            # An excess that rounding has also given to active atoms is no reason to enter.
            before, bar = entered, SLACK * penalty + 2 * _correlate(G, b, S, size, penalty)
            _rank_groups(bits, positive, S.keys)
            while entered < limit:
                j = _nominate(S.keys)
                if j < 0 or abs(c[j]) <= penalty + bar:
                    break
                correlation, rounding = _recheck(G, b, S, size, j)  # after the earlier nominees
                excess = (correlation if positive else abs(correlation)) - penalty
                if excess > bar + rounding:
                    size, moved = _enter(G, S, size, j, np.sign(correlation), excess)
                    if moved and entered == before:
                        bar = max(bar, WORTHWHILE * excess)
                    entered += moved
        unfinished += entered == limit
        for i in range(size):
            if S.values[i] * S.signs[i] > 0:  # a tie can leave a zero rounded to the wrong side
                A[n, S.atoms[i]] += S.values[i]
    return unfinished


@kernel
def pursuit(G: Array, B: Array, surplus: Array, limit: int, S: ActiveSet, A: Array) -> None:
    """OMP on unit atoms, per row of B, until `limit` atoms or `surplus` energy is explained."""
    bits = S.c.view(np.int64)
    for n in range(len(B)):
        b, size, explained = B[n], EMPTY, 0.0
        while size < limit and explained < surplus[n]:
            _correlate(G, b, S, size, 0.0)
            _rank_groups(bits, False, S.keys)
            j = _nominate(S.keys)
            if j < 0:
                break
            correlation, rounding = _recheck(G, b, S, size, j)
            _forward_solve(S, size)
            novelty, dependent = _project(G, S, size, j)
            if abs(correlation) <= 10 * rounding or dependent:
                break
            value = correlation / novelty
            _make_way(S, size, value)
            _append(S, size, j, value, 0.0, novelty)
            size += 1
            explained += value * correlation
        for i in range(size):
            A[n, S.atoms[i]] = S.values[i]


@kernel
def _enter(
    G: Array, S: ActiveSet, size: int, j: int, sign: float, excess: float
) -> tuple[int, bool]:
    """Grow atom j's coefficient until its correlation is down to the penalty.

    The active coefficients make way so that their correlations stay put, and any that reaches zero
    is dropped. An atom with no novelty needs no special case: it simply replaces an active one.
    """
    _forward_solve(S, size)
    value = 0.0
    while True:
        novelty, dependent = _project(G, S, size, j)
        step, leaving = _first_zero(S, size, sign, excess / novelty)
        if dependent and leaving < 0 and value == 0:
            return size, False  # nothing new and nothing to replace, so the excess was rounding
        _make_way(S, size, sign * step)
        value += sign * step
        if not dependent:
            excess = max(excess - step * novelty, 0.0)
        if leaving < 0:
            _append(S, size, j, value, sign, novelty)
            return size + 1, True
        _drop(S, size, leaving)
        size -= 1


@kernel
def _correlate(G: Array, b: Array, S: ActiveSet, size: int, penalty: float) -> float:
    """c = b - G a for the inactive atoms. Returns how far the active ones are from +-penalty."""
    atoms, a, c = S.atoms, S.values, S.c
    for j in range(len(b)):
        c[j] = b[j]
    for i in range(0, size - 3, 4):  # four rows at a time, so that c is written less often
        p, q, r, s = atoms[i], atoms[i + 1], atoms[i + 2], atoms[i + 3]
        ap, aq, ar, as_ = a[i], a[i + 1], a[i + 2], a[i + 3]
        for j in range(len(b)):
            c[j] -= ap * G[p, j] + aq * G[q, j] + ar * G[r, j] + as_ * G[s, j]
    for i in range(size - size % 4, size):
        p, ap = atoms[i], a[i]
        for j in range(len(b)):
            c[j] -= ap * G[p, j]
    drift = 0.0
    for i in range(size):
        drift = max(drift, abs(c[atoms[i]] - penalty * S.signs[i]))
        c[atoms[i]] = 0.0
    return drift


@kernel
def _rank_groups(bits: Indices, positive: bool, keys: Indices) -> None:
    """Find the strongest correlation of each group, from the bits of c read as integers.

    Positive floats sort as their bits do, and an integer maximum uses vector instructions. A key
    is those bits with the last few replaced by the atom's number.
    """
    kept = -MAX_ATOMS & (-1 if positive else 2**63 - 1)  # dropping the sign bit takes |c|
    width = len(bits) // len(keys)
    for group in range(len(keys)):
        best = 0
        for j in range(group * width, (group + 1) * width):
            best = max(best, bits[np.uint64(j)] & kept | j)
        keys[group] = best


@kernel
def _nominate(keys: Indices) -> int:
    """The strongest atom of the groups that have not had their turn, or -1."""
    best = 0
    for group in range(len(keys)):
        best = max(best, keys[group])
    j = best % MAX_ATOMS
    keys[j // GROUP] = 0
    return j if best >= MAX_ATOMS else -1


@kernel
def _recheck(G: Array, b: Array, S: ActiveSet, size: int, j: int) -> tuple[float, float]:
    """Atom j's present correlation, and its rounding error. Leaves G[S, j] in S.row."""
    correlation, magnitude = b[j], abs(b[j])
    for i in range(size):
        S.row[i] = G[S.atoms[i], np.uint64(j)]
    for i in range(size):
        share = S.row[i] * S.values[i]
        correlation -= share
        magnitude += abs(share)
    return correlation, ROUNDING * magnitude


@kernel
def _forward_solve(S: ActiveSet, size: int) -> None:
    """row <- inverse(L) row."""
    L, row = S.L, S.row
    for i in range(size):
        total = row[i]
        for k in range(i):
            total -= L[i, k] * row[k]
        row[i] = total * L[i, i]


@kernel
def _project(G: Array, S: ActiveSet, size: int, j: int) -> tuple[float, bool]:
    """mix <- inverse(L') row.

    Returns atom j's novelty, its squared distance from that mix, and whether that is mere rounding.
    """
    L, mix, novelty, magnitude = S.L, S.mix, G[j, j], G[j, j]
    for i in range(size):
        mix[i] = S.row[i]
        novelty -= mix[i] ** 2
    for back in range(size):
        last = np.uint64(size - 1 - back)
        weight = mix[last] = mix[last] * L[last, last]
        for k in range(last):
            mix[k] -= weight * L[last, k]
        magnitude += weight**2 * G[S.atoms[last], S.atoms[last]]
    floor = ROUNDING * magnitude
    dependent = novelty <= floor or size == len(mix)
    return floor if dependent else novelty, dependent


@kernel
def _first_zero(S: ActiveSet, size: int, sign: float, step: float) -> tuple[float, int]:
    """Shorten `step` to where an active coefficient first reaches zero, and say which, or -1."""
    leaving = -1
    for i in range(size):
        distance, speed = S.signs[i] * S.values[i], S.signs[i] * sign * S.mix[i]
        if speed * step > distance and speed > 0:
            step, leaving = max(distance / speed, 0.0), i
    return step, leaving


@kernel
def _make_way(S: ActiveSet, size: int, growth: float) -> None:
    for i in range(size):
        S.values[i] -= growth * S.mix[i]


@kernel
def _append(S: ActiveSet, size: int, j: int, value: float, sign: float, novelty: float) -> None:
    S.atoms[size], S.values[size], S.signs[size] = j, value, sign
    for k in range(size):
        S.L[size, k] = S.row[k]
    S.L[size, size] = 1 / np.sqrt(novelty)


@kernel
def _drop(S: ActiveSet, size: int, leaving: int) -> None:
    """Remove one active atom, and rotate pairs of columns until L is triangular again."""
    L, row = S.L, S.row
    for i in range(leaving, size - 1):
        S.atoms[i], S.values[i], S.signs[i] = S.atoms[i + 1], S.values[i + 1], S.signs[i + 1]
        for k in range(i + 2):
            L[i, k] = L[i + 1, k]
    for i in range(leaving, size - 1):
        x, y = L[i, i], 1 / L[i, i + 1]
        L[i, i] = 1 / np.sqrt(x * x + y * y)
        cos, sin = x * L[i, i], y * L[i, i]
        for k in range(i + 1, size - 1):
            x, y = L[k, i], L[k, i + 1]
            L[k, i], L[k, i + 1] = cos * x + sin * y, cos * y - sin * x
        row[i], row[i + 1] = cos * row[i] + sin * row[i + 1], cos * row[i + 1] - sin * row[i]
