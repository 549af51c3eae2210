"""Time each lesson and each of its sliders.

    python tests/benchmarks/course.py [NN ...]

With NUMBA_CACHE_DIR set to an empty folder, this also gives the time spent on compiling.
"""

import contextlib
import io
import sys
import time

from numba.core import event

from dlkit.teach.folder import lesson_files
from dlkit.teach.sliders import Slider


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def slowest_move(slider):
    """The worst drawing time and the worst total, over each control's ends and middle."""
    drawing = total = 0
    for control in slider.controls.values():
        start, last = control.index, len(control.options) - 1
        for index in (0, last // 2, last, start):
            control.index = index
            move = min(seconds(slider._moved, None) for _ in range(2))
            solver = min(seconds(slider.draw, **slider.values) for _ in range(2))
            drawing, total = max(drawing, move - solver), max(total, move)
    return drawing, total


compiling = event.TimingListener()
event.register("numba:compile", compiling)
for lesson in lesson_files():
    if sys.argv[1:] and lesson.name[:2] not in sys.argv[1:]:
        continue
    names = {}
    with contextlib.redirect_stdout(io.StringIO()):
        took = seconds(exec, compile(lesson.read_text(encoding="utf-8"), lesson, "exec"), names)
    moves = {name: slowest_move(each) for name, each in names.items() if isinstance(each, Slider)}
    shown = ", ".join(f"{name} {1e3 * a:.0f}/{1e3 * b:.0f}" for name, (a, b) in moves.items())
    print(f"{lesson.stem}: {took:.1f} s; ms of drawing/in all: {shown}", flush=True)
print(f"compiling: {compiling.duration if compiling.done else 0:.1f} s")
