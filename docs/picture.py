"""Draw the README's picture, from images that took no part in training: python docs/picture.py"""

from pathlib import Path

import numpy as np
from PIL import Image

import dlkit as dl
from dlkit import teach
from dlkit.core.arrays import Array
from dlkit.multimodal.baselines import BASELINES
from dlkit.multimodal.model import learn_predictor


def compared(rivals: dict[str, Array], ours: Array, truth: Array, name: str) -> list[teach.Picture]:
    """The best of the rivals, the dictionary and the truth, on one scale."""
    best = max(rivals, key=lambda rival: dl.psnr(rivals[rival], truth))
    estimates = {best[0].upper() + best[1:]: rivals[best], "Dictionary": ours}
    images = {f"{method}: {dl.psnr(x, truth):.1f} dB": x for method, x in estimates.items()}
    limits = 0, float(np.quantile(truth, 0.98))
    return [teach.Picture(x, title, limits=limits) for title, x in (images | {name: truth}).items()]


def prediction() -> list[teach.Picture]:
    """Paper M: the left half of a frame trains, and a square of its right half is shown."""
    light, nuclei = (stack[9] for stack in dl.datasets.microscopy())
    train, source, truth = (light[:, :288], nuclei[:, :288]), light[:, 330:540], nuclei[:, 330:540]
    rivals = {name: learn_predictor(*train, name).predict(source) for name in BASELINES}
    ours = dl.learn_multimodal(*train).predict(source)
    given = teach.Picture(source, "Given: cells in plain light")
    return [given, *compared(rivals, ours, truth, "Their true nuclei")]


def recovery() -> list[teach.Picture]:
    """Paper D: four slices train, and one from the other side of the head is shown."""
    slices, J = dl.datasets.mri(), dl.Average(4)
    model = dl.design(list(slices[2:9:2]), J, noise=0.01)
    truth = slices[12, 40:216, 40:216]
    data = dl.observe(J, truth, 0.01)
    rivals = {name: model.baseline(name, data) for name in ("spline", "Tikhonov", "TV")}
    panels = compared(rivals, model.recover(data), truth, "The true slice")
    return [teach.Picture(data, "Given: 4 × 4 means of an MRI", limits=panels[0].limits), *panels]


path = Path(__file__).with_suffix(".png")
teach.show(prediction(), recovery()).save(path)
Image.open(path).convert("L").save(path, optimize=True)
