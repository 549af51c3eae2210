halves = dl.sparse.atoms.unit_columns
assert np.median(np.sum(halves(model.source_atoms) * halves(model.target_atoms), axis=0)) < -0.5
assert np.allclose(dl.encode([3], [[0.6]], 0.36), 4)
assert lone_atom["subtracted"].prod() < 0 < lone_atom["left in"].prod()

by_penalty = [rmse(model.predict(gravel[test], penalty=p), smooth[test]) for p in (0.0625, 0.25, 1)]
assert ridge_error < by_penalty[0] < 1.1 * ridge_error and by_penalty[2] > 1.5 * by_penalty[1]
assert rmse(model.predict(gravel[test], stride=10), smooth[test]) > 1.5 * by_penalty[1]

tenth = shares.index(0.1)
assert errors["dictionary"][tenth] > 3 * errors["dictionary"][0]
assert errors["ridge"][tenth] < 1.6 * errors["ridge"][0]
assert 26 <= damaged[0.5].wasted.sum() <= 38

# Damaged patches are left with the larger residuals.
case = damaged[0.5]
scaled = (
    case.model.source_scale.standard(case.source),
    case.model.target_scale.standard(case.target),
)
left = []
for part in (np.s_[:128], np.s_[128:]):
    stacked = np.vstack([dl.extract_patches(half[part], 10, count=500) for half in scaled])
    fit = case.model.atoms @ dl.encode(stacked, case.model.atoms, case.model.penalty)
    left.append(np.sum((stacked - fit) ** 2, axis=0))
assert np.percentile(left[0], 95) < np.percentile(left[1], 5)

on_cells = [rmse(guess, truth) for guess in guesses.values()]
assert on_cells[1] < on_cells[0] and 0.95 * flat_error < on_cells[0] < flat_error

# Wasted atoms are long in the source half, so prediction favours them, and fades.
case = damaged[0.1]
lengths = np.linalg.norm(case.model.source_atoms, axis=0)
patches = dl.extract_patches(case.model.source_scale.standard(gravel[test]), 10, stride=5)
use = np.abs(dl.encode(patches, case.model.source_atoms, 0.25)).mean(axis=1)
assert lengths[case.wasted].mean() > max(0.5**0.5, lengths[~case.wasted].mean())
assert use[case.wasted].mean() > use[~case.wasted].mean()
assert guessed[0.1].std() < 0.75 * guessed[0].std()
