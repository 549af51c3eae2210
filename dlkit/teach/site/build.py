"""Build the site in a temporary folder, with a process for each lesson, and then publish it."""

import asyncio
import os
import sys
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from dlkit.core.threads import THREADS
from dlkit.teach.site import front, publish

NEEDS = ("furo", "mathjax", "myst_parser", "sphinx")
SPHINX_SETTINGS = Path(__file__).parent / "sphinx"
ONE_THREAD = dict.fromkeys(["NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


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
        asyncio.run(_run_lessons(lessons, worked, source, site))
        print("Making the pages", flush=True)
        options = ["--quiet", "--conf-dir", SPHINX_SETTINGS, "--doctree-dir", "doctrees"]
        print(asyncio.run(_python("Sphinx", Path(name), "sphinx", *options, source, site)), end="")
        publish.publish(site, folder)


async def _run_lessons(lessons: Sequence[Path], worked: bool, source: Path, site: Path) -> None:
    cores, done = asyncio.Semaphore(THREADS), []

    async def run(lesson: Path) -> None:
        scratch = source.parent / lesson.stem  # for the files that a lesson writes
        scratch.mkdir()
        words = ["dlkit.teach.site.page", lesson, source, site, "worked" if worked else "stubs"]
        async with cores:
            await _python(f"lesson {lesson.stem}", scratch, *words)
        done.append(lesson)
        print(f"[{len(done)}/{len(lessons)}] {lesson.stem}", flush=True)

    print("Running the lessons and drawing their sliders. This takes some minutes.", flush=True)
    await asyncio.gather(*map(run, reversed(lessons)))  # the later lessons are the longer


async def _python(label: str, cwd: Path, *words: object) -> str:
    """Run `python -m words`, and return its warnings. It ends when the build does."""
    process = await asyncio.create_subprocess_exec(
        *map(str, [sys.executable, "-m", *words]),
        cwd=cwd,
        env=os.environ | ONE_THREAD | {"PYTHONIOENCODING": "utf-8"},
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        report = (await process.communicate())[1].decode(errors="replace")
    finally:
        if process.returncode is None:
            process.kill()
            await process.communicate()
    if process.returncode:
        raise BuildError(f"{label} failed, so no page was changed.\n{report}")
    return report
