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
TRIALS = 40  # per level


@dataclass(frozen=True, eq=False)
class RefineState:
    """One step of the refinement, on images shrunk by `scale`. Costs compare within a scale."""

    transform: Rigid
    cost: float
    scale: int
    overlap: float  # the share of the fixed image's valid area that was compared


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
    return coarse_to_fine(levels, start or Rigid(np.shape(fixed)), cost)


def coarse_to_fine(
    levels: list[tuple[Level, Level]], transform: Rigid, cost: Cost
) -> Iterator[RefineState]:
    """Descend on each pair of `levels`, last to first, from where the one before ended."""
    for fixed, moving in reversed(levels):
        tolerance = 0.002 if fixed.scale == 1 else 0.05
        for step in descend(fixed, moving, pose_of(transform, fixed, moving), cost, tolerance):
            transform = transform_of(step[0], fixed, moving, transform.shape)
            yield RefineState(transform, step[1], fixed.scale, step[2])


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
) -> Iterator[tuple[Array, float, float]]:
    """BFGS on one level: yields (pose, cost, overlap) until a step is under `tolerance` pixels."""
    pairs = np.empty((5, fixed.samples.shape[1]))

    def evaluate(pose: Array) -> tuple[float, Array, float]:
        count = pair_up(fixed.samples, moving.values, pose, fixed.radius, pairs)
        if count < LEAST_OVERLAP:
            return math.inf, np.full(3, np.nan), 0.0
        value, slopes = cost(pairs[0, :count], pairs[1, :count])
        return value, pairs[2:, :count] @ slopes, count / pairs.shape[1]

    value, gradient, overlap = evaluate(pose)
    yield pose, value, overlap
    H, reach = np.eye(3) * (0.5 / (math.hypot(*gradient) or 1.0)), 2.0
    for _ in range(TRIALS):
        step = -H.dot(gradient)
        length = math.hypot(*step)
        if not min(length, reach) > tolerance:
            return
        step *= min(1.0, reach / length)
        value, new_gradient, overlap = evaluate(pose + step)
        _update_inverse_hessian(H, step, new_gradient - gradient)
        # Slopes judge the step, because the cost itself jumps as samples enter the overlap.
        if step.dot(gradient + new_gradient) < 0:
            pose, gradient = pose + step, new_gradient
            yield pose, value, overlap
        else:
            reach = min(length, reach) / 2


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
