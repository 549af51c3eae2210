import json
import os
import runpy
import zipfile
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import aslinearoperator

import dlkit as dl
from dlkit.core.files import Saveable
from dlkit.storage import KINDS

SAVED = Path(__file__).parent / "saved"
FIRST = SAVED / "version-1"
MAKE = runpy.run_path(str(SAVED / "make.py"))
MAKERS, OWN, use = MAKE["MAKERS"], MAKE["OWN"], MAKE["use"]


def opened(name):
    return dl.load(FIRST / f"{name}.npz", J=OWN.get(name))


def rewritten(path, old, new):
    """A copy of the first dictionary file, with a change to its header."""
    with np.load(FIRST / "dictionary.npz") as arrays:
        np.savez(path, **dict(arrays) | {"dlkit": str(arrays["dlkit"]).replace(old, new)})
    return path


@pytest.mark.parametrize("name", MAKERS)
def test_version_1_files_give_what_they_gave(name):
    with np.load(FIRST / "results.npz") as results:
        size = np.abs(results[name]).max()
        assert_allclose(use(opened(name)), results[name], rtol=0, atol=1e-5 * size)


def test_every_model_has_a_stored_name_and_a_version_1_file():
    def family(kind):
        return {kind}.union(*map(family, kind.__subclasses__()))

    assert family(Saveable) - {Saveable} <= set(KINDS.values())
    headers = ""
    for name in MAKERS:
        with np.load(FIRST / f"{name}.npz", allow_pickle=False) as arrays:
            headers += str(arrays["dlkit"])
    assert [name for name in KINDS if f'"kind": {json.dumps(name)}' not in headers] == []


@pytest.mark.slow
def test_other_processes_give_identical_results_from_files_and_from_joblib(tmp_path):
    models = {name: make() for name, make in MAKERS.items() if "response" not in name}
    models["default"] = dl.learn_multimodal(MAKE["SOURCE"], MAKE["TARGET"])
    for name, model in models.items():
        model.save(tmp_path / f"{name} µ")

    def work(name, model):
        return use(model), use(dl.load(str(tmp_path / f"{name} µ"), J=OWN.get(name)))

    # With no size threshold, joblib hands every array over as a read-only memory map.
    results = joblib.Parallel(2, max_nbytes=0)(joblib.delayed(work)(*e) for e in models.items())
    for (name, model), (sent, loaded) in zip(models.items(), results, strict=True):
        assert_array_equal(sent, use(model), name)
        assert_array_equal(loaded, use(model), name)
    loaded = dl.load(tmp_path / "default µ")
    assert_array_equal(loaded.confidence, models["default"].confidence)
    assert loaded.held_out == models["default"].held_out


def test_your_own_operator_must_be_given_again(tmp_path):
    J, sensor = OWN["design-matrix"], OWN["design-response"]
    opened("design-matrix").save(tmp_path / "again.npz")
    again = dl.load(tmp_path / "again.npz", J=aslinearoperator(J))
    assert_array_equal(use(again), use(opened("design-matrix")))
    for name, wrong in [
        ("design-matrix", None),
        ("design-matrix", J[::-1]),
        ("design-matrix", J[1:]),
        ("design-matrix", dl.Average(2)),
        ("design-matrix", sensor),
        ("design-response", replace(sensor, B=dl.Average(3))),
        ("design-response", replace(sensor, response=dl.Saturation(3))),
        ("design-average", dl.Blur(1)),
    ]:
        with pytest.raises(ValueError, match=r"^J "):
            dl.load(FIRST / f"{name}.npz", J=wrong)


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path, old, new = tmp_path / "model.npz", opened("rigid"), opened("dictionary")
    old.save(path)
    with pytest.raises(ValueError, match="pickle"):
        replace(new, history=np.array([{}])).save(path)
    with pytest.raises(ValueError, match=r"model\.penalty is a builtin"):
        replace(new, penalty=print).save(path)
    with pytest.raises(FileNotFoundError, match="no folder"):
        new.save(tmp_path / "absent" / "model.npz")

    def full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        new.save(path)
    assert list(tmp_path.iterdir()) == [path] and dl.load(path) == old


def test_damage_is_reported_unless_it_is_harmless(tmp_path):
    whole, atoms = (FIRST / "dictionary.npz").read_bytes(), opened("dictionary").atoms
    path = tmp_path / "model.npz"
    for place in range(0, len(whole), 5):
        path.write_bytes(whole[:place])
        with pytest.raises(ValueError, match=r"cut off|empty"):
            dl.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        try:
            assert_array_equal(dl.load(path).atoms, atoms)  # the byte was a date, say
        except ValueError as error:
            assert "damaged" in str(error)


def test_newer_and_foreign_files_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"version 2.*upgrade"):
        dl.load(rewritten(tmp_path / "newer.npz", '"version": 1', '"version": 2'))
    rewritten(tmp_path / "kind.npz", '"dictionary"', '"builtins.dict"')
    np.savez(tmp_path / "plain.npz", atoms=np.eye(2))
    np.savez(tmp_path / "pickle.npz", dlkit=np.array([{}]))
    zipfile.ZipFile(tmp_path / "zip.npz", "w").close()
    for name in ["kind", "plain", "pickle", "zip"]:
        with pytest.raises(ValueError, match="not a model saved by dlkit"):
            dl.load(tmp_path / f"{name}.npz")
    with pytest.raises(FileNotFoundError):
        dl.load(tmp_path / "absent.npz")
