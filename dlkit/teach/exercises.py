"""Exercises that check themselves.

Each is written once, as its solution, in lessons/answers/. Its stub is that function with the body
left out.
"""

import ast
import copy
import runpy
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from dlkit.core.bundle import LESSONS
from dlkit.teach.text import code_of, fenced

YOUR_TURN = "    ...  # your code goes here"
CORRECT = "✓ **Correct.**"


@dataclass(frozen=True)
class Exercise:
    solution: Callable
    cases: Callable[[], Sequence[tuple]]  # makes the arguments to try; the first are the smallest
    hints: Sequence[str]
    mistakes: dict[str, Callable]  # what to say, and a wrong answer that it should be said to
    compare: Callable  # reduces a result to the part that must match

    @property
    def worked(self) -> str:
        code = code_of(self.solution)
        return code[code.index(f"def {self.solution.__name__}(") :]

    @property
    def stub(self) -> str:
        docstring = ast.parse(self.worked).body[0].body[0]  # type: ignore[attr-defined]
        return "\n".join([*self.worked.splitlines()[: docstring.end_lineno], YOUR_TURN])

    def results(self, function: Callable) -> list[Any]:
        return [function(*copy.deepcopy(arguments)) for arguments in self.cases()]

    def fault(self, attempt: Callable) -> str | None:
        """What is wrong with an attempt, in Markdown, or None if it is right."""
        try:
            results = self.results(attempt)
            if all(result is None for result in results):
                return "**Not solved yet.** Replace the `...` with code that returns the answer."
            return self._diagnose([self.compare(result) for result in results])
        except Exception as error:
            report = "".join(traceback.format_exception(error, limit=-1)[1:]).rstrip()
            return f"**Not yet.** Trying your function raised an error:\n\n{fenced(report)}"

    def _diagnose(self, got: list[Any]) -> str | None:
        wanted = [self.compare(result) for result in self.results(self.solution)]
        wrong = [
            case for case, pair in enumerate(zip(got, wanted, strict=True)) if not _same(*pair)
        ]
        if not wrong:
            return None
        for advice, mistake in self.mistakes.items():
            if all(map(_same, got, map(self.compare, self.results(mistake)))):
                return f"**Not yet.** {advice}"
        first = wrong[0]
        return f"**Not yet.** {_difference(self.cases()[first], got[first], wanted[first])}"


@dataclass(frozen=True)
class Verdict:
    """The result of a check, with the hints and the solution folded beneath it."""

    exercise: Exercise
    fault: str | None

    @property
    def passed(self) -> bool:
        return self.fault is None

    def __repr__(self) -> str:
        return (self.fault or "Correct.").replace("**", "")

    def folds(self) -> str:
        """The hints, while they are needed, and the solution, as Markdown that unfolds."""
        hints = [] if self.passed else self.exercise.hints
        parts = [folded(f"Hint {number}", hint) for number, hint in enumerate(hints, start=1)]
        return "\n\n".join([*parts, folded("Solution", fenced(self.exercise.worked, "python"))])

    def _repr_markdown_(self) -> str:
        return f"{self.fault or CORRECT}\n\n{self.folds()}"


def folded(summary: str, markdown: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{markdown}\n\n</details>"


def exercise(
    cases: Callable[[], Sequence[tuple]],
    hints: Sequence[str],
    mistakes: dict[str, Callable],
    compare: Callable = lambda result: result,
) -> Callable[[Callable], Exercise]:
    """Make the decorated function the solution of an exercise of the same name."""
    return lambda solution: Exercise(solution, cases, hints, mistakes, compare)


@cache
def all_exercises() -> dict[str, Exercise]:
    files = sorted((LESSONS / "answers").glob("*.py"))
    names = (pair for file in files for pair in runpy.run_path(str(file)).items())
    return {name: value for name, value in names if isinstance(value, Exercise)}


def check(attempt: Callable) -> Verdict:
    """Try the reader's function, which is known by its name. A wrong answer raises nothing."""
    name = getattr(attempt, "__name__", None)
    if name not in all_exercises():
        raise ValueError(f"attempt must be a function with its exercise's name, not {attempt!r}")
    task = all_exercises()[name]
    return Verdict(task, task.fault(attempt))


def solved(cell: str) -> str:
    """An exercise's cell, with the solution in place of the stub."""
    task = all_exercises()[ast.parse(cell).body[0].name]  # type: ignore[attr-defined]
    return cell.replace(task.stub, task.worked)


def _same(got: Any, wanted: Any) -> bool:
    if isinstance(wanted, tuple):
        fits = isinstance(got, tuple | list) and len(got) == len(wanted)
        return fits and all(map(_same, got, wanted))
    if got is None or np.shape(got) != np.shape(wanted):
        return False
    return bool(np.allclose(got, wanted, rtol=1e-6, atol=1e-9 * np.max(np.abs(wanted), initial=1)))


def _difference(arguments: tuple, got: Any, wanted: Any) -> str:
    """Name the difference where it is a simple one, and otherwise show the case."""
    if not isinstance(wanted, tuple) and not isinstance(got, tuple) and got is not None:
        if np.shape(got) != np.shape(wanted):
            advice = " Is it transposed?" if np.shape(got)[::-1] == np.shape(wanted) else ""
            return f"The result has shape `{np.shape(got)}`, not `{np.shape(wanted)}`.{advice}"
        if _same(got, -1.0 * np.asarray(wanted)):
            return "The result has the right size but the wrong sign."
    with np.printoptions(precision=4, threshold=24, suppress=True):
        rows = {"arguments": arguments, "expected": wanted, "yours": got}
        return "Here is a case that differs:\n\n" + fenced(
            "\n".join(f"{name}: {value}" for name, value in rows.items())
        )
