"""Text for the page: a function's real source, and tables."""

import csv
import html
import inspect
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from IPython.display import Markdown


def source(*functions: Callable) -> Markdown:
    """The code that really runs, read from the library's files."""
    parts = []
    for function in map(inspect.unwrap, functions):
        file = function.__module__.replace(".", "/") + ".py"
        parts.append(f"From `{file}`:\n\n{fenced(code_of(function), 'python')}")
    return Markdown("\n\n".join(parts))


def code_of(function: Callable) -> str:
    return textwrap.dedent(inspect.getsource(function)).rstrip()


def fenced(text: str, language: str = "text") -> str:
    """A Markdown code block that nothing in `text` can close."""
    fence = "`" * (3 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


@dataclass(frozen=True)
class Table:
    """Rows of {heading: value}, which show in a notebook and save as CSV."""

    rows: list[dict[str, Any]]

    suffix = ".csv"

    def cells(self) -> list[list[str]]:
        """The headings and then each row, with numbers to four significant figures."""
        headings = list(dict.fromkeys(heading for row in self.rows for heading in row))
        return [headings, *([_cell(row.get(name)) for name in headings] for row in self.rows)]

    def save(self, path: Path) -> None:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(self.cells())

    def __repr__(self) -> str:
        return "\n".join(" | ".join(row) for row in self.cells())

    def _repr_html_(self) -> str:
        headings, *rows = self.cells()

        def tagged(tag: str, cells: list[str]) -> str:
            return (
                "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in cells) + "</tr>"
            )

        body = "".join(tagged("td", row) for row in rows)
        head = f"<thead>{tagged('th', headings)}</thead>"
        return f'<table class="mathjax_ignore">{head}<tbody>{body}</tbody></table>'


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return "" if value is None else str(value)
