assert np.allclose([np.log(4), np.log(6 * 2) / 2], [1.39, 1.24], atol=0.005)
peak = candidates[likelihood.argmax()]
assert peak < one_round(2.4)[1] < 2.4
assert np.isclose(paper.lower_bound(q, *at_present), paper.marginal_log_likelihood(*at_present))
assert all(
    paper.lower_bound(q, each, log_p1) <= top + 1e-9
    for each, top in zip(log_p0, likelihood, strict=True)
)
assert abs(weighted_atom(1)[:, 0] @ [0.6, -0.8]) < 0.9
assert abs(weighted_atom(0)[:, 0] @ [0.6, -0.8]) > 0.999

assert not rounds[0].kept[noisy].any() and errors[1] < 0.75 * errors[0]
assert rounds[-1].sigma0 < rounds[1].sigma0 < rounds[0].sigma0
assert rounds[-1].kept.sum() < rounds[1].kept.sum() < rounds[0].kept.sum()

assert abs(rounds[0].sigma0 - 0.14) < 0.005
assert abs(np.median((rounds[0].r / rounds[0].v)[noisy]) - 0.8) < 0.03
assert fixed[0.1].kept.all() and fixed[0.13].kept.all()
assert fixed[0.4].collapsed and np.array_equal(fixed[0.4].atoms, standard)
for sweep in (figure_2, figure_3):
    assert abs(sweep.learned.sigma1 - 0.2) < 0.01
    assert np.all(sweep.ssr[[2, 3]] < 0.92 * sweep.standard_ssr)
    assert np.allclose(sweep.ssr[[0, -1]], sweep.standard_ssr)
assert figure_3.ssr[4] > 0.97 * figure_3.standard_ssr and figure_2.ssr[4] < figure_2.standard_ssr
assert figure_3.source.std() < figure_2.source.std()
assert figure_3.learned_ssr / figure_3.standard_ssr > figure_2.learned_ssr / figure_2.standard_ssr
known, unknown = np.hsplit(figure_3.target, 2)
constant_ssr = np.sum((unknown - known.mean()) ** 2)
assert 0.85 < figure_3.learned_ssr / constant_ssr < 0.95 and figure_3.standard_ssr > constant_ssr

assert all(score(fit.atoms) < 1.06 * score(clean) for fit in fits.values())
assert all(score(fit.atoms) < ridge_error < score(standard) for fit in fits.values())
assert np.mean(fits["Gaussian EM"].kept != noisy) > 0.99
assert fits["Algorithm 1"].kept[~noisy].mean() < 0.7
