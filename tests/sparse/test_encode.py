from itertools import pairwise

import numpy as np
import pytest
import skimage
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls
from sklearn.linear_model import Lasso

import dlkit as dl

both_signs = pytest.mark.parametrize("positive", [False, True])


def assert_optimal(X, D, penalty, positive=False, tolerance=1e-8):
    A = dl.encode(X, D, penalty, positive=positive)
    gap = dl.duality_gap(X, D, A, penalty, positive=positive)
    assert np.all(gap <= tolerance * dl.lasso_objective(X, D, A, penalty))
    assert not positive or A.min() >= 0
    return A


@both_signs
@pytest.mark.parametrize("penalty", [0.3, 0.03, 1e-4])
def test_photograph_patches_are_coded_exactly(photo_patches, penalty, positive):
    assert_optimal(photo_patches[:, :500], dl.dct_atoms(8, 200), penalty, positive)


@both_signs
def test_agrees_with_coordinate_descent(photo_patches, positive):
    X, D = photo_patches[:, :20], dl.random_atoms(64, 90)
    peer = Lasso(0.02 / 64, fit_intercept=False, tol=1e-13, max_iter=10**5, positive=positive)
    assert_allclose(dl.encode(X, D, 0.02, positive=positive), peer.fit(D, X).coef_.T, atol=1e-8)


def test_a_signal_has_the_same_objective_and_gap_alone_as_among_many(photo_patches):
    X, D = photo_patches, dl.dct_atoms(8, 100)
    A = 0.9 * dl.encode(X, D, 0.1)
    for formula in dl.lasso_objective, dl.duality_gap:
        alone = [formula(X[:, n], D, A[:, n], 0.1) for n in range(0, 3000, 333)]
        assert_allclose(formula(X, D, A, penalty=0.1)[::333], alone, atol=1e-12)


def test_ties():
    assert_allclose(dl.encode([1, 1], np.eye(2), 0.1), [0.9, 0.9])


@both_signs
def test_phantom_edges_are_full_of_ties(positive):
    X = dl.extract_patches(skimage.data.shepp_logan_phantom(), 8, stride=5)
    edges = X[:, X.std(axis=0) > 0]
    assert_optimal(edges, dl.dct_atoms(8, 256), 0.02, positive)
    assert_optimal(edges, edges[:, ::3], 0.02, positive)


DEGENERATE = {
    "duplicate": lambda D, random: np.hstack([D, D]),
    "negated": lambda D, random: np.hstack([D, -D]),
    "nearly equal": lambda D, random: np.hstack([D, D + 1e-7 * random.normal(size=D.shape)]),
    "close": lambda D, random: np.hstack([D, D + 1e-4 * random.normal(size=D.shape)]),
    "zero atom": lambda D, random: np.hstack([0 * D[:, :1], D]),
    "averages": lambda D, random: np.hstack([D, (D + np.roll(D, 1, axis=1)) / 2]),
    "low rank": lambda D, random: D[:, :3] @ random.normal(size=(min(3, D.shape[1]), 50)),
    "whole numbers": lambda D, random: np.round(2 * D),
    "unequal lengths": lambda D, random: D * 10 ** random.uniform(-2, 2, D.shape[1]),
}


@settings(max_examples=400)
@given(
    kind=st.sampled_from(sorted(DEGENERATE)),
    pixels=st.integers(1, 24),
    n_atoms=st.integers(1, 70),
    share=st.sampled_from([0.9, 0.3, 1e-2, 1e-4]),
    positive=st.booleans(),
    seed=st.integers(0, 10**6),
)
def test_degenerate_dictionaries(kind, pixels, n_atoms, share, positive, seed):
    random = np.random.default_rng(seed)
    D = DEGENERATE[kind](dl.random_atoms(pixels, n_atoms, random), random)
    X = np.round(3 * random.normal(size=(pixels, 20)))
    largest = np.max(D.T @ X if positive else np.abs(D.T @ X))
    assert_optimal(X, D, share * largest if largest > 1e-9 else 1.0, positive)


@pytest.mark.parametrize("seed", range(20))
def test_rounding_does_not_build_up_among_close_atoms(seed):
    random = np.random.default_rng(seed)
    D = DEGENERATE["close"](dl.random_atoms(21, 10, random), random)
    X = random.normal(size=(21, 20))
    assert_optimal(X, D, 1e-4 * np.abs(D.T @ X).max())


@both_signs
@pytest.mark.parametrize("count", [1, 5])
def test_a_few_signals_get_the_codes_that_they_get_among_many(photo_patches, count, positive):
    X, D = photo_patches[:, :50], dl.random_atoms(64, 99)
    for solve in (lambda X: dl.encode(X, D, 0.002, positive=positive), lambda X: dl.omp(X, D, 9)):
        assert_allclose(solve(X[:, :count]), solve(X)[:, :count], atol=1e-10)


