import ast
import shutil
import subprocess
import sys

import nbformat
import pytest

from dlkit.cli import main
from dlkit.teach import folder, lab
from dlkit.teach.exercises import YOUR_TURN, all_exercises
from dlkit.teach.lab import split_folder


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Release a one-lesson course with some text, and export it. Returns the learner's files."""
    monkeypatch.setattr(folder, "LESSONS", tmp_path)

    def release(text, *flags):
        exercise = f'# %% tags=["exercise"]\n{all_exercises()["shrink"].stub}\n'
        lesson = f"# %% [markdown]\n# {text} [é](01-a.py)\n\n# %%\n1 + 1\n\n{exercise}"
        (tmp_path / "01-a.py").write_text(lesson, encoding="utf-8")
        main(["export", str(tmp_path / "my lessons"), *flags])
        return {path.name: path for path in (tmp_path / "my lessons").iterdir()}

    return release


def text_of(path):
    return nbformat.read(path, 4).cells[0].source


def change(path, edit):
    notebook = nbformat.read(path, 4)
    edit(notebook)
    nbformat.write(notebook, path)
    return path.read_bytes()


EDITS = {
    "source": lambda notebook: notebook.cells[1].update(source="2 + 2"),
    "new cell": lambda notebook: notebook.cells.append(nbformat.v4.new_markdown_cell("note")),
    "output": lambda notebook: notebook.cells[1].outputs.append(nbformat.v4.new_output("stream")),
    "metadata": lambda notebook: notebook.metadata.update(title="mine"),
    "stripped": lambda notebook: notebook.metadata.clear(),
}


def test_copies_are_valid_unpaired_and_linked(publish):
    notebook = nbformat.read(publish("one")["01-a.ipynb"], 4)
    nbformat.validate(notebook)
    assert notebook.cells[0].source == "one [é](01-a.ipynb)"
    assert set(notebook.metadata) == {"kernelspec", "dlkit"}


def test_an_untouched_copy_is_refreshed(publish):
    change(publish("one")["01-a.ipynb"], lambda n: n.metadata.update(language_info={"name": "p"}))
    files = publish("two")
    assert list(files) == ["01-a.ipynb"]
    assert text_of(files["01-a.ipynb"]).startswith("two")


@pytest.mark.parametrize("edit", EDITS)
def test_a_changed_copy_is_kept_and_the_newer_lesson_offered(publish, edit):
    mine = change(publish("one")["01-a.ipynb"], EDITS[edit])
    publish("two")
    files = publish("three")
    assert files.pop("01-a.ipynb").read_bytes() == mine
    assert text_of(files.pop("01-a.new.ipynb")).startswith("three")
    assert not files


def test_nothing_is_offered_while_the_lesson_is_the_same(publish):
    change(publish("one")["01-a.ipynb"], EDITS["source"])
    assert list(publish("one")) == ["01-a.ipynb"]


def test_a_changed_offer_is_kept_too(publish):
    change(publish("one")["01-a.ipynb"], EDITS["source"])
    mine = change(publish("two")["01-a.new.ipynb"], EDITS["source"])
    files = publish("three")
    assert files["01-a.new.ipynb"].read_bytes() == mine
    assert text_of(files["01-a.new2.ipynb"]).startswith("three")


@pytest.mark.parametrize("content", [b"", b'{"cells": [', b"\xff\xfe", b"[]", b"{}"])
def test_a_damaged_file_is_left_alone(publish, content):
    publish("one")["01-a.ipynb"].write_bytes(content)
    files = publish("one")
    assert files["01-a.ipynb"].read_bytes() == content
    assert "01-a.new.ipynb" in files


def is_solved(path):
    return YOUR_TURN not in nbformat.read(path, 4).cells[2].source


@pytest.mark.parametrize("lesson", folder.lesson_files(), ids=lambda path: path.stem)
def test_worked_exercises_pass_with_what_their_lesson_has_imported(lesson):
    names = {}
    for cell in folder.as_notebook(lesson, worked=True).cells:
        if cell.cell_type == "code":
            statements = ast.parse(cell.source).body
            if "exercise" in cell.metadata.get("tags", ()):
                exec(cell.source, names)
                assert names["check"](names[statements[0].name]).fault is None
            for statement in statements:
                if isinstance(statement, ast.Import | ast.ImportFrom):
                    exec(ast.unparse(statement), names)


def test_worked_copies_are_refreshed_and_kept_like_a_learners(publish):
    publish("one", "--solutions")
    mine = change(publish("two", "--solutions")["01-a.ipynb"], EDITS["output"])
    files = publish("three", "--solutions")
    assert files["01-a.ipynb"].read_bytes() == mine
    assert text_of(files["01-a.ipynb"]).startswith("two")
    assert [is_solved(path) for path in files.values()] == [True, True]


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [([], ["--solutions"], "a learner's notebooks"), (["--solutions"], [], "worked notebooks")],
)
def test_one_kind_never_takes_the_others_folder(publish, first, second, words):
    path = publish("one", *first)["01-a.ipynb"]
    before = path.read_bytes()
    with pytest.raises(SystemExit, match=f"holds {words}"):
        publish("two", *second)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [before]


@pytest.mark.parametrize("flags", [[], ["--solutions"]])
def test_lab_keeps_a_folders_kind(publish, flags, monkeypatch, capsys):
    monkeypatch.setattr(lab, "launch", lambda folder, options: None)
    path = publish("one", *flags)["01-a.ipynb"]
    lesson = folder.lesson_files()[0]
    lesson.write_bytes(lesson.read_bytes().replace(b"one", b"two"))
    capsys.readouterr()
    main(["lab", str(path.parent)])
    assert text_of(path).startswith("two")
    assert is_solved(path) == bool(flags) == ("The worked notebooks" in capsys.readouterr().out)


def test_a_worked_copy_handed_to_a_learner_stays_worked(publish, tmp_path):
    mine = publish("one")["01-a.ipynb"]
    mine.rename(mine.with_name("01-a.old.ipynb"))
    main(["export", str(tmp_path / "worked"), "--solutions"])
    shutil.copy(tmp_path / "worked" / mine.name, mine)
    files = publish("two")
    assert is_solved(files["01-a.ipynb"]) and not is_solved(files["01-a.new.ipynb"])


@pytest.mark.slow
def test_export_loads_no_drawing_library():
    code = "import sys, dlkit.cli, dlkit.teach.folder; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "ipywidgets", "IPython"} & set(loaded)


def test_a_file_in_place_of_the_folder_is_a_plain_error(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(SystemExit, match=r"dlkit: .*taken"):
        main(["export", str(tmp_path / "taken")])


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("", None),
        ("mine --port 9999", "mine"),
        ("--port 9999", None),
        ("--port 9999 mine", "mine"),
        ("--no-browser mine --port=9999", "mine"),
    ],
)
def test_the_folder_is_found_among_jupyters_options(words, name):
    assert split_folder(words.split()) == (name, [word for word in words.split() if word != name])
