"""Sliders above a figure that is redrawn in place."""

import html
import inspect
import traceback
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

import ipywidgets as widgets
from IPython.display import display

from dlkit.teach.figure import Panels, Sheet


class Slider:
    """A function that returns panels, with one control for each of its arguments."""

    def __init__(
        self, draw: Callable[..., Panels], choices: dict[str, Iterable], height: float | None
    ) -> None:
        self.draw = draw
        arguments = inspect.signature(draw).parameters
        self.controls = {
            name: _control(name, list(values), arguments[name].default)
            for name, values in choices.items()
        }
        self.sheet = Sheet(draw(**self.values), height)
        self.still = self.sheet._repr_png_()
        # One image widget whose bytes are replaced: clearing an output instead would flicker.
        self.picture = widgets.Image(
            value=self.still, layout={"max_width": "100%", "height": "auto"}
        )
        self.error = widgets.HTML()
        row = widgets.HBox(list(self.controls.values()), layout={"flex_flow": "row wrap"})
        parts = [row, self.picture, self.error]
        self.widget = widgets.VBox(parts, layout={"align_items": "flex-start"})
        for control in self.controls.values():
            control.observe(self._moved, "value")

    @property
    def values(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def _moved(self, _change: Any) -> None:
        try:
            self.sheet.update(self.draw(**self.values))
        except Exception as error:  # Jupyter would send it to a log that nobody has open
            report = "".join(traceback.format_exception(error, limit=-2))
            self.error.value = f'<pre style="color: #D55E00">{html.escape(report)}</pre>'
        else:
            self.picture.value, self.error.value = self.sheet._repr_png_(), ""

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """The widget, with a still for whatever reads the saved notebook without a kernel."""
        words = f"A figure with controls for {', '.join(self.controls)}. Run this cell to use them."
        return {
            **self.widget._repr_mimebundle_(**options),
            "image/png": self.still,
            "text/plain": words,
        }


def slider(
    *, height: float | None = None, **choices: Iterable
) -> Callable[[Callable[..., Panels]], Slider]:
    """Show the decorated function's panels under a control for each named sequence of values.

    Numbers get a slider and words get buttons. A control starts at the argument's default.
    """

    def decorate(draw: Callable[..., Panels]) -> Slider:
        made = Slider(draw, choices, height)
        display(made)
        return made

    return decorate


def _control(name: str, values: list, default: Any) -> widgets.ValueWidget:
    look: dict[str, Any] = {
        "description": name.replace("_", " "),
        "style": {"description_width": "initial"},
    }
    given = default is not inspect.Parameter.empty
    if not isinstance(values[0], Real):
        look["style"] = {"description_width": "initial", "button_width": "auto"}
        look["layout"] = {"margin": "2px 28px 6px 2px"}  # keeps neighbouring groups apart
        return widgets.ToggleButtons(options=values, value=default if given else values[0], **look)
    values = [int(value) if isinstance(value, Integral) else float(value) for value in values]
    labels = [f"{value:.3g}" if abs(value) < 100 else f"{value:.0f}" for value in values]
    return widgets.SelectionSlider(
        options=list(zip(labels, values, strict=True)),
        value=min(values, key=lambda value: abs(value - default)) if given else values[0],
        layout={"width": "400px"},
        **look,
    )
