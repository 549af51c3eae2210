assert np.count_nonzero(exact) == 24
assert 1.6 < np.count_nonzero(unfinished) / 24 < 2
assert np.linalg.norm(D @ (unfinished - exact)) < 0.05 * np.linalg.norm(x)
assert np.allclose(dl.encode([3, 4], D_toy, 1), [0, 0, 4])
assert set(np.count_nonzero(dl.encode(5 * rays, D_toy, 2), axis=0)) == {1, 2}

# The gap is a pessimist, but never wrong.
assert np.all(gaps >= objectives - lowest - 1e-12)
assert gaps[200] > 100 * (objectives[200] - lowest)
assert gaps.min() > 1e-8 * lowest > states[-1].gap
assert 24 < len(states) - 1 < 36

assert np.allclose(answers["FISTA"][2:], 2, atol=1e-3)
assert np.allclose(np.sort(answers["active set"]), [0, 0, 0, 4])
assert np.all(np.less(misfits["OMP"], misfits["lasso"]))

assert np.isclose(dl.lasso_objective([3, 4], D_toy, np.zeros(3), 1), 12.5)
assert np.isclose(dl.duality_gap([3, 4], D_toy, np.zeros(3), 1), 8)

# Most of OMP's lead is shrinkage: refitting the lasso's own atoms closes over half of it.
for k, by_lasso, by_omp in zip(counts, misfits["lasso"], misfits["OMP"], strict=True):
    used = D[:, lasso_with[k] != 0]
    assert np.linalg.norm(x - used @ np.linalg.lstsq(used, x)[0]) < (by_lasso + by_omp) / 2

assert all(np.allclose(form(G, b, exact, active), D.T @ (x - D @ exact)) for form in forms.values())
