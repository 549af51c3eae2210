from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse

import dlkit as dl
from dlkit.inverse import forward, matrices
from dlkit.inverse import problem as equations
from dlkit.inverse.layout import flatten
from dlkit.inverse.linear import systems
from dlkit.inverse.linear.krylov import conjugate_gradients, minres


def test_d10_is_the_gradient_of_the_objective(noisy, derivative):
    point, du = noisy.point, noisy.random.standard_normal(noisy.point.u.shape)
    slope = derivative(lambda h: equations.objective(replace(point, u=point.u + h * du)))
    assert np.vdot(equations.gradient(point), du) == pytest.approx(slope, rel=1e-6)


def test_d9_is_the_gradient_of_the_lagrangian_of_d8(noiseless, derivative):
    point, random = noiseless.point, noiseless.random
    du, dxi = random.standard_normal(point.u.shape), random.standard_normal(point.xi.shape)

    def lagrangian(h):
        moved = replace(point, u=point.u + h * du, xi=point.xi + h * dxi)
        return equations.regulariser(moved) + np.vdot(moved.xi, equations.misfit(moved))

    by_u, by_xi = equations.noiseless_conditions(point)
    assert np.vdot(by_u, du) + np.vdot(by_xi, dxi) == pytest.approx(derivative(lagrangian))


@pytest.mark.parametrize("solver", ["band", "cg"])
def test_both_routes_solve_the_assembled_system(noisy, solver):
    point = replace(noisy.point, problem=noisy.problem.but(solver=solver))
    w = equations.exact_weights(point)
    du = systems.newton_system(point, w).solve(point.g, 1e-11)
    assert_allclose(matrices.g_u_matrix(point, w) @ flatten(du), flatten(point.g), atol=1e-9)


@pytest.mark.parametrize(
    ("J", "stride", "beta"),
    [
        (dl.Average(2), None, 0.01),
        (dl.Mask(np.random.default_rng(0).random((24, 20)) < 0.5), None, 0.01),
        (dl.Blur(2.0), 2, 0.0),
        (dl.Blur(2.0), 2, 0.01),
    ],
    ids=["means", "mask", "overlapping blur", "and seams"],
)
def test_each_preconditioner_nearly_inverts_the_system(J, stride, beta, monkeypatch):
    monkeypatch.setattr(systems, "PATCHES_AT_ONCE", 7)
    images = dl.datasets.mri()[8:10, 100:124, 100:120]
    problem = dl.noisy_problem(J, J(images), 4, alpha=1e-3, eps=1e-4, beta=beta, stride=stride)
    point = dl.reconstruct(problem, dl.dct_atoms(4, 20), tolerance=1e-2).point
    system = systems.MatrixFreeSystem(point, equations.exact_weights(point))
    r = np.random.default_rng(0).standard_normal(point.u.shape)
    du = conjugate_gradients(system.times, r, system.precondition, 0.01, limit=12)
    assert np.linalg.norm(system.times(du) - r) < 0.1 * np.linalg.norm(r)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "cg"),
        ({"beta": 1.0}, "band"),  # strong seams
        ({"J": dl.Average(3)}, "band"),  # data that straddle patches
        ({"stride": 2}, "band"),
        ({"stride": 2, "J": dl.Blur(0.5)}, "band"),
        ({"stride": 2, "J": dl.Blur(2.0)}, "cg"),
    ],
)
def test_a_middling_band_gives_way_only_to_a_good_preconditioner(change, expected):
    given = {"J": dl.Average(4), "patch": (4, 8), "alpha": 1e-3, "eps": 1e-4, "beta": 5e-3} | change
    problem = dl.noisy_problem(data=given["J"](np.zeros((96, 96))), **given)
    assert systems.route(problem) == expected


def test_the_step_of_section_3_2_is_a_dense_solve(noisy):
    point = replace(noisy.point, problem=noisy.problem.but(solver="band"))
    w = equations.irls_weights(point)
    expected = np.linalg.solve(matrices.g_u_matrix(point, w).toarray(), -flatten(point.g))
    assert_allclose(flatten(forward.noisy_step(point, w)), expected, atol=1e-10)


def test_the_step_of_section_3_1_is_a_dense_solve_and_lowers_the_merit(noiseless):
    point = noiseless.point
    w = equations.irls_weights(point)
    A = matrices.J_matrix(point.problem) @ matrices.Phi_matrix(point)
    system = sparse.block_array([[matrices.g_u_matrix(point, w), A.T], [A, None]]).toarray()
    expected = np.linalg.solve(system, -np.r_[flatten(point.g), equations.misfit(point).ravel()])
    du, dxi = forward.noiseless_step(point, w)
    assert_allclose(np.r_[flatten(du), dxi.ravel()], expected, atol=1e-8)
    step, nu = forward.line_search(point, du, dxi), 1.1 * np.abs(point.xi + dxi).max()
    assert forward.merit(replace(point, u=point.u + step * du), nu) < forward.merit(point, nu)


@pytest.mark.parametrize("steps", [forward.irls_steps, forward.newton_steps])
def test_every_step_lowers_the_objective(noisy, steps):
    states = dl.take(steps(noisy.problem.but(eps=1e-6), noisy.D, noisy.point), 8)
    assert (np.diff([equations.objective(state.point) for state in states]) < 0).all()


