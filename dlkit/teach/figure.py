"""Lay panels out as one figure, and redraw only their content when they change."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from dlkit.teach.panels import Panel, Picture

Row = Sequence[Panel]
Panels = Panel | Row | Sequence[Row]

WIDEST, PER_PANEL = 9.6, 3.3  # inches
DPI = 100
LAYOUT = ConstrainedLayoutEngine(h_pad=0.06, w_pad=0.08)


class Sheet:
    """A figure of one panel, one row of panels or several rows. It shows itself in a notebook."""

    suffix = ".png"

    def __init__(self, panels: Panels, height: float | None = None) -> None:
        self.height = height
        self._lay_out(as_rows(panels))

    def update(self, panels: Panels) -> None:
        """Show new content on the same scales, unless the panels ask for another frame."""
        rows = as_rows(panels)
        if _keys(rows) != _keys(self._first):
            self._lay_out(rows)
            return
        for ax, panel, first in zip(self._axes, _flat(rows), _flat(self._first), strict=True):
            for artist in _content(ax):
                artist.remove()
            ax.containers.clear()
            ax.title.set_text(panel.title)
            panel.draw(ax, first)
        self._paint()

    def save(self, path: Path) -> None:
        path.write_bytes(self._repr_png_())

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        pixels = Image.fromarray(np.asarray(self._canvas.buffer_rgba())).convert("RGB")
        pixels.save(png, "png", compress_level=1)
        return png.getvalue()

    def _lay_out(self, rows: list[Row]) -> None:
        figure = Figure()
        canvas, axes = FigureCanvasAgg(figure), compose(figure, rows, self.height)
        figure.draw_without_rendering()
        LAYOUT.execute(figure)  # a second pass settles panels of fixed aspect
        figure.set_layout_engine("none")
        changing = [artist for ax in axes for artist in (*_content(ax), ax.title)]
        for artist in changing:
            artist.set_visible(False)
        canvas.draw()
        for artist in changing:
            artist.set_visible(True)
        self._first, self._axes, self._canvas = rows, axes, canvas
        self._background = canvas.copy_from_bbox(figure.bbox)
        self._paint()

    def _paint(self) -> None:
        self._canvas.restore_region(self._background)
        for ax in self._axes:
            for artist in (*sorted(_content(ax), key=Artist.get_zorder), ax.title):
                ax.draw_artist(artist)


def show(*panels: Panel | Row, height: float | None = None) -> Sheet:
    """A still figure of panels side by side, or of lists of them, one list per row."""
    return Sheet(panels, height)  # type: ignore[arg-type]


def compose(figure: Figure, rows: list[Row], height: float | None) -> list[Axes]:
    """Size an empty figure, and draw each panel on axes of its own."""
    width = min(WIDEST, PER_PANEL * max(sum(panel.width for panel in row) for row in rows))
    heights = [height or _height(row, width) for row in rows]
    figure.set(size_inches=(width, sum(heights)), dpi=DPI, layout_engine=LAYOUT, facecolor="white")
    strips, axes = figure.subfigures(len(rows), squeeze=False, height_ratios=heights)[:, 0], []
    for strip, row in zip(strips, rows, strict=True):
        ratios = [panel.width for panel in row]
        axes += list(strip.subplots(1, len(row), squeeze=False, width_ratios=ratios)[0])
    for ax, panel in zip(axes, _flat(rows), strict=True):
        panel.draw(ax, panel)
        panel.frame(ax)
        ax.set_title(panel.title, fontsize=10, y=1)
        ax.autoscale(False)
    return axes


def _height(row: Row, width: float) -> float:
    """Inches for a row: what its pictures need at their widths, and at least a plot's worth."""
    unit = min(width / sum(panel.width for panel in row), PER_PANEL)
    needs = [
        0.5 + min(0.92 * unit * panel.width * panel.image.shape[0] / panel.image.shape[1], 4)
        if isinstance(panel, Picture)
        else 3.5
        for panel in row
    ]
    return max(needs)


def as_rows(panels: Panels) -> list[Row]:
    if isinstance(panels, Panel):
        return [[panels]]
    return [panels] if isinstance(panels[0], Panel) else list(panels)  # type: ignore[list-item,arg-type]


def _flat(rows: list[Row]) -> list[Panel]:
    return [panel for row in rows for panel in row]


def _keys(rows: list[Row]) -> list[list[tuple]]:
    return [[panel.key for panel in row] for row in rows]


def _content(ax: Axes) -> list[Artist]:
    return [*ax.images, *ax.patches, *ax.collections, *ax.lines, *ax.texts]
