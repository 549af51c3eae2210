import numpy as np
import pytest

import dlkit as dl
from dlkit.experiments.noise import NoisyPatches
from dlkit.multimodal.em import learn_standard, m_step


@pytest.fixture(scope="module")
def patches():
    return NoisyPatches.of(*dl.datasets.texture_pair(), count=1500)


@pytest.fixture(scope="module")
def start(patches):
    return learn_standard(patches.X, 48, 0.3)


def test_m7_ignores_rejected_patches_and_lowers_the_objective(patches, start):
    X, kept = patches.X, ~patches.noisy
    D = m_step(X, kept, start, 0.3)
    before, after = (
        dl.lasso_objective(X, each, dl.encode(X, each, 0.3), 0.3)[kept].sum() for each in (start, D)
    )
    assert after < before
    assert np.linalg.norm(D, axis=0) == pytest.approx(1)
    assert np.array_equal(D, m_step(np.where(kept, X, 7.0), kept, start, 0.3))


@pytest.mark.parametrize("rule", ["threshold", "bayes"])
def test_algorithm_1_learns_sigma1_and_rejects_the_noise(patches, start, rule):
    fit = dl.learn_em(patches.X, start=start, rule=rule)
    assert fit.sigma1 == pytest.approx(0.2, abs=0.01)
    assert fit.kept[patches.noisy].mean() < 0.03
    assert not fit.collapsed
    steps = dl.take(dl.em_steps(patches.X, start, 0.3, rule=rule), len(fit.history))
    assert np.array_equal(steps[-1].atoms, fit.atoms)


@pytest.mark.parametrize(("sigma1", "collapsed"), [(0.05, False), (1.0, True)])
def test_keeping_or_rejecting_everything_leaves_the_start(patches, start, sigma1, collapsed):
    fit = dl.learn_em(patches.X, start=start, sigma1=sigma1)
    assert (fit.collapsed, fit.kept.all(), fit.sigma1) == (collapsed, not collapsed, sigma1)
    assert np.array_equal(fit.atoms, start)
    assert len(dl.take(dl.em_steps(patches.X, start, 0.3, sigma1=sigma1), 4)) == 4


def test_running_out_of_rounds_warns(patches, start):
    with pytest.warns(dl.ConvergenceWarning):
        dl.learn_em(patches.X, start=start, rounds=1)


@pytest.mark.parametrize("level", [0, 0.5])
def test_gaussian_em_copes_with_low_contrast_in_any_units(level):
    light, nuclei = dl.datasets.microscopy()
    patches = NoisyPatches.of(light[-1], nuclei[-1], level, count=1500)
    fit = dl.learn_gaussian_em(patches.X * 1000, 48, 100)
    assert np.mean(fit.kept == patches.noisy) < 0.02


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.full((200, 50), np.nan)}, "X contains NaN"),
        ({"X": np.ones((200, 500))}, "X is constant"),
        ({"sigma1": 0}, "sigma1 must be positive"),
        ({"rule": "eq8"}, "rule must be one of"),
        ({"start": np.eye(7)}, "200 rows but"),
        ({"mean": np.zeros((3, 1))}, "mean must"),
    ],
)
def test_bad_input_is_named(patches, start, change, message):
    with pytest.raises(ValueError, match=message):
        dl.learn_em(**{"X": patches.X, "start": start} | change)
