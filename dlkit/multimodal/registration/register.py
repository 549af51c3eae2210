"""Rigid registration in one call: a global search, then sub-pixel refinement."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.threads import serial_blas
from dlkit.multimodal.registration.costs import COSTS, Cost
from dlkit.multimodal.registration.features import grain, unshaded
from dlkit.multimodal.registration.prepare import finest_level
from dlkit.multimodal.registration.pyramid import Level, pyramids
from dlkit.multimodal.registration.refine import coarse_to_fine, descend, transform_of
from dlkit.multimodal.registration.rigid import Rigid
from dlkit.multimodal.registration.search import search

# (pixels, finalists) of each search. A closer look is taken only while the answer is not clear.
LOOKS = (1100, 5), (4400, 8), (17600, 12)
DOUBTFUL, CLEAR = 0.2, 0.3  # scores


class RegistrationWarning(UserWarning):
    """No alignment of the two images stood out from the others."""


@dataclass(frozen=True)
class Registration(Rigid):
    """The transform found, and a `score` from 0 to 1 for how far it leads the next best."""

    score: float = 0.0


def register(
    fixed: ArrayLike,
    moving: ArrayLike,
    metric: str = "ssd",
    moving_mask: ArrayLike | None = None,
    fixed_mask: ArrayLike | None = None,
) -> Registration:
    """Find the rotation, of any size, and the shift that take points of `fixed` to `moving`.

    Use "ssd" when the images look alike but for brightness and contrast, as an image and its
    prediction do, and "mi" (mutual information) when they do not. They may differ in shape and
    units but not in pixel size. A mask is True where its image is valid.

    Warns when the score is under 0.2: the images are unrelated, or match in several ways.
    """
    checks.choice("metric", metric, COSTS)
    a, b = finest_level("fixed", fixed, fixed_mask), finest_level("moving", moving, moving_mask)
    with serial_blas():
        if a.values.size <= 2 * b.values.size:
            found, score = _align(a, b, np.shape(fixed), metric)
        else:  # it is cheaper to turn and sample the small image
            back, score = _align(b, a, np.shape(moving), metric)
            found = back.inverse(np.shape(fixed))
    if score < DOUBTFUL:
        advice = '; if they differ in modality, try metric="mi"' if metric == "ssd" else ""
        message = f"no alignment stands out (score {score:.2f}): the images may be unrelated"
        warnings.warn(f"{message} or symmetric{advice}", RegistrationWarning, stacklevel=2)
    return Registration(found.shape, found.angle, found.shift, score)


def _align(fixed: Level, moving: Level, shape: tuple[int, ...], metric: str) -> tuple[Rigid, float]:
    levels = pyramids(fixed, moving, 3 * LOOKS[0][0])
    looks = []
    for area, count in LOOKS if min(fixed.area, moving.area) > 3 * LOOKS[2][0] else LOOKS[:2]:
        depth, factor = _search_scale(levels, area)
        pose, score = search(*levels[depth], metric, factor, count)
        looks.append((score, depth, pose))
        if score >= CLEAR:
            break
    score, depth, pose = max(reversed(looks), key=lambda look: look[0])
    levels, cost = levels[: depth + 1], COSTS[metric]
    if _shading_misleads(*levels[depth], pose, cost):
        step = 2**depth  # shading is as wide on every level
        levels = [(unshaded(a, step // a.scale), unshaded(b, step // b.scale)) for a, b in levels]
    *_, last = coarse_to_fine(levels, transform_of(pose, *levels[depth], shape), cost)
    return last.transform, score


def _shading_misleads(fixed: Level, moving: Level, pose: Array, cost: Cost) -> bool:
    """Whether the images agree better without their shading, or it drags them from the match."""
    *_, (end, cost_with) = descend(fixed, moving, pose, cost, 0.1)
    fixed, moving = unshaded(fixed), unshaded(moving)
    cost_without, _ = cost(fixed, moving, pose)
    return cost_without < cost_with or math.dist(end, pose) > 0.5 * math.sqrt(grain(fixed))


def _search_scale(levels: list[tuple[Level, Level]], area: int) -> tuple[int, int]:
    """The level for the search's finalists, and the factor that shrinks it to about `area`."""
    areas = [min(a.area, b.area) for a, b in levels]
    depth = sum(each >= 3 * area for each in areas[1:])
    side = min(min(level.values.shape) for level in levels[depth])
    return depth, max(1, min(round(math.sqrt(areas[depth] / area)), side // 4))
