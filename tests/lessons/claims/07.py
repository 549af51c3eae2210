assert np.allclose(dl.Rigid((1, 1), 90, (5, 5)).map_points([1, 0]), [5, 6])
assert offsets[np.argmin(along[10])] == -12
plateau = along[10][offsets.index(10)]
assert along[10][offsets.index(2)] > 0.9 * plateau
assert all(plateau - min(along[off]) < 0.5 * (plateau - min(along[10])) for off in (0, 20))
assert np.isclose(metrics.mutual_information(np.array([[0, 0.5], [0.5, 0]])), np.log(2))
information_at = {across: metrics.mutual_information(p) for across, p in histograms.items()}
assert max(information_at, key=information_at.get) == 0
assert information_at[5] < 0.25 * information_at[0]

raw = np.array(curves["light"])
assert 6 <= drops[15 + raw[15:].argmax()] <= 8 and -8 <= drops[raw[:14].argmax()] <= -6
assert raw[drops.index(0)] < 0.4 * raw.max()
inside = [around_nuclei(light, drop)[16:25, 16:25].mean() - np.median(light) for drop in (-7, 0, 7)]
assert inside[0] * inside[2] < 0 and abs(inside[1]) < 0.5 * min(abs(inside[0]), abs(inside[2]))
assert abs(drops[np.argmax(curves["prediction"])]) <= 1

assert misses["5 px off"][-1] < 1.5 and misses["25 px off"][-1] > 15
assert max(misses["25 px off"]) < 45
assert landmark_error(found, truth) < 1.5
assert figure_4.errors["robust"] < 2.5 and figure_4.errors["standard"] > 4


def mean(method, measure, level=0.5):
    return table_1.scores(method, level, measure).mean()


assert 0.10 < 1 - mean("robust", "ssr") / mean("standard", "ssr") < 0.20
assert all(table[each]["robust"] < 0.5 * table[each]["standard"] for each in ("ssd", "mi"))
assert 6 < table["mi"]["no prediction"] < 8
