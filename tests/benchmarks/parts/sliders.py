"""Every lesson, from an empty cache of kernels; and its sliders, beside `ipywidgets.interact`.

`interact` draws the same panels into a new inline figure at each move, without the second drawing
that Jupyter's tight cropping would cost. A time is the mean over each control's ends and middle.
"""

import contextlib
import io
import os
import tempfile
from statistics import mean

CACHE = tempfile.TemporaryDirectory()
os.environ["NUMBA_CACHE_DIR"] = CACHE.name

import ipywidgets
import matplotlib.pyplot as plt
from harness import row, timed
from IPython.core.interactiveshell import InteractiveShell
from matplotlib_inline import backend_inline
from numba.core import event

from dlkit.teach.figure import as_rows, compose
from dlkit.teach.folder import lesson_files
from dlkit.teach.sliders import Slider


def start_inline_figures():
    shell = InteractiveShell.instance()
    plt.switch_backend("module://matplotlib_inline.backend_inline")
    backend_inline.configure_inline_support(shell, "inline")
    backend_inline.set_matplotlib_formats("png", bbox_inches=None)


def by_interact(slider):
    def draw(**values):
        compose(plt.figure(), as_rows(slider.draw(**values)), slider.sheet.height)
        plt.show()
        drawn.append(values)

    drawn = []
    twins = {
        name: ipywidgets.SelectionSlider(options=control.options, index=control.index)
        for name, control in slider.controls.items()
    }
    ipywidgets.interactive(draw, **twins)
    return twins, drawn


def moves(controls):
    """The seconds of each move."""
    for control in controls.values():
        start, last = control.index, len(control.options) - 1
        for index in 0, last // 2, last, start:
            if index != control.index:
                yield timed(lambda c=control, i=index: setattr(c, "index", i), patience=0)[0]


def slider_row(case, slider):
    ours = list(map(min, moves(slider.controls), list(moves(slider.controls))))
    twins, drawn = by_interact(slider)
    drawn.clear()
    theirs = list(moves(twins))
    assert len(drawn) == len(theirs) and not slider.error.value
    note = f"slowest move {1e3 * max(ours):.0f} ms"
    return row("slider", case, mean(ours), peers={"interact": mean(theirs)}, note=note)


def rows():
    start_inline_figures()
    compiling, spent = event.TimingListener(), 0
    event.register("numba:compile", compiling)
    for lesson in lesson_files():
        code, names = compile(lesson.read_text(encoding="utf-8"), lesson, "exec"), {}
        with contextlib.redirect_stdout(io.StringIO()):
            seconds = timed(lambda c=code, n=names: exec(c, n), patience=0)[0]
            before, spent = spent, compiling.duration if compiling.done else 0
            found = [
                slider_row(f"{lesson.name[:2]} {name}", each)
                for name, each in names.items()
                if isinstance(each, Slider)
            ]
        yield row("lesson", lesson.stem, seconds - (spent - before), note="without compiling")
        yield from found
    yield row("compiling", "for all the lessons", compiling.duration)
