"""How a designed dictionary shows itself."""

import numpy as np

from dlkit.inverse.design import DESIGNED, Design
from dlkit.teach import Plot, Sheet, atoms, line, rule, show


def design(model: Design) -> Sheet:
    steps, _, decibels = model.validation.T
    baselines = [
        rule(y=score, label=f"{name} {score:.2f}", colour=colour)
        for (name, score), colour in zip(
            model.scores.items(),
            ["grey", "green", "purple", "orange"][5 - len(model.scores) :],
            strict=False,
        )
    ]
    ours = line(steps, decibels, f"designed {model.scores[DESIGNED]:.2f}", style="o-")
    # Each step sees other crops, so single losses mostly tell how hard those were.
    groups = np.array_split(np.arange(len(model.history)), min(16, len(model.history)) or 1)
    means = np.array(
        [(1 + part.mean(), model.history[part].mean()) for part in groups if len(part)]
    )
    return show(
        atoms(model.atoms, f"{model.atoms.shape[1]} designed atoms"),
        Plot("Training", line(*means.reshape(-1, 2).T), x="step", y="loss per pixel", width=0.9),
        Plot("Validation", ours, *baselines, x="step", y="PSNR, dB"),
        height=4.2,
    )
