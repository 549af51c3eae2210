import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.fft import dctn

import dlkit as dl


def objective(X, D, penalty):
    return dl.lasso_objective(X, D, dl.encode(X, D, penalty), penalty).mean()


@pytest.mark.parametrize("positive", [False, True])
def test_recovers_a_planted_dictionary(positive):
    random, truth = np.random.default_rng(0), dl.random_atoms(30, 20, seed=5)
    A = random.normal(size=(20, 4000)) * (random.random((20, 4000)) < 0.1)
    fit = dl.learn(truth @ (np.abs(A) if positive else A), 30, 0.2, positive=positive)
    match = truth.T @ fit.atoms
    assert (match if positive else np.abs(match)).max(axis=1).min() > 0.98


def test_beats_the_dct_on_held_out_patches(photo_patches):
    train, test = photo_patches[:, :2500], photo_patches[:, 2500:]
    fit = dl.learn(train, 64, 0.1, epochs=10)
    assert_allclose(np.linalg.norm(fit.atoms, axis=0), 1)
    assert objective(test, fit.atoms, 0.1) < 0.97 * objective(test, dl.dct_atoms(8), 0.1)


def test_full_batch_is_the_alternating_form(photo_patches):
    X, D = photo_patches[:, :1000], dl.dct_atoms(8, 40)[:, 1:]
    states = dl.take(dl.learn_steps(X, penalty=0.05, batch_size=1000, start=D), 6)
    for state in states:
        A = dl.encode(X, D, 0.05)
        assert state.objective == pytest.approx(dl.lasso_objective(X, D, A, 0.05).mean())
        D = dl.update_atoms(D, A @ A.T, A @ X.T)
        assert_allclose(state.atoms, D, atol=1e-9)
    assert np.all(np.diff([state.objective for state in states]) < 0)


def test_update_turns_one_atom_after_another(photo_patches):
    X, D = photo_patches[:, :500], dl.random_atoms(64, 70)
    A = dl.encode(X, D, 0.02)
    updated = dl.update_atoms(D, A @ A.T, A @ X.T)
    for j in range(70):
        direction = (X - D @ A + np.outer(D[:, j], A[j])) @ A[j]
        D[:, j] = direction / np.linalg.norm(direction)
    assert_allclose(updated, D, atol=1e-10)


@pytest.mark.parametrize("start", [None, np.zeros((64, 48)), np.ones((64, 48))])
def test_dead_atoms_are_redrawn(photo_patches, start):
    X = np.hstack([photo_patches[:, :1000], np.zeros((64, 7000))])
    fit = dl.learn(X, 48, 0.1, start=start, epochs=4)
    assert dl.encode(X, fit.atoms, 0.1).any(axis=1).all()


@pytest.mark.parametrize("unit", [2.0**-40, 2.0**16])
def test_defaults_do_not_depend_on_units(photo_patches, unit):
    plain, scaled = (dl.learn(X, epochs=1) for X in (photo_patches, unit * photo_patches))
    assert scaled.penalty == pytest.approx(unit * plain.penalty)
    assert_allclose(scaled.atoms, plain.atoms, atol=1e-9)


def test_more_atoms_than_signals():
    X = np.random.default_rng(0).normal(size=(9, 3))
    D = dl.learn(X, 12, 0.1).atoms
    assert np.abs(D.T @ X).max(axis=0) == pytest.approx(np.linalg.norm(X, axis=0))


def test_the_seed_decides(photo_patches):
    first, again, other = (dl.learn(photo_patches, 16, epochs=1, seed=s).atoms for s in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_too_large_a_penalty_is_reported():
    with pytest.warns(UserWarning, match="every code is zero"):
        dl.learn(0.01 * np.eye(4), 4, 1.0, epochs=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": np.zeros((4, 9))}, "X is zero everywhere"),
        ({"X": np.ones((4, 0))}, "X is empty"),
        ({"X": np.ones((20_000, 4))}, r"n_atoms is 40000.*X\.T"),
        ({"n_atoms": 0}, "n_atoms must be"),
        ({"penalty": -1}, "penalty must be"),
        ({"epochs": 0}, "epochs must be"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"seed": -1}, "seed must be"),
        ({"start": np.eye(5)}, "start has shape"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        dl.learn(**{"X": np.eye(4), **options})


def test_square_dct_is_the_orthonormal_one():
    patch = np.random.default_rng(0).normal(size=(4, 8))
    ours = dl.dct_atoms((4, 8)).T @ patch.ravel()
    assert_allclose(np.sort(ours), np.sort(dctn(patch, norm="ortho"), axis=None))


@pytest.mark.parametrize(("size", "n_atoms"), [(8, 256), ((4, 8), 128), ((1, 9), 30), (5, 7)])
def test_dct_of_any_size_has_unit_atoms_and_full_rank(size, n_atoms):
    D = dl.dct_atoms(size, n_atoms)
    assert D.shape[1] == n_atoms
    assert_allclose(np.linalg.norm(D, axis=0), 1)
    assert np.linalg.matrix_rank(D) == min(D.shape)
