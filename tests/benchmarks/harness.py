"""What every part of the benchmark shares: the clock, the memory gauge and the form of a row."""

import os
import subprocess
import sys
import time
import tracemalloc

THREADS = int(os.environ.get("NUMBA_NUM_THREADS", os.cpu_count()))


def timed(work, patience=0.3, most=200):
    """The least seconds of several runs, and the result.

    Runs go on for `patience` seconds, or for ten times that while there are fewer than three.
    """
    times = []
    while not times or (
        sum(times) < patience * (10 if len(times) < 3 else 1) and len(times) < most
    ):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_megabytes(work):
    """The most memory that arrays held during one run, the result included."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def row(work, case, seconds, *, peers=None, megabytes=None, note=""):
    """One line of the report. `peers` maps each peer's name to its seconds for the same job."""
    facts = {"seconds": seconds, "peers": peers or {}, "megabytes": megabytes, "note": note}
    return {"work": work, "case": case, **facts}


def alone(work, case, call):
    """The row of a call that has no peer. Gauging its memory first also loads its kernels."""
    megabytes = peak_megabytes(call)
    return row(work, case, timed(call)[0], megabytes=megabytes)


def process(*words):
    """Run a command. Returns its seconds, its largest process in megabytes, and its output."""
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)  # not on Windows
    assert status == 0, words
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * unit / 1e6, output
