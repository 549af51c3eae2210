"""The rigid transform: a rotation about a centre, then a shift."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from dlkit.core import checks, limits
from dlkit.core.arrays import Array, Flags
from dlkit.core.files import Saveable

Point = tuple[float, float]  # (row, column)


@dataclass(frozen=True)
class Rigid(Saveable):
    """q = R(angle) (p - c) + c + shift, from a point p of the fixed image to q in the moving one.

    c is the centre of the fixed image, which has `shape`. The angle is in degrees, and is positive
    when the moving image shows the scene turned anticlockwise.
    """

    shape: tuple[int, ...]
    angle: float = 0.0
    shift: Point = (0.0, 0.0)

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", checks.pair("shape", self.shape))
        limits.pixels("shape", self.shape)
        if not np.isfinite(checks.numeric_array("angle", self.angle, 0)):
            raise ValueError(f"angle must be finite, not {self.angle}")
        shift = checks.numeric_array("shift", self.shift, 1)
        if shift.shape != (2,) or not np.isfinite(shift).all():
            raise ValueError(f"shift must be a finite (rows, columns), not {self.shift!r}")

    @property
    def centre(self) -> Array:
        return (np.array(self.shape) - 1) / 2

    @property
    def rotation(self) -> Array:
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        return np.array([[cos, -sin], [sin, cos]])

    def map_points(self, points: ArrayLike) -> Array:
        """Where (n, 2) points of the fixed image, as (row, column), lie in the moving image."""
        points = checks.float_array("points", points, 1, 2)
        if points.shape[-1] != 2:
            raise ValueError(f"points must have shape (n, 2), not {points.shape}")
        return (points - self.centre) @ self.rotation.T + self.centre + self.shift

    def inverse(self, shape: tuple[int, ...] | None = None) -> "Rigid":
        """The way back. Give the `shape` of the moving image if it is not that of the fixed one."""
        centre = Rigid(shape or self.shape).centre
        source = (centre - self.centre - self.shift) @ self.rotation + self.centre
        return rigid_through(shape or self.shape, -self.angle, centre, source)

    def resample(self, moving: ArrayLike, fill: float = 0.0) -> Array:
        """`moving` on the fixed grid, by bilinear interpolation, and `fill` beyond its edges."""
        # NaN is let through, since `register` allows it under a mask.
        moving = checks.numeric_array("moving", moving, 2)
        image = self._warp(checks.for_kernel(moving), order=1, mode="nearest")
        image[~self.resample_mask(np.ones(moving.shape, bool))] = fill
        return image

    def resample_mask(self, mask: Flags) -> Flags:
        """Which pixels of the fixed grid land on a True pixel of the moving image's `mask`."""
        return self._warp(np.asarray(mask, bool), order=0, mode="grid-constant")

    def paired_values(
        self, fixed: ArrayLike, moving: ArrayLike, moving_mask: Flags | None = None
    ) -> tuple[Array, Array]:
        """What a metric compares: the two images at the n pixels where they overlap, each (n,)."""
        fixed, moving = checks.image("fixed", fixed), checks.image("moving", moving)
        if fixed.shape != self.shape:
            raise ValueError(f"fixed has shape {fixed.shape}, but the transform has {self.shape}")
        mask = np.ones(moving.shape, bool) if moving_mask is None else moving_mask
        overlap = self.resample_mask(mask)
        return fixed[overlap], self.resample(moving)[overlap]

    def _warp(self, image: np.ndarray, order: int, mode: str) -> np.ndarray:
        corner = self.map_points((0, 0))
        return ndimage.affine_transform(
            image, self.rotation, corner, self.shape, order=order, mode=mode
        )


def rigid_through(shape: tuple[int, ...], angle: float, point: Array, target: Array) -> Rigid:
    """The transform that turns by `angle`, brought within ±180°, and takes `point` to `target`."""
    turn = Rigid(shape, math.remainder(angle, 360))
    down, across = target - turn.centre - turn.rotation @ (point - turn.centre)
    return Rigid(shape, turn.angle, (float(down), float(across)))
