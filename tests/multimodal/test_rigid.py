import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from dlkit import Rigid

distances = st.floats(-50, 50)


@given(st.floats(-180, 180), distances, distances)
def test_the_inverse_undoes_it_between_different_shapes(angle, down, across):
    there, points = Rigid((20, 31), angle, (down, across)), [[0, 0], [3, 17], [-8, 2.5]]
    back = there.inverse((45, 12))
    assert back.shape == (45, 12)
    np.testing.assert_allclose(back.map_points(there.map_points(points)), points, atol=1e-9)


def test_a_positive_angle_is_anticlockwise():
    image = np.random.default_rng(0).random((9, 9))
    np.testing.assert_allclose(Rigid((9, 9), 90).resample(np.rot90(image)), image, atol=1e-12)


def test_resampling_reads_the_moving_image_where_points_map():
    transform, plane = Rigid((10, 12), 25, (14.3, 12.6)), np.array([2.0, -3.0])
    moving = np.tensordot(plane, np.indices((40, 40)), 1)
    points = np.indices((10, 12)).reshape(2, -1).T
    expected = transform.map_points(points) @ plane
    np.testing.assert_allclose(transform.resample(moving).ravel(), expected, atol=1e-9)


def test_what_lies_outside_is_filled_and_left_out_of_the_pairs():
    image, down = np.arange(12, dtype=np.uint8).reshape(4, 3), Rigid((4, 3), shift=(1, 0))
    np.testing.assert_array_equal(down.resample(image, fill=-1)[:, 0], [3, 6, 9, -1])
    a, b = down.paired_values(image, image, image != 4)
    np.testing.assert_array_equal(a, [0, 2, 3, 4, 5, 6, 7, 8])
    np.testing.assert_array_equal(b, a + 3)


def test_points_must_be_rows_of_two():
    with pytest.raises(ValueError, match="points must have shape"):
        Rigid((4, 4)).map_points(np.zeros((2, 5)))


@pytest.mark.parametrize("shape", [(1, 1), (37, 20), (500, 300)])
def test_resampling_agrees_with_scipy(shape):
    image, move = np.random.default_rng(0).random(shape), Rigid((450, 310), 7, (0.3, -30.4))
    places = move.rotation, move.map_points((0, 0)), move.shape
    inside = ndimage.affine_transform(image > -1, *places, order=0, mode="grid-constant")
    blended = ndimage.affine_transform(image, *places, order=1, mode="nearest")
    np.testing.assert_allclose(move.resample(image, -1), np.where(inside, blended, -1), atol=1e-9)
    mask = ndimage.affine_transform(image > 0.5, *places, order=0, mode="grid-constant")
    assert np.array_equal(move.resample_mask(image > 0.5), mask)
