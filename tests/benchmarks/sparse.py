"""Time `encode` and `learn` beside SPAMS and scikit-learn, in one process.

    python tests/benchmarks/sparse.py {encode,learn,memory} [--threads N]

SPAMS's own OpenBLAS may not know a new processor. The first lines name the kernel that each
library runs; if SPAMS's is an old one, set OPENBLAS_CORETYPE (such as Haswell) and run again.
"""

import argparse
import os
import time
import tracemalloc
import warnings

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("part", choices=["encode", "learn", "memory"])
parser.add_argument("--threads", type=int, default=1)
options = parser.parse_args()
THREADS = options.threads
for variable in ("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ[variable] = str(THREADS)

import numpy as np
import spams
from scipy.stats import gmean
from sklearn.decomposition import MiniBatchDictionaryLearning, sparse_encode
from threadpoolctl import threadpool_info, threadpool_limits

import dlkit as dl

# Image, patch side, atoms and penalty.
WORKLOADS = {
    "text": (dl.datasets.photograph("text"), 6, 72, 0.04),
    "MRI": (np.hstack(dl.datasets.mri()[6:10, 40:220, 20:236]), 8, 256, 0.08),
    "cells": (np.vstack(dl.datasets.microscopy()[0][8:]), 10, 200, 0.1),
    "cat": (dl.datasets.photograph("chelsea"), 14, 400, 0.15),
}
BUDGET = 100_000  # patches that SPAMS sees to set the objective to be reached
SKLEARN_PATIENCE = 8  # seconds


def patches(image, side):
    """Centred patches: 40,000 to train on, and 10,000 from other places."""
    X = dl.extract_patches(image, side, count=50_000, seed=1)
    X -= X.mean(axis=0)
    return X[:, 10_000:], X[:, :10_000]


def timed(work, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def spams_call(function, *arguments, **options):
    with threadpool_limits(1, "blas"):  # its threads are OpenMP's; BLAS threads only hinder them
        return function(*arguments, numThreads=THREADS, **options)


def encode_row(image, side, n_atoms, penalty):
    train, X = patches(image, side)
    D = dl.learn(train, n_atoms, penalty, epochs=0.25).atoms
    ours, A = timed(lambda: dl.encode(X, D, penalty), 5)
    theirs, B = min(
        (
            timed(lambda c=c: spams_call(spams.lasso, X, D=D, lambda1=penalty, cholesky=c), 2)
            for c in (False, True)
        ),
        key=lambda pair: pair[0],
    )
    few = X[:, :300].T
    slow = timed(lambda: sparse_encode(few, D.T, algorithm="lasso_lars", alpha=penalty))[0]
    mine, peer = (dl.lasso_objective(X, D, codes, penalty).sum() for codes in (A, B.toarray()))
    print(
        f"{np.count_nonzero(A) / A.shape[1]:5.1f} nonzeros; microseconds per patch: "
        f"dlkit {100 * ours:.1f}, SPAMS {100 * theirs:.1f}, scikit-learn {1e6 * slow / 300:.0f}; "
        f"objective / SPAMS's - 1 = {mine / peer - 1:.0e}",
        end="; ",
    )
    return theirs / ours


def time_to_reach(target, run, patience=np.inf):
    """Halve or double the patches seen until two runs straddle the target, then interpolate."""
    seen = BUDGET if patience == np.inf else BUDGET // 16
    last = run(seen)
    factor = 0.5 if last[1] <= target else 2
    while last[0] < patience and seen <= 16 * BUDGET:
        seen = int(seen * factor)
        new = run(seen)
        if (new[1] <= target) != (last[1] <= target):
            share = (target - last[1]) / (new[1] - last[1])
            return last[0] * (new[0] / last[0]) ** share
        last = new
    return np.inf


def learn_row(image, side, n_atoms, penalty):
    X, held_out = patches(image, side)
    held_out, done = held_out[:, :4000], {}

    def scored(train):
        def run(seen):
            if (train, seen) not in done:
                seconds, D = timed(lambda: train(seen))
                A = dl.encode(held_out, D, penalty)
                done[train, seen] = seconds, dl.lasso_objective(held_out, D, A, penalty).mean()
            return done[train, seen]

        return run

    def with_spams(batch):
        fixed = {"K": n_atoms, "lambda1": penalty, "batchsize": batch, "verbose": False}
        return scored(lambda seen: spams_call(spams.trainDL, X, iter=seen // batch, **fixed))

    def with_sklearn(seen):
        model = MiniBatchDictionaryLearning(n_atoms, alpha=penalty, random_state=0)
        for start in range(0, seen, 256):
            model.partial_fit(X.T[start % 39_000 :][:256])
        return model.components_.T

    peers = [with_spams(256), with_spams(512)]
    target = 1.002 * min(run(BUDGET)[1] for run in peers)
    theirs = min(time_to_reach(target, run) for run in peers)
    ours = time_to_reach(
        target, scored(lambda seen: dl.learn(X, n_atoms, penalty, epochs=seen / 40_000).atoms)
    )
    slow = time_to_reach(target, scored(with_sklearn), SKLEARN_PATIENCE / 2)
    slow = f"{slow:.1f}" if slow < np.inf else f"over {SKLEARN_PATIENCE // 2}"
    print(f"seconds: dlkit {ours:.2f}, SPAMS {theirs:.2f}, scikit-learn {slow}", end="; ")
    return theirs / ours


def memory():
    X = np.tile(dl.extract_patches(np.uint8(255 * WORKLOADS["MRI"][0]), 8, count=100_000), 10)
    X, D = X.astype(np.uint8), dl.dct_atoms(8, 128)
    for name, work in {
        "encode": lambda: dl.encode(X, D, 50),
        "omp": lambda: dl.omp(X, D, 3),
        "learn": lambda: dl.learn(X, 128, 50).atoms,
    }.items():
        tracemalloc.start()
        extra = -work().nbytes + tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{name}, a million uint8 patches: {extra / 1e6:.0f} MB beyond input and output")


warnings.filterwarnings("ignore", module="sklearn")
dl.learn(np.eye(4), epochs=1)  # load the compiled kernels
for library in threadpool_info():
    print(library["prefix"], library["version"], library.get("architecture", ""))
if options.part == "memory":
    memory()
else:
    ratios = []
    for name, workload in WORKLOADS.items():
        print(f"{name}, {workload[1]}x{workload[1]}, {workload[2]} atoms:", end=" ")
        ratios.append({"encode": encode_row, "learn": learn_row}[options.part](*workload))
        print(f"{ratios[-1]:.1f}x SPAMS", flush=True)
    print(f"{options.part} on {THREADS} thread(s): {gmean(ratios):.1f}x SPAMS (geometric mean)")
