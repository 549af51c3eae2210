"""Sub-pixel refinement: quasi-Newton descent on a metric, from coarse scales to fine."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.jit import kernel
from dlkit.multimodal.metrics import COSTS, Cost
from dlkit.multimodal.pyramid import Level, finest_level, pair_up, pyramids
from dlkit.multimodal.rigid import Rigid, rigid_through

COARSEST_AREA = 1000  # pixels
LEAST_OVERLAP = 16  # samples
FIRST_STEP, LONGEST_STEP = 0.5, 2.0  # pixels of the level
TRIALS = 40  # per level


@dataclass(frozen=True, eq=False)
class RefineState:
    """One step of the refinement, on images shrunk by `scale`. Costs compare within a scale."""

    transform: Rigid
    cost: float
    scale: int


def refine_steps(
    fixed: ArrayLike,
    moving: ArrayLike,
    start: Rigid | None = None,
    metric: str = "ssd",
    moving_mask: ArrayLike | None = None,
    fixed_mask: ArrayLike | None = None,
) -> Iterator[RefineState]:
    """The steps from `start` (no movement, by default) down to the nearest minimum of the cost."""
    cost = COSTS[checks.choice("metric", metric, COSTS)]
    finest = finest_level("fixed", fixed, fixed_mask), finest_level("moving", moving, moving_mask)
    levels = pyramids(*finest, COARSEST_AREA)
    start = start or Rigid(np.shape(fixed))
    if math.isinf(next(coarse_to_fine(levels, start, cost)).cost):
        raise ValueError("start leaves the two images without overlap")
    return coarse_to_fine(levels, start, cost)


def coarse_to_fine(
    levels: list[tuple[Level, Level]], transform: Rigid, cost: Cost
) -> Iterator[RefineState]:
    """Descend on each pair of `levels`, last to first, from where the one before ended."""
    for fixed, moving in reversed(levels):
        tolerance = 0.002 if fixed.scale == 1 else 0.05
        start = pose_of(transform, fixed, moving)
        for pose, value in descend(fixed, moving, start, cost, tolerance):
            transform = transform_of(pose, fixed, moving, transform.shape)
            yield RefineState(transform, value, fixed.scale)


def pose_of(transform: Rigid, fixed: Level, moving: Level) -> Array:
    """The three unknowns, all in pixels of the level so that one step length suits them all.

    They are the arc through which `fixed` turns at its radius, and where its centre lands.
    """
    landing = (transform.map_points(fixed.centre) - moving.origin) / moving.scale
    return np.array([math.radians(transform.angle) * fixed.radius, *landing])


def transform_of(pose: Array, fixed: Level, moving: Level, shape: tuple[int, ...]) -> Rigid:
    """The inverse of `pose_of`, for a fixed image of `shape`."""
    landing = moving.origin + moving.scale * pose[1:]
    return rigid_through(shape, math.degrees(pose[0] / fixed.radius), fixed.centre, landing)


def descend(
    fixed: Level, moving: Level, pose: Array, cost: Cost, tolerance: float
) -> Iterator[tuple[Array, float]]:
    """BFGS on one level: yields (pose, cost) until a step is under `tolerance` pixels."""
    pairs = np.empty((5, fixed.samples.shape[1]))
    H, gradient, step, reach = np.zeros((3, 3)), np.zeros(3), np.zeros(3), LONGEST_STEP
    for _ in range(TRIALS):
        trial = pose + step
        count = pair_up(fixed.samples, moving.values, trial, fixed.radius, pairs)
        if count < LEAST_OVERLAP:
            yield pose, math.inf
            return
        value, slopes = cost(pairs[0, :count], pairs[1, :count])
        accepted, reach, length = _next_step(pairs, slopes, H, gradient, step, reach)
        if accepted:
            pose = trial
            yield pose, value
        if not length > tolerance:
            return


@kernel
def _next_step(
    pairs: Array, slopes: Array, H: Array, gradient: Array, step: Array, reach: float
) -> tuple[bool, float, float]:
    """Judge the `step` just tried, update H and `gradient`, and overwrite it with the next.

    Returns whether it was accepted, how far the next may go, and how far it does.
    """
    change, rise, first = np.empty(3), 0.0, _length(step) == 0
    for k in range(3):
        slope = 0.0
        for n in range(len(slopes)):
            slope += pairs[2 + k, n] * slopes[n]
        change[k] = slope - gradient[k]
        rise += step[k] * (gradient[k] + slope) / 2
    # Slopes judge the step, because the cost itself jumps as samples enter the overlap.
    accepted = first or rise < 0
    reach = reach if accepted else _length(step) / 2
    _update_inverse_hessian(H, step, change)
    for k in range(3):
        gradient[k] += change[k] if accepted else 0.0
        H[k, k] += FIRST_STEP / (_length(change) + 1e-30) if first else 0.0
    for k in range(3):
        step[k] = -(H[k, 0] * gradient[0] + H[k, 1] * gradient[1] + H[k, 2] * gradient[2])
    shrink = reach / _length(step) if _length(step) > reach else 1.0
    for k in range(3):
        step[k] *= shrink
    return accepted, reach, _length(step)


@kernel
def _length(vector: Array) -> float:
    return math.sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2])


@kernel
def _update_inverse_hessian(H: Array, s: Array, y: Array) -> None:
    """The BFGS update, after which H y = s for the step s and the change y in the gradient."""
    sy, yHy, Hy = 0.0, 0.0, np.empty(3)
    for i in range(3):
        Hy[i] = H[i, 0] * y[0] + H[i, 1] * y[1] + H[i, 2] * y[2]
        sy += s[i] * y[i]
        yHy += y[i] * Hy[i]
    for i in range(3):
        for j in range(3):
            if sy > 0:
                H[i, j] += ((1 + yHy / sy) * s[i] * s[j] - Hy[i] * s[j] - s[i] * Hy[j]) / sy
            else:  # the cost curves downwards here, so be bolder
                H[i, j] *= 2
