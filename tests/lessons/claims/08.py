for kind, fit in gaussian.items():
    inside, outside = np.median(fit.r[in_band == 1]), np.median(fit.r[in_band == 0])
    assert (inside > 2 * outside) == (kind == "poisson")
    assert fit.kept[in_band == 1].mean() > (0.5 if kind == "poisson" else 0.98)

    s = agreement.discordance(spoiled[kind], first_guess[kind])[0]
    assert np.median(s[band]) > 3 * np.median(s[~band])
    assert (np.median(s[band]) < 0.2) == (kind == "shifted")
    assert payoff[kind]["with this E-step"] < 1.03 * payoff[kind]["told the true band"]

for share, (_, rows) in cases.items():
    doubted = runs[share][-1].confidence[0] < 0.5
    right, wrong = (rows, ~rows) if share <= 0.5 else (~rows, rows)
    assert doubted[right].mean() > 0.8 and doubted[wrong].mean() < 0.15

rows = cases[0.33][1]
gaps = [np.median(s[rows]) - np.median(s[~rows]) for s in (x.discordance[0] for x in runs[0.33])]
trusted = [np.mean(state.confidence[0][~rows] >= 0.5) for state in runs[0.33]]
assert gaps[-1] > 1.3 * gaps[0] and trusted[1] < 0.6 and trusted[2] > 0.85

assert np.allclose(bumps[[60, 180]], 1)
assert np.isclose(refitted(12, False)[[60, 180]].mean(), bumps.mean())
assert rmse(refitted(24, False), bumps) > 0.3 > 0.03 > rmse(refitted(24, True), bumps)

assert model.confidence[0].mean() > 0.95
assert model.held_out["nearest patches"] < 1.03 * model.held_out["dictionary"]
assert sorted(cell_errors, key=cell_errors.get)[:2] == ["learn_multimodal", "nearest patches"]

# The open exercise's suggestion works.
solution = teach.exercises.all_exercises()["poisson_log_odds"].solution
counts = np.random.default_rng(0).poisson(10 * spoiled["replaced"].clip(0))
expected = 10 * first_guess["replaced"].clip(0.05)
odds = solution(*(dl.extract_patches(image, 10, count=2000) for image in (counts, expected)))
assert np.mean(odds[in_band == 1] < 0) > 0.8 and np.mean(odds[in_band == 0] < 0) < 0.4
