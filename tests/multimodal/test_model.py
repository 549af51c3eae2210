import numpy as np
import pytest

import dlkit as dl
from dlkit.core import threads
from dlkit.multimodal.comparison import METHODS
from dlkit.multimodal.damage import damage_band
from dlkit.multimodal.model import learn_predictor

WHOLE_SOURCE, WHOLE_TARGET = dl.datasets.texture_pair()
SOURCE, UNSEEN = WHOLE_SOURCE[:120, :80].copy(), WHOLE_SOURCE[300:363, :77]
TARGET, BAND = damage_band(WHOLE_TARGET[:120, :80], "shifted")
SOURCE.flags.writeable = TARGET.flags.writeable = False


@pytest.fixture(scope="module")
def model():
    return dl.learn_multimodal(SOURCE, TARGET)


def test_the_model_finds_damage_and_shows_itself(model):
    assert model.left_out
    assert np.mean((model.confidence[0] < 0.5) == BAND) > 0.9
    assert list(model.held_out) == list(METHODS)
    assert model.held_out["dictionary"] < model.held_out["ridge"]
    assert model._repr_png_().startswith(b"\x89PNG")


def test_units_do_not_matter(model):
    scaled = dl.learn_multimodal(SOURCE * 65535 + 100, TARGET * 1e-9)
    guess = scaled.predict(UNSEEN * 65535 + 100) * 1e9
    assert np.abs(guess - model.predict(UNSEEN)).max() < 1e-5


def test_threads_do_not_matter(model, monkeypatch):
    expected = model.predict(UNSEEN)
    monkeypatch.setattr(threads, "THREADS", 1 if threads.THREADS > 1 else 2)
    assert np.array_equal(dl.learn_multimodal(SOURCE, TARGET).predict(UNSEEN), expected)


@pytest.mark.slow
def test_tiles_of_noise_in_half_the_target_are_left_out():
    random = np.random.default_rng(0)
    noisy = np.kron(random.random((25, 25)) < 0.5, np.ones((10, 10), bool))
    target = np.where(noisy, random.normal(0.5, 0.2, noisy.shape), WHOLE_TARGET[:250, :250])
    fit = dl.learn_multimodal(WHOLE_SOURCE[:250, :250], target)
    assert np.mean(fit.confidence[0][noisy] < 0.5) > 0.98
    assert np.std(fit.predict(WHOLE_SOURCE[256:]) - WHOLE_TARGET[256:]) < 0.015


@pytest.mark.parametrize("shapes", [[(10, 10)], [(11, 60)], [(50, 45), (12, 30)]])
def test_small_and_uneven_pairs_work(shapes):
    sources, targets = ([x[:h, :w] for h, w in shapes] for x in (WHOLE_SOURCE, WHOLE_TARGET))
    fit = dl.learn_multimodal(sources, targets)
    assert [each.shape for each in fit.confidence] == shapes
    assert np.isfinite(fit.predict(UNSEEN)).all()


@pytest.mark.parametrize(
    ("sources", "targets", "message"),
    [
        (SOURCE, TARGET[:50], "their shapes"),
        ([SOURCE, SOURCE], [TARGET], "2 sources but 1 targets"),
        (SOURCE[:9], TARGET[:9], "larger than the image"),
        (SOURCE, 0 * TARGET, "targets is constant"),
        (SOURCE * np.nan, TARGET, "sources contains NaN"),
    ],
)
def test_bad_pairs_are_named(sources, targets, message):
    with pytest.raises(ValueError, match=message):
        dl.learn_multimodal(sources, targets)


def test_other_bad_input_is_named(model):
    with pytest.raises(ValueError, match="smaller than a 10x10 patch"):
        model.predict(UNSEEN[:9])
    with pytest.raises(ValueError, match="source contains NaN"):
        model.predict(UNSEEN * np.nan)
    with pytest.raises(ValueError, match="one map per pair"):
        learn_predictor(SOURCE, TARGET, confidence=[BAND[:50]])


@pytest.mark.slow
def test_large_pairs_are_learned_from_tiles_and_judged_everywhere(monkeypatch):
    monkeypatch.setattr("dlkit.multimodal.pairs.MOST_PIXELS", 40_000)
    monkeypatch.setattr("dlkit.multimodal.pairs.TILE", 64)
    source, clean = (image[:400, :300] for image in dl.datasets.texture_pair())
    target = clean.copy()
    target[100:200] = clean[300:]
    model = dl.learn_multimodal(source, 1e-30 * target)
    (trust,) = model.confidence
    assert trust.shape == source.shape and trust.dtype == np.float64 and model.left_out
    assert trust[110:190].mean() < 0.02 and min(trust[:85].mean(), trust[215:].mean()) > 0.98
    trusting = learn_predictor(source, target, "ridge", count=5000).predict(source)
    assert np.std(1e30 * model.predict(source) - clean) < 0.25 * np.std(trusting - clean)
