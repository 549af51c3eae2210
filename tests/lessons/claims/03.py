assert np.all(np.diff(scaled_objective) < 0)
assert np.count_nonzero(scaled_codes[lengths[-1]][:, busy]) > 55

by_hand = np.array([[3.0, 2], [2, 1]])
step = next(dl.learn_steps(by_hand, penalty=1, start=[[1], [0]]))
assert np.allclose(step.atoms.ravel(), np.array([8, 5]) / np.hypot(8, 5))

# Both starts find the hidden atoms, in different orders.
matches = [np.abs(hidden.T @ path[-1]) for path in paths.values()]
assert all(match.max(axis=1).min() > 0.999 for match in matches)
assert not np.array_equal(*(match.argmax(axis=1) for match in matches))
assert all(np.all(np.diff(curve) < 1e-12) for curve in descent.values())

assert scores["online"][1] < min(cosine_score, scores["alternating"][4])

for image in tests:
    assert max(dictionaries, key=lambda name: contest[f"{name} atoms"][image]) == image
classical = contest["Gaussian blur"], contest["total variation"]
assert contest["brick atoms"]["brick"] > 1 + max(row["brick"] for row in classical)
assert abs(contest["camera atoms"]["camera"] - contest["total variation"]["camera"]) < 0.2
assert contest["brick atoms"]["camera"] < contest["cosine atoms"]["camera"]

# Doubling the atoms is like halving the penalty.
assert np.allclose(
    2 * cosines @ dl.encode(X[:, :20], 2 * cosines, 0.1),
    cosines @ dl.encode(X[:, :20], cosines, 0.05),
)
