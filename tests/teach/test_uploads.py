from datetime import UTC, datetime

from dlkit import teach


def test_an_upload_lands_in_its_folder_and_not_in_the_notebook(tmp_path):
    button, report = teach.uploads(tmp_path, ["source", "target"]).children[1].children
    assert report.value == "no files yet" and not any(tmp_path.iterdir())
    about = {"type": "", "size": 2, "last_modified": datetime.now(UTC), "content": b"12"}
    button.value = [about | {"name": name} for name in ["µ&b.tif", "a.png", ".DS_Store"]]
    files = teach.files_in(tmp_path / "target")
    assert [path.name for path in files] == ["a.png", "µ&b.tif"] and files[0].read_bytes() == b"12"
    assert report.value == "a.png, µ&amp;b.tif" and button.value == ()


def test_a_failed_upload_says_so(tmp_path):
    button, report = teach.uploads(tmp_path, ["source"]).children[0].children
    (tmp_path / "source").write_text("a file in the folder's place")
    now = datetime.now(UTC)
    button.value = [{"name": "a", "type": "", "size": 0, "last_modified": now, "content": b""}]
    assert "failed" in report.value
