from dlkit.teach.exercises import all_exercises

assert cat_dct.study.train.shape == (1, 112, 56) and cat_dct.atoms.shape == (32, 128)
assert len(cat_features.history) == 13 and len(cat_random.history) == 37
cats = [cat_dct, cat_features, cat_random]
assert np.all(np.diff([row.validation_reduction for row in cats]) > 0.1)
assert min(cats, key=lambda row: row.psnr["after"]) is cat_random
assert all(row.psnr["after"] < row.psnr["Tikhonov"] for row in cats)
assert all(100 * row.validation_reduction > row.paper[1] for row in (art, text))
assert art.psnr["after"] > art.psnr["Tikhonov"] + 2

# The rows that we draw are the experiments of the paper's figures.
assert np.allclose(design.d_figure_4(size=112, steps=12).history, cat_features.history)
assert np.allclose(design.d_figure_2(size=64, tiles=10, steps=10).history, deblurring.history)
assert np.allclose(design.d_figure_6(size=64, tiles=10, steps=10).history, mri_features.history)
assert all("SQP 1" in row.solver for row in (text, cat_dct, cat_features))
assert (art.solver, cat_random.solver, deblurring.solver) == ("Adam", "Adam", "L-BFGS")
assert 0.4 < cat_features.validation_reduction < 0.5
assert cat_features.history[-1] < cat_features.history[0] * (1 - cat_features.training_reduction)
assert np.diff(cat_features.history).argmin() == 0
assert cat_features.history[-1] < cat_features.history[-4]

for row in (mri_features, deblurring):
    assert abs(100 * row.validation_reduction - row.paper[1]) < 12
    assert row.psnr["before"] + 1 < row.psnr["after"] < row.psnr["Tikhonov"] + 0.2
assert np.median(np.sum(mri_features.atoms * dl.feature_atoms((4, 8), 128), axis=0)) > 0.9

solutions = {name: exercise.solution for name, exercise in all_exercises().items()}
both = solutions["pooled_and_mean_reduction"](np.array([1, 9]), np.array([2, 3]))
assert np.allclose(both, [0.5, -1 / 6])

assert all(row.validation_reduction < 0.06 for row in (cat_dct, mri_dct))
assert bought[0] < 0 and bought[0.08] > 90 and np.all(np.diff(list(bought.values())) > 0)
assert abs(bought[0.02] - 51.4) < 5
assert decibels[:, 1].max() < decibels[0, 0]

assert all(np.linalg.norm(state.gradient) < 2e-3 for state in ends.values())
heights = list(walk.values())
assert 1.015 < heights[0] / heights[-1] < 1.025 and max(heights) > 1.005 * heights[0]
assert np.sum(D_from * D_to, axis=0).min() < 0.8

assert page.patch == (11, 7) and [11, 21] in art.problem.layout.grid.corners().tolist()
gain = page_psnr[:, 0] - page_psnr[:, 1]
assert gain[[0, 7]].min() > 2 and gain[1:7].max() < 0.1
assert deblurring.psnr["before"] + 0.5 < borrowed < deblurring.psnr["after"] - 1

edge = np.array([0.0, 1])
assert np.isclose(solutions["patch_ssim"](edge + 0.5, edge), 0.8, atol=1e-3)
assert abs(solutions["patch_ssim"](np.full(2, 0.5), edge)) < 0.01
assert np.allclose([dl.psnr(x, photo) for x in damaged(23).values()], 23)
likeness = [structural_similarity(x, photo, data_range=1) for x in damaged(23).values()]
assert likeness[0] > 0.93 and likeness[1] < 0.9 and likeness[3] == min(likeness)
