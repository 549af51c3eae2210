import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlkit.multimodal import metrics


def related(seed, count=500):
    a, noise = np.random.default_rng(seed).normal(size=(2, count))
    return a, 3 * a + 2 * noise + 7


def test_ssd_does_not_overflow_small_integers():
    assert metrics.ssd(np.uint8([0, 200]), np.uint8([100, 0])) == (100**2 + 200**2) / 2


def test_the_ssd_cost_is_two_minus_twice_the_correlation():
    a, b = related(0)
    assert metrics.ssd_cost(a, b)[0] == pytest.approx(2 - 2 * np.corrcoef(a, b)[0, 1])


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


@pytest.mark.parametrize("cost", metrics.COSTS.values())
def test_derivatives_match_finite_differences(cost):
    a, b = related(1)
    step = 1e-7 * np.random.default_rng(2).normal(size=len(b))
    step[[b.argmin(), b.argmax()]] = 0  # these two place the bins
    change = (cost(a, b + step)[0] - cost(a, b - step)[0]) / 2
    assert cost(a, b)[1] @ step == pytest.approx(change, rel=1e-4)


def test_the_histogram_checks_its_input():
    with pytest.raises(ValueError, match="a has 3 values, but b has 2"):
        metrics.joint_histogram(np.arange(3), np.arange(2))
    with pytest.raises(ValueError, match="b contains NaN"):
        metrics.joint_histogram(np.arange(2), np.array([0, np.nan]))
