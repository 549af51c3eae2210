"""The two ways in which a designed dictionary turns data into an image."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import numpy as np

from dlkit.core.arrays import Array
from dlkit.core.checks import for_kernel
from dlkit.core.progress import progress
from dlkit.images.patches import PatchGrid, patch_grid
from dlkit.inverse.adjoint import TOLERANCE, adjoint_multiplier
from dlkit.inverse.baselines import tikhonov
from dlkit.inverse.derivatives import lagrangian_D, linearise, sum_outer
from dlkit.inverse.design.sensor import Sensor, sensor_point
from dlkit.inverse.forward import reconstruct
from dlkit.inverse.layout import patch_layout
from dlkit.inverse.linear.columns import column_problem
from dlkit.inverse.operators import Average, Blur, Mask, Operator, Shape, norm, shrinkage
from dlkit.inverse.problem import Point, Problem
from dlkit.sparse.coding import Coder

Method = Callable[[Operator, Array, Shape], Array]  # from J, its data and a shape to the image
Pullback = Callable[[Array], Array]  # from a loss's gradient by the image to that by the atoms

COLUMNS = 128  # patches solved together: their arrays then fit in the cache
TILE = 256  # the side of the pieces in which the coupled estimator recovers a large image
BLUR_MODES = 42  # a blurred patch is reduced to this many numbers; the rest is mostly noise


@dataclass(frozen=True, eq=False)
class Estimator(ABC):
    """What both estimators need. With a `sensor`, J is its linear part."""

    J: Operator
    sensor: Sensor | None
    patch: int  # pixels along an atom's side
    alpha: float = 1.0
    eps: float = 1.0
    tolerance: float = 0.3  # of max|g| / alpha

    @abstractmethod
    def recover(self, D: Array, data: Array, shape: Shape) -> Array:
        """The image behind `data`, or each of a stack, at any size."""

    @abstractmethod
    def differentiate(self, D: Array, data: Array, shape: Shape) -> tuple[Array, Pullback]:
        """The estimate of a small image, and the way back from it to the atoms."""

    def method(self, D: Array) -> Method:
        """`recover` with these atoms, for examples that each bring their own piece of a mask."""
        return lambda J, data, shape: replace(self, J=J).recover(D, data, shape)

    @property
    def factor(self) -> int:
        return shrinkage(self.J)

    def linear(self, data: Array) -> Array:
        """Roughly, the data before the sensor."""
        return self.sensor.undo(data) if self.sensor else data

    def solve(self, problem: Problem, D: Array, offset: Array) -> Point:
        """The codes that explain what the data has beyond the `offset`'s own data."""
        if self.sensor:
            return sensor_point(problem, D, self.sensor, offset, self.tolerance)
        problem = replace(problem, data=problem.data - offset)
        return reconstruct(problem, D, tolerance=self.tolerance).point


