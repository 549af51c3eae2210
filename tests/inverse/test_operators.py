import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import dlkit as dl
from dlkit.inverse.layout import analyse, flatten, patch_layout, synthesize, unflatten

quick = settings(max_examples=25, deadline=None, derandomize=True)
sides = st.integers(1, 11)


@quick
@example(70, 101, (3,), 2, 1.5)  # several blocks each way
@given(sides, sides, st.sampled_from([(), (1,), (3,)]), st.integers(1, 5), st.floats(0.3, 4))
def test_every_operator_has_its_adjoint_and_matrix(rows, columns, examples, factor, width):
    random, shape = np.random.default_rng(0), (rows, columns)
    observed = random.random(shape) < 0.5
    observed[0, 0] = True
    for J in dl.Average(factor), dl.Blur(width), dl.Mask(observed):
        x = random.standard_normal((*examples, *shape))
        y = random.standard_normal((*examples, *J.data_shape(shape)))
        assert np.vdot(J(x), y) == pytest.approx(np.vdot(x, J.adjoint(y, shape)))
        by_matrix = x.reshape(-1, rows * columns) @ J.matrix(shape).T
        assert_allclose(J(x), by_matrix.reshape(y.shape), atol=1e-14)


def test_operators_do_what_they_say():
    image = np.arange(15, dtype=np.uint8).reshape(3, 5)
    assert_allclose(dl.Average(2)(image), [[3, 5, 6.5], [10.5, 12.5, 14]])
    assert_allclose(dl.Blur(1.5)(image), ndimage.gaussian_filter(image / 1, 1.5))
    assert_array_equal(dl.Mask(image % 7 == 0)(image), [0, 7, 14])


def test_observe_adds_noise_of_the_given_size():
    J, image = dl.Average(2), np.ones((200, 200))
    assert np.std(dl.observe(J, image, 0.1) - 1) == pytest.approx(0.1, rel=0.03)
    assert_array_equal(dl.observe(J, image, 0.1, seed=3), dl.observe(J, image, 0.1, seed=3))


@quick
@given(st.integers(4, 11), st.integers(4, 11), st.integers(1, 4), st.integers(1, 4), st.booleans())
def test_layout_inverts_cutting_and_has_its_adjoint(rows, columns, height, width, overlap):
    random = np.random.default_rng(0)
    layout = patch_layout((rows, columns), (height, width), 1 if overlap else None)
    image = random.random((rows, columns))
    patches = layout.grid.cut(image)
    assert_array_equal(layout.P @ image.ravel(), flatten(patches))
    assert_array_equal(unflatten(flatten(patches), patches.shape), patches)
    assert_allclose(layout.average(patches), image)
    D, u = random.random((height * width, 3)), random.random((3, layout.grid.count))
    assert np.vdot(synthesize(layout, D, u), image) == pytest.approx(
        np.vdot(u, analyse(layout, D, image))
    )


def test_seams_see_only_jumps_between_patches():
    layout = patch_layout((4, 6), (2, 3))
    image = np.zeros((4, 6))
    image[0, :2] = 5  # touches no seam
    image[2:, 3:] = 1
    assert sorted(layout.G @ image.ravel()) == [0] * 5 + [1] * 5


@pytest.mark.parametrize(("size", "n_atoms"), [(4, 32), ((4, 8), 128)])
def test_feature_atoms_are_distinct_unit_shapes_that_span_a_patch(size, n_atoms):
    D = dl.feature_atoms(size, n_atoms)
    assert_allclose(np.linalg.norm(D, axis=0), 1)
    assert_allclose(D / D.max(axis=0), D > 0)
    assert (D[:, 0] > 0).all()
    assert np.unique(D, axis=1).shape == (len(D), n_atoms)
    assert np.linalg.matrix_rank(D) == len(D)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dl.Average(0), "factor"),
        (lambda: dl.Blur(-1.0), "width"),
        (lambda: dl.Mask(np.ones((2, 2))), "observed must be boolean"),
        (lambda: dl.Mask(np.zeros((2, 2), bool)), "no data"),
        (lambda: dl.Mask(np.ones((2, 2), bool))(np.ones((3, 2))), "mask is for"),
        (lambda: dl.Average(2)(np.full((2, 2), np.nan)), "NaN"),
        (lambda: patch_layout((9, 9), 2, 3), "leaves gaps"),
        (lambda: dl.feature_atoms(2, 50), "n_atoms"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
