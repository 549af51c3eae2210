"""Paper D's six figures and four tables. The defaults are the paper's sizes.

To shrink one: `size` is the side of a crop from the middle of each image, `tiles` and `slices`
count the MRI's training tiles and validation slices, and `steps` those of training.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy import sparse

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.experiments import scenes
from dlkit.experiments.trial import ADAM, LBFGS, PAPER_SQP, SQP, Study, Trial, run_trial
from dlkit.inverse.adjoint import solved
from dlkit.inverse.derivatives import linearise
from dlkit.inverse.matrices import kkt_matrix
from dlkit.inverse.operators import Average, Blur

STEPS = 40  # as in the paper's Figure 3
LONGER = 3  # times as many steps for Adam, on many images or from random atoms

# The paper's training and validation loss reductions, in %.
PAPER = {
    ("features", "DCT"): (29.1, 27.5),
    ("features", "feature"): (3.6, 2.3),
    ("text art", "DCT"): (1.4, 9.7),
    ("text", "DCT"): (7.1, 6.9),
    ("cat", "DCT"): (14.4, 15.7),
    ("cat", "feature"): (32.2, 31.7),
    ("cat", "random"): (53.1, 51.4),
    ("MRI", "DCT"): (14.3, 13.1),
    ("MRI", "feature"): (34.9, 32.8),
    ("MRI", "random"): (49.3, 50.4),
    ("blurred MRI", "feature"): (47.4, 47.7),
    ("noiseless MRI", "DCT"): (52.8, 46.9),
}


@dataclass(frozen=True, eq=False)
class Sparsity:
    """A KKT matrix, and the number of unknowns in du, dD and dlam."""

    matrix: sparse.csr_array
    sizes: tuple[int, int, int]


def d_figure_1(*, examples: int = 2, size: int = 8) -> Sparsity:
    """The matrix of D16, with 4x4 patches two pixels apart and 32 atoms."""
    study = replace(feature_study(examples, size), stride=2)
    point = solved(study.problem(study.data[0], study.train, 1e-3, 0.0), study.atoms("random"))
    matrix = kkt_matrix(linearise(point, exact=False))
    return Sparsity(matrix, (point.u.size, point.D.size, point.u.size))


def d_figure_2(*, size: int = 256, tiles: int = 15, steps: int = STEPS) -> Trial:
    """A blurred MRI slice, recovered with a trained dictionary."""
    return _row(blurred_study(size, tiles, slices=1), "feature", LBFGS, steps)


def d_figure_3(*, tiles: int = 15, steps: int = STEPS) -> Trial:
    """The loss while Figure 2's dictionary trains, in `.history`."""
    return d_figure_2(size=scenes.TILE, tiles=tiles, steps=steps)


def d_figure_4(*, size: int = 256, steps: int = STEPS) -> Trial:
    """The cat's right half, recovered from 4x4 means with a dictionary trained on the left."""
    return _row(halves_study("cat", scenes.cat(), size), "feature", PAPER_SQP, steps)


def d_figure_5(*, size: int = 256, steps: int = STEPS) -> Trial:
    """The loss while Figure 4's dictionary trains, in `.history`."""
    return d_figure_4(size=size, steps=steps)


def d_figure_6(*, size: int = 256, tiles: int = 15, steps: int = STEPS) -> Trial:
    """An MRI slice from 4x4 means, recovered with the starting and the trained dictionary."""
    return _row(mri_study(size, tiles, slices=1), "feature", PAPER_SQP, steps)


def d_table_1(
    *,
    size: int = 24,
    examples: int = 200,
    steps: int = STEPS,
    starts: Sequence[str] = ("DCT", "feature"),
) -> list[Trial]:
    """Overlapping patches: both SQPs on the paper's two images, and Adam on many `examples`."""
    few, many = feature_study(2, size), feature_study(examples, size)
    runs = [(few, PAPER_SQP, steps), (few, SQP, steps), (many, ADAM, LONGER * steps)]
    return [_row(study, start, solver, count) for start in starts for study, solver, count in runs]


def d_table_2(
    *, size: int = 504, steps: int = STEPS, images: Sequence[str] = ("text art", "text", "cat")
) -> list[Trial]:
    """Distinct patches: train on an image's left half, and validate on its right."""
    art = halves_study("text art", scenes.text_art(), size)
    text = halves_study("text", scenes.handwriting(), size)
    cat = halves_study("cat", scenes.cat(), size)
    rows = {
        "text art": [(replace(art, patch=scenes.CHARACTER, n_atoms=154), "DCT", ADAM, steps)],
        "text": [(replace(text, patch=(4, 4), n_atoms=120), "DCT", PAPER_SQP, steps)],
        "cat": _three_starts(cat, steps),
    }
    names = [checks.choice("images", name, rows) for name in images]
    return [_row(*row) for name in names for row in rows[name]]


def d_table_3(
    *, size: int = 256, tiles: int = 15, slices: int = 17, steps: int = STEPS
) -> list[Trial]:
    """Train on tiles of one MRI slice and validate on whole slices: 4x4 means, then blur."""
    averaged, blurred = mri_study(size, tiles, slices), blurred_study(size, tiles, slices)
    rows = [*_three_starts(averaged, steps), (blurred, "feature", LBFGS, steps)]
    return [_row(*row) for row in rows]


def d_table_4(
    *, size: int = 256, tiles: int = 15, slices: int = 17, steps: int = STEPS
) -> list[Trial]:
    """Table 3's first row without noise, trained through the five-block system of section 4.4."""
    study = replace(mri_study(size, tiles, slices), name="noiseless MRI", noise=0.0)
    return [_row(study, "DCT", PAPER_SQP, steps)]


def feature_study(examples: int = 2, size: int = 24) -> Study:
    """Section 5.3: synthetic images from 2x2 means, with as many to validate as to train."""
    images = scenes.feature_images(2 * checks.count("examples", examples), size)
    train, validate = images[0::2], images[1::2]
    return Study("features", Average(2), train, validate, (4, 4), n_atoms=32, stride=1, eps=1e-2)


def halves_study(name: str, image: Array, size: int = 256) -> Study:
    """Section 5.4: the two halves of one image, from 4x4 means."""
    crop = scenes.middle(image, size, size)
    half = crop.shape[1] // 2
    return Study(name, Average(4), crop[None, :, :half], crop[None, :, -half:])


def mri_study(size: int = 256, tiles: int = 15, slices: int = 17) -> Study:
    """Section 5.5: MRI from 4x4 means."""
    validate = scenes.middle(scenes.mri_slices(slices), size, size)
    return Study("MRI", Average(4), scenes.mri_tiles(tiles), validate)


def blurred_study(size: int = 256, tiles: int = 15, slices: int = 17) -> Study:
    """Section 5.5: MRI through a Gaussian point spread function, whose width the paper omits."""
    return replace(mri_study(size, tiles, slices), name="blurred MRI", J=Blur(2.0))


def _three_starts(study: Study, steps: int) -> list[tuple[Study, str, str, int]]:
    """From random atoms there is far to go, and the paper's SQP goes too slowly."""
    by_sqp = [(study, start, PAPER_SQP, steps) for start in ("DCT", "feature")]
    return [*by_sqp, (study, "random", ADAM, LONGER * steps)]


def _row(study: Study, start: str, solver: str, steps: int) -> Trial:
    return run_trial(study, start, solver, steps, PAPER.get((study.name, start)))
