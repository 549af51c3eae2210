"""The two pages that are not lessons: the front page and the credits."""

import re
from collections.abc import Sequence
from pathlib import Path

from dlkit.core.bundle import DATA

HEADING = re.compile(r"# # (?P<number>\d\d) · (?P<question>.+)[\s#]+\*\*(?P<topic>.+?)\*\*")

CONTENTS = """\
# Dictionary learning

A course on describing images with a few standard pieces, on learning those pieces from examples,
and on using them to predict, align and restore images. It takes one equation at a time, with a
slider on each. You need linear algebra, a little calculus and numpy.

| Lesson | Asks |
|---|---|
{rows}

## Reading it here

Every result on these pages came from running the code beside it. Hints, solutions and the code
that only draws are folded away; click to unfold them. On a small screen, tap a figure to
enlarge it.

The sliders move through pictures that were drawn in advance. Each offers all its values while its
neighbours stay where they started. Move two, and they may jump to the nearest values drawn.
The values shown are always those of the picture.

To change the code and have your exercises checked, install dlkit as its README says and run
`dlkit lab`. The images keep [their own credits and licences](credits.md).

```{{toctree}}
:hidden:

{entries}
credits
```
"""


def contents(lessons: Sequence[Path]) -> str:
    rows, entries = [], []
    for lesson in lessons:
        heading = next(HEADING.finditer(lesson.read_text(encoding="utf-8")))
        name = f"{heading['number']} {heading['topic']}"
        rows.append(f"| [{name}]({lesson.stem}.md) | {heading['question']} |")
        entries.append(f"{name} <{lesson.stem}>")
    return CONTENTS.format(rows="\n".join(rows), entries="\n".join(entries))


def credits() -> str:
    parts = [
        "# Credits",
        "The lessons and their code are under the MIT licence. The mathematics is set by MathJax, "
        'under the <a href="_static/LICENSE">Apache licence</a>.',
        re.sub(r"(?m)^#", "##", (DATA / "README.md").read_text(encoding="utf-8")),
    ]
    for notice in sorted((DATA / "notices").glob("*.txt")):
        parts += [f"### {notice.name}", f"~~~text\n{notice.read_text(encoding='utf-8')}\n~~~"]
    return "\n\n".join(parts)
