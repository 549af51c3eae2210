import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import dlkit as dl
from dlkit.experiments.perturbations import (
    landmark_error,
    perturb,
    perturbations,
    registration_errors,
)
from dlkit.images import bands
from dlkit.multimodal.registration.refine import refine_steps

OUTSIDE = Path(__file__).resolve().parents[3] / "shared/data/outside"
GRAVEL = dl.datasets.photograph("gravel")
FIXED, MOVING = GRAVEL[20:116, 20:116], GRAVEL[15:111, 29:125]  # a shift of (5, -9)
both_metrics = pytest.mark.parametrize("metric", ["ssd", "mi"])


def smooth(shape, sigma, seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return field / field.std()


def assert_shift(found, shift, tolerance=0.1):
    assert landmark_error(found, dl.Rigid(found.shape, 0, shift)) < tolerance


@both_metrics
@settings(max_examples=20, deadline=None)
@given(angle=st.floats(-180, 180), down=st.floats(-25, 25), across=st.floats(-25, 25))
def test_finds_any_rotation_and_shift(metric, angle, down, across):
    truth = dl.Rigid(FIXED.shape, angle, (down, across))
    moving, valid = perturb(FIXED, truth)
    found = dl.register(FIXED, moving, metric, valid)
    assert landmark_error(found, truth) < 0.1
    assert abs(found.angle) <= 180 and 0.5 < found.score <= 1


@both_metrics
@pytest.mark.parametrize(
    ("scene", "shift"),
    [(GRAVEL, (15, 20)), (smooth((128, 128), 6), (-4, -6))],
    ids=["far", "smooth"],
)
def test_registers_from_afar(metric, scene, shift):
    moving = np.roll(scene, shift, (0, 1))
    assert_shift(dl.register(scene[30:94, 30:94], moving[30:94, 30:94], metric), shift)


@pytest.mark.filterwarnings("ignore::dlkit.RegistrationWarning")  # streaks match in several ways
def test_the_descent_does_not_stop_early_along_streaks():
    truth = dl.Rigid((160, 160), 3, (4.3, -6.6))
    for seed in range(8):
        scene = smooth(truth.shape, (1, 25), seed)
        moving, valid = perturb(scene + 0.05 * smooth(truth.shape, 0, 99), truth)
        assert landmark_error(dl.register(scene, moving, "ssd", valid), truth) < 0.15


@both_metrics
def test_images_of_different_shapes(metric):
    whole, part = GRAVEL[:150, :200], GRAVEL[90:130, 20:70]
    assert_shift(dl.register(part, whole, metric), (90, 20))
    found = dl.register(whole, part, metric)
    assert_shift(found, (-90, -20))
    np.testing.assert_allclose(found.resample(part)[90:130, 20:70], part, atol=0.02)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: (255 * x).round().astype(np.uint8),
        lambda x: (60_000 * x).astype(">u2"),
        lambda x: np.asfortranarray(x, np.float32),
        lambda x: x.astype(np.float16),
        lambda x: 1e-12 * x,
        lambda x: 1e9 + x,
        lambda x: x > 0.5,
        lambda x: x.tolist(),
    ],
)
def test_units_and_types_do_not_matter(convert):
    assert_shift(dl.register(FIXED, convert(MOVING)), (5, -9))


@pytest.mark.parametrize("relation", [np.negative, lambda x: np.cos(12 * x)])
def test_mutual_information_needs_no_likeness(relation):
    scene = dl.datasets.photograph("camera")[80:260, 160:340]
    truth = dl.Rigid(scene.shape, -40, (8, 13))
    moving, valid = perturb(relation(scene), truth)
    assert landmark_error(dl.register(scene, moving, "mi", valid), truth) < 0.2


@both_metrics
def test_uneven_lighting_and_hot_pixels_do_not_pull(metric):
    rows, columns = np.indices(FIXED.shape) / 96
    fixed = FIXED + 2 * rows
    fixed[10, 70] = fixed[55, 3] = 1e5
    assert_shift(dl.register(fixed, MOVING + 3 * columns**2, metric), (5, -9))


@both_metrics
def test_masked_pixels_are_ignored_and_inputs_left_alone(metric):
    valid = np.random.default_rng(0).random(FIXED.shape) < 0.7
    valid[:, :50] = False
    decoy, holed = np.where(valid, MOVING, FIXED), np.where(valid, MOVING, np.nan)
    decoy.flags.writeable = valid.flags.writeable = False
    found = dl.register(FIXED, decoy, metric, moving_mask=valid)
    assert_shift(found, (5, -9))
    assert dl.register(FIXED, holed, metric, moving_mask=valid) == found
    assert dl.register(FIXED, np.ma.masked_invalid(holed), metric, moving_mask=valid) == found
    assert np.isfinite(found.resample(holed)).any()
    assert_shift(dl.register(decoy, FIXED, metric, fixed_mask=valid), (-5, 9))


