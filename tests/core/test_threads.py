import _thread
import multiprocessing
import os
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

import dlkit as dl
from dlkit.core import progress, threads


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)


def test_chunks_come_back_in_order_even_when_nested():
    def inner(part):
        return list(threads.map_chunks(lambda each: part.start + each.start, 4, 1))

    assert np.ravel(list(threads.map_chunks(inner, 100, 4))).tolist() == list(range(100))


def test_an_error_in_a_worker_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.run_chunks(lambda part: 1 / (part.start - 7), 20, 1)


@pytest.mark.slow
def test_the_number_of_threads_changes_nothing():
    code = """import sys, dlkit as dl
X = dl.extract_patches(dl.datasets.photograph("grass"), 8, count=3000)
D = dl.learn(X, 256, epochs=1).atoms
sys.stdout.buffer.write(D.tobytes() + dl.encode(X, D, 0.1).tobytes())"""
    one, three = (run_python(code, NUMBA_NUM_THREADS=count).stdout for count in "13")
    assert one and one == three


def test_callers_on_two_threads_agree_and_leave_blas_as_it_was(photo_patches):
    D, before = dl.dct_atoms(8, 256), threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: dl.encode(photo_patches, D, 0.1), range(6)))
    assert all(np.array_equal(result, results[0]) for result in results)
    assert threadpool_info() == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_works_after_a_fork(photo_patches):
    problem = photo_patches, dl.dct_atoms(8, 256), 0.1
    expected = dl.encode(*problem)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(dl.encode, problem).get(timeout=60), expected)


def test_an_interrupt_abandons_the_chunks_that_have_not_begun():
    begun = []

    def work(part):
        begun.append(part)
        if part.start == 0:
            _thread.interrupt_main()
        time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt):
        threads.run_chunks(work, 10_000, 1)
    assert len(begun) < 5000
    assert_array_equal(dl.encode([2, 0], np.eye(2), 1), [1, 0])


def test_long_work_shows_a_bar_and_short_work_does_not(monkeypatch, capsys, photo_patches):
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", np.inf)
    quiet = dl.learn(photo_patches, 16, epochs=1)
    assert "learn" not in capsys.readouterr().err
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", -1)
    assert_array_equal(dl.learn(photo_patches, 16, epochs=1).history, quiet.history)
    assert "learn:" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize(
    "solve", [lambda X: dl.encode(X, dl.dct_atoms(8, 4), 9), lambda X: dl.learn(X, 4, 9).atoms]
)
def test_a_million_patches_need_little_working_memory(solve):
    X = np.random.default_rng(0).integers(0, 256, (64, 10**6), dtype=np.uint8)
    tracemalloc.start()
    extra = -solve(X).nbytes + tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert extra < 200e6


@pytest.mark.slow
def test_compiling_is_announced_once_and_then_cached(tmp_path):
    code = "import dlkit as dl; dl.assemble_patches(dl.extract_patches([[1.0]], 1), (1, 1), 1)"
    first, second = (run_python(code, NUMBA_CACHE_DIR=str(tmp_path)).stderr for _ in range(2))
    assert first.count(b"compiling") == 1
    assert not second


def test_importing_the_library_loads_no_plotting():
    loaded = (
        run_python("import sys; from dlkit import *; print(*sys.modules)").stdout.decode().split()
    )
    assert not {"matplotlib", "ipywidgets", "IPython", "jupyterlab"} & set(loaded)


def test_blas_stays_serial_until_the_last_caller_has_left():
    def limits():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    before, first, second = limits(), threads.serial_blas(), threads.serial_blas()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert limits() <= {1}
    assert limits() == before


def test_any_thread_can_limit_blas_after_another_has():
    def limits_within():
        with threads.serial_blas():
            return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    assert limits_within() <= {1}
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(limits_within).result() <= {1}
