"""The papers' figures and tables by name, each with its experiment and its view."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dlkit.experiments.correspondence import m_figure_1
from dlkit.teach.figure import Sheet
from dlkit.teach.text import Table
from dlkit.teach.views import coupled

RESULTS: dict[str, tuple[Callable[[], Any], Callable[[Any], Sheet | Table]]] = {
    "m-figure-1": (m_figure_1, coupled.correspondence),
}


def reproduce(name: str, folder: Path) -> Path:
    """Run one experiment at full size, and write NAME.png or NAME.csv."""
    experiment, view = RESULTS[name]
    shown = view(experiment())
    path = folder / f"{name}{shown.suffix}"
    shown.save(path)
    return path
