"""Start JupyterLab on the learner's folder, with settings that last for this run only."""

import os
from pathlib import Path

from jupyterlab.labapp import LabApp

from dlkit.teach.folder import lesson_files

SETTINGS = Path(__file__).parent / "jupyter"


def split_folder(words: list[str]) -> tuple[str | None, list[str]]:
    """Take the folder from Jupyter's options: the first word that is no option, nor its value."""
    for place, word in enumerate(words):
        before = words[place - 1] if place else ""
        is_value = (
            before.startswith("-") and "=" not in before and before.lstrip("-") not in LabApp.flags
        )
        if not word.startswith("-") and not is_value:
            return word, words[:place] + words[place + 1 :]
    return None, words


def launch(folder: Path, options: list[str]) -> None:
    """Serve `folder` until JupyterLab is shut down. `options` override the settings."""
    paths = filter(None, [str(SETTINGS), os.environ.get("JUPYTER_CONFIG_PATH")])
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(paths)
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # the kernel must be the Python that has dlkit
    os.environ.setdefault("JUPYTERLAB_WORKSPACES_DIR", str(folder / ".workspaces"))
    first = f"/lab/tree/{lesson_files()[0].stem}.ipynb"
    LabApp.launch_instance(
        [f"--ServerApp.root_dir={folder}", f"--LabApp.default_url={first}", *options]
    )
