import re
from pathlib import Path

import nbclient
import pytest
from nbformat.v4 import new_code_cell

from dlkit.teach.exercises import all_exercises
from dlkit.teach.folder import as_notebook, lesson_files

HERE = Path(__file__).parent
each_lesson = pytest.mark.parametrize("lesson", lesson_files(), ids=lambda path: path.stem)
TOUR, *COURSE = lesson_files()
after_the_tour = pytest.mark.parametrize("lesson", COURSE, ids=lambda path: path.stem)
each_exercise = pytest.mark.parametrize("name", all_exercises())


def tagged(lesson, tag):
    return [cell for cell in as_notebook(lesson).cells if tag in cell.metadata.get("tags", ())]


@pytest.mark.slow
@each_lesson
def test_runs_and_its_sliders_work_and_its_claims_hold(lesson, tmp_path):
    notebook = as_notebook(lesson)
    strict = "import warnings; warnings.simplefilter('error')"
    sliders = (
        f"import runpy; runpy.run_path({str(HERE / 'inside.py')!r})['check_sliders'](globals())"
    )
    claims = (HERE / "claims" / f"{lesson.name[:2]}.py").read_text(encoding="utf-8")
    ending = map(new_code_cell, [sliders, claims, "warnings.resetwarnings()"])
    notebook.cells = [new_code_cell(strict), *notebook.cells, *ending]
    nbclient.NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)
    for cell in notebook.cells:
        shown = {kind for output in cell.get("outputs", ()) for kind in output.get("data", ())}
        assert "image/png" in shown or "figure" not in cell.metadata.get("tags", ()), cell.source


def prose_of(lesson):
    cells = as_notebook(lesson).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


@each_lesson
def test_asks_a_question_and_links_to_its_neighbours(lesson):
    assert re.match(rf"# {lesson.name[:2]} · .*\?\n", prose_of(lesson))
    links = set(re.findall(r"\]\((\d\d-[^)]*)\.ipynb\)", prose_of(lesson)))
    stems = [path.stem for path in lesson_files()]
    place = stems.index(lesson.stem)
    assert set(stems[max(place - 1, 0) : place + 2]) - {lesson.stem} <= links <= set(stems)


@after_the_tour
def test_has_the_shape_of_a_lesson(lesson):
    assert "figure" in as_notebook(lesson).cells[2].metadata.tags
    parts = "**Predict.**", "Break it", "## Summary", "Open exercise"
    assert all(part in prose_of(lesson) for part in parts)
    assert 3 <= len(tagged(lesson, "exercise")) <= 4


def test_the_tour_goes_from_its_imports_to_a_slider():
    code = [cell.source for cell in as_notebook(TOUR).cells if cell.cell_type == "code"]
    assert "@slider" in code[1]
    assert not tagged(TOUR, "exercise")


@after_the_tour
def test_the_map_gives_the_prerequisites_that_the_lesson_does(lesson):
    row = re.search(rf"^\| \[.*\({lesson.stem}\.ipynb\) \|.*\|(.*)\|$", prose_of(TOUR), re.M)
    needs = re.search(r" · needs ([^·\n]*)", prose_of(lesson))[1]
    assert re.findall(r"\d\d", row[1]) == re.findall(r"\]\((\d\d)-", needs)


def test_every_exercise_stands_in_one_lesson_as_its_stub():
    cells = [cell.source for lesson in lesson_files() for cell in tagged(lesson, "exercise")]
    stubs = [f"{exercise.stub}\n\n\ncheck({name})" for name, exercise in all_exercises().items()]
    assert cells == stubs


def defined(code, exercise):
    names = dict(exercise.solution.__globals__)
    exec(code, names)
    return names[exercise.solution.__name__]


@each_exercise
def test_solution_passes_and_stub_fails(name):
    exercise = all_exercises()[name]
    assert exercise.fault(defined(exercise.worked, exercise)) is None
    assert "Not solved yet" in exercise.fault(defined(exercise.stub, exercise))


@each_exercise
def test_typical_mistakes_are_named(name):
    exercise = all_exercises()[name]
    assert exercise.hints and exercise.mistakes
    for advice, mistake in exercise.mistakes.items():
        assert exercise.fault(mistake) == f"**Not yet.** {advice}"
