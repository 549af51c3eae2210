"""The schedule of online learning: which signals come next, and how much they count."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, takewhile

import numpy as np

from dlkit.core import checks
from dlkit.core.arrays import Indices

FIRST_BATCH, LARGEST_BATCH = 512, 8192
FORGETTING = 4  # of the signals seen, about the last 1 / FORGETTING count
WARM_UP = 50  # signals per atom


@dataclass(frozen=True, eq=False)
class Batch:
    rows: Indices
    memory: float  # the share of the running sums that is kept
    strictness: float  # the penalty is multiplied by this


def batches(
    n: int, batch_size: int | None, new_atoms: int, random: np.random.Generator
) -> Iterator[Batch]:
    """Every one of n signals once per epoch, in a new order each time, without end.

    While `new_atoms` warm up, the penalty falls from three times its value. Sparser codes make
    atoms specialise sooner, and are quicker to find.
    """
    seen, warm_up = 0, max(1, min(WARM_UP * new_atoms, n / 2))
    for size in _sizes(n, batch_size):
        if seen % n == 0:
            order = random.permutation(n)
        # Old codes came from worse atoms. They fade, and are gone once every signal has new ones.
        memory = min((seen / (seen + size)) ** FORGETTING, 1 - size / n)
        rows, seen = order[seen % n :][:size], seen + size
        yield Batch(rows, memory, 1 + 2 * max(0, 1 - seen / warm_up))


def count_batches(n: int, batch_size: int | None, epochs: float | None) -> int:
    """The batches in `epochs`; by default one epoch, or 200 first batches if that is more."""
    epochs = epochs or max(1, 200 / math.ceil(n / next(_sizes(n, batch_size))))
    seen = accumulate(_sizes(n, batch_size), initial=0)
    return sum(1 for _ in takewhile(lambda before: before < epochs * n, seen))


def _sizes(n: int, batch_size: int | None) -> Iterator[int]:
    """Unless it is given, the size grows: once the sums are long, a small batch changes little."""
    seen = 0
    if batch_size is not None:
        checks.count("batch_size", batch_size)
    while True:
        wanted = batch_size or max(FIRST_BATCH, min(seen // 25, n // 8, LARGEST_BATCH))
        left = n - seen % n
        size = math.ceil(left / math.ceil(left / wanted))  # an epoch ends on no small remainder
        yield size
        seen += size
