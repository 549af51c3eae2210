from dlkit.inverse.problem import exact_weights

assert (D.size, point.u.shape, m.size, d.size) == (512, (2, 32, 121), 1152, 288)
assert np.allclose(next(dl.descent_steps(problem, m, D)).L.D, gradient, atol=1e-3)
assert np.array_equal(toy.layout.P.toarray(), np.eye(3)[[0, 1, 1, 2]])
assert np.allclose(S @ [1, 2, 4, 6], [1, 3, 6])

assert 1.7 < quality["0.01"] - quality["0"] < 2.3 and max(quality, key=quality.get) == "0.01"
assert 0.4 < (quality["0.01"] - quality["1"]) / (quality["0.01"] - quality["0"]) < 0.65

# One pixel: the library finds the numbers that we worked out by hand.
one_pixel = dl.noisy_problem(dl.Average(1), [[5]], 1, alpha=2, eps=1e-10)
single = dl.reconstruct(one_pixel, [[2]]).point
jac, error = derivatives.linearise(single), single.x - 5
lam = -jac.g_u_solve(single.Phi_T(error))
by_library = single.u, error, lam, derivatives.lagrangian_D(jac, error, lam)
assert np.allclose(np.ravel(by_library), [2, -1, 0.5, -0.5], atol=1e-4)
assert np.allclose([single.rho.item(), matrices.g_D_matrix(single).sum()], [-1, 3], atol=1e-4)
for lam in (0, 0.5):
    assert np.isclose(np.gradient(small_lagrangian(near, 2, lam), near)[20], 4 * lam - 2)
    assert np.isclose(np.gradient(small_lagrangian(2, near, lam), near)[20], 3 * lam - 2)

# Three pixels: the lesson's matrices are the library's.
toy_point = Point(toy, D_toy, u_toy)
assert np.allclose(U, S @ np.vstack([np.kron(np.eye(2), u_j) for u_j in u_toy.T]))
assert np.allclose(U @ D_toy.ravel(), toy_point.x) and sorted(U[U == 3]) == [3] and U[1, 5] == 1.5
assert np.allclose(T, matrices.T_matrix(toy_point, toy_point.rho).toarray())
assert np.allclose(g_D, matrices.g_D_matrix(toy_point).toarray()) and np.allclose(g_D[:, 2], change)
assert np.allclose(exact_weights(point), 1e-3 * 1e-2 / point.t**3)

assert round(100 * dl.loss_reduction(f[0], min(f))) == 15 and f[-1] > min(f) > 1.4 * baseline
assert 0.9 < (f[0] - f[1]) / (steps[1] * np.sum(gradient**2)) < 1
assert relative_error(gradient) < 1e-6
*wrong, right = (relative_error(gradients[name][100]) for name in reversed(formulas))
assert right < 1e-3 and all(0.1 < value < 0.5 for value in wrong)
assert dl.psnr(irls[10].point.x, point.x) > 45
assert round(100 * relative_error(gradients["right"][10])) == 7

# The open exercise's formula agrees with finite differences.
lam = -derivatives.linearise(point).g_u_solve(point.Phi_T(point.x - m))
less, more = (
    loss(dl.reconstruct(problem.but(alpha=1e-3 + h), D, tolerance=1e-10).image, m)
    for h in (-1e-6, 1e-6)
)
assert np.isclose(np.sum(lam * point.u / point.t), (more - less) / 2e-6, rtol=1e-3)
