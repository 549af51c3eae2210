"""Importing dlkit, `dlkit export`, and `dlkit lab` up to its first slider. Kernels are compiled."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import process, row
from playwright.sync_api import expect, sync_playwright

DLKIT = shutil.which("dlkit", path=Path(sys.executable).parent)
IDLE = "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
IMPORT = """import time, numba, scipy
start = time.perf_counter()
from dlkit import *
print(time.perf_counter() - start)"""


def command(case, *words):
    seconds, megabytes, _ = process(DLKIT, *words)
    return row("dlkit", case, seconds, megabytes=megabytes)


def to_the_first_slider(folder):
    """As a reader would: open the address, press Shift+Enter four times, and move the slider."""
    words = ["lab", folder, "--no-browser", "--allow-root", "--expose-app-in-browser"]
    with sync_playwright() as playwright, tempfile.TemporaryFile("w+") as log:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        start = time.perf_counter()
        server = subprocess.Popen([DLKIT, *words], stdout=log, stderr=log)
        try:
            said = ""
            while not (address := re.search(r"http://localhost:\S+token=\w+\s", said)):
                assert server.poll() is None, said
                time.sleep(0.05)
                said = os.pread(log.fileno(), 10**6, 0).decode()
            page.goto(address[0].strip())
            page.wait_for_function(IDLE)
            for _ in range(4):
                page.keyboard.press("Shift+Enter")
            picture = page.locator("img.widget-image").first
            before = picture.get_attribute("src")
            page.locator(".noUi-handle").first.press("ArrowRight")
            expect(picture).not_to_have_attribute("src", before, timeout=60_000)
            return row(
                "dlkit", "lab, until the first slider has moved", time.perf_counter() - start
            )
        finally:
            server.terminate()
            server.wait(60)


def rows():
    imports = [process(sys.executable, "-c", IMPORT) for _ in range(5)]
    seconds = min(float(output) for *_, output in imports)
    yield row("import", "every name, after numba and scipy", seconds, megabytes=imports[0][1])
    yield command("--help", "--help")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield command("export", "export", folder / "plain")
        yield command("export --solutions", "export", folder / "worked", "--solutions")
        yield command("export --html", "export", folder / "site", "--html")
        yield to_the_first_slider(folder / "lab")
