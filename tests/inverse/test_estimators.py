from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from scipy.sparse.linalg import aslinearoperator

import dlkit as dl
from dlkit.experiments import scenes
from dlkit.inverse.design import sensor
from dlkit.inverse.design.estimators import Coupled, Patchwise
from dlkit.inverse.design.losses import squared_loss, within
from dlkit.inverse.design.own_operator import OwnOperator
from dlkit.inverse.linear.columns import ColumnSystem, column_problem
from dlkit.inverse.problem import hessian_times, origin

SHAPE = (10, 12)
RANDOM = np.random.default_rng(0)
TRUTH = dl.datasets.photograph("camera")[120:130, 224:236]
DENSE = RANDOM.normal(size=(40, 120)) / 10
HALF = dl.Mask(RANDOM.random(SHAPE) < 0.5)
REGION = RANDOM.random(SHAPE) < 0.4


def own_loss(x, m):
    return np.sum(np.cosh(x - m) * (1 + m)), np.sinh(x - m) * (1 + m)


LOSSES = {
    "squared": squared_loss,
    "edges": dl.edge_loss,
    "region": lambda x, m: within(REGION, squared_loss, x, m),
    "own": own_loss,
}
SETTINGS = {
    "average": (Patchwise, dl.Average(2), 6, False),
    "blur": (Patchwise, dl.Blur(0.5), 6, False),
    "mask": (Patchwise, HALF, 4, False),
    "saturated": (Patchwise, dl.Average(2), 6, True),
    "saturated mask": (Patchwise, HALF, 4, True),
    "coupled": (Coupled, dl.Average(2), 4, False),
    "array": (Coupled, OwnOperator(DENSE, SHAPE), 4, False),
    "sparse": (Coupled, OwnOperator(sparse.csr_array(DENSE * (DENSE > 0.1)), SHAPE), 4, False),
    "operator": (Coupled, OwnOperator(aslinearoperator(DENSE), SHAPE), 4, False),
    "saturated array": (Coupled, OwnOperator(DENSE, SHAPE), 4, True),
}


def gradient_error(kind, J, patch, saturated, loss, derivative):
    """How far the adjoint's slope along a random direction is from the finite difference."""
    z = J(TRUTH)
    response = dl.Sensor(J, dl.Saturation(0.6), (z.min(), z.max())) if saturated else None
    estimator = kind(J, response, patch, alpha=0.05, eps=0.01, tolerance=1e-7)
    data = dl.observe(response or J, TRUTH, 0.03)
    D, dD = (dl.random_atoms(patch**2, 9, seed) for seed in (1, 2))
    x, pullback = estimator.differentiate(D, data, SHAPE)
    measured = derivative(
        lambda h: loss(estimator.differentiate(D + h * dD, data, SHAPE)[0], TRUTH)[0], 1e-3
    )
    return abs(np.vdot(pullback(loss(x, TRUTH)[1]), dD) / measured - 1)


@pytest.mark.parametrize("name", SETTINGS)
def test_gradient_matches_finite_differences_for_every_operator(name, derivative):
    assert gradient_error(*SETTINGS[name], squared_loss, derivative) < 1e-3


@pytest.mark.parametrize("name", ["average", "array"])
@pytest.mark.parametrize("loss", LOSSES)
def test_gradient_matches_finite_differences_for_every_loss(name, loss, derivative):
    assert gradient_error(*SETTINGS[name], LOSSES[loss], derivative) < 1e-3


def test_gradient_matches_finite_differences_for_a_pylops_operator(derivative):
    J = OwnOperator(pytest.importorskip("pylops").Smoothing2D((3, 3), SHAPE), SHAPE)
    assert gradient_error(Coupled, J, 4, False, squared_loss, derivative) < 1e-3


@pytest.mark.parametrize("name", ["saturated", "saturated array"])
def test_the_adjoint_needs_the_second_derivative(name, derivative, monkeypatch):
    monkeypatch.setattr(sensor, "sensor_weights", lambda misfit, slope, curvature: slope**2)
    assert gradient_error(*SETTINGS[name], squared_loss, derivative) > 5e-3


@given(st.integers(1, 7), st.integers(1, 9), st.integers(1, 6), st.integers(0, 99))
def test_column_system_inverts_the_hessian_with_weights_of_any_sign(rows, atoms, columns, seed):
    random = np.random.default_rng(seed)
    c = random.choice([0, -0.01, 0.3, 2], (rows, columns))
    problem = column_problem(np.zeros((rows, columns)), c, 1.0, 1.0)
    point = origin(problem, random.normal(size=(rows, atoms)))
    w, r = 1 + random.random(point.u.shape), random.normal(size=point.u.shape)
    assert_allclose(hessian_times(point, w, ColumnSystem(point.D, w, c).solve(r)), r, atol=1e-9)


