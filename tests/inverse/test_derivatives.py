import numpy as np
import pytest
from numpy.testing import assert_allclose

import dlkit as dl
from dlkit.inverse import adjoint, derivatives, matrices, sqp
from dlkit.inverse.derivatives import Blocks, lagrangian_derivatives, linearise
from dlkit.inverse.layout import flatten
from dlkit.inverse.risk import loss
from dlkit.sparse.atoms import unit_columns


def direction(case):
    like_g = linearise(case.point).g.shape
    return Blocks(*(case.random.standard_normal(s) for s in (like_g, case.D.shape, like_g)))


def exact_solution(case, D):
    return dl.reconstruct(case.problem, D, tolerance=1e-11).point


def test_jacobians_match_finite_differences(case, derivative):
    jac, (du, dD, _) = linearise(case.point), direction(case)
    by_u = derivative(lambda h: linearise(jac.moved(h * du, case.D)).g)
    by_D = derivative(lambda h: linearise(jac.moved(0 * du, case.D + h * dD)).g)
    image = derivative(lambda h: jac.moved(0 * du, case.D + h * dD).x)
    assert_allclose(jac.g_u(du), by_u, atol=1e-6)
    assert_allclose(jac.g_D(dD), by_D, atol=1e-6)
    assert_allclose(derivatives.U_times(case.point, dD), image, atol=1e-6)


@pytest.mark.parametrize("part", range(3), ids=["D12a", "D12b", "D12c"])
def test_lagrangian_derivatives_match_finite_differences(case, derivative, part):
    jac, lam = linearise(case.point), direction(case).lam
    d = Blocks(*(block * (i == part) for i, block in enumerate(direction(case))))

    def value(h):
        point = jac.moved(h * d.u, case.D + h * d.D)
        return derivatives.lagrangian(point, case.m, lam + h * d.lam)

    L = lagrangian_derivatives(case.point, case.m, lam)
    assert np.vdot(L[part], d[part]) == pytest.approx(derivative(value), rel=1e-6)


def test_the_five_derivatives_of_section_4_3(noiseless, derivative):
    point, m, jac = noiseless.point, noiseless.m, linearise(noiseless.point)
    lam, d = direction(noiseless).lam, direction(noiseless)
    (du, dxi), (dp, ds) = jac.split(d.u), jac.split(d.lam)
    parts = derivatives.noiseless_derivatives(point, m, *jac.split(lam))
    expected = derivative(
        lambda h: derivatives.lagrangian(jac.moved(h * d.u, point.D + h * d.D), m, lam + h * d.lam)
    )
    assert sum(map(np.vdot, parts, (du, d.D, dp, ds, dxi))) == pytest.approx(expected, rel=1e-6)


def test_d14_and_d15_are_the_kronecker_forms(noisy):
    point, (pixels, atoms) = noisy.point, noisy.D.shape
    layout = point.problem.layout
    S = np.kron(np.eye(point.x.size // layout.S.shape[0]), layout.S.toarray())
    U = S @ np.vstack([np.kron(np.eye(pixels), u) for u in flatten(point.u).reshape(-1, atoms)])
    T = np.vstack([np.kron(y, np.eye(atoms)) for y in (S.T @ point.x.ravel()).reshape(-1, pixels)])
    assert_allclose(matrices.U_matrix(point).toarray(), U, atol=1e-14)
    assert_allclose(matrices.T_matrix(point, point.x).toarray(), T, atol=1e-14)


@pytest.mark.parametrize("exact", [True, False])
def test_the_kkt_matrix_agrees_with_the_products(case, exact):
    point, jac, d = case.point, linearise(case.point, exact=exact), direction(case)
    UU = derivatives.U_transposed(point, derivatives.U_times(point, d.D))
    expected = Blocks(
        jac.Phi_T(jac.Phi(d.u)) + jac.g_u(d.lam),
        UU + 0.3 * d.D + jac.g_D_T(d.lam),
        jac.g_u(d.u) + jac.g_D(d.D),
    )
    matrix = matrices.kkt_matrix(jac, damping=0.3)
    assert abs(matrix - matrix.T).max() < 1e-12
    found = matrices.kkt_parts(jac, matrix @ matrices.kkt_vector(jac, d))
    for block, reference in zip(found, expected, strict=True):
        assert_allclose(block, reference, atol=1e-11)


@pytest.mark.parametrize("exact", [True, False])
def test_the_reduced_step_is_a_dense_solve_at_an_infeasible_point(case, exact):
    assert case.point.violation > 0.1
    jac = linearise(case.point, exact=exact, tolerance=1e-13)
    L = lagrangian_derivatives(case.point, case.m, direction(case).lam)
    dense = np.linalg.solve(matrices.kkt_matrix(jac, 0.1).toarray(), -matrices.kkt_vector(jac, L))
    reduced = matrices.kkt_vector(jac, sqp.reduced_step(jac, L, 0.1, unit_atoms=False))
    assert np.linalg.norm(reduced - dense) < 1e-8 * np.linalg.norm(dense)


def test_the_unit_atom_step_solves_the_constrained_system(noisy):
    jac, D = linearise(noisy.point, tolerance=1e-12), noisy.D
    L = lagrangian_derivatives(noisy.point, noisy.m, direction(noisy).lam)
    dD = sqp.reduced_step(jac, L, 0.1).D
    residual = sqp.reduced_times(jac, 0.1, dD) - sqp.reduced_rhs(jac, L)
    assert_allclose(np.sum(D * dD, axis=0), 0, atol=1e-10)
    assert_allclose(derivatives.tangent(D, residual), 0, atol=1e-7)


def test_minres_and_elimination_agree_on_the_five_blocks(noiseless):
    jac = linearise(noiseless.point, exact=False, tolerance=1e-12)
    L = lagrangian_derivatives(noiseless.point, noiseless.m, direction(noiseless).lam)
    eliminated = sqp.reduced_step(jac, L, 1.0, unit_atoms=False)
    for ours, theirs in zip(eliminated, sqp.minres_step(jac, L, 1.0, tolerance=1e-10), strict=True):
        assert np.linalg.norm(ours - theirs) < 1e-6 * np.linalg.norm(ours)


def test_u_plus_k_is_how_the_solved_image_moves(case, derivative):
    point, dD = exact_solution(case, case.D), direction(case).D
    expected = derivative(lambda h: exact_solution(case, case.D + h * dD).x)
    found = derivatives.U_times(point, dD) + sqp.sensitivity(linearise(point), dD)
    assert_allclose(found, expected, atol=1e-5)


def test_the_adjoint_gradient_is_that_of_the_resolved_loss(case, derivative):
    point, dD = exact_solution(case, case.D), direction(case).D
    lam = adjoint.adjoint_multiplier(linearise(point), point.x - case.m)
    gradient = adjoint.DesignState(point, case.m, lam).gradient
    slope = derivative(
        lambda h: loss(exact_solution(case, unit_columns(case.D + h * dD)).x, case.m)
    )
    assert np.vdot(gradient, dD) == pytest.approx(slope, rel=1e-5, abs=1e-8)
