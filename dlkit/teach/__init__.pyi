from .exercises import check
from .figure import Sheet, show
from .layers import (
    arrows,
    band,
    bars,
    boxes,
    histogram,
    line,
    points,
    rule,
    stems,
)
from .own_files import files_in, uploads
from .panels import Picture, Plot, atoms, signed
from .sliders import slider
from .text import Table, source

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
