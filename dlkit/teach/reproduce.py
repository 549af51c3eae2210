"""The papers' figures and tables by name, each with its experiment and its view."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dlkit.experiments import design
from dlkit.experiments.alignment import m_figure_4, m_table_1
from dlkit.experiments.correspondence import m_figure_1
from dlkit.experiments.noise import m_figure_2, m_figure_3
from dlkit.teach.figure import Sheet
from dlkit.teach.text import Table
from dlkit.teach.views import coupled, inverse, robust

RESULTS: dict[str, tuple[Callable[[], Any], Callable[[Any], Sheet | Table]]] = {
    "m-figure-1": (m_figure_1, coupled.correspondence),
    "m-figure-2": (m_figure_2, robust.sigma_sweep),
    "m-figure-3": (m_figure_3, robust.sigma_sweep),
    "m-figure-4": (m_figure_4, robust.example),
    "m-table-1": (m_table_1, robust.comparison),
    "d-figure-1": (design.d_figure_1, inverse.sparsity),
    "d-figure-2": (design.d_figure_2, inverse.recovery),
    "d-figure-3": (design.d_figure_3, inverse.convergence),
    "d-figure-4": (design.d_figure_4, inverse.recovery),
    "d-figure-5": (design.d_figure_5, inverse.convergence),
    "d-figure-6": (design.d_figure_6, inverse.before_and_after),
    "d-table-1": (design.d_table_1, inverse.table),
    "d-table-2": (design.d_table_2, inverse.table),
    "d-table-3": (design.d_table_3, inverse.table),
    "d-table-4": (design.d_table_4, inverse.table),
}


def reproduce(name: str, folder: Path) -> Path:
    """Run one experiment at full size, and write NAME.png or NAME.csv."""
    experiment, view = RESULTS[name]
    shown = view(experiment())
    path = folder / f"{name}{shown.suffix}"
    shown.save(path)
    return path
