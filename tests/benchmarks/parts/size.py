"""The large jobs on 12 megapixels, against a tenth as many.

Each run is a new process, and its peak counts Python, the libraries and the float64 inputs.
"""

import os
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from harness import process, row, timed
from scipy import ndimage

import dlkit as dl

LIGHT, NUCLEI = (stack[9] for stack in dl.datasets.microscopy())
CAMERA = dl.datasets.photograph("camera")


def tiled(image, shape):
    return np.pad(
        image[: shape[0], : shape[1]],
        [(0, max(0, n - m)) for n, m in zip(shape, image.shape, strict=True)],
        "symmetric",
    )


def kept(name, make):
    """A model from a small image, made once so that only its use is measured."""
    path = Path(os.environ["DLKIT_MODELS"]) / name
    if not path.exists():
        make().save(path)
    return dl.load(path)


def learn(shape):
    image = tiled(CAMERA, shape)
    return lambda: dl.learn(dl.extract_patches(image, 8, count=image.size // 20), 256, epochs=1)


def learn_multimodal(shape):
    source, target = tiled(LIGHT, shape), tiled(NUCLEI, shape)
    target[: len(target) // 5] = target.mean()  # damage, so that every step has work to do
    return partial(dl.learn_multimodal, source, target)


def predict(shape):
    model = kept("predict", partial(dl.learn_multimodal, LIGHT, NUCLEI))
    return partial(model.predict, tiled(LIGHT, shape))


def register(shape):
    fixed = ndimage.uniform_filter(np.random.default_rng(0).random(shape), 9)
    fixed += 0.2 * ndimage.zoom(CAMERA, np.divide(shape, CAMERA.shape), order=1)
    moving = dl.Rigid(shape, 20, (30, -40)).resample(fixed)
    return lambda: dl.register(fixed, moving).resample(moving)


def design(shape):
    return partial(dl.design, [tiled(CAMERA, shape)], dl.Average(4), noise=0.01, steps=20)


def recover(name, operator, shape, **options):
    model = kept(name, partial(dl.design, [CAMERA], operator(CAMERA.shape), noise=0.01, **options))
    model = type(model)(**vars(model) | {"J": operator(shape)})
    return partial(model.recover, dl.observe(model.J, tiled(CAMERA, shape), 0.01), shape=shape)


OPERATORS = {
    "average": lambda shape: dl.Average(4),
    "blur": lambda shape: dl.Blur(2.0),
    "mask": lambda shape: dl.Mask(np.random.default_rng(0).random(shape) < 0.5),
}
JOBS = {job.__name__: job for job in (learn, learn_multimodal, predict, register, design)}
JOBS |= {f"recover_{name}": partial(recover, name, J) for name, J in OPERATORS.items()}
JOBS["recover_coupled"] = partial(recover, "coupled", OPERATORS["average"], method="sqp", steps=1)


def seconds_of(name, megapixels):
    rows = round((megapixels * 750_000) ** 0.5)
    if name != "learn_multimodal":
        JOBS[name]((120, 160))()  # loads the compiled kernels
    return timed(JOBS[name]((rows, rows * 4 // 3)), patience=0)[0]


def rows():
    script = "import sys; sys.path.insert(0, sys.argv[1]); from parts.size import seconds_of; "
    with tempfile.TemporaryDirectory() as os.environ["DLKIT_MODELS"]:
        for name, megapixels in product(JOBS, (1.2, 12)):
            megapixels /= 10 if name == "recover_coupled" else 1  # or it would take ten minutes
            call = f"{script}print(seconds_of({name!r}, {megapixels}))"
            _, megabytes, output = process(sys.executable, "-c", call, Path(__file__).parents[1])
            yield row(name, f"{megapixels:g} megapixels", float(output), megabytes=megabytes)
