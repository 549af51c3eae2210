from itertools import islice

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dlkit.sparse.schedule import batches, count_batches


@given(n=st.integers(1, 60_000), size=st.none() | st.integers(100, 5000), atoms=st.integers(0, 500))
def test_each_epoch_has_every_signal_once_and_warming_up_ends_in_the_first(n, size, atoms):
    schedule = batches(n, size, atoms, np.random.default_rng(0))
    first = list(islice(schedule, count_batches(n, size, 1)))
    second = list(islice(schedule, count_batches(n, size, 2) - len(first)))
    for epoch in first, second:
        assert np.array_equal(np.sort(np.concatenate([batch.rows for batch in epoch])), range(n))
        assert all(0 <= batch.memory < 1 for batch in epoch)
    assert first[0].memory == 0
    assert all(batch.strictness == 1 for batch in [first[-1], *second])
