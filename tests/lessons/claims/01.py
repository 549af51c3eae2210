import math

assert np.count_nonzero(few, axis=0).max() == 5
assert 8e9 < math.comb(256, 5) < 9e9
assert ts[np.linalg.norm(family, axis=0).argmin()] == 2.5
assert ts[np.abs(family).sum(axis=0).argmin()] == 5
assert np.isclose(dl.lasso_objective(x_toy, D_toy, np.array([0, 0, 4]), 1), 4.5)
assert np.isclose(dl.lipschitz(D_toy), 2)
assert np.allclose(toy_states[1].codes, [1, 1.5, 2])
assert np.array_equal(patches[:, 411], photo[136:144, 24:32].ravel())

# The first step switches on many atoms, and FISTA wins, with ripples.
assert np.count_nonzero(runs["ISTA"][1].codes) > 3 * np.count_nonzero(exact)
assert excess["FISTA"][100] < excess["ISTA"][100] / 10
assert np.any(np.diff(excess["FISTA"]) > 0) and np.all(np.diff(excess["ISTA"]) < 0)

ends = [dl.take(dl.ista_steps(x, D, 0.1, step=s / L), 61)[-1].objective for s in (2.1, 2.2, 2.3)]
assert ends[0] < 1.05 * lowest < ends[1] < 10 < ends[2]

assert np.isclose(L, np.linalg.eigvalsh(D.T @ D).max())
assert np.count_nonzero(toy_states[20].codes) > 1 and np.allclose(toy_states[40].codes, [0, 0, 4])