@settings(max_examples=25)
@given(st.integers(1, 30), st.integers(1, 30), st.sampled_from(["average", "blur"]))
def test_a_flat_image_of_any_size_comes_back_flat(rows, columns, name):
    _, J, patch, _ = SETTINGS[name]
    flat = np.full((rows, columns), 3.0)
    x = Patchwise(J, None, patch).recover(dl.random_atoms(patch**2, 9), J(flat), flat.shape)
    assert_allclose(x, flat)


def test_training_and_recovery_use_one_estimator():
    estimator = Patchwise(dl.Average(2), None, 6, 0.01, 1e-4, 1e-8)
    m, D = scenes.cat()[:24, :24], dl.dct_atoms(6, 20)
    data, inner = estimator.J(m), np.s_[6:-6, 6:-6]
    recovered = estimator.recover(D, data, m.shape)
    assert_allclose(estimator.differentiate(D, data, m.shape)[0][inner], recovered[inner], 1e-6)
    exact, sharp = (replace(estimator, eps=eps, tolerance=1e-3) for eps in (0, 1e-10))
    assert_allclose(exact.recover(D, data, m.shape), sharp.recover(D, data, m.shape), atol=2e-3)


def test_a_blurred_patch_has_its_own_data():
    estimator, m = Patchwise(dl.Blur(2.0), None, 22), scenes.cat()[:60, :60]
    inner = np.s_[20:42, 20:42]
    windows, _ = estimator._grids((22, 22))
    point, mean = estimator._code(np.eye(42), [estimator.J(m)[inner]] * 2, windows, slice(None))
    assert_allclose(point.problem.data[:, 0], estimator.B @ (m[inner].ravel() - mean), atol=0.003)


def slopes(x):
    return np.array([np.diff(x, axis=0, append=x[-1:]), np.diff(x, axis=1, append=x[:, -1:])])


def slopes_transposed(p):
    return -np.diff(p[0], axis=0, prepend=0) - np.diff(p[1], axis=1, prepend=0)


def test_edge_loss_sums_the_squared_slopes_of_the_error():
    value, gradient = dl.edge_loss(TRUTH, TRUTH**2)
    assert value == pytest.approx(np.sum(slopes(TRUTH - TRUTH**2) ** 2) / 2)
    assert_allclose(gradient, slopes_transposed(slopes(TRUTH - TRUTH**2)), atol=1e-14)


@pytest.mark.parametrize("J", [dl.Average(2), dl.Blur(1.0), HALF], ids=lambda J: type(J).__name__)
def test_total_variation_reaches_its_minimum(J):
    data, weight = dl.observe(J, TRUTH, 0.01), 2e-3

    def objective(flat, eps=0):
        x = flat.reshape(SHAPE)
        misfit, size = J(x) - data, np.sqrt(np.sum(slopes(x) ** 2, axis=0) + eps)
        gradient = J.adjoint(misfit, SHAPE) + weight * slopes_transposed(slopes(x) / (size + 1e-30))
        return np.sum(misfit**2) / 2 + weight * size.sum(), gradient.ravel()

    options = {"ftol": 0, "gtol": 1e-9, "maxiter": 3000}
    peer = optimize.minimize(objective, TRUTH.ravel(), 1e-9, "L-BFGS-B", True, options=options)
    assert objective(dl.total_variation(J, data, weight))[0] < 1.002 * objective(peer.x)[0]


def test_splines_recover_a_ramp():
    ramp = np.add.outer(np.arange(64.0), 2 * np.arange(62))
    mask, inner = dl.Mask(RANDOM.random(ramp.shape) < 0.5), np.s_[24:-24, 24:-24]
    for J in (dl.Average(4), mask):
        assert_allclose(dl.spline(J, J(ramp), shape=ramp.shape)[inner], ramp[inner], atol=0.01)
    one_row = dl.Mask(np.arange(12).reshape(3, 4) < 4)
    assert_allclose(dl.spline(one_row, [1, 2, 3, 4]), [[1, 2, 3, 4]] * 3)


def test_a_matrix_is_the_same_operator_in_every_form():
    J = OwnOperator(aslinearoperator(DENSE), SHAPE)
    assert_allclose(J([TRUTH, 2 * TRUTH]), np.outer([1, 2], DENSE @ TRUTH.ravel()))
    assert_allclose(J.matrix(SHAPE).toarray(), DENSE)


def test_every_projection_sums_the_whole_image():
    views = (scenes.projections(10, [0, 30, 90]) @ TRUTH[:, :10].ravel()).reshape(3, -1)
    assert_allclose(views.sum(axis=1), TRUTH[:, :10].sum() / 10)
    assert_allclose(views[0, 3:13], TRUTH[:, :10].mean(axis=0))
