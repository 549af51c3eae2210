"""The accuracy of `design` against its baselines.

python tests/benchmarks/design.py [CASE ...] [--seeds 0 1 2] [--scan FILE.npz]

--scan adds a case for an MRI that is not bundled: 18 "slices" with grey values up to 255.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import skimage

import dlkit as dl
from dlkit.experiments import scenes

BASELINES = ("spline", "Tikhonov", "TV", "ordinary dictionary")


def text():
    return [scenes.rendered_text(512, seed=0)], {"": [scenes.rendered_text(256, seed=1)]}


def texture():
    brick = dl.datasets.photograph("brick")
    return [brick[256:]], {"": [brick[:256]]}


def mri(slices=None):
    slices = dl.datasets.mri() if slices is None else slices
    return list(slices[2:9:2]), {"": list(slices[10:17:2])}


def single_scan(path):
    with np.load(path) as stacks:
        return mri(stacks["slices"] / 255)


def photographs():
    data = skimage.data
    colour = [data.astronaut(), data.coffee(), data.rocket(), data.stereo_motorcycle()[0]]
    train = [*map(skimage.color.rgb2gray, colour), data.coins() / 255, data.brick() / 255]
    names = ("camera", "chelsea", "text")
    return train, {name: [scenes.middle(dl.datasets.photograph(name), 256, 256)] for name in names}


def tiles(images):
    """The same split, cut into 32 x 32 tiles that are not blank."""

    def cut(images, count):
        X = np.hstack([dl.extract_patches(image, 32, count=count) for image in images])
        return list(X.T[X.std(axis=0) > 0.05][:count].reshape(-1, 32, 32))

    train, test = images()
    return cut(train, 300), {"": cut(test[""], 16)}


def pages():
    """Text in pages of one size, which a mask needs."""
    return [scenes.rendered_text(256, seed) for seed in (0, 2, 3, 4)], text()[1]


average, blur = dl.Average(4), dl.Blur(2.0)
half = dl.Mask(np.random.default_rng(0).random((256, 256)) < 0.5)
tomography = scenes.projections(32, np.linspace(-45, 45, 10))

# name: images, J, noise
CASES = {
    "text": (text, average, 0.01),
    "texture": (texture, average, 0.01),
    "mri": (mri, average, 0.01),
    "photographs": (photographs, average, 0.01),
    "mri-blur": (mri, blur, 0.01),
    "text-blur": (text, blur, 0.01),
    "mri-missing": (mri, half, 0.01),
    "text-missing": (pages, half, 0.01),
    "mri-quiet": (mri, average, 0.001),
    "mri-noisy": (mri, average, 0.05),
    "text-noisy": (text, average, 0.05),
    "mri-saturated": (mri, dl.Sensor(average, dl.Saturation(0.5)), 0.01),
    "texture-tomography": (lambda: tiles(texture), tomography, 0.005),
    "text-tomography": (lambda: tiles(text), tomography, 0.005),
}


def measure(case, seed):
    """For each test set: the mean PSNR of each baseline and of the design, and CPU seconds."""
    images, J, noise = CASES[case]
    (train, tests), start = images(), time.process_time()
    model = dl.design(train, J, noise=noise, seed=seed)
    seconds, results = time.process_time() - start, {}
    for name, truths in tests.items():
        data = dl.observe(model.J, truths, noise, seed=100 + seed)
        found = [model.baseline(b, data) if b in model.scores else None for b in BASELINES]
        results[name] = [
            np.nan if x is None else np.mean(list(map(dl.psnr, x, truths)))
            for x in (*found, model.recover(data))
        ] + [seconds]
    return results


def table(cases, seeds):
    print("case", *BASELINES, "design", "above classical", "above ordinary", "CPU s", sep=" | ")
    for case in cases:
        runs = [measure(case, seed) for seed in seeds]
        for name in runs[0]:
            *classical, ordinary, ours, seconds = np.mean([run[name] for run in runs], axis=0)
            row = (
                *classical,
                ordinary,
                ours,
                ours - np.nanmax(classical),
                ours - ordinary,
                seconds,
            )
            print(f"{case} {name}", *(f"{value:.3f}" for value in row), sep=" | ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}, single-scan")
    parser.add_argument("--scan", type=Path)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments = parser.parse_args()
    if arguments.scan:
        CASES["single-scan"] = (lambda: single_scan(arguments.scan), average, 0.01)
    table(arguments.cases or CASES, arguments.seeds)
