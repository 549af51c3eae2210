assert offsets[np.argmin(along)] == -12
assert np.isclose(metrics.mutual_information(np.array([[0, 0.5], [0.5, 0]])), np.log(2))
information_at = {across: metrics.mutual_information(p) for across, p in histograms.items()}
assert max(information_at, key=information_at.get) == 0
assert information_at[5] < 0.25 * information_at[0]

raw = np.array(curves["raw light"])
assert abs(drops[raw.argmax()]) >= 5 and raw[drops == 0] < 0.4 * raw.max()
assert abs(drops[np.argmax(curves["prediction"])]) <= 1

assert misses["5 px off"][-1] < 1.5 and misses["25 px off"][-1] > 15
assert max(misses["25 px off"]) < 45
assert landmark_error(found, truth) < 1.5
assert figure_4.errors["robust"] < 2.5 and figure_4.errors["standard"] > 4


def mean(method, measure, level=0.5):
    return table_1.scores(method, level, measure).mean()


assert 0.10 < 1 - mean("robust", "ssr") / mean("standard", "ssr") < 0.20
assert all(mean("robust", each) < 1.7 and mean("standard", each) > 3 for each in ("ssd", "mi"))
assert 6 < mean("raw pair", "mi", 0) < 8
