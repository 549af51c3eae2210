"""Build the site in a temporary folder, with a process for each lesson, and then publish it."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from dlkit.core.threads import THREADS
from dlkit.teach.site import front, publish

NEEDS = ("furo", "mathjax", "myst_parser", "sphinx")
SPHINX_SETTINGS = Path(__file__).parent / "sphinx"
JOB_SETTINGS = {"NUMBA_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONIOENCODING": "utf-8"}


class BuildError(Exception):
    """The site could not be built, for the reason given."""


def build(folder: Path, lessons: Sequence[Path], worked: bool = False) -> None:
    """Write the site into `folder`, which gets no page until all of them are ready."""
    if not all(map(find_spec, NEEDS)):
        raise BuildError(
            '--html needs the extra "site". In the clone of dlkit, with this environment\'s pip, '
            'run: pip install -e ".[site]"'
        )
    pages = ["index", "credits", "search", *(lesson.stem for lesson in lessons)]
    publish.prepare(folder, [f"{page}.html" for page in pages])
    with tempfile.TemporaryDirectory(prefix="dlkit-site-", ignore_cleanup_errors=True) as name:
        source, site = Path(name, "source"), Path(name, "site")
        source.mkdir()
        (source / "index.md").write_text(front.contents(lessons), encoding="utf-8")
        (source / "credits.md").write_text(front.credits(), encoding="utf-8")

        print("Running the lessons and drawing their sliders. This takes some minutes.", flush=True)
        page, kind = "dlkit.teach.site.page", "worked" if worked else "stubs"
        jobs = {lesson.stem: [page, lesson, source, site, kind] for lesson in lessons}
        for done, (stem, _) in enumerate(_run(jobs, Path(name)), start=1):
            print(f"[{done}/{len(lessons)}] {stem}", flush=True)

        print("Making the pages", flush=True)
        sphinx = ["sphinx", "--quiet", "--conf-dir", SPHINX_SETTINGS, "--doctree-dir", "doctrees"]
        for _, warnings in _run({"Sphinx": [*sphinx, source, site]}, Path(name)):
            print(warnings, end="", file=sys.stderr)
        publish.publish(site, folder)


def _run(jobs: dict[str, list], scratch: Path) -> Iterator[tuple[str, str]]:
    """Run `python -m WORDS` for each job, one to a core. Yields its name and what it printed."""
    waiting, running = dict(jobs), dict[str, subprocess.Popen]()
    try:
        while waiting or running:
            while waiting and len(running) < THREADS:
                name, words = waiting.popitem()  # from the end: the later lessons are the longer
                running[name] = _start(words, scratch / name)
            time.sleep(0.05)
            for name in [name for name in running if running[name].poll() is not None]:
                log = (scratch / name / "log").read_text(encoding="utf-8", errors="replace")
                if running.pop(name).returncode:
                    raise BuildError(f"{name} failed, so no page was changed.\n{log}")
                yield name, log
    finally:
        for process in running.values():
            process.kill()
            process.wait()


def _start(words: list, folder: Path) -> subprocess.Popen:
    """Each job gets a folder, since a lesson may write files."""
    folder.mkdir()
    command, environment = [sys.executable, "-m", *words], os.environ | JOB_SETTINGS
    with (folder / "log").open("wb") as log:
        return subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
