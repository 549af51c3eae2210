assert np.count_nonzero(exact) == 24
assert 1.6 < np.count_nonzero(unfinished) / 24 < 2
assert np.linalg.norm(D @ (unfinished - exact)) < 0.05 * np.linalg.norm(x)
assert np.allclose(dl.encode([3, 4], D_toy, 1), [0, 0, 4])
assert set(np.count_nonzero(dl.encode(5 * rays, D_toy, 2), axis=0)) == {1, 2}

# The gap is a pessimist, but never wrong.
assert np.all(gaps >= objectives - lowest - 1e-12)
assert gaps[200] > 100 * (objectives[200] - lowest)
assert gaps.min() > 1e-8 * lowest > entries[-1].gap
assert 24 < len(entries) - 1 < 36

assert np.allclose(answers["FISTA"][2:], 2, atol=1e-3)
assert np.allclose(np.sort(answers["active set"]), [0, 0, 0, 4])
assert np.all(np.less(misfits["OMP"], misfits["lasso"]))
