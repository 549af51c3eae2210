"""One seed of the measurements in tests/benchmarks/multimodal.py, held to their targets."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from dlkit.multimodal.damage import DAMAGES

bench = SimpleNamespace(**runpy.run_path(Path(__file__).parents[1] / "benchmarks/multimodal.py"))
pytestmark = pytest.mark.slow
outside = pytest.mark.skipif(not bench.OUTSIDE.exists(), reason="needs data that is not bundled")


@pytest.mark.parametrize("target_only", [False, True])
@pytest.mark.parametrize("level", [0.1, 0.5, 0.8])
def test_gaussian_em_does_as_well_as_being_told(level, target_only):
    scores = bench.noise_scores(level, target_only, seed=0)
    assert min(scores["precision"], scores["recall"]) >= 0.98
    assert scores["gain"] >= scores["gain if told"] - 3


@pytest.mark.parametrize("kind", DAMAGES)
def test_a_damaged_third_is_found_and_costs_little(kind):
    split = [[image[:300] for image in images] for images in bench.texture("gravel")]
    scores = bench.band_scores(split, kind, seed=0)
    assert scores["AUC"] >= 0.97
    assert scores["RMSE"] <= 1.1 * scores["if told"]


@pytest.mark.parametrize(
    "split",
    [lambda: bench.microscopy([2]), pytest.param(lambda: bench.t1_t2(0), marks=outside)],
    ids=["microscopy", "T1/T2"],
)
def test_prediction_beats_every_baseline_and_rejection_is_cheap(split):
    scores = bench.prediction_scores(split(), seed=0)
    assert scores["/ best baseline"] <= 0.98
    assert scores["default"] <= 1.03 * scores["dictionary"]


@pytest.mark.parametrize(
    ("split", "pixels"),
    [
        (lambda: bench.microscopy([1, 3, 5], swap=True), 1),
        pytest.param(lambda: bench.electron(0), 3, marks=outside),
    ],
    ids=["microscopy", "electron"],
)
def test_predictions_register(split, pixels):
    assert bench.registration_scores(split(), 0, every=12, pixels=pixels)["success"] == 1
