def gain_in_contrast(image):
    return np.ptp(image) / np.ptp(np.percentile(image, [1, 99]))


assert all(gain_in_contrast(image) > 2 for image in (sources[0], targets[0]))
assert min(model.held_out, key=model.held_out.get) not in ("lookup table", "ridge")

distrusted = model.confidence[0] < 0.5
assert distrusted[150:, 200:290].mean() > 0.8 and distrusted[:60, 30:120].mean() < 0.1

assert landmark_error(found, truth) < 1.5 and 3 < landmark_error(direct, truth) < 10
assert min(found.score, direct.score) > 0.2

assert gains[np.argmin(exposure_errors)] == 1
assert np.median(exposed[0.5]) > 1.5 * np.median(exposed[1])
assert np.std(exposed[0.5]) < np.std(exposed[1])

blocks = np.kron(dl.Average(4)(held_out), np.ones((4, 4)))
assert dl.psnr(dl.Blur(4)(held_out), held_out) < dl.psnr(blocks, held_out)
assert max(decibels, key=decibels.get) == "designed dictionary"

assert np.array_equal(reopened.predict(new_source), predicted)
again = dl.load(results / "design.npz").recover(observed, shape=held_out.shape)
assert np.array_equal(again, dl.read_image(results / "recovered.tif"))
assert dl.load(results / "registration.npz") == found
