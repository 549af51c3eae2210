from dlkit.inverse.linear.columns import column_problem
from dlkit.teach.exercises import all_exercises

decibels = {name: dl.psnr(x, page) for name, x in found.items()}
classical = [dl.psnr(model.baseline(name, data), page) for name in ("spline", "Tikhonov")]
assert max(classical) < decibels["TV"] < decibels["designed dictionary"] - 1
assert decibels["ordinary dictionary"] < decibels["designed dictionary"] - 0.3

assert np.allclose([two_pixels(0, 1), two_pixels(0.5, 1)], [[1.5, 1.5], [2.25, 0.75]])
assert model.atoms.shape == (400, 128) and model.estimator.B.shape == (25, 400)
assert model.validation[0, 2] < model.scores["ordinary dictionary"] < model.validation[4, 2]

for trial in [("cat", 0.01), ("text", 0.2)]:
    ours, plain = (dl.psnr(x, subjects[trial[0]]) for x in trials[trial])
    assert ours < plain

pixels, edges = guesses["designed for squared error"], guesses["designed for edges"]
assert abs(dl.psnr(guesses["Tikhonov"], face) - dl.psnr(pixels, face)) < 0.2
assert 0 < dl.psnr(pixels, face) - dl.psnr(edges, face) < 0.5
assert abs(dl.edge_loss(edges, face)[0] / dl.edge_loss(pixels, face)[0] - 1) < 0.03

reading, first, second = dl.Saturation(0.6)(np.array([0.3, 0.9]))
curvatures = sensor_weights(reading - reading[0], first, second)
assert curvatures[0] == first[0] ** 2 and curvatures[1] < 0
assert np.isclose(forecast, measured, rtol=1e-3, atol=0)
assert saturated.scores["designed dictionary"] > saturated.validation[0, 2] + 0.1
assert 0.1 < saturated.scores["designed dictionary"] - saturated.scores["ordinary dictionary"] < 1

assert rays.shape == (210, 576)
scanned = {name: dl.psnr(x, walls) for name, x in scans.items()}
assert scanned["Tikhonov"] < scanned["designed dictionary"]
assert abs(scanned["designed dictionary"] - scanned["TV"]) < 1
smear = scans["Tikhonov"][0] - walls[0]
assert smear.mean(axis=1).std() > 2 * smear.mean(axis=0).std()  # it is the rows that are wrong

# The solutions are the library's gradient, and a true slope by log(alpha).
solutions = {name: exercise.solution for name, exercise in all_exercises().items()}
B, atoms, true_patch = model.estimator.B, model.atoms, page[:20, :20].ravel()
true_patch = true_patch - true_patch.mean()


def coded(alpha, tolerance=1e-9):
    problem = column_problem((B @ true_patch)[:, None], 1.0, alpha, model.eps)
    return dl.reconstruct(problem, B @ atoms, tolerance=tolerance)


def log_loss(alpha):
    return np.log(np.sum((atoms @ coded(alpha).codes[:, 0] - true_patch) ** 2))


alpha, eps, point = model.penalty, model.eps, coded(model.penalty).point
assert 3 <= len(coded(alpha, model.estimator.tolerance).history) - 1 <= 7
u = point.u[:, 0]
e, w = atoms @ u - true_patch, alpha * eps / (u**2 + eps) ** 1.5
by_hand = solutions["gradient_from_patch"](B, atoms, u, B @ e, e, w)
assert np.allclose(by_hand, estimators.patchwise_gradient(point, B, atoms, e[:, None]))
measured_slope = (log_loss(alpha * np.exp(1e-3)) - log_loss(alpha * np.exp(-1e-3))) / 2e-3
stepped = solutions["next_penalty"](B, atoms, u, true_patch, alpha, eps)
assert np.isclose(np.log(stepped / alpha), -measured_slope, rtol=1e-3)
