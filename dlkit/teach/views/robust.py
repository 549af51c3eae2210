"""Paper M's Figures 2 to 4 and Table 1."""

from typing import Any

import numpy as np

from dlkit.core.arrays import Array
from dlkit.experiments.alignment import RAW, ROBUST, Comparison, Example
from dlkit.experiments.noise import SIZE, Sweep
from dlkit.experiments.perturbations import perturb
from dlkit.images.datasets import MICRONS_PER_PIXEL
from dlkit.teach import Picture, Plot, Sheet, Table, atoms, line, rule, show

MEASURES = {"ssr": "prediction SSR", "ssd": "registration by SSD", "mi": "registration by MI"}


def sigma_sweep(sweep: Sweep) -> Sheet:
    fit = sweep.learned
    learned = rule(x=fit.sigma1, label=f"learned σ₁ = {fit.sigma1:.3f}", colour="green")
    errors = Plot(
        "Prediction error on the unseen half",
        line(sweep.sigmas, sweep.ssr, "robust", style="o-"),
        rule(y=sweep.standard_ssr, label="standard", colour="red"),
        rule(y=sweep.clean_ssr, label="sound patches only", style=":"),
        learned,
        x="σ₁",
        y="SSR",
    )
    rejected = Plot(
        "Patches rejected",
        line(sweep.sigmas, sweep.rejected, style="o-"),
        rule(y=0.5, label="share that is noise", style=":"),
        learned,
        x="σ₁",
        y="share",
        ylim=(-0.03, 1.03),
    )
    return show(
        [Picture(sweep.source, "Source"), Picture(sweep.target, "Target")],
        [
            atoms(fit.start, f"Standard atoms: SSR {sweep.standard_ssr:.0f}", SIZE, columns=20),
            atoms(fit.atoms, f"Robust atoms: SSR {sweep.learned_ssr:.0f}", SIZE, columns=20),
        ],
        [errors, rejected],
    )


def overlay(target: Array, image: Array) -> Array:
    """The target in green and an image in magenta, each stretched; they add to white."""
    green, magenta = (
        np.clip((x - np.quantile(x, 0.3)) / np.ptp(np.quantile(x, [0.3, 0.995])), 0, 1)
        for x in (target, image)
    )
    return np.dstack([magenta, green, magenta])


def example(shown: Example) -> Sheet:
    target, brightest = shown.target, (0, float(np.quantile(shown.target, 0.995)))
    rows = [[Picture(shown.source, "Source"), Picture(target, "Target", limits=brightest)]]
    rows[0].append(Picture(overlay(target, target), "Green target + magenta match = white"))
    for name, image in shown.images.items():
        moved, valid = perturb(image, shown.truth)
        back = shown.found[name].resample(moved)
        title, limits = ("Not predicted", (0, 1)) if name == RAW else (name, brightest)
        rows.append(
            [
                Picture(image, title, limits=limits),
                Picture(overlay(target, moved * valid), "Moved"),
                Picture(overlay(target, back), f"Registered: {shown.errors[name]:.1f} px off"),
            ]
        )
    return show(*rows)


def comparison(result: Comparison) -> Table:
    cases = {(trial.method, trial.level): trial.scores for trial in result.trials}
    return Table(
        [
            _row(result, method, level, measure)
            for measure in MEASURES
            for (method, level), scores in cases.items()
            if measure in scores
        ]
    )


def _row(result: Comparison, method: str, level: float, measure: str) -> dict[str, Any]:
    scores = result.scores(method, level, measure)
    row = {
        "measure": MEASURES[measure] + ("" if measure == "ssr" else " (px)"),
        "method": method,
        "noise patches added": f"{level:.0%}",
        "mean": scores.mean(),
        "sd over pairs": scores.mean(axis=1).std(ddof=1),
        "median": np.median(scores),
        "mean (µm)": None if measure == "ssr" else scores.mean() * MICRONS_PER_PIXEL,
        "under 1 px": None if measure == "ssr" else f"{np.mean(scores < 1):.0%}",
    }
    if method == ROBUST:
        chosen = {each.sigma1 for each in result.trials if each.sigma1 and each.level == level}
        row["p against standard"] = result.p_value(level, measure)
        row["σ₁ chosen"] = " ".join(map(str, sorted(chosen)))
    return row
