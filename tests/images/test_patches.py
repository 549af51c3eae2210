import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.image import extract_patches_2d, reconstruct_from_patches_2d

import dlkit as dl


@st.composite
def layouts(draw):
    shape = [draw(st.integers(1, 40)) for _ in range(2)]
    size = [draw(st.integers(1, side)) for side in shape]
    return shape, size, [draw(st.integers(1, side)) for side in size]


@given(layouts())
def test_round_trip_at_any_size_and_stride(layout):
    shape, size, stride = layout
    image = np.random.default_rng(0).integers(0, 65536, shape, dtype=np.uint16)
    X = dl.extract_patches(image, size, stride=stride)
    assert_array_equal(dl.assemble_patches(X, shape, size, stride=stride), image)


def test_agrees_with_scikit_learn_over_many_chunks():
    random = np.random.default_rng(0)
    image = random.random((120, 131))
    theirs = extract_patches_2d(image, (5, 7))
    assert_array_equal(dl.extract_patches(image, (5, 7)), theirs.reshape(-1, 35).T)
    edited = random.random(theirs.shape)
    ours = dl.assemble_patches(edited.reshape(-1, 35).T, image.shape, (5, 7))
    assert_allclose(ours, reconstruct_from_patches_2d(edited, image.shape))


def test_random_patches_never_repeat_and_match_across_modalities():
    image = np.arange(169).reshape(13, 13)
    X = dl.extract_patches(image, 4, count=500)
    assert X.shape[1] == len(set(X[0])) == 100
    first, second = (dl.extract_patches(each, 4, count=30, seed=3) for each in (image, -image))
    assert_array_equal(first, -second)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dl.extract_patches(np.ones((5, 5)), 6), "size .* is larger than the image"),
        (lambda: dl.extract_patches(np.ones((9, 9, 3)), 2), "image must be 2-D.*one channel"),
        (lambda: dl.extract_patches(np.ones((5, 5)), 2.5), "size must be a whole number"),
        (lambda: dl.extract_patches(np.ones((5, 5)), 2, stride=0), "stride must be"),
        (lambda: dl.extract_patches(np.ones((5, 5)), 2, count=0), "count must be"),
        (lambda: dl.assemble_patches(np.ones((16, 4)), (5, 5), 2), r"X has shape.*try X\.T"),
        (lambda: dl.assemble_patches(np.ones((4, 4)), (5, 5), 2, stride=3), "stride.*gaps"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
