import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from dlkit.multimodal.registration import costs, metrics
from dlkit.multimodal.registration.pyramid import Level


def related(seed, count=500):
    a, noise = np.random.default_rng(seed).normal(size=(2, count))
    return a, 3 * a + 2 * noise + 7


def levels():
    """A piece of a smooth image, the whole under another contrast, and a pose near the truth."""
    whole = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(340, 900)), 4)
    images = whole[20:320, 20:880].copy(), np.tanh(9 * whole)
    images[0][:30] = np.nan
    return *(Level(np.float32(x), np.zeros(2), 1) for x in images), np.array([1.5, 168.0, 451.3])


def test_ssd_does_not_overflow_small_integers():
    assert metrics.ssd(np.uint8([0, 200]), np.uint8([100, 0])) == (100**2 + 200**2) / 2


def test_the_ssd_cost_is_two_minus_twice_the_correlation():
    fixed, moving, pose = levels()
    places, a = map(np.hstack, zip(*fixed.samples, strict=True))
    turned = (places[0] + 1j * places[1]) * np.exp(1j * pose[0] / fixed.radius)
    b = ndimage.map_coordinates(
        moving.values, [turned.real + pose[1], turned.imag + pose[2]], order=1
    )
    correlation = np.corrcoef(a[np.isfinite(a)], b[np.isfinite(a)])[0, 1]
    assert costs.ssd_cost(fixed, moving, pose)[0] == pytest.approx(2 - 2 * correlation, rel=1e-5)


def test_mutual_information_runs_from_zero_to_the_entropy():
    assert metrics.mutual_information(np.outer([0.2, 0.8], [0.5, 0, 0.5])) == pytest.approx(0)
    assert metrics.mutual_information(np.eye(4)[::-1] / 4) == pytest.approx(np.log(4))


def test_mutual_information_of_gaussians_approaches_its_formula():
    p = metrics.joint_histogram(*related(0, 200_000), bins=100)
    assert metrics.mutual_information(p) == pytest.approx(-np.log(4 / 13) / 2, rel=0.05)


@given(st.integers(0, 1000), st.integers(2, 40))
def test_the_histogram_is_a_distribution_that_ignores_units(seed, bins):
    a, b = related(seed)
    p = metrics.joint_histogram(a, b, bins)
    assert p.min() >= 0 and p.sum() == pytest.approx(1)
    np.testing.assert_allclose(metrics.joint_histogram(1e6 * b - 4, a, bins), p.T, atol=1e-9)


@pytest.mark.parametrize("cost", costs.COSTS.values())
def test_gradients_match_finite_differences(cost):
    *images, pose = levels()
    changes = [cost(*images, pose + h)[0] - cost(*images, pose - h)[0] for h in 0.01 * np.eye(3)]
    assert cost(*images, pose)[1] == pytest.approx(np.divide(changes, 0.02), rel=2e-3)


@pytest.mark.parametrize("cost", costs.COSTS.values())
def test_chunks_of_samples_add_up(cost, monkeypatch):
    value, gradient = cost(*levels())
    monkeypatch.setattr("dlkit.multimodal.registration.pyramid.CHUNK_SAMPLES", 7000)
    assert np.hstack(cost(*levels())) == pytest.approx([value, *gradient])


def test_the_histogram_checks_its_input():
    with pytest.raises(ValueError, match="a has 3 values, but b has 2"):
        metrics.joint_histogram(np.arange(3), np.arange(2))
    with pytest.raises(ValueError, match="b contains NaN"):
        metrics.joint_histogram(np.arange(2), np.array([0, np.nan]))
