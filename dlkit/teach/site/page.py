"""Run one lesson, and write it with its results as a page of Markdown.

python -m dlkit.teach.site.page LESSON SOURCE_FOLDER SITE_FOLDER worked|stubs
"""

import io
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import ipywidgets as widgets
from IPython.core.interactiveshell import InteractiveShell
from IPython.lib.pretty import pretty
from nbformat import NotebookNode

from dlkit.teach.exercises import CORRECT, YOUR_TURN, Verdict, folded
from dlkit.teach.folder import as_notebook
from dlkit.teach.site.frames import slider_html, still_html
from dlkit.teach.sliders import Slider
from dlkit.teach.text import fenced

JUPYTER_ADVICE = re.compile(r"Run All|Shift\+Enter")
CAPTION = re.compile(r"^# (Figure: .*)", re.MULTILINE)
UPLOADS = """```{note}
In the notebook, buttons here take your own files. This page goes on with the stand-in images.
```"""


def page(lesson: Path, site: Path, worked: bool) -> str:
    """The lesson's Markdown. Its pictures are written into `site`."""
    shell = InteractiveShell.instance(ipython_dir=str(Path.cwd()), cache_size=0)
    parts: list[str] = []
    for cell in as_notebook(lesson, worked).cells:
        if cell.cell_type == "markdown":
            parts += map(prose, re.split(r"\n\n(?=\S)", cell.source))
        else:
            parts += _code(cell, shell, site)
    return "\n\n".join(parts)


def prose(paragraph: str) -> str:
    """Jupyter's Markdown as MyST, with advice on using Jupyter folded away."""
    paragraph = re.sub(r"(\]\(\d\d-[\w-]+)\.ipynb\b", r"\1.md", paragraph)
    if paragraph.startswith("|"):  # in a MyST table, a bar ends the cell even within a formula
        return re.sub(r"\$[^$\n]+\$", lambda formula: _without_bars(formula[0]), paragraph)
    return folded("In the notebook", paragraph) if JUPYTER_ADVICE.search(paragraph) else paragraph


def _without_bars(formula: str) -> str:
    return formula.replace(r"\|", r"\Vert{}").replace("|", r"\vert{}")


def _code(cell: NotebookNode, shell: Any, site: Path) -> list[str]:
    shown: list[Any] = []  # the values themselves, in place of Jupyter's renderings of them
    shell.display_formatter.ipython_display_formatter.for_type(object, shown.append)
    with redirect_stdout(io.StringIO()) as printed:  # notices and progress bars go to stderr
        shell.run_cell(cell.source).raise_error()
    code, tags = fenced(cell.source, "python"), cell.metadata.get("tags", ())
    if "figure" in tags:
        code = folded("The figure's code", code)
    parts = [code, _output(printed.getvalue())] if printed.getvalue() else [code]
    if "exercise" in tags:
        return [*parts, _verdict(shown.pop(), is_stub=YOUR_TURN in cell.source)]
    return parts + [_shown(value, cell.source, site) for value in shown]


def _verdict(verdict: Verdict, is_stub: bool) -> str:
    if is_stub:
        return verdict.folds()
    if not verdict.passed:
        raise AssertionError(f"a worked exercise fails its check: {verdict}")
    return CORRECT


def _shown(value: Any, code: str, site: Path) -> str:
    caption = next(iter(CAPTION.findall(code)), "A figure drawn by the code above")
    if isinstance(value, Slider):
        return slider_html(value, caption, site)
    if isinstance(value, widgets.Widget):
        return UPLOADS
    if hasattr(value, "_repr_png_"):
        return still_html(value._repr_png_(), caption, site)
    if hasattr(value, "_repr_html_"):
        return f'<div class="table-wrapper">{value._repr_html_()}</div>'
    if hasattr(value, "_repr_markdown_"):
        return value._repr_markdown_()
    return _output(pretty(value))


def _output(text: str) -> str:
    return "{.output}\n" + fenced(text.rstrip())


if __name__ == "__main__":
    lesson, source, site = map(Path, sys.argv[1:4])
    markdown = page(lesson, site, worked=sys.argv[4] == "worked")
    (source / f"{lesson.stem}.md").write_text(markdown, encoding="utf-8")
