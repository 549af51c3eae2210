"""Kernels of the two solvers that grow a code one atom at a time: the exact lasso and OMP.

Both need only the Gram matrix G = D'D and a signal's correlations b = D'x. The correlations of the
residual are then c = b - G a. S is the set of active atoms, and the columns of D[:, S] Z are an
orthonormal basis for them, so that Z Z' is the inverse of G[S, S]. Keeping Z in place of a Cholesky
factor turns each triangular solve, whose rows must wait for one another, into a product.
"""

from typing import NamedTuple, cast

import numpy as np

from dlkit.core.arrays import LANES, Array, Indices, aligned_rows
from dlkit.core.jit import inlined, kernel
from dlkit.core.limits import MAX_ATOMS
from dlkit.sparse.gram import Gram, Rows, compute_row, subtract_rows, whole_lanes

GROUP = 32  # a sweep over the atoms nominates one from each run of this many
WORTHWHILE = 0.25  # a nominee enters if it keeps this share of the first nominee's excess
SLACK = 1e-11  # a correlation may exceed the penalty by this share of it
ROUNDING = 1e-15
EMPTY = cast(int, np.int64(0))  # given a literal 0, numba would compile every step twice


class ActiveSet(NamedTuple):
    """Room for one signal's active atoms, reused for the next. The first `size` rows count."""

    atoms: Rows
    values: Array  # their coefficients
    signs: Array
    Z: Array  # zero from column `size` to the end of that vector of lanes
    overlaps: Array  # G[S, j] for the entering atom j
    shadow: Array  # minus that atom's coordinates in the orthonormal basis
    mix: Array  # the combination of active atoms that is nearest to it
    errors: Array  # how far rounding has moved the active correlations from +-penalty
    in_order: Rows  # 0, 1, 2, ...
    c: Array  # padded with zeros to whole groups
    keys: Indices  # one per group


