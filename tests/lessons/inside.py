"""Checks that run inside a lesson's kernel, after its last cell."""

from dlkit.teach import Sheet
from dlkit.teach.figure import as_rows
from dlkit.teach.sliders import Slider


def sliders_of(names):
    return {name: value for name, value in names.items() if isinstance(value, Slider)}


def untitled(slider, sheet=None):
    """The picture without its titles, in which a changed number alone would pass for an effect."""
    rows = as_rows(slider.draw(**slider.values))
    for row in rows:
        for panel in row:
            panel.title = ""
    sheet = sheet or Sheet(rows)
    sheet.update(rows)
    return sheet


def check_sliders(names):
    sliders = sliders_of(names)
    assert 3 <= len(sliders) <= 5, list(sliders)
    for name, slider in sliders.items():
        for argument, control in slider.controls.items():
            start, last, pictures, sheet = control.index, len(control.options) - 1, set(), None
            for index in (0, last // 2, last):
                control.index = index
                assert not slider.error.value, (name, slider.values, slider.error.value)
                sheet = untitled(slider, sheet)
                pictures.add(sheet._repr_png_())
            assert len(pictures) > 1, f"{argument} does not change {name}"
            control.index = start
            assert bytes(slider.picture.value) == slider.still, (
                f"{name} does not come back to its first picture: has a later cell reused a name?"
            )
