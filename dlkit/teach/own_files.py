"""Buttons that put the reader's own files into folders beside the notebook."""

import html
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from dlkit.core.files import replacing

CLUTTER = (".", "Thumbs.db", "desktop.ini")  # what file managers leave in folders


def files_in(folder: Path) -> list[Path]:
    """The files in `folder` by name; none if there is no such folder."""
    return sorted(p for p in folder.glob("*") if p.is_file() and not p.name.startswith(CLUTTER))


def uploads(folder: Path, roles: list[str]) -> widgets.VBox:
    """For each role, a button that uploads to `folder / role`, and a list of what is there."""
    return widgets.VBox([_upload(folder / role) for role in roles])


def _upload(folder: Path) -> widgets.HBox:
    button, report = widgets.FileUpload(description=folder.name, multiple=True), widgets.HTML()

    def receive(change: Any = None) -> None:
        if change and not button.value:  # the button has just been emptied, below
            return
        try:
            for file in button.value:
                folder.mkdir(parents=True, exist_ok=True)
                with replacing(folder / Path(file["name"]).name) as copy:
                    copy.write(file["content"])
            words = ", ".join(path.name for path in files_in(folder)) or "no files yet"
        except OSError as error:  # Jupyter would send it to a log that nobody has open
            words = f"The upload failed: {error}"
        report.value = html.escape(words)
        button.value = ()  # or the files would be saved inside the notebook too

    button.observe(receive, "value")
    receive()
    return widgets.HBox([button, report])
