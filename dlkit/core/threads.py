"""Run work in fixed chunks on all cores.

The chunks never depend on the number of threads, and results come back in order, so results do not
either. A Python pool is used instead of numba's `parallel=True`, which can abort the process when
two threads call it at once or after a fork.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import repeat
from typing import TypeVar

import numba
import scipy.linalg  # noqa: F401  (loads scipy's own BLAS, so that the limit below reaches it)
from threadpoolctl import ThreadpoolController

from dlkit.core.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_WORKER = "dlkit-worker"


class _Process:
    """What the threads of one process share."""

    def __init__(self) -> None:
        self.blas = ThreadpoolController().select(user_api="blas").lib_controllers
        self.lock, self.callers, self.limits_before = threading.RLock(), 0, list[int]()
        # Some builds of BLAS keep a limit for each thread, so the workers set their own.
        self.pool = ThreadPoolExecutor(THREADS, _WORKER, self.start_worker)

    def start_worker(self) -> None:
        with self.lock:  # only one thread at a time can set a limit
            self.limit_blas(repeat(1))

    def limit_blas(self, limits: Iterable[int]) -> None:
        for library, threads in zip(self.blas, limits, strict=False):
            library.set_num_threads(threads)
            # OpenBLAS's controller would ignore every other thread until this one lets go.
            if hasattr(library, "clear_controlling_thread"):
                library.clear_controlling_thread()


@cache
def _process(pid: int) -> _Process:
    """Kept by process id, because a forked child has none of its parent's threads."""
    return _Process()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread: its own threads would compete with ours, and change rounding."""
    shared = _process(os.getpid())
    try:
        with shared.lock:
            shared.callers += 1
            limits = [library.num_threads for library in shared.blas]
            if shared.callers == 1:
                shared.limits_before = limits
            if max(limits, default=1) > 1:
                shared.limit_blas(repeat(1))
        yield
    finally:
        with shared.lock:
            shared.callers -= 1
            # Any sooner, and another thread's rounding would change.
            if shared.callers == 0 and max(shared.limits_before, default=1) > 1:
                shared.limit_blas(shared.limits_before)


def map_chunks(
    work: Callable[[slice], Result], total: int, size: int, label: str | None = None
) -> Iterator[Result]:
    """Yield `work(chunk)` for consecutive slices of `range(total)`, each `size` long.

    Keep a chunk to about 0.1 s, so that an interrupt is prompt. A label asks for a progress bar.
    """
    chunks = [slice(start, min(start + size, total)) for start in range(0, total, size)]
    with serial_blas():
        if len(chunks) == 1 or threading.current_thread().name.startswith(_WORKER):
            yield from map(work, chunks)  # a worker that waited for the pool would wait for itself
        elif THREADS == 1:
            yield from progress(map(work, chunks), len(chunks), label)
        else:
            yield from progress(_in_pool(work, chunks), len(chunks), label)


def run_chunks(
    work: Callable[[slice], None], total: int, size: int, label: str | None = None
) -> None:
    """As `map_chunks`, for work that writes its own part of an output."""
    deque(map_chunks(work, total, size, label), maxlen=0)


def map_each(
    work: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
) -> list[Result]:
    """`work(item)` for each item, on all cores."""
    if len(items) == 1:
        return [work(items[0])]
    return list(map_chunks(lambda which: work(items[which.start]), len(items), 1, label))


def _in_pool(work: Callable[[slice], Result], chunks: list[slice]) -> Iterator[Result]:
    pool = _process(os.getpid()).pool
    pending: deque[Future[Result]] = deque()
    try:
        for chunk in chunks:
            pending.append(pool.submit(work, chunk))
            if len(pending) > 3 * THREADS:  # bounds the results held in memory
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
