from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import dlkit as dl


@pytest.fixture
def problem(photo_patches):
    return photo_patches[:, :400], dl.dct_atoms(8, 200), 0.05


@given(z=st.floats(-3, 3), threshold=st.floats(0, 3))
def test_soft_threshold_minimises_its_objective(z, threshold):
    a = np.linspace(-3, 3, 6001)
    best = a[np.argmin(0.5 * (a - z) ** 2 + threshold * np.abs(a))]
    assert dl.soft_threshold(z, threshold) == pytest.approx(best, abs=1e-3)


def test_each_ista_step_is_the_formula(problem):
    X, D, penalty = problem
    L = dl.lipschitz(D)
    for before, after in pairwise(dl.take(dl.ista_steps(*problem), 5)):
        A = before.codes
        expected = dl.soft_threshold(A + D.T @ (X - D @ A) / L, penalty / L)
        assert_allclose(after.codes, expected, atol=1e-12)
        assert after.objective < before.objective


def test_both_meet_their_proven_rates(problem):
    X, D, penalty = problem
    A = dl.encode(*problem)
    best, constant = dl.lasso_objective(X, D, A, penalty).sum(), dl.lipschitz(D) * np.sum(A**2)
    plain, fast = (dl.take(dl.ista_steps(*problem, accelerate=flag), 101) for flag in (False, True))
    for k in (1, 10, 100):
        assert 0 < plain[k].objective - best <= min(constant / (2 * k), plain[k].gap)
        assert 0 < fast[k].objective - best <= 2 * constant / (k + 1) ** 2
    assert fast[100].objective - best < (plain[100].objective - best) / 10


def test_skipping_iterates_does_not_change_them(problem):
    each, some = (dl.ista_steps(*problem, accelerate=True, every=every) for every in (1, 7))
    for state, same in zip(dl.take(each, 15)[::7], dl.take(some, 3), strict=True):
        assert_allclose(same.codes, state.codes, atol=1e-13)


def test_too_long_a_step_diverges(problem):
    states = dl.take(dl.ista_steps(*problem, step=2.5 / dl.lipschitz(problem[1])), 60)
    assert states[-1].objective > 100 * states[0].objective


def test_one_call_converges_or_says_that_it_has_not():
    x, D = np.arange(6.0), dl.random_atoms(6, 9)
    run = dl.ista(x, D, 0.5, tolerance=1e-9)
    assert run.converged
    assert_allclose(run.state.codes, dl.encode(x, D, 0.5), atol=1e-6)
    with pytest.warns(dl.ConvergenceWarning, match="FISTA had not converged"):
        assert not dl.ista(x, D, 0.5, max_steps=2).converged
