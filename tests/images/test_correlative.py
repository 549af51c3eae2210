"""The download, against a server that each test starts on this computer."""

import functools
import hashlib
import shutil
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import dlkit as dl
from dlkit.images import correlative

ORIGINALS = Path(__file__).resolve().parents[3] / "shared/data/outside/deepclem"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder that stands in for the repository."""
    folder = tmp_path / "served"
    for name in correlative.SHA256:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(correlative, "URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


@pytest.fixture
def small(served, monkeypatch):
    """Eight tiny files whose grey levels are 0 to 7, with their hashes pinned."""
    for grey, name in enumerate(list(correlative.SHA256)):
        Image.new("L", (5, 4), grey).save(served / name)
        digest = hashlib.sha256((served / name).read_bytes()).hexdigest()
        monkeypatch.setitem(correlative.SHA256, name, digest)
    return served


def test_downloads_once_and_then_works_offline(small, tmp_path):
    dl.fetch_correlative_pairs(tmp_path / "cache")
    shutil.rmtree(small)
    electron, light = dl.fetch_correlative_pairs(tmp_path / "cache")
    assert [255 * image[0, 0] for image in electron] == pytest.approx([0, 1, 2, 3])
    assert [255 * image[0, 0] for image in light] == pytest.approx([4, 5, 6, 7])


def test_a_changed_file_is_refused_and_not_kept(small, tmp_path):
    Image.new("L", (5, 4), 99).save(small / "EM_raw/s6_ds.png")
    with pytest.raises(ValueError, match="SHA256"):
        dl.fetch_correlative_pairs(tmp_path / "cache")
    assert not list((tmp_path / "cache").rglob("*.png"))


@pytest.mark.skipif(not ORIGINALS.is_dir(), reason="needs a local copy of the real files")
def test_the_pinned_hashes_are_those_of_the_real_files(served, tmp_path):
    for path in ORIGINALS.glob("*.png"):
        section, modality = path.stem.split("_")
        shutil.copy(path, served / f"{modality.upper()}_raw/{section}_ds.png")
    electron, light = dl.fetch_correlative_pairs(tmp_path / "cache")
    assert [image.shape for image in electron] == [image.shape for image in light]
    assert all(np.median(a) > 0.3 > np.median(b) for a, b in zip(electron, light, strict=True))
