"""A newcomer's first minutes, in real JupyterLab."""

import io
import os
import re
import shutil
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import nbformat
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from dlkit.teach.folder import lesson_files

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
NOTEBOOK = "window.jupyterapp?.shell.currentWidget"
IDLE = f"{NOTEBOOK}?.sessionContext?.kernelDisplayStatus === 'idle'"
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not BROWSER, reason="Chromium is not on PATH")]


@pytest.fixture
def address(tmp_path):
    """Run `dlkit lab` from an empty home folder, and give the address that it prints."""
    command = [shutil.which("dlkit", path=Path(sys.executable).parent), "lab", tmp_path / "mine"]
    command += ["--no-browser", "--allow-root", "--expose-app-in-browser"]
    log = tmp_path / "log"
    with log.open("w") as output:
        home = os.environ | {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
        server = subprocess.Popen(command, env=home, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not (found := re.search(r"http://localhost:\S+token=\w+", log.read_text())):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield found[0]
    finally:
        server.terminate()
        server.wait(60)


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture.screenshot())))


def test_from_the_command_to_a_moved_slider(address, tmp_path):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page()
        page.set_default_timeout(180_000)
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(address)
        page.wait_for_function(IDLE)
        first = 3  # the tour says that the fourth press brings up its first slider
        page.locator("[data-windowed-list-index='0'] h1").click()
        for place in range(first + 1):
            page.wait_for_function(f"{NOTEBOOK}.content.activeCellIndex === {place}")
            page.keyboard.press("Shift+Enter")
        page.evaluate(f"{NOTEBOOK}.content.scrollToItem({first}, 'center')")
        cell = page.locator(f"[data-windowed-list-index='{first}']")
        picture = cell.locator("img.widget-image")
        before, source = pixels(picture), picture.get_attribute("src")
        cell.locator(".noUi-handle").first.press("ArrowRight")
        expect(picture).not_to_have_attribute("src", source, timeout=60_000)
        assert not np.array_equal(pixels(picture), before)

        page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")
        cells = page.evaluate(f"{NOTEBOOK}.model.toJSON().cells")
        assert not [o for c in cells for o in c.get("outputs", ()) if o["output_type"] == "error"]

        # The next day: the same notebook, with a new kernel that knows nothing of its sliders.
        page.evaluate(f"{NOTEBOOK}.context.save()")
        page.evaluate(f"{NOTEBOOK}.sessionContext.shutdown()")
        page.reload()
        page.wait_for_function(IDLE)
        page.evaluate(f"{NOTEBOOK}.content.scrollToItem({first}, 'center')")
        expect(picture).to_be_visible(timeout=60_000)
        assert pixels(picture).std() > 10
    saved = nbformat.read(tmp_path / "mine" / f"{lesson_files()[0].stem}.ipynb", 4)
    assert "image/png" in saved.cells[first].outputs[-1].data

    server = re.match(r"http://[^/]+", address)[0]
    assert all(url.removeprefix("blob:").startswith((server, "data:")) for url in requested)
    assert not (tmp_path / ".jupyter").exists()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="403") as refusal:
        direct.open(f"{server}/api/contents")
    refusal.value.close()
