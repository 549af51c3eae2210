import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

import dlkit as dl
from dlkit.multimodal.baselines import mean_of, nearest
from dlkit.multimodal.model import learn_predictor
from dlkit.multimodal.prediction.ridge import RIDGES, ridge
from dlkit.multimodal.prediction.stages import cut_views, padded_blur

SOURCE, TARGET = dl.datasets.texture_pair()


def test_ridge_matches_cross_validation_done_the_long_way():
    random = np.random.default_rng(0)
    F, folds = random.normal(size=(40, 150)), np.arange(150) % 3
    Y = random.normal(size=(2, 40)) @ F + random.normal(3, 6, (2, 150))
    f, y = F.T - F.mean(axis=1), Y.T - Y.mean(axis=1)

    def error(alpha):
        model = Ridge(150 * alpha, fit_intercept=False)
        guesses = (model.fit(f[folds != k], y[folds != k]).predict(f[folds == k]) for k in range(3))
        return sum(np.sum((guess - y[folds == k]) ** 2) for k, guess in enumerate(guesses))

    expected = Ridge(150 * min(RIDGES, key=error)).fit(F.T, Y.T)
    W, b = ridge(F, Y, folds)
    assert pytest.approx(expected.coef_) == W
    assert b.ravel() == pytest.approx(expected.intercept_)


def test_nearest_patches_are_the_nearest():
    X, library = np.random.default_rng(0).normal(size=(2, 5, 300))
    found = nearest(X, library, 4)
    assert np.array_equal(found, np.argsort(cdist(X.T, library.T))[:, :4])
    assert mean_of(library, found) == pytest.approx(library[:, found].mean(axis=2))


def test_a_lookup_table_learns_a_curve_that_turns_back():
    model = learn_predictor(SOURCE[:64], np.sin(6 * SOURCE[:64]), "lookup table")
    assert np.std(model.predict(SOURCE[64:]) - np.sin(6 * SOURCE[64:])) < 0.005


@pytest.mark.parametrize("spacing", [1, 2, 4])
def test_views_are_centred_on_their_patch(spacing):
    rows = np.indices((80, 80))[0] / 1
    view = cut_views(padded_blur(rows, spacing), np.array([[30, 41]]), spacing).reshape(6, 6)
    assert view.mean() == pytest.approx(34.5, abs=0.51)
    assert np.diff(view, axis=0) == pytest.approx(spacing)


def test_tiles_leave_no_seams(monkeypatch):
    model, source = learn_predictor(SOURCE[:64, :64], TARGET[:64, :64]), SOURCE[:201, :291]
    whole = model.predict(source)
    monkeypatch.setattr("dlkit.multimodal.prediction.chain.TILE", 96)
    assert np.abs(model.predict(source) - whole).max() < 1e-4
