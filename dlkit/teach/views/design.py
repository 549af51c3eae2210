"""How a designed dictionary shows itself."""

import numpy as np

from dlkit.inverse.model import DESIGNED, Design
from dlkit.inverse.rivals import ORDINARY
from dlkit.teach import Plot, Sheet, atoms, line, rule, show

COLOURS = {"spline": "grey", "Tikhonov": "green", "TV": "purple", ORDINARY: "orange"}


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
