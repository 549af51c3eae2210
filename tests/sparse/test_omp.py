import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import orthogonal_mp

import dlkit as dl


@given(pixels=st.integers(6, 30), n_atoms=st.integers(6, 80), seed=st.integers(0, 10**6))
def test_agrees_with_scikit_learn_on_unit_atoms(pixels, n_atoms, seed):
    X = np.random.default_rng(seed + 1).normal(size=(pixels, 5))
    D = dl.random_atoms(pixels, n_atoms, seed)
    assert_allclose(dl.omp(X, D, 4), orthogonal_mp(D, X, n_nonzero_coefs=4), atol=1e-9)


def test_long_atoms_have_no_advantage():
    assert_allclose(dl.omp([1, 0], [[1, 10], [0, 10]], 1), [1, 0])
    assert_allclose(dl.omp([1, 1], [[1, 10], [0, 10]], 1), [0, 0.1])


@pytest.mark.parametrize("jitter", [0, 1e-7])
def test_dependent_and_zero_atoms_are_passed_over(jitter):
    random, basis = np.random.default_rng(0), dl.random_atoms(10, 4)
    D = np.hstack([basis, np.zeros((10, 1)), jitter * random.normal(size=(10, 4)) - basis])
    X = random.normal(size=(10, 20))
    assert_allclose(D @ dl.omp(X, D, 9), basis @ np.linalg.lstsq(basis, X)[0], atol=1e-5)


def test_stops_as_soon_as_the_tolerance_is_met(photo_patches):
    X, D = photo_patches[:, :100], dl.dct_atoms(8, 128)
    A = dl.omp(X, D, tolerance=0.2)
    assert np.all(np.linalg.norm(X - D @ A, axis=0) <= 0.2)
    for x, used in zip(X.T, np.count_nonzero(A, axis=0), strict=True):
        assert used == 0 or np.linalg.norm(x - D @ dl.omp(x, D, used - 1)) > 0.2


@pytest.mark.parametrize("unit", [1e-12, 1e6])
def test_any_units(unit):
    assert_allclose(dl.omp([3 * unit, unit], np.eye(2), 5) / unit, [3, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "n_nonzero or tolerance must be given"),
        ({"n_nonzero": 1.5}, "n_nonzero must be a whole number"),
        ({"tolerance": -1}, "tolerance must be zero or positive"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        dl.omp([1, 1], np.eye(2), **options)
