"""Time and peak memory on 12 megapixels, against a tenth as many. Needs Linux or macOS.

python tests/benchmarks/size.py [JOB ...]

Each run is a new process, and its peak counts Python, the libraries and the float64 inputs.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

import dlkit as dl

LIGHT, NUCLEI = (stack[9] for stack in dl.datasets.microscopy())
CAMERA = dl.datasets.photograph("camera")
MODELS = Path(tempfile.gettempdir()) / "dlkit-size-models"


def tiled(image, shape):
    return np.pad(
        image[: shape[0], : shape[1]],
        [(0, max(0, n - m)) for n, m in zip(shape, image.shape, strict=True)],
        "symmetric",
    )


def kept(name, make):
    """A model from a small image, made once so that only its use is measured."""
    MODELS.mkdir(exist_ok=True)
    if not (MODELS / name).exists():
        make().save(MODELS / name)
    return dl.load(MODELS / name)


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


def measure(name, megapixels):
    rows = round((megapixels * 750_000) ** 0.5)
    if name != "learn_multimodal":
        JOBS[name]((120, 160))()  # loads the compiled kernels
    work = JOBS[name]((rows, rows * 4 // 3))
    start, cpu = time.perf_counter(), time.process_time()
    work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    print(
        f"{name:17}{megapixels:5} megapixels: {time.perf_counter() - start:6.1f} s, "
        f"{time.process_time() - cpu:7.2f} s of CPU, {peak / 1e9:.2f} GB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--megapixels", type=float, help="measure this one size")
    options = parser.parse_args()
    for name in options.jobs or JOBS:
        if options.megapixels:
            measure(name, options.megapixels)
        else:
            for size in ("1.2", "12"):
                subprocess.run([sys.executable, __file__, name, "--megapixels", size], check=True)
