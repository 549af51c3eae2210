"""Every public call on patches, codes, atoms and files, on a small input and a large one."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from harness import alone, peak_megabytes, row, timed
from workloads import centred_patches

import dlkit as dl

warnings.filterwarnings("ignore", category=dl.ConvergenceWarning)


def on_patches(side, n_atoms, count):
    X, D = centred_patches("coffee", side, count), dl.dct_atoms(side, n_atoms)
    A, x = dl.encode(X, D, 0.1), X[:, X.std(axis=0).argmax()]
    shape, some = f"{side}x{side}, {n_atoms} atoms", X[:, : count // 10]
    calls = {
        "encode": partial(dl.encode, X, D, 0.1),
        "omp": partial(dl.omp, X, D, 8),
        "learn": partial(dl.learn, X, n_atoms, 0.1, epochs=2),
        "lasso_objective": partial(dl.lasso_objective, X, D, A, 0.1),
        "duality_gap": partial(dl.duality_gap, X, D, A, 0.1),
        "soft_threshold": partial(dl.soft_threshold, A, 0.1),
    }
    yield from (alone(name, f"{shape}, {count:,} signals", call) for name, call in calls.items())
    calls = {
        "ista": partial(dl.ista, some, D, 0.1, max_steps=20),
        "ista_steps": lambda: dl.take(dl.ista_steps(some, D, 0.1), 21),
        "learn_steps": lambda: dl.take(dl.learn_steps(some, n_atoms, 0.1), 20),
    }
    case = f"{shape}, {count // 10:,} signals, 20 steps"
    yield from (alone(name, case, call) for name, call in calls.items())
    calls = {
        "active_set_steps": lambda: list(dl.active_set_steps(x, D, 0.1)),
        "update_atoms": partial(dl.update_atoms, D, A @ A.T, A @ X.T),
        "lipschitz": partial(dl.lipschitz, D),
        "dct_atoms": partial(dl.dct_atoms, side, n_atoms),
        "random_atoms": partial(dl.random_atoms, *D.shape),
    }
    yield from (alone(name, shape, call) for name, call in calls.items())
    yield alone("take", f"{count:,} states", partial(dl.take, range(count), count))


def on_image(shape, folder):
    image, path = np.random.default_rng(0).random(shape), folder / "image.tif"
    patches = dl.extract_patches(image, 8, stride=4)
    calls = {
        "extract_patches": partial(dl.extract_patches, image, 8, stride=4),
        "assemble_patches": partial(dl.assemble_patches, patches, shape, 8, stride=4),
        "write_image": partial(dl.write_image, path, image),
        "read_image": partial(dl.read_image, path),
    }
    return (alone(name, "{}x{}".format(*shape), call) for name, call in calls.items())


def on_model(side, n_atoms, folder):
    fit = dl.learn(centred_patches("coffee", side, 2000), n_atoms, epochs=1)
    case, path = f"{side}x{side}, {n_atoms} atoms", folder / "model.npz"
    yield alone("save", case, partial(fit.save, path))
    yield alone("load", case, partial(dl.load, path))


def on_a_million():
    X = np.uint8(127 + 127 * np.tile(centred_patches("coffee", 8, 100_000), 10))
    D = dl.dct_atoms(8, 128)
    for name, call in {
        "encode": partial(dl.encode, X, D, 50),
        "omp": partial(dl.omp, X, D, 3),
        "learn": lambda: dl.learn(X, 128, 50).atoms,
    }.items():
        seconds, result = timed(call)
        megabytes = peak_megabytes(call)
        note = f"{megabytes - result.nbytes / 1e6:.0f} MB beyond input and output"
        yield row(name, "8x8, 128 atoms, a million uint8", seconds, megabytes=megabytes, note=note)


def rows():
    yield from on_patches(6, 50, 200)
    yield from on_patches(12, 300, 100_000)
    yield from on_a_million()
    with tempfile.TemporaryDirectory() as folder:
        for shape in (60, 90), (3000, 4000):
            yield from on_image(shape, Path(folder))
        for side, n_atoms in (6, 50), (20, 1024):
            yield from on_model(side, n_atoms, Path(folder))
    for name in "microscopy", "mri", "texture_pair":
        yield alone("datasets", name, getattr(dl.datasets, name))
    yield alone("datasets", "photograph", partial(dl.datasets.photograph, "chelsea"))