def test_support_as_large_as_the_signal():
    X = np.random.default_rng(0).normal(size=(12, 50))
    A = assert_optimal(X, dl.random_atoms(12, 60), 1e-5)
    assert np.all(np.count_nonzero(A, axis=0) == 12)


def test_no_penalty_gives_least_squares():
    D, x = dl.random_atoms(20, 8), np.random.default_rng(1).normal(size=20)
    assert_allclose(dl.encode(x, D, 0), np.linalg.lstsq(D, x)[0], atol=1e-12)
    assert_allclose(dl.encode(x, D, 0, positive=True), nnls(D, x)[0], atol=1e-12)
    wide = dl.random_atoms(20, 80)
    assert_allclose(wide @ dl.encode(x, wide, 0), x, atol=1e-10)


@pytest.mark.parametrize("unit", [1e-50, 1e-12, 1e-3, 1e6, 1e50])
def test_any_units(unit):
    x = np.array([3, 1])
    assert_allclose(dl.encode(x * unit, np.eye(2), 0.5 * unit) / unit, [2.5, 0.5])
    assert_allclose(dl.encode(x, np.eye(2) * unit, 0.5 * unit) * unit, [2.5, 0.5])


ARRAY_TYPES = {
    "uint8": lambda X: X.astype(np.uint8),
    "uint16": lambda X: X.astype(np.uint16),
    "float32": lambda X: X.astype(np.float32),
    "big-endian": lambda X: X.astype(">f8"),
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "Fortran": np.asfortranarray,
    "list": np.ndarray.tolist,
}
SOLVERS = {
    "encode": lambda X, D: dl.encode(X, D, 40),
    "omp": lambda X, D: dl.omp(X, D, 3),
    "ista": lambda X, D: dl.take(dl.ista_steps(X, D, 40), 5)[-1].codes,
    "learn": lambda X, D: dl.learn(X, start=D, epochs=3).atoms,
}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", ARRAY_TYPES)
def test_array_types(kind, solver):
    random, convert, solve = np.random.default_rng(0), ARRAY_TYPES[kind], SOLVERS[solver]
    X, D = random.integers(0, 256, (9, 30)) / 1, random.integers(0, 256, (9, 14)) / 1
    assert_allclose(solve(convert(X), convert(D)), solve(X, D), atol=1e-9)
    assert_allclose(solve(convert(X), D), solve(X, D), atol=1e-9)


@pytest.mark.parametrize(
    ("X", "D", "penalty", "message"),
    [
        ([1, np.nan], np.eye(2), 0.1, "X contains NaN"),
        ([1, 1], [[1, np.inf], [0, 1]], 0.1, "D contains NaN or infinity"),
        ([1, 1], np.eye(2), -1, "penalty must be zero or positive"),
        ([1, 1], np.eye(2), np.nan, "penalty must be a finite number"),
        ([1, 1], np.eye(2), "0.1", "penalty must be a finite number"),
        (np.ones((5, 2)), np.ones((2, 3)), 0.1, r"X has 5 rows but D has 2.*try X\.T$"),
        (np.ones((2, 5)), np.ones((3, 2)), 0.1, r"try D\.T$"),
        (np.ones((5, 2)), np.ones((3, 2)), 0.1, r"try X\.T and D\.T$"),
        (np.ones((2, 0)), np.eye(2), 0.1, "X is empty"),
        (np.ones((2, 2, 2)), np.eye(2), 0.1, "X must be 1-D or 2-D"),
        ([1j, 1], np.eye(2), 0.1, "X must hold real numbers"),
        ([[1], [1, 2]], np.eye(2), 0.1, "X is not a rectangular array"),
        (np.ma.masked_equal([1, 2], 2), np.eye(2), 0.1, "X has masked entries"),
        ([1e200, 1], np.eye(2), 0.1, "X has values of size"),
        ([1, 1], np.ones((2, 9000)), 0.1, "D has 9000 atoms"),
    ],
)
def test_bad_input_is_named(X, D, penalty, message):
    with pytest.raises(ValueError, match=message):
        dl.encode(X, D, penalty)


def test_too_large_a_penalty_is_reported_with_the_largest_useful_one():
    with pytest.warns(UserWarning, match=r"every code is zero.*below 0\.01$"):
        assert not dl.encode([0.01, -0.002], np.eye(2), 1).any()


def test_blank_signals_have_zero_codes_and_no_warning():
    assert not dl.encode(np.zeros((2, 3)), np.eye(2), 1).any()


def test_steps_lower_the_objective_and_end_on_the_solution(photo_patches):
    x, D = photo_patches[:, photo_patches.std(axis=0).argmax()], dl.dct_atoms(8, 256)
    states = list(dl.active_set_steps(x, D, 0.02))
    assert not states[0].codes.any()
    assert all(after.objective < before.objective for before, after in pairwise(states))
    assert_array_equal(states[-1].codes, dl.encode(x, D, 0.02))
