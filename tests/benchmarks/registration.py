"""Time `register` beside SimpleITK on paper M's perturbations.

    NUMBA_NUM_THREADS=1 python tests/benchmarks/registration.py [perturbations per row]

Both libraries get the same number of threads, the same images and the same mask.
"""

import itertools
import sys
import time

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

import dlkit as dl
from dlkit.core.threads import THREADS
from dlkit.experiments.perturbations import landmark_error, perturb, perturbations
from dlkit.multimodal.rigid import Rigid


def cases():
    """(name, fixed, an aligned image that looks like it, an aligned image that does not)."""
    noise = np.random.default_rng(0).normal
    source, target = (image[:256, 256:] for image in dl.datasets.texture_pair())
    yield "gravel", target, degraded(target, noise), source
    head = dl.datasets.mri()[6]
    yield "MRI", head, degraded(head, noise), np.sin(4 * head) + noise(0, 0.03, head.shape)
    nuclei = dl.datasets.microscopy()[1][0, :, 384:]
    yield "nuclei", nuclei, degraded(nuclei, noise), 1 - np.sqrt(degraded(nuclei, noise).clip(0))


def degraded(image, noise):
    """Blurred, and with smooth errors, as a prediction is."""
    errors = ndimage.gaussian_filter(noise(size=image.shape), 2)
    return ndimage.gaussian_filter(image, 1) + 0.3 * image.std() * errors / errors.std()


def simpleitk(fixed, moving, metric, mask):
    """An exhaustive search of ±30° and ±40 pixels at 1/8 scale, then a three-level descent."""
    shape = fixed.shape
    fixed, moving = (sitk.GetImageFromArray(x.astype(np.float32)) for x in (fixed, moving))
    transform = sitk.Euler2DTransform(((shape[1] - 1) / 2, (shape[0] - 1) / 2))

    def method(shrinks, sigmas):
        stage = sitk.ImageRegistrationMethod()
        if metric == "ssd":
            stage.SetMetricAsMeanSquares()
        else:
            stage.SetMetricAsMattesMutualInformation(32)
        stage.SetMetricMovingMask(sitk.GetImageFromArray(mask.astype(np.uint8)))
        stage.SetInterpolator(sitk.sitkLinear)
        stage.SetShrinkFactorsPerLevel(shrinks)
        stage.SetSmoothingSigmasPerLevel(sigmas)
        stage.SetInitialTransform(transform, inPlace=True)
        return stage

    search = method([8], [4])
    search.SetOptimizerAsExhaustive([3, 4, 4])
    search.SetOptimizerScales([np.radians(10), 10, 10])
    search.Execute(fixed, moving)
    descent = method([4, 2, 1], [2, 1, 0])
    descent.SetOptimizerAsRegularStepGradientDescent(2.0, 0.01, 100, 0.5, 1e-10)
    descent.SetOptimizerScalesFromPhysicalShift()
    descent.Execute(fixed, moving)
    angle, across, down = transform.GetParameters()
    return Rigid(shape, -np.degrees(angle), (down, across))


def main(count):
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(THREADS)
    print(f"{THREADS} thread(s), {count} perturbations: ms each, share under 1 px, median error")
    for (name, fixed, alike, unlike), metric in itertools.product(cases(), ("ssd", "mi")):
        aligned = alike if metric == "ssd" else unlike
        dl.register(fixed, aligned, metric)  # compiles
        truths = perturbations(fixed.shape)
        results = {dl.register: [], simpleitk: []}
        for index in np.random.default_rng(0).permutation(len(truths))[:count]:
            moving, mask = perturb(aligned, truths[index])
            for solve, rows in results.items():
                start = time.perf_counter()
                found = solve(fixed, moving, metric, mask)
                rows.append((time.perf_counter() - start, landmark_error(found, truths[index])))
        ours, theirs = (np.array(rows).T for rows in results.values())
        cells = [
            f"{1000 * seconds.mean():6.1f} {np.mean(errors < 1):4.0%} {np.median(errors):.3f}"
            for seconds, errors in (ours, theirs)
        ]
        ratio = theirs[0].mean() / ours[0].mean()
        print(f"{name:7}{metric:4} dlkit {cells[0]} | SimpleITK {cells[1]} | {ratio:.1f}x")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 25)
