"""The import rule of docs/extending.md."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "dlkit"
LEVELS = [
    "core",
    "images",
    "sparse",
    "multimodal inverse",
    "storage",
    "experiments",
    "teach",
    "cli",
]
LEVEL = {part: level for level, parts in enumerate(LEVELS) for part in parts.split()}
FOR_NOTEBOOKS = ("matplotlib", "ipywidgets", "IPython", "jupyter", "jupytext", "nb")


def imported(path):
    """The full name of everything that a file imports, at its top or within a function."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_part_has_a_level():
    parts = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert {part.removesuffix(".py") for part in parts} == {*LEVEL, "__init__"}


@pytest.mark.parametrize("part", LEVEL)
def test_a_part_imports_only_from_those_before_it(part):
    files = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    names = {name for path in files for name in imported(path)}
    used = {name.partition(".")[2].split(".")[0] for name in names if name.startswith("dlkit")}
    assert used <= {part, *(other for other in LEVEL if LEVEL[other] < LEVEL[part])}
    assert part == "teach" or [name for name in names if name.startswith(FOR_NOTEBOOKS)] == []
