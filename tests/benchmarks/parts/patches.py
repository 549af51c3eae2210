"""Patches out of an image and back, beside scikit-learn."""

import numpy as np
from harness import peak_megabytes, row, timed
from sklearn.feature_extraction.image import extract_patches_2d, reconstruct_from_patches_2d

import dlkit as dl


def case(shape, side):
    image = np.random.default_rng(0).random(shape)

    def ours():
        return dl.assemble_patches(dl.extract_patches(image, side), shape, side)

    def theirs():
        return reconstruct_from_patches_2d(extract_patches_2d(image, (side, side)), shape)

    megabytes = peak_megabytes(ours)
    (mine, back), (peer, same) = timed(ours), timed(theirs)
    np.testing.assert_allclose(back, same)
    name = f"{shape[0]}x{shape[1]}, {side}x{side} patches"
    return row(
        "patches out and back", name, mine, peers={"scikit-learn": peer}, megabytes=megabytes
    )


def rows():
    yield from (case((50, 70), 5), case((300, 451), 9), case((400, 400), 20), case((900, 1100), 7))
