"""Things to draw on a panel. A layer is any function that draws on matplotlib axes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

Layer = Callable[[Axes], Any]

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
COLOURS = {
    "blue": "#0072B2",
    "orange": "#E69F00",
    "green": "#009E73",
    "red": "#D55E00",
    "purple": "#CC79A7",
    "sky": "#56B4E9",
    "black": "#000000",
    "grey": "#8C8C8C",
}


def line(x: Any, y: Any, label: str = "", colour: str = "blue", style: str = "-") -> Layer:
    """A curve. `style` is a matplotlib format without a colour, such as "--" or "o-"."""
    return lambda ax: ax.plot(x, y, style, label=label, color=COLOURS[colour], markersize=4)


def points(
    x: Any, y: Any, label: str = "", colour: str = "red", marker: str = "o", size: float = 8
) -> Layer:
    """Markers; small ones are translucent, so that a cloud shows its density."""
    look: dict[str, Any] = {"color": COLOURS[colour], "alpha": 0.5 if size < 4 else 1}
    return lambda ax: ax.plot(x, y, marker, label=label, markersize=size, **look)


def stems(values: ArrayLike, label: str = "", colour: str = "blue") -> Layer:
    """A vector entry by entry, with a dot on each entry that is not zero."""
    heights = np.asarray(values)
    used = np.flatnonzero(heights)
    path = np.column_stack([0 * used, heights[used], np.full(len(used), np.nan)]).ravel()

    def draw(ax: Axes) -> None:
        ax.plot([0, len(heights) - 1], [0, 0], color=COLOURS["grey"], linewidth=0.8)
        ax.plot(np.repeat(used, 3), path, color=COLOURS[colour], linewidth=1.2)
        ax.plot(used, heights[used], "o", label=label, color=COLOURS[colour], markersize=3.5)

    return draw


def bars(values: dict[str, float], colour: str = "blue", form: str = "%.3g") -> Layer:
    """Named bars, each with its value."""
    return lambda ax: ax.bar_label(
        ax.bar(list(values), list(values.values()), color=COLOURS[colour], width=0.6),
        fmt=form,
        padding=2,
    )


def histogram(values: ArrayLike, edges: Any, label: str = "", colour: str = "blue") -> Layer:
    """Counts between `edges`; values beyond them are counted in the outermost bins."""
    counts = np.histogram(np.clip(values, edges[0], edges[-1]), edges)[0]
    x, y = np.repeat(edges, 2), np.pad(np.repeat(counts, 2), 1)
    return lambda ax: ax.fill(x, y, label=label, color=COLOURS[colour], alpha=0.6, linewidth=0)


def rule(
    *,
    x: float | None = None,
    y: float = 0,
    label: str = "",
    colour: str = "grey",
    style: str = "--",
) -> Layer:
    """A line across the panel: upright at `x`, or else level at `y`."""
    look: dict[str, Any] = {"label": label, "color": COLOURS[colour], "linestyle": style, "lw": 1.2}
    return lambda ax: ax.axhline(y, **look) if x is None else ax.axvline(x, **look)


def band(low: float, high: float, label: str = "", *, upright: bool = False) -> Layer:
    """Shade the heights from `low` to `high`, or that range of x if `upright`."""
    look: dict[str, Any] = {"label": label, "color": COLOURS["sky"], "alpha": 0.25, "linewidth": 0}
    return lambda ax: (ax.axvspan if upright else ax.axhspan)(low, high, **look)


def arrows(
    vectors: ArrayLike, names: Sequence[str] = (), colour: str = "black", start: Any = (0, 0)
) -> Layer:
    """The columns of a (2, n) matrix as arrows from `start`, named at their tips."""
    columns = np.reshape(vectors, (2, -1))
    tails = np.broadcast_to(np.reshape(start, (2, -1)), columns.shape)
    look: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.008}

    def draw(ax: Axes) -> None:
        ax.quiver(*tails, *columns, color=COLOURS[colour], zorder=3, minlength=0, **look)
        for name, tail, vector in zip(names, tails.T, columns.T, strict=False):
            beyond = 11 * vector / (np.linalg.norm(vector) or 1)
            place: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "center"}
            ax.annotate(name, tail + vector, beyond, color=COLOURS[colour], **place)

    return draw


def boxes(corners: ArrayLike, size: Any, colour: str = "orange") -> Layer:
    """Outlines, on a picture, of patches of `size` whose top-left (row, column) are `corners`."""
    rows, columns = np.broadcast_to(size, 2)
    return lambda ax: [
        ax.add_patch(
            Rectangle(
                (left - 0.5, top - 0.5), columns, rows, fill=False, ec=COLOURS[colour], lw=1.8
            )
        )
        for top, left in np.reshape(corners, (-1, 2))
    ]