def test_irls_and_newton_reach_the_same_solution(case):
    newton = dl.reconstruct(case.problem, case.D, tolerance=1e-9)
    irls = dl.reconstruct(case.problem, case.D, method="irls", tolerance=1e-9, max_steps=5000)
    assert newton.converged and irls.converged
    assert len(newton.history) < min(20, len(irls.history))
    assert_allclose(irls.codes, newton.codes, atol=1e-5)


def test_small_eps_gives_the_lasso_of_d1():
    D, data = np.eye(4), np.array([[3.0, -1.0], [0.2, 0.0]])
    problem = dl.noisy_problem(dl.Average(1), data, 2, alpha=0.5, eps=1e-12)
    result = dl.reconstruct(problem, D)
    assert_allclose(result.image, [[2.5, -0.5], [0, 0]], atol=1e-5)
    assert equations.l1_objective(result.point) == pytest.approx(0.27 + 1.5, abs=1e-5)


def test_small_eps_gives_the_linear_program_of_d2(noiseless):
    problem = noiseless.problem.but(eps=1e-10, beta=0.0)
    point = dl.reconstruct(problem, noiseless.D, tolerance=1e-4).point
    A = (matrices.J_matrix(problem) @ matrices.Phi_matrix(point)).toarray()
    best = optimize.linprog(np.ones(2 * A.shape[1]), A_eq=np.c_[A, -A], b_eq=problem.data.ravel())
    value, constraint = equations.basis_pursuit(point)
    assert value == pytest.approx(best.fun, rel=1e-3)
    assert_allclose(constraint, 0, atol=1e-8)


def test_noiseless_is_the_limit_of_small_alpha(noiseless):
    problem, D = noiseless.problem, noiseless.D
    limit = problem.but(noiseless=False, alpha=1e-8, beta=1e-8 * problem.beta, solver="band")
    nearly = dl.reconstruct(limit, D, tolerance=1e-5).image
    assert_allclose(nearly, dl.reconstruct(problem, D).image, atol=1e-4)


@pytest.mark.parametrize("scale", [1e-9, 65535.0])
def test_units_do_not_matter(case, scale):
    problem = case.problem
    other = (
        {"beta": problem.beta / scale} if problem.noiseless else {"alpha": problem.alpha * scale}
    )
    scaled = problem.but(data=problem.data * scale, eps=problem.eps * scale**2, **other)
    expected = dl.reconstruct(problem, case.D).image
    assert_allclose(dl.reconstruct(scaled, case.D).image / scale, expected, atol=1e-5)


def test_blank_data_gives_a_blank_image(case):
    result = dl.reconstruct(case.problem.but(data=0 * case.problem.data), case.D)
    assert result.converged and not result.image.any()


def test_a_warm_start_at_the_solution_takes_no_step(case):
    start = dl.reconstruct(case.problem, case.D).point
    assert len(dl.reconstruct(case.problem, case.D, start=start).history) == 1


def test_an_unfinished_solve_says_so(case):
    with pytest.warns(dl.ConvergenceWarning):
        assert not dl.reconstruct(case.problem, case.D, method="irls", max_steps=1).converged


def test_minres_is_judged_by_its_true_residual():
    matrix = sparse.diags_array(np.logspace(-7, 0, 30) * (-1) ** np.arange(30)).tocsr()
    rhs = np.full(30, 1e-12)
    assert_allclose(matrix @ minres(matrix, rhs), rhs, rtol=1e-6)
    with pytest.warns(dl.ConvergenceWarning, match="MINRES"):
        minres(matrix, rhs, limit=5)


@pytest.mark.parametrize(
    ("J", "D"),
    [
        (dl.Average(2), dl.dct_atoms(4, 2)),  # too few atoms
        (dl.Average(4), dl.dct_atoms(4)[:, 1:]),  # none that J can see
        (dl.Average(2), np.tile(dl.random_atoms(16, 3), 9)),  # many, but the same three
        (dl.Blur(3.0), dl.dct_atoms(4)),  # J itself has lost the fine detail
    ],
)
def test_a_rank_deficient_noiseless_problem_is_refused(J, D):
    problem = dl.noiseless_problem(J, J(np.eye(8)), 4, eps=1e-3, beta=1.0)
    with pytest.raises(ValueError, match="rank-deficient"):
        dl.reconstruct(problem, D)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"alpha": 0}, "alpha must be positive"),
        ({"eps": -1e-3}, "eps must be positive"),
        ({"beta": -1}, "beta must be"),
        ({"J": np.eye(4)}, "J must be an operator"),
        ({"shape": (12, 8)}, r"data has shape \(4, 4\), but J turns"),
        ({"J": dl.Mask(np.eye(8, dtype=bool))}, "data has shape"),
        ({"data": np.full((4, 4), np.inf)}, "data contains NaN or infinity"),
        ({"patch": 3}, "D has 16 rows"),
        ({"solver": "lu"}, "solver must be one of"),
    ],
)
def test_bad_input_is_named(change, message):
    given = {"J": dl.Average(2), "data": np.eye(4), "patch": 4, "alpha": 0.1, "eps": 0.1}
    with pytest.raises(ValueError, match=message):
        dl.reconstruct(dl.noisy_problem(**given | change), dl.dct_atoms(4))


def test_noiseless_solve_converges_when_the_data_alone_fixes_the_codes():
    J, image = dl.Average(4), dl.datasets.mri()[8, 100:148, 100:148]
    problem = dl.noiseless_problem(J, J(image), 4, eps=1e-3)
    result = dl.reconstruct(problem, dl.dct_atoms(4, 16))
    assert result.converged
    assert np.allclose(result.image, np.kron(J(image), np.ones((4, 4))))
