"""Figures for a page that has no kernel: a slider becomes frames, which figures.js swaps.

A position is an index for each control. Frames are drawn on a grid of positions, thinned where
there would be too many, and at every value of each control while the others stay at their start.
"""

import hashlib
import io
import json
import math
from html import escape
from itertools import product
from pathlib import Path
from typing import Any

import ipywidgets as widgets
from PIL import Image

from dlkit.teach.figure import as_rows
from dlkit.teach.panels import Picture
from dlkit.teach.sliders import Slider

Position = tuple[int, ...]

LARGEST_GRID = 64
# WebP's options: a slider has many frames, and plots are sharper and smaller without loss.
STILL = {"quality": 92}
PICTURES = {"quality": 80, "method": 2}
PLOTS = {"lossless": True, "quality": 20, "method": 1}


def still_html(png: bytes, caption: str, site: Path) -> str:
    image = Image.open(io.BytesIO(png))
    return f"<figure>{_img(_save(image, STILL, site), caption, image.size)}</figure>"


def slider_html(slider: Slider, caption: str, site: Path) -> str:
    controls = list(slider.controls.values())
    start, grid = tuple(control.index for control in controls), thinned(controls)
    positions = set(product(*grid))
    for place, control in enumerate(controls):
        positions |= {(*start[:place], i, *start[place + 1 :]) for i in range(len(control.options))}
    frames = {_key(at): _frame(slider, at, caption, site) for at in sorted(positions)}
    data = {"labels": list(map(_labels, controls)), "grid": grid, "frames": frames}
    first, size = frames[_key(start)], Image.open(io.BytesIO(slider.still)).size
    return (
        f'<figure data-slider="{escape(json.dumps(data))}">'
        f'<form autocomplete="off">{"".join(map(_control, controls))}</form>'
        f"{_img(first['src'], first['alt'], size)}</figure>"
    )


def thinned(controls: list[Any]) -> list[list[int]]:
    """Indices for each control: its ends, its start, and as many more as fit; every button."""
    full = [set(range(len(control.options))) for control in controls]
    grid = [
        indices if _is_buttons(control) else {0, control.index, max(indices)}
        for control, indices in zip(controls, full, strict=True)
    ]
    while spare := [place for place, indices in enumerate(grid) if indices != full[place]]:
        place = min(spare, key=lambda place: len(grid[place]))
        indices = grid[place]
        if math.prod(map(len, grid)) * (len(indices) + 1) > LARGEST_GRID * len(indices):
            break
        indices.add(max(full[place], key=lambda i: min(abs(i - other) for other in indices)))
    return list(map(sorted, grid))


def _frame(slider: Slider, position: Position, caption: str, site: Path) -> dict[str, str]:
    values = {
        name: control.options[index] if _is_buttons(control) else control.options[index][1]
        for (name, control), index in zip(slider.controls.items(), position, strict=True)
    }
    rows = as_rows(slider.draw(**values))
    panels = [panel for row in rows for panel in row]
    slider.sheet.update(rows)
    image = Image.open(io.BytesIO(slider.sheet._repr_png_()))
    if any(isinstance(panel, Picture) for panel in panels):
        src = _save(image, PICTURES, site)
    else:
        src = _save(image.quantize(method=Image.Quantize.FASTOCTREE), PLOTS, site)
    titles = [panel.title for panel in panels if panel.title]
    return {"src": src, "alt": ". ".join([caption, *titles])}


def _save(image: Image.Image, options: dict, site: Path) -> str:
    """Named by content, so that a new build never changes the pictures of an earlier page."""
    webp = io.BytesIO()
    image.save(webp, "webp", **options)
    name = f"frames/{hashlib.sha256(webp.getvalue()).hexdigest()[:16]}.webp"
    (site / "frames").mkdir(parents=True, exist_ok=True)
    (site / name).write_bytes(webp.getvalue())
    return name


def _control(control: Any) -> str:
    name, labels = escape(control.description), list(map(escape, _labels(control)))
    if _is_buttons(control):
        buttons = "".join(
            f'<label><input type="radio" name="{name}" value="{index}"'
            f"{' checked' * (index == control.index)}>{label}</label>"
            for index, label in enumerate(labels)
        )
        return f'<div role="radiogroup" aria-label="{name}">{name} {buttons}</div>'
    return (
        f'<label>{name} <input type="range" max="{len(labels) - 1}" value="{control.index}" '
        f'aria-valuetext="{labels[control.index]}"><output>{labels[control.index]}</output></label>'
    )


def _img(src: str, alt: str, size: tuple[int, int]) -> str:
    return f'<div><img src="{src}" alt="{escape(alt)}" width="{size[0]}" height="{size[1]}"></div>'


def _is_buttons(control: Any) -> bool:
    return isinstance(control, widgets.ToggleButtons)


def _labels(control: Any) -> list[str]:
    return [str(option) if _is_buttons(control) else option[0] for option in control.options]


def _key(position: Position) -> str:
    return ",".join(map(str, position))
