import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dlkit as dl
from dlkit.inverse import adjoint, sqp
from dlkit.inverse.derivatives import Blocks, linearise
from dlkit.inverse.risk import loss

METHODS = {
    "paper": {"method": "sqp", "strategy": 1, "exact": False},
    "strategy 1": {"method": "sqp", "strategy": 1},
    "strategy 2": {"method": "sqp"},
    "strategy 2, IRLS": {"method": "sqp", "exact": False},
    "descent": {"method": "descent"},
    "lbfgs": {"method": "lbfgs"},
    "adam": {"method": "adam"},
}


def setting(noiseless=False, examples=2):
    J, photo = dl.Average(2), dl.datasets.photograph("camera")
    m = photo[100 : 100 + 8 * examples, 200:216].reshape(examples, 8, 16)
    if noiseless:
        problem = dl.noiseless_problem(J, J(m), 4, eps=1e-2, beta=1.0)
    else:
        problem = dl.noisy_problem(J, dl.observe(J, m, 0.01), 4, alpha=3e-3, eps=1e-2, beta=3e-3)
    return problem, m, dl.feature_atoms(4, 20)


def resolved_loss(problem, m, D):
    return loss(dl.reconstruct(problem, D).image, m)


@pytest.mark.parametrize("noiseless", [False, True])
@pytest.mark.parametrize("name", METHODS)
def test_every_method_lowers_the_resolved_loss(name, noiseless):
    problem, m, D = setting(noiseless)
    start = D.copy()
    fit = dl.train_dictionary(problem, m, D, steps=15, **METHODS[name])
    assert resolved_loss(problem, m, fit.atoms) < 0.7 * resolved_loss(problem, m, D)
    assert_allclose(np.linalg.norm(fit.atoms, axis=0), 1)
    assert_array_equal(D, start)
    assert not fit.converged


@pytest.mark.parametrize("method", ["sqp", "descent", "lbfgs"])
def test_feasible_methods_never_go_uphill(case, method):
    if case.problem.noiseless and case.problem.data.size == case.m.size:
        case.m = case.m + 0.1  # an invertible J recovers m itself with any dictionary
    history = dl.train_dictionary(case.problem, case.m, case.D, method=method, steps=4).history
    assert (np.diff(history) <= 0).all()


def test_a_failed_line_search_projects_back_to_feasibility(case):
    jac = linearise(case.point)
    state = adjoint.DesignState(case.point, case.m, np.zeros_like(jac.g))
    useless = Blocks(np.zeros_like(jac.g), np.zeros_like(case.D), np.zeros_like(jac.g))
    restored, _ = sqp.merit_search(state, jac, useless, nu=1.0)
    assert restored.step == 0
    assert restored.point.violation < adjoint.TOLERANCE < state.point.violation
    assert_array_equal(restored.D, case.D)


@pytest.mark.parametrize("test", ["rtol", "atol"])
def test_training_stops_at_the_first_state_that_meets_a_test(test):
    problem, m, D = setting()
    sums = np.array([state.optimality for state in dl.take(sqp.sqp_steps(problem, m, D), 15)])
    bound = {"rtol": 0.3, "atol": 0.3 * sums[0]}[test]
    fit = dl.train_dictionary(problem, m, D, method="sqp", **{test: bound})
    assert fit.converged
    assert len(fit.history) == 1 + np.flatnonzero(sums <= 0.3 * sums[0])[0]
    with pytest.warns(dl.ConvergenceWarning):
        assert not dl.train_dictionary(problem, m, D, steps=2, **{test: 1e-12}).converged


def test_batches_follow_the_seed():
    problem, m, D = setting(examples=6)
    fits = [dl.train_dictionary(problem, m, D, steps=20, batch=2, seed=s) for s in (0, 0, 1)]
    assert_array_equal(fits[0].atoms, fits[1].atoms)
    assert not np.allclose(fits[0].atoms, fits[2].atoms)
    assert resolved_loss(problem, m, fits[0].atoms) < resolved_loss(problem, m, D)


@pytest.mark.parametrize("name", METHODS)
def test_blank_images_leave_the_dictionary_alone(name):
    problem, m, D = setting()
    fit = dl.train_dictionary(
        problem.but(data=0 * problem.data), 0 * m, D, steps=3, **METHODS[name]
    )
    assert_allclose(fit.atoms, D)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"images": np.ones((8, 16))}, "images has shape"),
        ({"D": dl.feature_atoms(4, 20).T}, r"try D\.T"),
        ({"method": "newton"}, "method must be one of"),
        ({"method": "sqp", "strategy": 3}, "strategy must be 1 or 2"),
        ({"method": "sqp", "damping": 0}, "damping must be positive"),
        ({"rate": -1}, "rate must be positive"),
        ({"steps": 0}, "steps"),
    ],
)
def test_bad_input_is_named(change, message):
    problem, m, D = setting()
    with pytest.raises(ValueError, match=message):
        dl.train_dictionary(problem, **{"images": m, "D": D} | change)
