assert noisy.sum() == 1000
assert np.isclose(widths[paper.log_likelihood(2.0, widths, 200).argmax()], 0.1)

by_hand = np.array([[1.0, 1], [-1, 1]])
energies = paper.residual_energy(by_hand, atom, atom.T @ by_hand), paper.centred_energy(by_hand)
assert np.allclose(energies, [[0.04, 1.96], [2, 0]])
for_it, against = weigh(by_hand, 1, 0.5)
assert np.allclose(for_it / (for_it + against), [0.73, 0.27], atol=0.005)
assert np.allclose(atom.T @ by_hand, [1.4, -0.2])

# A wider noise story gains the outskirts and loses the centre.
narrow, wide = (np.greater_equal(*weigh(plane, s, 0.5)) for s in (0.5, 2))
centre, outskirts = np.hypot(*plane) < 0.3, np.hypot(*plane) > 3.5
assert wide[centre].all() and not narrow[centre].any()
assert wide[outskirts].mean() < narrow[outskirts].mean()

assert paper.log_likelihood(extremes["a very good fit"][0], 0.003, 200) > 710 and p0 == p1 == 0
assert undecided < 10 and np.sum(by_bayes == noisy) < 5
assert 0.25 < 1 - by_m8[~noisy].mean() < 0.35
assert v[~noisy & ~by_m8].mean() < 0.6 * v[~noisy & by_m8].mean()
assert rejected["(M8)"][-1] > 0.99 and rejected["Bayes"][-1] < 0.02
assert rejected["(M8)"][0] == rejected["Bayes"][0] == 0
right = {name: np.sum(np.abs(np.subtract(shares, 0.5)) < 0.03) for name, shares in rejected.items()}
assert right["Bayes"] > 2 * right["(M8)"]