class Coupled(Estimator):
    """x = x0 + Phi u: the paper's one problem for all patches, on top of a smooth image x0."""

    @property
    def stride(self) -> int:
        return max(1, self.patch // 2)

    def offset(self, data: Array, shape: Shape) -> Array:
        whole = tuple(side + -side % self.factor for side in shape)  # a part block has more gain
        return tikhonov(self.J, self.linear(data), 10 * norm(self.J, whole) ** 2, shape=shape)

    def problem(self, data: Array, shape: Shape) -> Problem:
        layout = _layout(shape, self.patch, self.stride)
        # The band may be full for an unknown J, so it must be small. It takes no sensor's weights.
        work = math.prod(self.J.data_shape(shape)) ** 2 * layout.grid.count
        solver = "band" if work <= 2**24 and not self.sensor else "cg"
        return Problem(self.J, data, layout, self.alpha, self.eps, 0.0, solver=solver)

    def recover(self, D: Array, data: Array, shape: Shape) -> Array:
        """A large image under a local operator is solved in overlapping tiles, to bound memory."""
        if not isinstance(self.J, Average | Blur) or math.prod(shape) <= (2 * TILE) ** 2:
            return self.differentiate(D, data, shape)[0]
        x, f = np.empty((*data.shape[:-2], *shape)), self.factor
        step = math.lcm(self.stride, f)  # tiles then share the whole image's patches and blocks
        reach = 5 * self.patch + (2 * _reach(self.J) if isinstance(self.J, Blur) else 0)
        side, margin = (step * math.ceil(length / step) for length in (TILE, reach))
        corners = list(product(*(range(0, length, side) for length in shape)))
        for top, left in progress(corners, len(corners), "recover"):
            up, back = max(top - margin, 0), max(left - margin, 0)
            down, on = min(top + side + margin, shape[0]), min(left + side + margin, shape[1])
            part = data[..., up // f : math.ceil(down / f), back // f : math.ceil(on / f)]
            tile = self.differentiate(D, part, (down - up, on - back))[0]
            inner = tile[..., top - up :, left - back :][..., :side, :side]
            x[..., top : top + side, left : left + side] = inner
        return x

    def differentiate(self, D: Array, data: Array, shape: Shape) -> tuple[Array, Pullback]:
        x0 = self.offset(data, shape)
        point = self.solve(self.problem(data, shape), D, self.J.forward(x0))

        def pullback(error: Array) -> Array:
            jac = linearise(point, tolerance=min(self.tolerance, 100 * TOLERANCE))
            return lagrangian_D(jac, error, adjoint_multiplier(jac, error))

        return x0 + point.x, pullback


class Patchwise(Estimator):
    """Each patch is coded from its own data, less their mean, and the patches are blended.

    With eps = 0 the codes are the exact lasso's, and there is no derivative.
    """

    @property
    def stride(self) -> int:
        """In data pixels."""
        return max(1, round(self.patch / self.factor / (2.5 if self.patch < 10 else 5)))

    @property
    def B(self) -> Array:
        """J for one patch: (data, pixels)."""
        return _patch_operator(Average(1) if isinstance(self.J, Mask) else self.J, self.patch)[0]

    def recover(self, D: Array, data: Array, shape: Shape) -> Array:
        if data.ndim > self.J.data_ndim:
            return np.array([self.recover(D, one, shape) for one in data])
        margin = self.patch // self.factor // 2  # gives every pixel a patch that is centred on it
        planes = [np.pad(plane, margin, "symmetric") for plane in self._planes(data, shape)]
        (windows, grid), A = self._grids(planes[0].shape), self.B @ D

        def patches(which: slice) -> Array:
            starts = range(which.start, which.stop, COLUMNS)
            parts = (slice(start, min(start + COLUMNS, which.stop)) for start in starts)
            coded = (self._code(A, planes, windows, part) for part in parts)
            return np.hstack([D @ point.u + means for point, means in coded])

        start = margin * self.factor
        return self._blend(grid, patches, "recover")[start:, start:][: shape[0], : shape[1]].copy()

    def differentiate(self, D: Array, data: Array, shape: Shape) -> tuple[Array, Pullback]:
        """For a small image of whole blocks, whose edges are not padded: see `trust`."""
        planes = self._planes(data, shape)
        windows, grid = self._grids(planes[0].shape)
        point, means = self._code(self.B @ D, planes, windows, slice(None))

        def pullback(error: Array) -> Array:
            errors = self._window() * grid.cut(error / np.outer(*self._cover(grid)))
            return patchwise_gradient(point, self.B, D, errors)

        return self._blend(grid, lambda which: D @ point.u[:, which] + means[which]), pullback

    def trust(self, shape: Shape) -> Array:
        """1 where `differentiate` blends as many patches as `recover`, falling to 0 at the edge."""
        cover = np.outer(*self._cover(self._grids([side // self.factor for side in shape])[1]))
        return cover / cover.max()

    def _planes(self, data: Array, shape: Shape) -> list[Array]:
        """As images: the data, a first guess at it without gaps or sensor, and any mask."""
        if not isinstance(self.J, Mask):
            return [data, self.linear(data)]
        filled = tikhonov(self.J, self.linear(data), 0.3)
        return [self.J.adjoint(data, shape), filled, self.J.observed / 1.0]

    def _grids(self, shape: Shape | list[int]) -> tuple[PatchGrid, PatchGrid]:
        """The patches in data of `shape`, and the same in its image."""
        f = self.factor
        windows = patch_grid(tuple(shape), self.patch // f, self.stride)
        size = (f * shape[0], f * shape[1])
        return windows, PatchGrid(size, (self.patch,) * 2, f * windows.tops, f * windows.lefts)

    def _code(
        self, A: Array, planes: list[Array], windows: PatchGrid, which: slice
    ) -> tuple[Point, Array]:
        """The solved point for the patches numbered `which`, and their means."""
        Y, guess, *observed = (for_kernel(windows.cut(plane, which)) for plane in planes)
        offset = means = guess.mean(axis=0)
        if isinstance(self.J, Blur):
            Y, offset = _patch_operator(self.J, self.patch)[1] @ (Y - means), 0 * means
        problem = column_problem(Y, observed[0] if observed else 1.0, self.alpha, self.eps or 1)
        if self.eps:
            return self.solve(problem, A, offset), means
        return Point(problem, A, Coder(A).lasso((Y - offset).T, self.alpha).T), means

    def _window(self) -> Array:
        return np.outer(hann(self.patch), hann(self.patch)).reshape(-1, 1)

    def _cover(self, grid: PatchGrid) -> list[Array]:
        """The windows' total weight on each row, and on each column."""
        return [np.convolve(np.bincount(at), hann(self.patch)) for at in (grid.tops, grid.lefts)]

    def _blend(
        self, grid: PatchGrid, patches: Callable[[slice], Array], label: str | None = None
    ) -> Array:
        """The mean of the patches over each pixel, weighted by a Hann window."""
        window = self._window()
        image = grid.average(lambda which: window * patches(which), label)
        down, across = (n / total for n, total in zip(grid.cover(), self._cover(grid), strict=True))
        image *= down[:, None]
        image *= across
        return image


def patchwise_gradient(point: Point, B: Array, D: Array, errors: Array) -> Array:
    """L_D (D12b) for patches D u whose codes were solved for with A = B D: (pixels, atoms).

    `errors` is the loss's gradient by each patch. The multiplier comes from L_u = 0 (D12a).
    """
    jac = linearise(point)
    lam = -jac.g_u_solve(D.T @ errors)
    return sum_outer(errors, point.u) + B.T @ jac.g_D_T(lam)


def hann(length: int) -> Array:
    """A bump that is 1 in the middle and nearly 0 at the ends."""
    return np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2


def default_patch(J: Operator) -> int:
    """The side of a patchwise atom: enough for a few dozen informative data."""
    if isinstance(J, Average):
        return J.factor * (5 if J.factor > 2 else 6)
    return round(5.5 * J.width) + 3 + 2 * _reach(J) if isinstance(J, Blur) else 7


def _reach(J: Blur) -> int:
    """The pixels beyond which a blur hardly matters."""
    return math.ceil(2 * J.width)


@lru_cache(maxsize=8)
def _patch_operator(J: Average | Blur, patch: int) -> tuple[Array, Array]:
    """(B, F), such that F times a patch's data is B times the patch, plus white noise.

    Blurred data near a patch's edge depends on pixels outside it, so F drops that, and of the
    rest keeps the leading singular directions.
    """
    line = J.along(patch).toarray()
    if isinstance(J, Average):
        return np.kron(line, line), np.eye(len(line) ** 2)
    reach = min(_reach(J), patch // 3)
    inner = np.eye(patch)[reach : patch - reach]
    U, gains, _ = np.linalg.svd(inner @ line, full_matrices=False)
    down, across = np.divmod(
        np.argsort(-np.outer(gains, gains), None, "stable")[:BLUR_MODES], len(U)
    )
    B, F = (side[down, :, None] * side[across, None] for side in (U.T @ inner @ line, U.T @ inner))
    return B.reshape(len(B), -1), F.reshape(len(F), -1)


_layout = lru_cache(maxsize=8)(patch_layout)
