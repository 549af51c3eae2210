import numpy as np
import pytest

from dlkit import Rigid
from dlkit.experiments.perturbations import landmark_error, perturb, perturbations


def test_the_grid_is_the_papers():
    grid = perturbations((50, 60))
    assert len(set(grid)) == 245
    assert {each.angle for each in grid} == {-20, -10, 0, 10, 20}
    assert {each.shift[1] for each in grid} == set(range(-30, 31, 10))


def test_a_perturbation_moves_the_content_by_its_shift():
    image = np.random.default_rng(0).random((40, 50))
    moved, valid = perturb(image, Rigid(image.shape, 0, (10, -20)))
    np.testing.assert_allclose(moved[10:, :30], image[:30, 20:])
    assert valid[10:, :30].all() and valid.sum() == 30 * 30


def test_landmark_error_of_a_shift_and_of_a_half_turn():
    still = Rigid((41, 41))
    assert landmark_error(Rigid((41, 41), 0, (3, 4)), still) == pytest.approx(5)
    expected = (4 * 20 + 4 * 20 * np.sqrt(2)) / 9
    assert landmark_error(Rigid((41, 41), 180), still) == pytest.approx(expected)
