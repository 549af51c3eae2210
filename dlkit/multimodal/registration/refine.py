"""Sub-pixel refinement: quasi-Newton descent on a cost, from coarse scales to fine."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.jit import kernel
from dlkit.multimodal.registration.costs import COSTS, Cost
from dlkit.multimodal.registration.prepare import finest_level
from dlkit.multimodal.registration.pyramid import Level, pyramids
from dlkit.multimodal.registration.rigid import Rigid, rigid_through

COARSEST_AREA = 1000  # pixels
FIRST_STEP, LONGEST_STEP = 0.5, 2.0  # pixels of the level
TRIALS = 40  # per level


@dataclass(frozen=True, eq=False)
class RefineState:
    """One step of the refinement, on images shrunk by `scale`. Costs compare within a scale."""

    pose: Array
    cost: float
    fixed: Level = field(repr=False)
    moving: Level = field(repr=False)
    shape: tuple[int, ...]

    @property
    def scale(self) -> int:
        return self.fixed.scale

    @property
    def transform(self) -> Rigid:
        return transform_of(self.pose, self.fixed, self.moving, self.shape)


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
            yield (state := RefineState(pose, value, fixed, moving, transform.shape))
        transform = state.transform


def pose_of(transform: Rigid, fixed: Level, moving: Level) -> Array:
    """A transform as the costs take it, on these levels."""
    landing = transform.map_points(fixed.origin + fixed.scale * fixed.middle)
    arc = math.radians(transform.angle) * fixed.radius
    return np.array([arc, *(landing - moving.origin) / moving.scale])


def transform_of(pose: Array, fixed: Level, moving: Level, shape: tuple[int, ...]) -> Rigid:
    """The inverse of `pose_of`, for a fixed image of `shape`."""
    centre = fixed.origin + fixed.scale * fixed.middle
    landing = moving.origin + moving.scale * pose[1:]
    return rigid_through(shape, math.degrees(pose[0] / fixed.radius), centre, landing)


def descend(
    fixed: Level, moving: Level, pose: Array, cost: Cost, tolerance: float
) -> Iterator[tuple[Array, float]]:
    """BFGS on one level: yields (pose, cost) until a step is under `tolerance` pixels."""
    value, gradient = cost(fixed, moving, pose)
    yield pose, value
    H, reach = np.eye(3) * (FIRST_STEP / (math.sqrt(gradient @ gradient) + 1e-30)), LONGEST_STEP
    for _ in range(TRIALS - 1):
        step = -H @ gradient
        length = math.sqrt(step @ step)
        if not min(length, reach) > tolerance:
            return
        step *= min(1, reach / length)
        value, new = cost(fixed, moving, pose + step)
        if math.isinf(value):
            yield pose, value
            return
        _update_inverse_hessian(H, step, new - gradient)
        # Slopes judge the step, because the cost itself jumps as samples enter the overlap.
        if step @ (gradient + new) < 0:
            pose, gradient = pose + step, new
            yield pose, value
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
