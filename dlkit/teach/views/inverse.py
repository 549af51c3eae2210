"""Paper D's figures and tables."""

from typing import Any

import numpy as np

from dlkit.core.arrays import Array
from dlkit.experiments.design import Sparsity
from dlkit.experiments.trial import Trial
from dlkit.inverse.risk import psnr
from dlkit.teach import Picture, Sheet, Table, atoms, rule, show
from dlkit.teach.views.inverse_results import loss_curve


def sparsity(kkt: Sparsity) -> Sheet:
    """Figure 1."""
    edges = np.cumsum([0, *kkt.sizes]) - 0.5
    look: dict[str, Any] = {"colour": "orange", "style": "-"}
    rules = [rule(**{axis: edge}, **look) for edge in edges[1:-1] for axis in "xy"]

    def name_blocks(ax: Any) -> None:
        for centre, name in zip((edges[:-1] + edges[1:]) / 2, ("δu", "δD", "δλ"), strict=True):
            ax.text(centre, 1.01 * edges[-1], name, ha="center", va="top")

    title = f"KKT matrix: {kkt.matrix.shape[0]:,} unknowns, {kkt.matrix.nnz:,} nonzeros in black"
    return show(Picture(kkt.matrix.toarray() == 0, title, *rules, name_blocks, width=2), height=6.8)


def recovery(trial: Trial) -> Sheet:
    """Figures 2 and 4."""
    truth, estimate = trial.study.validate[0], trial.after[0]
    error = (estimate - truth) ** 2
    limits = (0, float(np.percentile(error, 99.5)))
    return show(
        *_truth_and_data(trial),
        _scored(estimate, truth, "Trained dictionary"),
        Picture(error, "Squared error", limits=limits, colours="magma", bar=""),
    )


def convergence(trial: Trial) -> Sheet:
    """Figures 3 and 5."""
    solved = trial.history[0] * (1 - trial.training_reduction)
    title = f"{trial.study.name}, {trial.start} start: {trial.solver}"
    return show(loss_curve(trial.history, title, rule(y=solved, label="last, solved afresh")))


def before_and_after(trial: Trial) -> Sheet:
    """Figure 6."""
    truth = trial.study.validate[0]
    return show(
        [*_truth_and_data(trial), _scored(trial.study.baseline[0], truth, "Tikhonov")],
        [
            _scored(trial.before[0], truth, f"Starting dictionary ({trial.start})"),
            _scored(trial.after[0], truth, "Trained dictionary"),
            atoms(trial.atoms, "Trained atoms", trial.study.patch),
        ],
    )


def table(trials: list[Trial]) -> Table:
    """Tables 1 to 4. Percentages are loss reductions, and decibels are validation PSNR."""
    return Table([_table_row(trial) for trial in trials])


def _table_row(trial: Trial) -> dict[str, Any]:
    study, each = trial.study, 100 * trial.reductions
    spread = {"sd %": each.std(ddof=1), "worst %": each.min()} if len(each) > 2 else {}
    percentages = {
        "training %": 100 * trial.training_reduction,
        "validation %": 100 * trial.validation_reduction,
    }
    return {
        "images": study.name,
        "trained on": "{} of {}x{}".format(*study.train.shape),
        "start": "{} {}x{}".format(trial.start, *trial.atoms.shape),
        "solver": trial.solver,
        "paper %": trial.paper and "{} / {}".format(*trial.paper),
        **{name: f"{value:.1f}" for name, value in percentages.items()},
        **{f"{name} dB": f"{value:.2f}" for name, value in trial.psnr.items()},
        "alpha": None if trial.problem.noiseless else trial.problem.alpha,
        "beta": trial.problem.beta,
        **{name: f"{value:.1f}" for name, value in spread.items()},
    }


def _truth_and_data(trial: Trial) -> list[Picture]:
    truth, data = trial.study.validate[0], trial.study.data[1][0]
    return [
        Picture(truth, "True image", limits=(0, truth.max())),
        Picture(data, "Data, {} x {}".format(*data.shape), limits=(0, truth.max())),
    ]


def _scored(estimate: Array, truth: Array, name: str) -> Picture:
    return Picture(estimate, f"{name}\n{psnr(estimate, truth):.2f} dB", limits=(0, truth.max()))
