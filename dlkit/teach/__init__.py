"""The teaching kit: figures, sliders, exercises, and the library's own source on the page."""

from dlkit.teach.exercises import check
from dlkit.teach.figure import Sheet, show
from dlkit.teach.layers import (
    arrows,
    band,
    bars,
    boxes,
    contours,
    histogram,
    line,
    points,
    rule,
    stems,
)
from dlkit.teach.panels import Picture, Plot, atoms, signed
from dlkit.teach.sliders import slider
from dlkit.teach.text import Table, source
from dlkit.teach.uploads import files_in, uploads

__all__ = [
    "Picture",
    "Plot",
    "Sheet",
    "Table",
    "arrows",
    "atoms",
    "band",
    "bars",
    "boxes",
    "check",
    "contours",
    "files_in",
    "histogram",
    "line",
    "points",
    "rule",
    "show",
    "signed",
    "slider",
    "source",
    "stems",
    "uploads",
]
