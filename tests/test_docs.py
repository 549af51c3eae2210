"""The pages keep in step with the lessons and the code."""

import inspect
import pkgutil
import re
import runpy
import typing
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pytest

import dlkit as dl
from dlkit.teach.reproduce import RESULTS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
LESSONS = {path.name[:2]: path for path in sorted((ROOT / "lessons").glob("[0-9]*.py"))}


def read(path):
    return path.read_text(encoding="utf-8")


def blocks(page):
    return re.findall(r"```python\n(.*?)```", read(page), re.S)


def rows(name, heading):
    """The cells of each row, in the page's tables whose first column has this heading."""
    tables = re.findall(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", read(DOCS / name), re.M)
    assert tables
    return [line[2:-2].split(" | ") for table in tables for line in table.splitlines()]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\](?:\(|: )(?!https?:)([^)\s]+)", read(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link
    for number in re.findall(r"(?<![\w\]])\[(\d\d)\]", read(page)):
        assert f"[{number}]: ../lessons/{LESSONS[number].name}" in read(page)


def readers_own():
    """Small stand-ins for the images that an example leaves to its reader."""
    source, target = (image[:80, :80] for image in dl.datasets.texture_pair())
    pair = {"sources": source, "targets": target, "source": source, "target": target}
    return pair | {"fixed": source, "moving": source[3:, 5:], "points": [[10, 20]]}


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda path: path.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "tests" / "benchmarks")
    monkeypatch.setattr(dl, "design", partial(dl.design, n_atoms=16, steps=2))  # to be brief
    script = tmp_path / "examples.py"  # numba can cache a kernel only from a file
    script.write_text("\n".join(blocks(page)), encoding="utf-8")
    for name, value in runpy.run_path(str(script), readers_own()).items():
        if name.startswith("test_"):
            value()
        elif name == "rows":
            assert list(value())


def tags(lesson):
    labels = re.findall(r"(?<=\\tag\{)[^}]*|Algorithm 1", read(lesson))
    return {tag for label in labels for tag in label.split(", ")}


def lessons_in(cell):
    return [LESSONS[number] for number in re.findall(r"\[(\d\d)\]", cell)]


def functions_in(cell):
    return [pkgutil.resolve_name(path) for path in re.findall(r"`(dlkit\.[\w.]+)`", cell)]


def test_the_map_has_every_equation_with_its_lesson_and_function():
    mapped = set()
    for labels, _, lessons, functions in rows("map.md", "Equation"):
        labels = set(labels.split(", "))
        assert lessons_in(lessons) and all(labels <= tags(path) for path in lessons_in(lessons))
        assert functions_in(functions) and all(map(callable, functions_in(functions))), labels
        mapped |= labels
    numbers = {f"M{n}" for n in range(1, 10)} | {f"D{n}" for n in range(1, 20)} | {"Algorithm 1"}
    assert numbers <= {label.rstrip("abc") for label in mapped}
    assert set().union(*map(tags, LESSONS.values())) == mapped


def test_the_map_has_every_result_and_quotes_its_page():
    table = {name.strip("`"): rest for name, _, *rest in rows("map.md", "Result")}
    assert table.keys() == RESULTS.keys()
    for name, (lessons, functions, _, ours) in table.items():
        assert functions_in(functions) == [RESULTS[name][0]]
        (lesson,) = lessons_in(lessons)
        _, kind, number = name.split("-")
        assert re.search(rf"{kind.title()}s? (\d and )?{number}", read(lesson)), name
        for quote, page in re.findall(r"\[(.*?)\]\((.*?)\)", ours):
            figures, measured = (
                re.findall(r"\d+\.\d+", each) for each in (quote, read(DOCS / page))
            )
            assert set(figures) <= set(measured), name


def test_the_readme_lists_every_lesson_and_page():
    paths = [path.relative_to(ROOT).as_posix() for path in (*LESSONS.values(), *PAGES[1:])]
    assert [path for path in paths if f"({path}) |" not in read(ROOT / "README.md")] == []


def test_the_teaching_page_has_every_lesson_and_its_time():
    minutes = {lessons_in(name)[0]: time for name, time, *_ in rows("teaching.md", "Lesson")}
    assert minutes == {p: re.search(r"(\d+) minutes", read(p))[1] for p in LESSONS.values()}


def test_the_errata_cite_real_tests():
    sources = "".join(map(read, (ROOT / "tests").rglob("test_*.py")))
    cited = re.findall(r"`(test_\w+)`", read(DOCS / "errata.md"))
    assert cited and [name for name in cited if f"def {name}(" not in sources] == []


def test_the_api_page_has_every_public_name_with_its_real_arguments():
    quoted = re.findall(r"`(\w+)(?:\((.*?)\))?`", read(DOCS / "api.md"))
    assert set(dl.__all__) - {name for name, _ in quoted} == set()
    for name, arguments in quoted:
        if arguments and name in dl.__all__:
            real = inspect.signature(getattr(dl, name)).parameters
            assert set(re.findall(r"\w+", arguments)) <= set(real), name


def made_by(function):
    """The class of what a function returns, or of what it yields."""
    if inspect.isclass(function):
        return function
    kind = inspect.signature(function).return_annotation
    if typing.get_origin(kind) is Iterator:
        return typing.get_args(kind)[0]
    return typing.get_origin(kind) or kind


def test_the_api_page_gives_results_their_real_attributes():
    for makers, *_, attributes in rows("api.md", "From") + rows("api.md", "Generator"):
        for name in re.findall(r"`(\w+)", makers):
            kind = made_by(getattr(dl, name))
            real = {*dir(kind), *inspect.signature(kind).parameters}
            assert set(re.findall(r"`\.(\w+)", attributes)) <= real, name
