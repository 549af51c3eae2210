"""Copies of the lessons in a folder: a learner's, or worked ones with every exercise solved.

Each copy records which kind it is, and a fingerprint of itself as it was written. So it can be told
whether its reader has changed it since, and whether the lesson has, wherever the folder has moved.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import jupytext
import nbformat

from dlkit.core.bundle import LESSONS
from dlkit.core.files import replacing

KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}


class _Copy(NamedTuple):
    worked: bool
    written_as: str  # the fingerprint
    changed: bool


def lesson_files() -> list[Path]:
    return sorted(LESSONS.glob("[0-9][0-9]-*.py"))


def as_notebook(lesson: Path, worked: bool = False) -> nbformat.NotebookNode:
    """A lesson as a notebook that is not paired with its source, and links to its fellows."""
    notebook = jupytext.read(lesson)
    for number, cell in enumerate(notebook.cells):
        tags = cell.metadata.get("tags", [])
        cell.id, cell.metadata = f"cell-{number}", {"tags": tags} if tags else {}
        if "figure" in tags:
            cell.metadata["jupyter"] = {"source_hidden": True}  # folded, so that the page reads on
        if "exercise" in tags and worked:
            from dlkit.teach.exercises import solved  # late, as the answers load the solvers

            cell.source = solved(cell.source)
        if cell.cell_type == "markdown":
            cell.source = re.sub(r"(\]\(\d\d-[\w-]+)\.py\b", r"\1.ipynb", cell.source)
    notebook.metadata = {"kernelspec": KERNEL}
    notebook.metadata["dlkit"] = {"fingerprint": _fingerprint(notebook), "worked": worked}
    return notebook


def holds_worked(folder: Path) -> bool | None:
    """Whether most of the copies in `folder` are worked ones. None if it has no copies."""
    copies = (_read(path) for path in folder.glob("[0-9][0-9]-*.ipynb"))
    kinds = [copy.worked for copy in copies if copy]
    return 2 * sum(kinds) > len(kinds) if kinds else None


def export(folder: Path, worked: bool = False) -> Iterator[str]:
    """Bring `folder` up to date without losing anything in it. Yields a line per file written."""
    if holds_worked(folder) not in (None, worked):
        raise FileExistsError(
            f"{folder} holds a learner's notebooks; give the worked ones a folder of their own"
            if worked
            else f"{folder} holds worked notebooks; add --solutions, or choose another folder"
        )
    folder.mkdir(parents=True, exist_ok=True)
    for lesson in lesson_files():
        notebook = as_notebook(lesson, worked)
        if path := _place_for(notebook, folder, lesson.stem):
            with replacing(path) as file:
                file.write(nbformat.writes(notebook).encode())
            if path.stem == lesson.stem:
                yield f"wrote {path.name}"
            else:
                yield f"kept your {lesson.stem}.ipynb; a fresh copy is beside it as {path.name}"


def _place_for(notebook: nbformat.NotebookNode, folder: Path, stem: str) -> Path | None:
    """The first name that holds no work, or None if this version is in the folder already."""
    fresh = notebook.metadata.dlkit
    for name in _names(stem):
        path = folder / f"{name}.ipynb"
        if not path.exists():
            break
        if (copy := _read(path)) and copy.worked == fresh.worked:
            if copy.written_as == fresh.fingerprint:
                return None
            if not copy.changed:
                break
    return path


def _names(stem: str) -> Iterator[str]:
    yield from (stem, f"{stem}.new")
    yield from (f"{stem}.new{number}" for number in count(2))


def _read(path: Path) -> _Copy | None:
    """None for a file that is unreadable or someone else's, and so not ours to replace."""
    try:
        notebook = nbformat.v4.reads(path.read_text(encoding="utf-8"))
        mark = notebook.metadata.dlkit
        changed = _fingerprint(notebook) != mark.fingerprint
        return _Copy(bool(mark.get("worked")), mark.fingerprint, changed)
    except (OSError, ValueError, AttributeError, KeyError, TypeError):
        return None


def _fingerprint(notebook: nbformat.NotebookNode) -> str:
    """A digest of everything, outputs too, except what Jupyter adds merely on opening the file."""
    metadata = {k: v for k, v in notebook.metadata.items() if k not in ("dlkit", "language_info")}
    content = json.dumps([notebook.cells, metadata], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()
