from dlkit.inverse.forward import noiseless_step

assert d.shape == (1175,) and preview[0].point.u.shape == (100, 36)
assert tuple(problem.layout.grid.corners()[14]) == (16, 16)


def step_from(u, d, eps, method):
    _, g, weights = one_unknown(u, d, eps)
    return u - g / (1 + weights[method])


assert np.allclose([step_from(u, 3, 0, "IRLS") for u in (1, 1.5, 1.8)], [1.5, 1.8, 1.93], atol=5e-3)
assert abs(step_from(1, 3, 0.01, "Newton") - 2) < 0.01
assert step_from(1, 0.5, 0.01, "Newton") < 0
leap = step_from(-0.5, 0.5, 0.01, "Newton")
assert one_unknown(leap, 0.5, 0.01)[0] > one_unknown(-0.5, 0.5, 0.01)[0]
for here in (-2, 0, 0.25, 3):
    value, slope, weights = one_unknown(here, 0.5, 0.01)
    above = value + slope * (axis - here) + (1 + weights["IRLS"]) * (axis - here) ** 2 / 2
    assert np.all(above >= one_unknown(axis, 0.5, 0.01)[0] - 1e-12)

# The lesson's loop is the library's IRLS. Holes start dark; entries end tiny, but not zero.
early, late = runs[0.01][2], runs[0.01][40]
assert np.allclose(runs[0.01][20].u, preview[20].point.u)
assert early.x[~J.observed].mean() < 0.6 * m[~J.observed].mean()
assert np.mean(np.abs(early.u) > 0.01) > 0.5 and np.mean(np.abs(late.u) > 0.01) < 0.1
assert np.all(late.u != 0) and quality[0.01][40] > baseline + 1

# The small noiseless case, and the library's step for it.
exact = dl.noiseless_problem(dl.Average(2), [[3.5]], (1, 2), eps=1e-4, shape=(1, 2))
ones = Point(exact, np.array([[1, 0, 0.6], [0, 1, 0.8]]), np.ones((3, 1)))
assert np.allclose(np.vstack(noiseless_step(ones, 1 / ones.t)).ravel(), [*du_toy, *dxi_toy])
codes = np.array([exact_fit(A_toy, d_toy, k)[0] for k in range(26)])
assert np.allclose(codes[1:] @ A_toy[0], 3.5) and np.allclose(codes[-1], [0, 0, 5], atol=0.02)
assert np.allclose(codes[:6, 0] / codes[:6, 2], (0.5 / 0.7) ** np.arange(6), rtol=1e-3)
assert exact_fit(np.array([[0.5, 0.5, 0.55]]), d_toy, 25)[0][0] > 10 * codes[-1, 0]

assert np.all(printed[1:] > printed[0]) and round(-dxi_toy[0], 2) == 3.54
assert np.all(np.diff(size + 1.7 * np.abs(misfit)) < 0)
assert np.all(np.diff(size + 1.6 * np.abs(misfit)) > 0)

blunt, sharp = races[1e-2], races[1e-8]
assert all(run[-1].violation < 1e-5 for run in blunt.values())
assert np.mean(np.abs(blunt["IRLS"][-1].u) < 0.1) > 0.9
assert dl.psnr(blunt["primal-dual"][-1].x, m) < dl.psnr(sharp["primal-dual"][-1].x, m) - 8
assert sharp["IRLS"][-1].violation > 0.01 and sharp["Newton"][-1].violation > 1
taken = [line_search(point, noisy_step(point, newton(point))) for point in sharp["Newton"][::4]]
assert np.median(taken) < 1e-4
assert all(runs_at["primal-dual"][:26][-1].violation < 1e-6 for runs_at in races.values())
