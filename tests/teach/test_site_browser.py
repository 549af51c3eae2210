"""A site of one lesson, read from disk in Chromium."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from dlkit.teach.folder import lesson_files
from dlkit.teach.site.build import build

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not BROWSER, reason="Chromium is not on PATH")]

# Whether the values beside the controls, and the picture, are those of the controls' position.
IN_STEP = """figure => {
  const {labels, frames} = JSON.parse(figure.dataset.slider);
  const position = [...figure.querySelectorAll("[type=range], :checked")].map(each => +each.value);
  const values = [...figure.querySelectorAll("output")].map(each => each.textContent);
  return figure.querySelector("img").src.endsWith(frames[position].src)
    && values.every((value, i) => value === labels[i][position[i]]);
}"""


def test_a_lesson_reads_from_disk_on_a_phone(tmp_path):
    site = tmp_path / "mi sitio é"
    build(site, [lesson for lesson in lesson_files() if lesson.name.startswith("01")])
    texts = [*site.glob("*.html"), site / "searchindex.js"]
    written = "".join(path.read_text(encoding="utf-8") for path in texts)
    noise = ["Not solved yet", "Run this cell", "dlkit: compiling", "dlkit-site-"]
    paths = [tempfile.gettempdir(), sys.prefix, str(Path(__file__).parents[2])]
    assert [words for words in noise + paths if words in written] == []

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": 375, "height": 700}, has_touch=True)
        page.set_default_timeout(60_000)
        requested, faults = [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("requestfailed", lambda request: faults.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))

        # The search marks its word in the page, which must not break the formulas that hold it.
        page.goto((site / "search.html").as_uri() + "?q=lambda")
        page.locator("#search-results a[href^='01']").first.click()
        page.wait_for_function("window.MathJax?.startup?.promise?.then(() => true)")
        expect(page.locator(".math:not(:has(svg)), [data-mjx-error]")).to_have_count(0)
        assert "(M1)" in "".join(page.locator("div.math mjx-assistive-mml").all_text_contents())

        assert page.locator("summary", has_text="Solution").count() >= 3
        assert page.locator("details[open], article img:not([alt]), img[alt='']").count() == 0
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        for box in ("html", ".content"):
            assert page.locator(box).evaluate("box => box.scrollWidth") <= 375

        figure = page.locator("figure:has(form > label + label)").first  # two sliders, thinned
        picture, (first, second) = figure.locator("img"), figure.locator("[type=range]").all()
        for move in (
            lambda: first.press("ArrowLeft"),
            lambda: second.press("ArrowRight"),
            lambda: first.press("ArrowLeft"),
            lambda: second.tap(position={"x": 20, "y": 20}),
        ):
            source, before = picture.get_attribute("src"), picture.screenshot()
            move()
            expect(picture).not_to_have_attribute("src", source, timeout=60_000)
            assert figure.evaluate(IN_STEP) and picture.screenshot() != before
    assert not faults
    assert all(re.match("file:|data:", url) for url in requested)
