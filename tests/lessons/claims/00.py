assert np.array_equal(patches[:, 411], photo[136:144, 24:32].ravel())

# Paper M finds the square and stays sharp, at the cost of sound patches. Undamaged, all three tie.
errors = {
    percent: {name: error(guess) for name, guess in guesses.items()}
    for percent, (_, _, guesses) in trained.items()
}
assert max(errors[0].values()) < 1.15 * min(errors[0].values())
assert trained[0][1].mean() < 0.5
for percent in (10, 20, 30, 40):
    spoiled = trained[percent][0] != trained[0][0]
    kept = trained[percent][1]
    assert kept[spoiled].mean() < 0.03 and 0.25 < kept[~spoiled].mean() < 0.5
    ours = errors[percent].pop("Paper M")
    assert ours < 1.5 * errors[0]["Paper M"] and ours < 0.75 * min(errors[percent].values())

for truth, estimates in knocked.values():
    assert landmark_error(estimates["Predict, then align"], truth) < 2
    assert 3.5 < landmark_error(estimates["Mutual information"], truth) < 5

# The dictionary wins on the wall, mostly as an ordinary one would, and loses on the cat.
simple, ours = (dl.psnr(x, subjects["wall"]) for x in restored["wall"][1:])
ordinary = dl.psnr(designed.baseline("ordinary dictionary", restored["wall"][0]), subjects["wall"])
assert ours > simple + 2 and (ours + simple) / 2 < ordinary < ours
assert dl.psnr(restored["cat"][2], subjects["cat"]) < dl.psnr(restored["cat"][1], subjects["cat"])
