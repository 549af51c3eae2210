"""Paper M's test of registration: move an aligned image by known amounts, and find it again."""

import itertools

import numpy as np

from dlkit.core.arrays import Array, Flags
from dlkit.core.threads import map_each
from dlkit.multimodal.registration.register import register
from dlkit.multimodal.registration.rigid import Rigid

SHIFTS = (-30.0, -20.0, -10.0, 0.0, 10.0, 20.0, 30.0)  # pixels
ANGLES = (-20.0, -10.0, 0.0, 10.0, 20.0)  # degrees


def perturbations(shape: tuple[int, ...]) -> list[Rigid]:
    """The 245 movements of an image of `shape`: 5 angles, each with 7 x 7 shifts."""
    grid = itertools.product(ANGLES, SHIFTS, SHIFTS)
    return [Rigid(shape, angle, (down, across)) for angle, down, across in grid]


def perturb(image: Array, truth: Rigid) -> tuple[Array, Flags]:
    """`image` moved so that registration should find `truth`, and the mask of its valid pixels."""
    back = truth.inverse()
    return back.resample(image), back.resample_mask(np.ones(image.shape, bool))


def landmark_error(found: Rigid, truth: Rigid) -> float:
    """The mean distance in pixels between where two transforms put nine landmarks.

    The landmarks lie a quarter, a half and three quarters of the way down and across.
    """
    shares = np.array(list(itertools.product((0.25, 0.5, 0.75), repeat=2)))
    landmarks = shares * (np.array(truth.shape) - 1)
    misses = found.map_points(landmarks) - truth.map_points(landmarks)
    return float(np.linalg.norm(misses, axis=1).mean())


def registration_errors(
    fixed: Array, aligned: Array, metric: str = "ssd", truths: list[Rigid] | None = None
) -> Array:
    """The landmark error after each of `truths` (by default all 245) has moved `aligned`.

    Runs on all cores. Each doubtful registration gives its usual `RegistrationWarning`.
    """
    truths = perturbations(fixed.shape) if truths is None else truths

    def error(truth: Rigid) -> float:
        moving, valid = perturb(aligned, truth)
        return landmark_error(register(fixed, moving, metric, valid), truth)

    return np.array(map_each(error, truths, "registering"))
