from dlkit.inverse.forward import noiseless_step

assert d.shape == (1175,) and preview[0].point.u.shape == (100, 36)
assert tuple(problem.layout.grid.corners()[14]) == (16, 16)


def step_from(u, d, eps, method):
    _, g, weights = one_unknown(u, d, eps)
    return u - g / (1 + weights[method])


by_hand = [step_from(u, 3, 0, "IRLS") for u in (0.5, 1, 1.5, 1.8)]
assert np.allclose(by_hand, [1, 1.5, 1.8, 1.93], atol=5e-3)
assert abs(step_from(0.5, 3, 0.01, "Newton") - 2) < 0.1
assert abs(step_from(0.5, 3, 0.01, "IRLS") - 1) < 0.02
for datum in (0, 0.25, 0.5):
    leap = step_from(0.5, datum, 0.01, "Newton")
    assert leap < 0 and one_unknown(leap, datum, 0.01)[0] > one_unknown(0.5, datum, 0.01)[0]
for here in (-2, 0, 0.25, 3):
    value, slope, weights = one_unknown(here, 0.5, 0.01)
    above = value + slope * (axis - here) + (1 + weights["IRLS"]) * (axis - here) ** 2 / 2
    assert np.all(above >= one_unknown(axis, 0.5, 0.01)[0] - 1e-12)

# The lesson's loop is the library's IRLS. Holes start dark; entries end tiny, but not zero.
early, late = runs[0.01][2], runs[0.01][40]
assert np.allclose(runs[0.01][20].u, preview[20].point.u)
assert runs[0.01][1].x.mean() < 0.1 * m.mean() and late.u[0, 14] > 1.2
assert early.x[~J.observed].mean() < 0.6 * m[~J.observed].mean()
assert np.mean(np.abs(early.u) > 0.01) > 0.5 and np.mean(np.abs(late.u) > 0.01) < 0.1
assert np.all(late.u != 0) and quality[0.01][40] > baseline + 1

# The small noiseless case, and the library's step for it.
exact = dl.noiseless_problem(dl.Average(2), [[3.5]], (1, 2), eps=0.01, shape=(1, 2))
ones = Point(exact, np.array([[1, 0.6], [0, 0.8]]), np.ones((2, 1)))
assert np.allclose(np.vstack(noiseless_step(ones, 1 / ones.t)).ravel(), [*du_toy, *dxi_toy])
codes = exact_fit(A_toy, d_toy, 20)
assert np.allclose(codes[1:] @ A_toy[0], 3.5) and np.allclose(codes[-1], [0, 5], atol=0.11)
assert np.allclose(codes[:6, 0] / codes[:6, 1], (0.5 / 0.7) ** np.arange(6), rtol=0.02)
slopes = codes / np.sqrt(codes**2 + 0.01)
assert slopes[:5].min() > 0.99 and np.isclose(slopes[-1, 0] / slopes[-1, 1], 0.5 / 0.7, atol=0.01)
assert exact_fit(np.array([[0.5, 0.55]]), d_toy, 20)[-1, 0] > 5 * codes[-1, 0]

assert np.all(printed[1:] > printed[0]) and round(-dxi_toy[0], 1) == 4.7
assert np.all(np.diff(size + 1.6 * np.abs(misfit)) < 0)
assert np.all(np.diff(size + 1.55 * np.abs(misfit)) > 0)

blunt, sharp = races[1e-2], races[1e-8]
assert all(run[-1].violation < 1e-5 for run in blunt.values())
assert np.mean(np.abs(blunt["IRLS"][-1].u) < 0.1) > 0.9
assert dl.psnr(blunt["primal-dual"][-1].x, m) < dl.psnr(sharp["primal-dual"][-1].x, m) - 8
assert sharp["IRLS"][-1].violation > 0.01 and sharp["Newton"][-1].violation > 1
taken = [line_search(point, noisy_step(point, newton(point))) for point in sharp["Newton"][::4]]
assert np.median(taken) < 1e-4
assert all(runs_at["primal-dual"][:26][-1].violation < 1e-6 for runs_at in races.values())
