"""The rigid transform: a rotation about a centre, then a shift."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks, limits
from dlkit.core.arrays import Array, Flags
from dlkit.core.files import Saveable
from dlkit.core.jit import kernel
from dlkit.images.bands import map_bands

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
        return self._warp(checks.numeric_array("moving", moving, 2), float(fill), nearest=False)

    def resample_mask(self, mask: Flags) -> Flags:
        """Which pixels of the fixed grid land on a True pixel of the moving image's `mask`."""
        return self._warp(checks.numeric_array("mask", mask, 2), 0.0, nearest=True) != 0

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

    def _warp(self, image: np.ndarray, fill: float, nearest: bool) -> Array:
        image, result = checks.for_kernel(image), np.empty(self.shape)
        R, corner = self.rotation, self.map_points((0, 0))
        map_bands(lambda band, top: _resample(image, R, corner, fill, nearest, top, band), result)
        return result


def rigid_through(shape: tuple[int, ...], angle: float, point: Array, target: Array) -> Rigid:
    """The transform that turns by `angle`, brought within ±180°, and takes `point` to `target`."""
    turn = Rigid(shape, math.remainder(angle, 360))
    down, across = target - turn.centre - turn.rotation @ (point - turn.centre)
    return Rigid(shape, turn.angle, (float(down), float(across)))


@kernel
def _resample(
    image: Array, R: Array, corner: Array, fill: float, nearest: bool, first: int, result: Array
) -> None:
    """The image at R (i, j) + corner, for rows i from `first`. It reaches half a pixel outside."""
    bottom, right = image.shape[0] - 1, image.shape[1] - 1
    for i in range(len(result)):
        for j in range(result.shape[1]):
            row = R[0, 0] * (first + i) + R[0, 1] * j + corner[0]
            column = R[1, 0] * (first + i) + R[1, 1] * j + corner[1]
            if not (-0.5 <= row < bottom + 0.5 and -0.5 <= column < right + 0.5):
                result[i, j] = fill
            elif nearest:
                result[i, j] = image[min(int(row + 0.5), bottom), min(int(column + 0.5), right)]
            else:
                y, x = int(row), int(column)
                u, v = max(row - y, 0.0), max(column - x, 0.0)
                below, beside = min(y + 1, bottom), min(x + 1, right)
                upper = (1 - v) * image[y, x] + v * image[y, beside]
                lower = (1 - v) * image[below, x] + v * image[below, beside]
                result[i, j] = (1 - u) * upper + u * lower
