"""The learner's own copies of the lessons.

Each copy records a fingerprint of itself as it was written. So it can be told whether the learner
has changed it since, and whether the lesson has, wherever the folder has been moved.
"""

import hashlib
import json
import re
from itertools import count
from pathlib import Path

import jupytext
import nbformat

from dlkit.core.bundle import LESSONS

KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}


def lesson_files() -> list[Path]:
    return sorted(LESSONS.glob("[0-9][0-9]-*.py"))


def as_notebook(lesson: Path) -> nbformat.NotebookNode:
    """A lesson as a notebook that is not paired with its source, and links to its fellows."""
    notebook = jupytext.read(lesson)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata = {key: value for key, value in cell.metadata.items() if key == "tags"}
        if "figure" in cell.metadata.get("tags", ()):
            cell.metadata["jupyter"] = {"source_hidden": True}  # folded, so that the page reads on
        if cell.cell_type == "markdown":
            cell.source = re.sub(r"(\]\(\d\d-[\w-]+)\.py\b", r"\1.ipynb", cell.source)
    notebook.metadata = {"kernelspec": KERNEL}
    notebook.metadata["dlkit"] = {"fingerprint": _fingerprint(notebook)}
    return notebook


def export(folder: Path) -> list[str]:
    """Bring `folder` up to date without losing anything in it. Returns a line per file written."""
    folder.mkdir(parents=True, exist_ok=True)
    reports = (_place(as_notebook(lesson), folder, lesson.stem) for lesson in lesson_files())
    return [report for report in reports if report]


def _place(notebook: nbformat.NotebookNode, folder: Path, stem: str) -> str | None:
    """Write to the first name that holds no work: the lesson's, then ".new", ".new2" and so on."""
    for attempt in count():
        path = folder / f"{stem}{['', '.new', f'.new{attempt}'][min(attempt, 2)]}.ipynb"
        if not path.exists():
            break
        written_as, now = _fingerprints(path)
        if written_as == notebook.metadata.dlkit.fingerprint:
            return None
        if written_as == now:
            break
    draft = path.with_name(f".{path.name}.part")
    draft.write_text(nbformat.writes(notebook), encoding="utf-8")
    draft.replace(path)
    if attempt:
        return f"kept your {stem}.ipynb; the newer lesson is beside it as {path.name}"
    return f"wrote {path.name}"


def _fingerprints(path: Path) -> tuple[str | None, str]:
    """The fingerprint that a file was written with, if it is one of ours, and its present one."""
    try:
        notebook = nbformat.v4.reads(path.read_text(encoding="utf-8"))
        return notebook.metadata.dlkit.fingerprint, _fingerprint(notebook)
    except (OSError, ValueError, AttributeError, KeyError, TypeError):
        return None, ""  # unreadable or someone else's, so not ours to replace


def _fingerprint(notebook: nbformat.NotebookNode) -> str:
    """A digest of everything, outputs too, except what Jupyter adds merely on opening the file."""
    metadata = {k: v for k, v in notebook.metadata.items() if k not in ("dlkit", "language_info")}
    return hashlib.sha256(
        json.dumps([notebook.cells, metadata], sort_keys=True).encode()
    ).hexdigest()
