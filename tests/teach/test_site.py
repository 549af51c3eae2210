"""The web edition's parts. test_site_browser.py reads a built one."""

import html
import json
import math
import re
from itertools import product

import numpy as np
import pytest
from PIL import Image

from dlkit import teach
from dlkit.cli import main
from dlkit.teach.exercises import all_exercises
from dlkit.teach.folder import lesson_files
from dlkit.teach.site import build, frames, front, publish
from dlkit.teach.site.page import prose
from dlkit.teach.sliders import Slider


def shade(level=7, sign="<plus>", offset=2):
    grey = 0.5 + (level + offset) / 50 * (1 if sign == "<plus>" else -1)
    return teach.Picture(np.full((2, 2), grey), f"{level} {sign} {offset}", width=0.3)


def test_every_frame_shows_the_values_of_its_position(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "LARGEST_GRID", 18)
    choices = {"level": range(9), "sign": ["minus", "<plus>"], "offset": range(4)}
    figure = frames.slider_html(Slider(shade, choices, None), "Shade", tmp_path)
    assert "<plus>" not in figure
    data = json.loads(html.unescape(re.search('data-slider="(.*?)"', figure)[1]))
    drawn = {tuple(map(int, key.split(","))): frame for key, frame in data["frames"].items()}
    assert data["grid"] == [[0, 7, 8], [0, 1], [0, 2, 3]]
    assert set(drawn) == {*product(*data["grid"]), *product(range(9), [1], [2]), (7, 1, 1)}
    for position, frame in drawn.items():
        level, sign, offset = (names[i] for names, i in zip(data["labels"], position, strict=True))
        panel = shade(int(level), sign, int(offset))
        with Image.open(tmp_path / frame["src"]) as image:
            middle = image.getpixel((image.width // 2, image.height * 2 // 3))
        assert middle[0] == pytest.approx(255 * panel.image[0, 0], abs=2.5)
        assert frame["alt"] == f"Shade. {panel.title}"


@pytest.mark.parametrize("levels", [8, 21, 200])
def test_thinning_keeps_the_ends_the_start_and_every_button(levels):
    choices = {"level": range(levels), "sign": ["a", "b", "c", "<plus>"], "offset": range(30)}
    controls = list(Slider(shade, choices, None).controls.values())
    level, sign, offset = grid = frames.thinned(controls)
    assert {0, 7, levels - 1} <= set(level) and {0, 2, 29} <= set(offset) and len(sign) == 4
    assert frames.LARGEST_GRID / 2 < math.prod(map(len, grid)) <= frames.LARGEST_GRID


@pytest.mark.parametrize(
    ("jupyter", "myst"),
    [
        ("[next](02-b.ipynb#top)", "[next](02-b.md#top)"),
        (r"| $\|a\|$ | $|b|$ |", r"| $\Vert{}a\Vert{}$ | $\vert{}b\vert{}$ |"),
        ("Now **Run All**.", "<details><summary>In the notebook</summary>\n\nNow **Run All**."),
    ],
)
def test_prose_is_adapted(jupyter, myst):
    assert prose(jupyter).startswith(myst)


def test_the_front_page_leads_to_every_lesson_and_the_images_are_credited():
    contents = front.contents(lesson_files())
    assert all(f"({path.stem}.md) |" in contents for path in lesson_files())
    assert all(words in front.credits() for words in ("Louis Collins", "Redistribution and use"))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def read(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != publish.RECORD)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


OLD = {"index.html": "frames/a", "frames/a": "a", "gone.html": "frames/a"}
NEW = {"index.html": "frames/b", "frames/b": "b", "added.html": "frames/b"}
MINE = {"notes.txt": "mine", "frames/mine": "mine"}


@pytest.fixture
def published(tmp_path):
    folder = write(tmp_path / "public", MINE)
    publish.publish(write(tmp_path / "old", OLD), folder)
    return folder


def test_a_new_site_replaces_the_old_and_nothing_of_the_users(published, tmp_path):
    write(published, {"gone.html": "edited"})
    publish.publish(write(tmp_path / "new", NEW), published)
    assert read(published) == NEW | MINE | {"gone.html": "edited"}


@pytest.mark.parametrize("name", ["index.html", "added.html", publish.RECORD])
def test_a_file_that_is_not_known_to_be_ours_stops_the_publishing(published, tmp_path, name):
    before = read(write(published, {name: "mine"}))
    with pytest.raises(FileExistsError, match="you made or changed"):
        publish.publish(write(tmp_path / "new", NEW), published)
    assert read(published) == before


@pytest.mark.parametrize("writes", range(5))
def test_an_interrupt_leaves_pages_that_work_and_can_be_replaced(published, tmp_path, writes):
    left, replacing = iter(range(writes)), publish.replacing

    def interrupted(path):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return replacing(path)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(publish, "replacing", interrupted)
        publish.publish(write(tmp_path / "new", NEW), published)
    files = read(published)
    assert all(text in files for name, text in files.items() if name.endswith(".html"))
    publish.publish(tmp_path / "old", published)
    assert read(published) == OLD | MINE


def test_the_users_front_page_stops_the_command_before_it_runs_a_lesson(tmp_path, capsys):
    with pytest.raises(SystemExit, match=r"would replace .*index\.html"):
        main(["export", str(write(tmp_path, {"index.html": "mine"})), "--html"])
    assert not capsys.readouterr().out


def test_without_the_extra_the_command_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(build, "NEEDS", ["a_missing_package"])
    with pytest.raises(SystemExit, match=re.escape('pip install -e ".[site]"')):
        main(["export", str(tmp_path / "site"), "--html"])
    assert not (tmp_path / "site").exists()


def lesson(path, code):
    path.write_text(f"# %% [markdown]\n# # 01 · Why?\n#\n# **Topic**\n\n# %%\n{code}\n", "utf-8")
    return path


@pytest.mark.slow
def test_a_failing_lesson_stops_its_neighbour_and_leaves_the_site(published, tmp_path, monkeypatch):
    monkeypatch.setattr(build, "THREADS", 2)
    late = f"import time; time.sleep(120); open({str(published / 'late')!r}, 'w')"
    lessons = [lesson(tmp_path / "01-a.py", "1 / 0"), lesson(tmp_path / "02-b.py", late)]
    with pytest.raises(build.BuildError, match=r"(?s)01-a failed.*ZeroDivisionError"):
        build.build(published, lessons)
    assert read(published) == OLD | MINE


@pytest.mark.slow
def test_a_worked_page_has_results_as_text_and_no_noise(tmp_path):
    code = f"""import pathlib, sys, numpy as np
from dlkit.teach import check, uploads
print("<b>said</b>"), print("no" + "ise", file=sys.stderr)
uploads(pathlib.Path("mine"), ["source"])

# %% tags=["exercise"]
{all_exercises()["shrink"].stub}
check(shrink)"""
    build.build(tmp_path / "site", [lesson(tmp_path / "01-a.py", code)], worked=True)
    page = (tmp_path / "site" / "01-a.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("&lt;b&gt;said", "stand-in images", "Correct."))
    assert not any(words in page for words in ("noise", "your code goes here", "Out["))
