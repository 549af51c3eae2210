import numpy as np
import pytest
from numpy.testing import assert_allclose

import dlkit as dl

SOURCE, TARGET = dl.datasets.texture_pair()
TRAIN, TEST = np.s_[:200, :200], np.s_[300:403, 300:397]
SMALL = {"n_atoms": 48, "count": 2000}


@pytest.fixture(scope="module")
def model():
    return dl.learn_coupled(SOURCE[TRAIN], TARGET[TRAIN], **SMALL)


def test_predicts_a_held_out_region(model):
    error = model.predict(SOURCE[TEST]) - TARGET[TEST]
    assert np.sqrt(np.mean(error**2)) < 0.2 * TARGET[TEST].std()


def test_prediction_of_one_patch_is_m9(model):
    patch = SOURCE[300:310, 300:310]
    code = dl.encode(model.source_scale.standard(patch).ravel(), model.source_atoms, 0.2)
    expected = model.target_scale.original(model.target_atoms @ code)
    assert_allclose(model.predict(patch, penalty=0.2).ravel(), expected)


def test_units_change_nothing_but_the_units(model):
    other = dl.learn_coupled(1e-6 * SOURCE[TRAIN] - 3, 65535 * TARGET[TRAIN] + 100, **SMALL)
    guess = other.predict(1e-6 * SOURCE[TEST] - 3)
    assert_allclose((guess - 100) / 65535, model.predict(SOURCE[TEST]), atol=1e-4)


def test_several_pairs_of_different_shapes_share_one_scale():
    parts = np.s_[:60, :90], np.s_[100:211, :50]
    model = dl.learn_coupled([SOURCE[p] for p in parts], [TARGET[p] for p in parts], **SMALL)
    pixels = np.concatenate([TARGET[p].ravel() for p in parts])
    assert model.target_scale.mean == pytest.approx(pixels.mean())
    assert model.target_scale.spread == pytest.approx(pixels.std())


@pytest.mark.parametrize(
    ("sources", "targets", "message"),
    [
        (SOURCE, TARGET[1:], "must be registered"),
        ([SOURCE, SOURCE], [TARGET], "2 sources but 1 targets"),
        (SOURCE[:5], TARGET[:5], "larger than the image"),
        (SOURCE, 0 * TARGET + 0.1, "targets is constant"),
        ([SOURCE, np.nan * SOURCE], [TARGET, TARGET], r"sources\[1\] contains NaN"),
        (np.dstack([SOURCE] * 3), TARGET, "sources must be 2-D"),
    ],
)
def test_bad_input_is_named(sources, targets, message):
    with pytest.raises(ValueError, match=message):
        dl.learn_coupled(sources, targets)
