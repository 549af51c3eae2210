"""The two kinds of panel in a figure: a picture and a plot.

A panel has a frame (axes, scales, legend), drawn once, and content, which a slider redraws.
"""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgb
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array, Flags
from dlkit.images.patches import Size
from dlkit.teach.layers import COLOURS, Layer

Limits = tuple[float, float]


class Panel:
    """`key` holds all that its frame depends on; `width` is relative to its neighbours'."""

    def __init__(self, title: str, layers: tuple[Layer, ...], key: tuple, width: float) -> None:
        self.title, self.layers, self.key, self.width = title, layers, key, width

    def draw(self, ax: Axes, first: Any) -> None:
        """Draw the content. `first` is the panel that set this frame's scales."""
        for layer in self.layers:
            layer(ax)

    def frame(self, ax: Axes) -> None:
        """Draw the frame around the content."""
        if labels := ax.get_legend_handles_labels()[1]:
            # Below the axes, a legend hides nothing wherever a slider moves the curves.
            inches = -0.48 if ax.get_xlabel() else 0
            columns = max(1, int(18 * ax.bbox.width / ax.figure.dpi) // (max(map(len, labels)) + 6))
            ax.legend(
                loc="upper center",
                bbox_to_anchor=(0.5, 0),
                bbox_transform=ax.transAxes
                + ScaledTranslation(0, inches, ax.figure.dpi_scale_trans),
                ncols=columns,
                frameon=False,
                fontsize=9,
                handlelength=1.6,
                columnspacing=1,
                borderaxespad=0.1,
            )


class Picture(Panel):
    """An image between `limits` (None: those of its first showing). `bar` labels a colour bar."""

    def __init__(
        self,
        image: ArrayLike,
        title: str = "",
        *layers: Layer,
        limits: Limits | None = (0, 1),
        colours: str = "gray",
        bar: str | None = None,
        width: float = 1,
    ) -> None:
        self.image, self.colours, self.bar = np.asarray(image), colormaps[colours], bar
        self.limits = limits or (float(np.nanmin(self.image)), float(np.nanmax(self.image)))
        super().__init__(title, layers, (self.image.shape, limits, colours, bar), width)

    def draw(self, ax: Axes, first: "Picture") -> None:
        if self.image.ndim == 2:
            shown = self.colours(Normalize(*first.limits)(self.image / 1.0), bytes=True)
        else:
            shown = self.image
        blocky = self.image.ndim == 3 or max(shown.shape) <= 128  # tiles of atoms, or few pixels
        ax.imshow(shown, interpolation="nearest" if blocky else "auto")
        super().draw(ax, first)

    def frame(self, ax: Axes) -> None:
        ax.set_axis_off()
        if self.bar is not None:
            scale = ScalarMappable(Normalize(*self.limits), self.colours)
            beside = ax.inset_axes((1.03, 0, 0.04, 1))
            ax.figure.colorbar(scale, cax=beside, label=self.bar).ax.tick_params(labelsize=9)
        super().frame(ax)


class Plot(Panel):
    """Layers on labelled axes. `log` is "x", "y" or "xy"; `equal` makes circles round."""

    def __init__(
        self,
        title: str,
        *layers: Layer,
        x: str,
        y: str,
        xlim: Limits | None = None,
        ylim: Limits | None = None,
        log: str = "",
        equal: bool = False,
        width: float = 1.3,
    ) -> None:
        super().__init__(title, layers, (x, y, xlim, ylim, log, equal), width)

    def frame(self, ax: Axes) -> None:
        x, y, xlim, ylim, log, equal = self.key
        ax.set(**{f"{axis}scale": "log" for axis in log})
        ax.set(xlabel=x, ylabel=y, xlim=xlim, ylim=ylim, aspect="equal" if equal else "auto")
        ax.tick_params(which="both", labelsize=9)
        ax.spines[["top", "right"]].set_visible(False)
        super().frame(ax)


def signed(
    image: ArrayLike, title: str, limit: float, bar: str | None = "", **more: Any
) -> Picture:
    """Values of either sign: blue below zero, white at zero and red above."""
    return Picture(image, title, limits=(-limit, limit), colours="RdBu_r", bar=bar, **more)


def atoms(
    D: Array,
    title: str = "",
    size: Size | None = None,
    *,
    marked: Flags | None = None,
    columns: int | None = None,
    width: float = 1,
) -> Picture:
    """The columns of D as tiles of `size`, each at full contrast with zero as mid-grey.

    A column that holds two tiles, such as a stacked atom, shows one above the other. `marked`
    columns get an orange border.
    """
    side = math.isqrt(len(D))
    across = checks.pair("size", size or (side if side**2 == len(D) else (1, len(D))))[1]
    peaks = np.abs(D).max(axis=0)
    grey = (0.5 + 0.45 * D / np.where(peaks > 0, peaks, 1)).T.reshape(D.shape[1], -1, across)
    count, down = len(grey), grey.shape[1]
    columns = columns or min(count, math.ceil(math.sqrt(count * down / across)))
    tiles = np.ones((math.ceil(count / columns) * columns, down + 2, across + 2, 3))
    if marked is not None:
        tiles[np.flatnonzero(marked)] = to_rgb(COLOURS["orange"])
    tiles[:count, 1:-1, 1:-1] = grey[..., None]
    mosaic = tiles.reshape(-1, columns, *tiles.shape[1:]).swapaxes(1, 2)
    pixels = np.round(255 * mosaic.reshape(-1, columns * (across + 2), 3)).astype(np.uint8)
    return Picture(pixels, title, width=width)
