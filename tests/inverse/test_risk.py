import numpy as np
import pytest
from numpy.testing import assert_allclose

import dlkit as dl
from dlkit.inverse import risk


def test_loss_psnr_and_reduction_by_hand():
    x, m = np.array([[0, 3]], np.uint8), np.array([[4, 0]], np.uint8)
    assert risk.loss(x, m) == 12.5
    assert dl.psnr(np.full((3, 3), 0.1), np.zeros((3, 3))) == pytest.approx(20)
    assert dl.psnr(m, m) == np.inf
    assert (risk.loss_reduction(4, 3), risk.loss_reduction(4, 6)) == (0.25, -0.5)


def test_d6_and_d7_are_bias_plus_variance():
    images = np.stack([np.ones((10, 10)), 3 * np.ones((10, 10))])
    halve, J = (lambda data: data / 2), dl.Average(1)
    assert risk.risk(halve, J, images[0], 1.0, draws=300) == pytest.approx(25, rel=0.03)
    assert risk.empirical_risk(halve, J, images, 1.0, draws=300) == pytest.approx(75, rel=0.03)


def test_d4_meets_the_data(noiseless):
    problem, m = noiseless.problem, noiseless.m[..., ::-1]
    assert_allclose(problem.J(risk.noiseless_estimate(problem, noiseless.D, m)), problem.J(m))


def test_d5_solves_for_the_noisy_data(noisy):
    estimate = risk.noisy_estimate(noisy.problem, noisy.D, noisy.m, noise=0.01, seed=0)
    assert_allclose(estimate, dl.reconstruct(noisy.problem, noisy.D).image)


def test_tikhonov_is_a_dense_solve(noisy):
    J, shape = noisy.problem.J, noisy.problem.layout.shape
    basis = np.eye(shape[0] * shape[1]).reshape(-1, *shape)
    grad = np.hstack([np.diff(basis, axis=axis).reshape(len(basis), -1) for axis in (1, 2)]).T
    A = J.matrix(shape).toarray()
    data = noisy.problem.data.reshape(-1, len(A))
    expected = np.linalg.solve(A.T @ A + 0.01 * grad.T @ grad, A.T @ data.T).T
    found = dl.tikhonov(J, noisy.problem.data, 0.01, shape=shape)
    assert_allclose(found, expected.reshape(found.shape), atol=1e-5)


def test_the_tuned_tikhonov_weight_beats_its_neighbours():
    J, m = dl.Average(2), dl.datasets.photograph("camera")[100:132, 200:232]
    data = dl.observe(J, m, 0.05)
    weight = dl.tune_tikhonov(J, data, m)
    losses = [risk.loss(dl.tikhonov(J, data, weight * factor), m) for factor in (0.6, 1, 1.6)]
    assert np.argmin(losses) == 1
