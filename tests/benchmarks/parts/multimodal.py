"""Every public call of paper M, on a small input and a large one."""

from functools import partial

import numpy as np
from harness import alone, peak_megabytes, row, timed

import dlkit as dl
from dlkit.multimodal.damage import noise_patches


def scene(side):
    """A square pair of up to 1024 pixels a side, from four different textures."""
    names = ("grass", "brick"), ("gravel", "camera")
    pair = np.block([[np.array(dl.datasets.texture_pair(n)) for n in each] for each in names])
    return pair[:, :side, :side].copy()


def on_patches(count):
    pair = dl.datasets.texture_pair("grass")
    X = np.vstack([dl.extract_patches(image - 0.5, 10, count=count) for image in pair])
    X, case = noise_patches(X, 0.5)[0], f"{count:,} patches"
    start = dl.learn(X, 100, 0.3, epochs=2000 / count).atoms
    yield alone("em_steps", f"{case}, 3 steps", lambda: dl.take(dl.em_steps(X, start, 0.3), 3))
    yield alone("learn_em", case, lambda: dl.learn_em(X))
    yield alone("learn_gaussian_em", case, lambda: dl.learn_gaussian_em(X))


def on_pair(learn, side):
    """As `alone`, but keeping the model, since learning it once more would take seconds."""
    (source, target), case, models = scene(side), f"{side}x{side}", []
    megabytes = peak_megabytes(lambda: models.append(learn(source, target)))
    yield row(learn.__name__, case, timed(lambda: learn(source, target))[0], megabytes=megabytes)
    yield alone("predict", f"{case}, after {learn.__name__}", partial(models[0].predict, source))


def on_image(side):
    noise = np.random.default_rng(0).random((side // 4, side // 4))
    fixed, case = np.kron(noise, np.ones((4, 4))), f"{side}x{side}"
    move = partial(dl.Rigid, fixed.shape, 4.0, (3.5, -2.0))
    moving, points = move().inverse().resample(fixed), side * noise.reshape(-1, 2)
    for metric in "ssd", "mi":
        yield alone("register", f"{case}, {metric}", partial(dl.register, fixed, moving, metric))
    yield alone("Rigid", case, move)
    yield alone("resample", case, partial(move().resample, moving))
    yield alone("map_points", f"{len(points):,} points", partial(move().map_points, points))


def rows():
    for count in 1000, 12_000:
        yield from on_patches(count)
    for side in 64, 1024:
        yield from on_pair(dl.learn_coupled, side)
    for side in 64, 512, 1024:
        yield from on_pair(dl.learn_multimodal, side)
    for side in 64, 4000:
        yield from on_image(side)
