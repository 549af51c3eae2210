"""How a recovered image, a trained dictionary and a designed one show themselves."""

from typing import Any

import numpy as np

from dlkit.core.arrays import Array
from dlkit.inverse.design.model import DESIGNED, Design
from dlkit.inverse.design.rivals import ORDINARY
from dlkit.inverse.forward import Reconstruction
from dlkit.inverse.training import Training
from dlkit.teach import Picture, Plot, Sheet, atoms, line, rule, show

COLOURS = {"spline": "grey", "Tikhonov": "green", "TV": "purple", ORDINARY: "orange"}


def reconstruction(result: Reconstruction) -> Sheet:
    image = result.image.reshape(-1, *result.image.shape[-2:])[0]
    title = "Recovered image" if result.image.ndim == 2 else "First recovered image"
    curve = line(np.arange(len(result.history)), np.maximum(result.history, 1e-16), style="o-")
    verdict = "Converged" if result.converged else "Not converged"
    return show(
        Picture(image, title, limits=None, bar=""),
        Plot(verdict, curve, x="step", y="max|g| / α", log="y"),
    )


def training(fit: Training) -> Sheet:
    tiles = atoms(fit.atoms, f"{fit.atoms.shape[1]} trained atoms", fit.patch)
    return show(tiles, loss_curve(fit.history, "Training"))


def design(model: Design) -> Sheet:
    steps, _, decibels = model.validation.T
    ours = line(steps, decibels, f"designed {model.scores[DESIGNED]:.2f}", style="o-")
    baselines = [
        rule(y=score, label=f"{name.split()[0]} {score:.2f}", colour=COLOURS[name])
        for name, score in model.scores.items()
        if name != DESIGNED
    ]
    # Each step sees other crops, so a single loss mostly tells how hard those were.
    groups = [part for part in np.array_split(np.arange(len(model.history)), 12) if len(part)]
    means = line([1 + part.mean() for part in groups], [model.history[p].mean() for p in groups])
    return show(
        atoms(model.atoms, f"{model.atoms.shape[1]} designed atoms"),
        Plot("Training", means, x="step", y="loss per pixel", width=0.9),
        Plot("Validation", ours, *baselines, x="step", y="PSNR, dB"),
        height=4.2,
    )


def loss_curve(history: Array, title: str, *more: Any) -> Plot:
    curve = line(np.arange(len(history)), history, "each iterate" if more else "", style="o-")
    return Plot(title, curve, *more, x="step", y="training loss", width=2)
