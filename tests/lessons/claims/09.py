from dlkit.experiments.trial import Study, tune

assert np.allclose(J(impostor), J(m)) and (J(m).size, m.size) == (576, 9216)
assert m.size < 256 * 128 / 3

# The small case, by hand, by the lesson's formula and by the library's lasso.
assert np.allclose(dl.tikhonov(dl.Average(2), [[3.5]], 1, shape=(1, 2)), 3.5)
assert np.allclose(averaging @ D_toy, [0.5, 0.5, 0.7])
assert np.allclose(toy_estimate(averaging, D_toy, 3.5), [3, 4])
for camera in cameras.values():
    code = dl.encode(np.array([3.5]), camera[None] @ D_toy, 0.4)
    assert np.allclose(D_toy @ code, toy_estimate(camera, D_toy, 3.5, 0.4))
path = np.array([toy_estimate(averaging, toy_atoms(angle), 3.5) for angle in angles])
assert np.allclose(path @ averaging, 3.5)
assert angles[np.linalg.norm(path - m_toy, axis=1).argmin()] == 53
assert all(toy_estimate(cameras["pixel 1 only"], toy_atoms(a), 3)[1] == 0 for a in angles)

# The error is mostly invisible to J, and cosines come close to Tikhonov.
error = recovered[1.25e-4] - m
assert 16 * np.sum(J(error) ** 2) < 0.1 * np.sum(error**2)
assert 1 < min(loss(x, m) for x in recovered.values()) / loss(smooth, m) < 1.1
assert recovered[alphas[-1]].mean() < 0.8 * m.mean()

assert np.isclose(risks[0], 1) and np.all(np.diff(risks) > 0)
one, many, everything = (world_losses[:, :count].mean(axis=1) for count in (1, 300, 3000))
assert one.min() < 0.03 and everything[one.argmin()] > 2 * everything.min()
assert np.allclose(many, everything, rtol=0.15)

# No start is spoiled by its alpha: tuning it afresh gains next to nothing.
study = Study("eye", J, m[None], m_other[None])
for name in ("cosines", "features"):
    D_0 = starts[name][0]
    alpha, beta = tune(study, D_0)
    tuned = dl.reconstruct(forward_problem(d, alpha).but(beta=beta), D_0).image
    assert trained[name][0].loss < 1.01 * loss(tuned, m)

assert np.all(np.diff([reduction(name, 30) for name in starts]) > 10)
assert np.all(np.diff([baseline, *(dl.psnr(validated[name][30], m_other) for name in starts)]) < 0)
assert reduction("cosines", 10) < 0
assert np.all(np.diff([run[30].loss for run in trained.values()]) > 0.2)
assert np.isclose(dl.loss_reduction(10 ** (-20 / 10), 10 ** (-30 / 10)), 0.9)
assert trained["random"][30].loss > 1.5 * trained["cosines"][30].loss