@both_metrics
@pytest.mark.parametrize("sigma", [0, 2, 8])
def test_unrelated_images_score_low_and_warn(metric, sigma):
    with pytest.warns(dl.RegistrationWarning, match="unrelated"):
        found = dl.register(smooth((64, 64), sigma, 1), smooth((64, 64), sigma, 2), metric)
    assert 0 <= found.score < 0.2


def test_a_symmetric_image_warns_and_takes_the_smallest_turn():
    square = np.zeros((64, 64))
    square[10:30, 10:30] = 1
    with pytest.warns(dl.RegistrationWarning, match="symmetric"):
        assert_shift(dl.register(square, np.roll(square, (15, 20), (0, 1))), (15, 20))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fixed": np.zeros((30, 30))}, "fixed is blank"),
        ({"moving": np.full((30, 30), -7.0)}, "moving is blank"),
        ({"moving": np.eye(96), "moving_mask": np.eye(96) == 0}, "moving is blank"),
        ({"moving": np.where(MOVING > 0.5, np.nan, 1)}, "moving contains NaN"),
        ({"fixed": np.ones((9, 9, 3))}, "fixed must be 2-D"),
        ({"fixed": FIXED[:5]}, "fixed is too small"),
        ({"fixed": FIXED[:1]}, "fixed is too small"),
        ({"fixed": np.tile(GRAVEL[:8], 4)}, "fixed is over 250 times as long"),
        ({"metric": "ncc"}, "metric must be one of"),
        ({"moving_mask": np.ones((96, 96))}, "moving_mask must be boolean"),
        ({"fixed_mask": np.ones((9, 9), bool)}, "fixed_mask has shape"),
        ({"fixed_mask": np.zeros((96, 96), bool)}, "fixed_mask is False everywhere"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        dl.register(**{"fixed": FIXED, "moving": MOVING} | change)


@both_metrics
def test_bands_leave_no_seams(metric, monkeypatch):
    valid = np.indices(MOVING.shape)[0] % 60 < 45
    shaded = MOVING + np.arange(96) / 30
    expected = dl.register(FIXED, shaded, metric, valid)
    monkeypatch.setattr(bands.map_bands, "__defaults__", (700,))
    assert landmark_error(dl.register(FIXED, shaded, metric, valid), expected) < 1e-3


def test_threads_give_the_same_answer():
    with ThreadPoolExecutor(3) as pool:
        answers = set(pool.map(lambda _: dl.register(FIXED, MOVING, "mi"), range(3)))
    assert answers == {dl.register(FIXED, MOVING, "mi")}


@both_metrics
def test_refinement_steps_from_coarse_to_fine(metric):
    scene = smooth((140, 140), 5)
    start = dl.Rigid((128, 128), 3, (1, 0))
    states = list(refine_steps(scene[4:132, :128], scene[:128, 3:131], start, metric))
    assert landmark_error(states[0].transform, start) < 1e-9
    assert [state.scale for state in states] == sorted((s.scale for s in states), reverse=True)
    coarse = [state.cost for state in states if state.scale == states[0].scale]
    assert coarse[-1] < coarse[0] and states[-1].scale == 1
    assert_shift(states[-1].transform, (4, -3))


def test_refinement_needs_an_overlap_to_start_from():
    with pytest.raises(ValueError, match="start leaves"):
        refine_steps(FIXED, MOVING, dl.Rigid(FIXED.shape, 0, (500, 0)))


@pytest.mark.slow
def test_twelve_megapixels_need_no_more_than_four_times_one_image():
    scene = np.kron(smooth((760, 1010), 1), np.ones((4, 4)))
    fixed, moving = scene[:3000, :4000], scene[33:3033, 21:4021]
    tracemalloc.start()
    found = dl.register(fixed, moving)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_shift(found, (-33, -21))
    assert peak < 4 * fixed.nbytes


@pytest.mark.slow
def test_every_perturbation_of_the_texture_pair():
    source, target = (image[:192, :192] for image in dl.datasets.texture_pair())
    assert registration_errors(target, source, "mi").max() < 0.2


@pytest.mark.skipif(not OUTSIDE.is_dir(), reason="needs the T1 and T2 scans")
def test_real_t1_and_t2_scans():
    with np.load(OUTSIDE / "ms_t1_t2.npz") as scans:
        t1, t2 = (scans[name].reshape(-1, 218, 182)[5] for name in "ab")
    assert registration_errors(t2, t1, "mi", perturbations(t1.shape)[::24]).max() < 1
