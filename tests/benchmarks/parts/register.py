"""`register` beside SimpleITK, on random turns of up to 20° and shifts of up to 12% of a side.

SimpleITK is told that range, while `register` searches every angle and shift. Its settings were
tuned on other images. Its accuracy depends on how many pixels it samples, so it runs with more and
more of them, and two of its times are reported, both at our share of results under one pixel:

- "SimpleITK" has a median error within 1.5 times ours, or else within 1.25 times its best;
- "SimpleITK, rough" is the quickest, whatever its median error.
"""

import time
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
import skimage
from harness import THREADS, peak_megabytes, row
from scipy import ndimage

import dlkit as dl
from dlkit.experiments.perturbations import landmark_error, perturb

TURN, SHIFT = 20, 0.12
# Pixels sampled at full scale, pixels sampled in the search, and the last step in pixels.
EFFORTS = (2000, 300, 0.1), (8000, 400, 0.03), (24_000, 1000, 0.02), (72_000, 1000, 0.01)


class Score(NamedTuple):
    seconds: float
    success: float
    error: float

    def __str__(self):
        return f"{self.success:.0%}, {self.error:.3f} px"


def scenes():
    """Each image, and how many movements of it to try."""
    grey = skimage.color.rgb2gray
    yield "vessels", skimage.data.microaneurysms() / 255, 10
    yield "MRI", dl.datasets.mri()[11, 20:240, 10:245], 10
    yield "coins", skimage.data.coins() / 255, 10
    yield "tissue", grey(skimage.data.immunohistochemistry())[:, :470], 8
    yield "galaxies", grey(skimage.data.hubble_deep_field()), 5
    yield "retina", grey(skimage.transform.rescale(skimage.data.retina(), (1.5, 1.5, 1))), 3


def lookalike(image, metric, random):
    """Blurred and with smooth errors, as a prediction is; for MI, with its contrast reversed."""
    errors = ndimage.gaussian_filter(random.normal(size=image.shape), 2)
    alike = ndimage.gaussian_filter(image, 1) + 0.3 * image.std() * errors / errors.std()
    return alike if metric == "ssd" else 1 - np.sqrt(alike.clip(0))


def simpleitk(fixed, moving, metric, mask, effort):
    """An exhaustive search on about 32x32 pixels, then a descent on a few scales.

    Binning the images first is quicker than SimpleITK's own pyramid, which smooths at full size.
    """
    (height, width), (samples, search_samples, last_step) = fixed.shape, effort
    arrays = fixed.astype(np.float32), moving.astype(np.float32), mask.view(np.uint8)
    images = list(map(sitk.GetImageFromArray, arrays))
    transform = sitk.Euler2DTransform(((width - 1) / 2, (height - 1) / 2))

    def method(level, samples, bins):
        stage = sitk.ImageRegistrationMethod()
        if metric == "ssd":
            stage.SetMetricAsMeanSquares()
        else:
            stage.SetMetricAsMattesMutualInformation(bins)
        stage.SetMetricMovingMask(level[2])
        stage.SetInterpolator(sitk.sitkLinear)
        stage.SetMetricUseFixedImageGradientFilter(False)
        stage.SetMetricUseMovingImageGradientFilter(False)
        if samples < level[0].GetNumberOfPixels():
            stage.SetMetricSamplingStrategy(stage.RANDOM)
            stage.SetMetricSamplingPercentage(samples / level[0].GetNumberOfPixels(), seed=1)
        stage.SetInitialTransform(transform, inPlace=True)
        return stage

    factors = [round(np.sqrt(fixed.size) / 32)]
    while factors[-1] > 1:
        factors.append(max(1, factors[-1] // 8))
    for factor in factors:
        level = [sitk.BinShrink(x, [factor] * 2) for x in images] if factor > 1 else images
        if factor == factors[0]:
            search, reach = method(level, search_samples, 16), SHIFT * min(height, width)
            search.SetOptimizerAsExhaustive([2, 3, 3])
            search.SetOptimizerScales([np.radians(TURN) / 2.5, reach / 3.5, reach / 3.5])
            search.Execute(*level[:2])
        descent = method(level, 2000 if factor > 1 else samples, 16 if factor == factors[0] else 32)
        stop = 0.1 * factor if factor > 1 else last_step
        descent.SetOptimizerAsRegularStepGradientDescent(0.5 * factor, stop, 60, 0.5, 1e-12)
        descent.SetOptimizerScales([(height**2 + width**2) / 12, 1, 1])
        descent.Execute(*level[:2])
    angle, across, down = transform.GetParameters()
    return dl.Rigid(fixed.shape, -np.degrees(angle), (down, across))


def case(name, fixed, count, metric):
    random = np.random.default_rng(1)
    aligned, reach = lookalike(fixed, metric, random), SHIFT * min(fixed.shape)
    moves = random.uniform(-1, 1, (count, 3)) * (TURN, reach, reach)
    truths = [dl.Rigid(fixed.shape, angle, shift) for angle, *shift in moves]
    jobs = [(fixed, moving, metric, mask) for moving, mask in (perturb(aligned, t) for t in truths)]

    def score(solve):
        start = time.perf_counter()
        found = [solve(*job) for job in jobs]
        seconds = (time.perf_counter() - start) / count
        errors = np.array(list(map(landmark_error, found, truths)))
        return Score(seconds, np.mean(errors < 1), np.median(errors))

    megabytes = peak_megabytes(lambda: dl.register(*jobs[0]))
    ours, theirs = score(dl.register), []
    for effort in EFFORTS:
        theirs.append(score(partial(simpleitk, effort=effort)))
        if theirs[-1].success >= ours.success and theirs[-1].error <= 1.5 * ours.error:
            break
    needed = min(ours.success, max(each.success for each in theirs))
    sound = [each for each in theirs if each.success >= needed]
    allowed = max(1.5 * ours.error, 1.25 * min(each.error for each in sound))
    close, rough = min(each for each in sound if each.error <= allowed), min(sound)
    return row(
        f"register by {metric.upper()}",
        f"{name}, {fixed.shape[0]}x{fixed.shape[1]}",
        ours.seconds,
        peers={"SimpleITK": close.seconds, "SimpleITK, rough": rough.seconds},
        megabytes=megabytes,
        note=f"under 1 px, and median error: dlkit {ours}; SimpleITK {close}; rough {rough}",
    )


def rows():
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(THREADS)
    for scene, metric in product(scenes(), ("ssd", "mi")):
        yield case(*scene, metric)
