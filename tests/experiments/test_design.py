import numpy as np
import pytest
from numpy.testing import assert_allclose

import dlkit as dl
from dlkit.experiments import design, scenes, trial
from dlkit.inverse.risk import loss
from dlkit.teach.reproduce import RESULTS

SMALL = {
    "d-figure-2": {"size": 32, "tiles": 1, "steps": 3},
    "d-figure-3": {"tiles": 1, "steps": 3},
    "d-figure-4": {"size": 32, "steps": 3},
    "d-figure-5": {"size": 32, "steps": 3},
    "d-figure-6": {"size": 32, "tiles": 2, "steps": 3},
    "d-table-1": {"size": 8, "examples": 3, "steps": 6},
    "d-table-2": {"size": 32, "steps": 3},
    "d-table-3": {"size": 16, "tiles": 1, "slices": 3, "steps": 3},
    "d-table-4": {"size": 16, "tiles": 1, "slices": 3, "steps": 3},
}
ROWS = {"d-table-1": 6, "d-table-2": 5, "d-table-3": 4}


@pytest.mark.parametrize("name", SMALL)
def test_a_small_run_trains_and_draws(name, tmp_path):
    experiment, view = RESULTS[name]
    result = experiment(**SMALL[name])
    rows = result if isinstance(result, list) else [result]
    assert len(rows) == ROWS.get(name, 1)
    for row in rows:
        assert row.paper is not None
        assert 0 < row.training_reduction < 1
        gain = row.psnr["after"] - row.psnr["before"]
        assert row.validation_reduction == pytest.approx(1 - 10 ** (-gain / 10))
    view(result).save(tmp_path / name)
    assert (tmp_path / name).stat().st_size > 100


def test_figure_1_has_the_zero_blocks_of_d16():
    kkt = design.d_figure_1(size=6)
    codes, atoms, _ = kkt.sizes
    filled = kkt.matrix.toarray() != 0
    assert filled.shape == (2 * codes + atoms,) * 2
    assert not filled[:codes, codes:-codes].any()
    assert not filled[-codes:, -codes:].any()
    assert not filled[: codes // 2, codes // 2 : codes].any()  # the two examples never meet
    assert filled[-codes:, codes:-codes].all()
    assert RESULTS["d-figure-1"][1](kkt)._repr_png_().startswith(b"\x89PNG")


def test_results_draw_themselves():
    study = design.feature_study(2, 8)
    problem, D = study.problem(study.data[0], study.train, 1e-3, 0), study.atoms("DCT")
    for result in dl.reconstruct(problem, D), dl.train_dictionary(problem, study.train, D, steps=2):
        assert result._repr_png_().startswith(b"\x89PNG")


def test_the_scenes_have_the_papers_sizes():
    expected = {
        (2, 24, 24): scenes.feature_images(2),
        (264, 504): scenes.text_art(),
        (2, 256, 256): np.stack([scenes.cat(), scenes.handwriting()]),
        (15, 32, 32): scenes.mri_tiles(),
        (17, 256, 256): scenes.mri_slices(),
    }
    for shape, images in expected.items():
        assert images.shape == shape
        assert 0 <= images.min() < images.max() <= 1
    training = dl.datasets.mri()[scenes.TRAINING_SLICE]
    assert not any(np.array_equal(training, image) for image in scenes.mri_slices())


def test_no_neighbouring_weights_suit_the_start_better():
    study = design.mri_study(tiles=2)
    D = study.atoms("feature")
    alpha, beta = trial.tune(study, D)

    def score(by_alpha, by_beta):
        problem = study.problem(study.data[0], study.train, alpha * by_alpha, beta * by_beta)
        return loss(trial.recover(problem, D), study.train)

    assert 0.998 * score(1, 1) < min(score(2, 2), score(0.5, 0.5), score(1, 2), score(1, 0.5))


def test_recovering_in_chunks_is_recovering_the_stack():
    study = design.feature_study(20)
    problem, D = study.problem(study.data[1], study.validate, 1e-3, 0), study.atoms("feature")
    assert_allclose(trial.recover(problem, D), dl.reconstruct(problem, D).image, atol=1e-3)


@pytest.mark.slow
def test_table_1_from_the_dct_with_200_images():
    row = design.d_table_1(starts=["DCT"])[-1]
    assert (row.solver, len(row.study.train)) == ("Adam", 200)
    assert row.validation_reduction >= 0.25


@pytest.mark.slow
def test_table_2_for_the_cat_from_features():
    row = design.d_figure_4()
    assert row.validation_reduction >= 0.30
    assert row.psnr["after"] >= row.psnr["Tikhonov"] - 0.4


@pytest.mark.slow
def test_the_worse_the_start_the_larger_the_reduction():
    dct, feature, random = design.d_table_2(size=128, steps=20, images=["cat"])
    assert dct.validation_reduction < feature.validation_reduction < random.validation_reduction
    assert dct.psnr["before"] > feature.psnr["before"] > random.psnr["before"]