def active_set(room: int, n_atoms: int) -> ActiveSet:
    """An empty set with room for that many atoms."""
    keys = np.empty(-(-n_atoms // GROUP), np.int64)
    c = aligned_rows(1, len(keys) * GROUP)[0, : len(keys) * GROUP]
    c[n_atoms:] = 0
    rows = aligned_rows(room + 9, room + 3)  # `_solve` works on four rows at a time
    atoms, in_order = np.empty(room, np.uint64), np.arange(room, dtype=np.uint64)
    values, signs, overlaps, shadow, mix, errors = (rows[i] for i in range(6))
    Z = rows[6:]
    return ActiveSet(atoms, values, signs, Z, overlaps, shadow, mix, errors, in_order, c, keys)


@kernel
def lasso(
    gram: Gram, B: Array, penalty: float, positive: bool, limit: int, S: ActiveSet, A: Array
) -> int:
    """Solve one lasso per row of B into the rows of A, letting `limit` atoms enter at most.

    Returns the number of signals that reached the limit.
    """
    G, c, bits = gram.G, S.c, S.c.view(np.int64)
    unfinished = 0
    for n in range(len(B)):
        b, size, entered, polished = B[n], EMPTY, 0, np.inf
        while True:
            before, error = entered, _correlate(G, b, S, size, penalty)
            # An excess that rounding has also given to active atoms is no reason to enter.
            bar = SLACK * penalty + 2 * error
            _rank_groups(bits, positive, S.keys)
            while entered < limit:
                j = _nominate(S.keys)
                if j < 0 or abs(c[j]) <= penalty + bar:
                    break
                correlation, rounding = _recheck(G, b, S, size, j)  # after the earlier nominees
                excess = (correlation if positive else abs(correlation)) - penalty
                if excess > bar + rounding:
                    compute_row(gram, j)
                    size, moved = _enter(G, S, size, j, np.sign(correlation), excess)
                    if moved and entered == before:
                        bar = max(bar, WORTHWHILE * excess)
                    entered += moved
            if entered > before:
                polished = np.inf
            elif SLACK * penalty < error < polished / 2:
                size, polished = _polish(S, size), error
            else:
                break  # a whole sweep has found no correlation above the penalty
        unfinished += entered == limit
        A[n].fill(0)
        for i in range(size):
            if S.values[i] * S.signs[i] > 0:  # a tie can leave a zero rounded to the wrong side
                A[n, S.atoms[i]] = S.values[i]
    return unfinished


@kernel
def pursuit(gram: Gram, B: Array, surplus: Array, limit: int, S: ActiveSet, A: Array) -> None:
    """OMP on unit atoms, per row of B, until `limit` atoms or `surplus` energy is explained."""
    G, bits = gram.G, S.c.view(np.int64)
    for n in range(len(B)):
        b, size, explained = B[n], EMPTY, 0.0
        while size < limit and explained < surplus[n]:
            _correlate(G, b, S, size, 0.0)
            _rank_groups(bits, False, S.keys)
            j = _nominate(S.keys)
            if j < 0:
                break
            correlation, rounding = _recheck(G, b, S, size, j)
            compute_row(gram, j)
            novelty, dependent = _project(G, S, size, j)
            if abs(correlation) <= 10 * rounding or dependent:
                break
            value = correlation / novelty
            _make_way(S, size, value)
            _append(S, size, j, value, 0.0, novelty)
            size += 1
            explained += value * correlation
        A[n].fill(0)
        for i in range(size):
            A[n, S.atoms[i]] = S.values[i]


@inlined
def _enter(
    G: Array, S: ActiveSet, size: int, j: int, sign: float, excess: float
) -> tuple[int, bool]:
    """Grow atom j's coefficient until its correlation is down to the penalty.

    The active coefficients make way so that their correlations stay put, and any that reaches zero
    is dropped. An atom with no novelty needs no special case: it simply replaces an active one.
    """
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


@inlined
def _correlate(G: Array, b: Array, S: ActiveSet, size: int, penalty: float) -> float:
    """c = b - G a for the inactive atoms. Returns how far the active ones are from +-penalty."""
    atoms, c = S.atoms, S.c
    for j in range(len(b)):
        c[j] = b[j]
    subtract_rows(c, whole_lanes(len(b)), G, atoms, S.values, size)
    largest = 0.0
    for i in range(size):
        S.errors[i] = c[atoms[i]] - penalty * S.signs[i]
        largest = max(largest, abs(S.errors[i]))
        c[atoms[i]] = 0.0
    return largest


@inlined
def _polish(S: ActiveSet, size: int) -> int:
    """Correct the coefficients for the rounding that nearly dependent atoms have let build up."""
    _solve(S, size, S.errors)
    step, leaving = _first_zero(S, size, -1.0, 1.0)
    _make_way(S, size, -step)
    if leaving < 0:
        return size
    _drop(S, size, leaving)
    return size - 1


@inlined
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


@inlined
def _nominate(keys: Indices) -> int:
    """The strongest atom of the groups that have not had their turn, or -1."""
    best = 0
    for group in range(len(keys)):
        best = max(best, keys[group])
    j = best % MAX_ATOMS
    keys[j // GROUP] = 0
    return j if best >= MAX_ATOMS else -1


@inlined
def _recheck(G: Array, b: Array, S: ActiveSet, size: int, j: int) -> tuple[float, float]:
    """Atom j's present correlation, and its rounding error. Fills in its overlaps."""
    correlation, magnitude = b[j], abs(b[j])
    for i in range(size):
        overlap = S.overlaps[i] = G[S.atoms[i], np.uint64(j)]
        correlation -= overlap * S.values[i]
        magnitude += abs(overlap * S.values[i])
    return correlation, ROUNDING * magnitude


@inlined
def _project(G: Array, S: ActiveSet, size: int, j: int) -> tuple[float, bool]:
    """Find the mix of active atoms that imitates atom j best.

    Returns atom j's novelty, its squared distance from that mix, and whether that is mere rounding.
    """
    _solve(S, size, S.overlaps)
    novelty = magnitude = G[j, j]
    for i in range(size):
        novelty -= S.shadow[i] ** 2
        magnitude += S.mix[i] ** 2 * G[S.atoms[i], S.atoms[i]]
    floor = ROUNDING * magnitude
    dependent = novelty <= floor or size == len(S.atoms)
    return floor if dependent else novelty, dependent


@inlined
def _solve(S: ActiveSet, size: int, target: Array) -> None:
    """mix <- Z Z' target, which solves G[S, S] mix = target."""
    Z, shadow, mix, width = S.Z, S.shadow, S.mix, whole_lanes(size)
    for k in range(width):
        shadow[k] = 0
    subtract_rows(shadow, width, Z, S.in_order, target, size)
    for four in range((size + 3) // 4):
        i, p, q, r, s = 4 * four, 0.0, 0.0, 0.0, 0.0
        for k in range(width):
            p, q = p - Z[i, k] * shadow[k], q - Z[i + 1, k] * shadow[k]
            r, s = r - Z[i + 2, k] * shadow[k], s - Z[i + 3, k] * shadow[k]
        mix[i], mix[i + 1], mix[i + 2], mix[i + 3] = p, q, r, s


@inlined
def _first_zero(S: ActiveSet, size: int, sign: float, step: float) -> tuple[float, int]:
    """Shorten `step` to where an active coefficient first reaches zero, and say which, or -1."""
    leaving = -1
    for i in range(size):
        distance, speed = S.signs[i] * S.values[i], S.signs[i] * sign * S.mix[i]
        if speed * step > distance and speed > 0:
            step, leaving = max(distance / speed, 0.0), i
    return step, leaving


@inlined
def _make_way(S: ActiveSet, size: int, growth: float) -> None:
    for i in range(size):
        S.values[i] -= growth * S.mix[i]


@inlined
def _append(S: ActiveSet, size: int, j: int, value: float, sign: float, novelty: float) -> None:
    """The basis gains a vector, as in Gram-Schmidt: atom j less the mix, at unit length."""
    Z, last, scale = S.Z, np.uint64(size), 1 / np.sqrt(novelty)
    S.atoms[last], S.values[last], S.signs[last] = j, value, sign
    if size % LANES == 0:  # an earlier signal may have used these columns
        for i in range(size):
            for k in range(LANES):
                Z[i, last + np.uint64(k)] = 0
    for k in range(whole_lanes(size + 1)):
        Z[last, k] = 0
    for i in range(size):
        Z[i, last] = -scale * S.mix[i]
    Z[last, last] = scale


@inlined
def _drop(S: ActiveSet, size: int, leaving: int) -> None:
    """Remove one active atom: reflect the basis until only its last vector uses that atom."""
    Z, normal, width = S.Z, S.shadow, whole_lanes(size)
    gone, last, length = np.uint64(leaving), np.uint64(size - 1), 0.0
    S.atoms[gone], S.values[gone], S.signs[gone] = S.atoms[last], S.values[last], S.signs[last]
    S.overlaps[gone] = S.overlaps[last]
    for k in range(width):
        normal[k], Z[gone, k] = Z[gone, k], Z[last, k]
        length += normal[k] ** 2
    length = np.copysign(np.sqrt(length), normal[last])
    normal[last] += length
    scale = 1 / (length * normal[last])
    for i in range(size - 1):
        along = 0.0
        for k in range(width):
            along += Z[i, k] * normal[k]
        for k in range(width):
            Z[i, k] -= scale * along * normal[k]
        Z[i, last] = 0
