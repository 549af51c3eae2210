"""Write one small model of each kind, and what it gives. Run this once for each format version.

The files of earlier versions stay as they are: they show that today's dlkit still reads them.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import dlkit as dl
from dlkit.core.container import VERSION
from dlkit.multimodal import baselines, model
from dlkit.multimodal.pairs import Pairs
from dlkit.multimodal.prediction import stages
from dlkit.multimodal.prediction.chain import fit_chain
from dlkit.multimodal.prediction.training import SIZE, TrainingSet

ROWS, COLUMNS = np.indices((40, 48))
SOURCE = np.sin(ROWS * COLUMNS / 90) + np.cos(ROWS / 3 + COLUMNS**2 / 200)
TARGET = 100 * np.abs(SOURCE)
SMALL = SOURCE[:12, :12]
MATRIX = np.sin(np.arange(60 * 144) ** 1.3).reshape(60, 144)


def response(z):
    return np.arcsinh(z), (1 + z * z) ** -0.5, -z * (1 + z * z) ** -1.5


OWN = {"design-matrix": MATRIX, "design-response": dl.Sensor(dl.Average(2), response)}


def design(J, images):
    patch = 4 if J is MATRIX else 6
    return dl.design(images, J, noise=0.02, n_atoms=12, patch=patch, steps=2)


def multimodal():
    with mock.patch.object(stages, "N_ATOMS", 2):
        chain = (stages.learn_lookup, partial(stages.learn_stage, spacings=(2,)))
        fit = fit_chain(training(300), chain)
    lookup, stage = fit.steps
    fit = replace(fit, steps=(lookup, replace(stage, W=stage.W.round(2))))  # so that it compresses
    trust = {"confidence": [1.0 * (SOURCE > 0)], "left_out": True, "held_out": {"ridge": 0.5}}
    return model.MultimodalModel(**vars(fit), **trust)


def training(count):
    return TrainingSet.of(Pairs.of(SOURCE, TARGET, SIZE), count=count)


def trained():
    problem = dl.noisy_problem(dl.Average(2), dl.Average(2)(SMALL), 4, alpha=0.01, eps=1e-3)
    return dl.train_dictionary(problem, SMALL, dl.dct_atoms(4, 6), steps=2)


CROPS = [SOURCE[n : n + 12, n : n + 12] for n in range(0, 24, 4)]
MASK = dl.Mask((ROWS * 3 + COLUMNS**2) % 5 < 3)
MAKERS = {
    "dictionary": lambda: dl.learn(dl.extract_patches(SOURCE, 3), 4, epochs=1),
    "robust": lambda: dl.learn_gaussian_em(dl.extract_patches(SOURCE, 4, count=100), 8),
    "coupled": lambda: dl.learn_coupled(SOURCE, TARGET, size=(3, 4), n_atoms=6, epochs=1),
    "multimodal": multimodal,
    "predictor": lambda: fit_chain(training(6), [baselines.learn_nearest]),
    "rigid": lambda: dl.Rigid((40, 48), 30.0, (1.5, -2.0)),
    "registration": lambda: dl.register(SOURCE, SOURCE[3:, 5:]),
    "trained": trained,
    "design-average": lambda: design(dl.Average(2), [SOURCE]),
    "design-blur": lambda: design(dl.Blur(0.8), [SOURCE]),
    "design-mask": lambda: design(MASK, [SOURCE]),
    "design-sensor": lambda: design(dl.Sensor(dl.Average(2), dl.Saturation(3.0)), [SOURCE]),
    "design-response": lambda: design(OWN["design-response"], [SOURCE]),
    "design-matrix": lambda: design(MATRIX, CROPS),
}


def use(fitted):
    """What a model is for, on a fixed input."""
    if hasattr(fitted, "recover"):
        image = SMALL if getattr(fitted.J, "shape", None) == SMALL.shape else SOURCE
        return fitted.recover(fitted.J(image))[:12, :12]
    if hasattr(fitted, "predict"):
        return fitted.predict(SMALL)
    if hasattr(fitted, "resample"):
        return fitted.resample(SOURCE)[14:26, 18:30]
    return fitted.atoms


if __name__ == "__main__":
    folder = Path(__file__).parent / f"version-{VERSION}"
    folder.mkdir()
    models = {name: make() for name, make in MAKERS.items()}
    for name, fitted in models.items():
        fitted.save(folder / f"{name}.npz")
    np.savez_compressed(folder / "results.npz", **{name: use(m) for name, m in models.items()})
