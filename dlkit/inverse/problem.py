"""The forward problem (D1, D2, D8) and its optimality conditions (D9, D10)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dlkit.core import checks, limits
from dlkit.core.arrays import Array
from dlkit.images.patches import Size
from dlkit.inverse.layout import Layout, analyse, each, patch_layout, synthesize
from dlkit.inverse.lazy import lazy
from dlkit.inverse.operators import Operator, Shape, checked_data


@dataclass(frozen=True, eq=False)
class Problem:
    """All of a forward problem except its dictionary. `noisy_problem` explains the fields."""

    J: Operator
    data: Array
    layout: Layout
    alpha: float
    eps: float
    beta: float
    noiseless: bool = False
    solver: str = "auto"
    c: Array | float = 1.0  # each datum's weight in the misfit; the paper's are all 1

    def __post_init__(self) -> None:
        checks.number("alpha", self.alpha)
        checks.number("eps", self.eps)
        checks.number("beta", self.beta, zero_allowed=True)
        routes = ["band"] if self.noiseless else ["band", "cg", "columns"]
        checks.choice("solver", self.solver, ["auto", *routes])

    @property
    def examples(self) -> Shape:
        """(s,) for a stack of s examples, and () for one."""
        return self.data.shape[: -self.J.data_ndim]

    def but(self, **changes: Any) -> "Problem":
        """The same problem with other `data` (of any number of examples), `alpha` and so on."""
        if "data" in changes:
            changes["data"], _ = checked_data(self.J, changes["data"], self.layout.shape)
        return replace(self, **changes)

    def back(self, data: Array) -> Array:
        """J' y, as an image. Weights enter here, which puts them into both rho and M."""
        return self.J.adjoint(self.c * data, self.layout.shape)

    def with_seams(self, force: Array, image: Array) -> Array:
        """force + beta G'G x."""
        return force + self.beta * self.layout.seam_force(image) if self.beta else force

    def M(self, image: Array) -> Array:
        """M x, for the Hessian M = J'J + beta G'G of the squares. Without noise, J'J is absent."""
        force = np.zeros_like(image) if self.noiseless else self.back(self.J.forward(image))
        return self.with_seams(force, image)

    def checked_atoms(self, D: ArrayLike) -> Array:
        D, pixels = checks.float_array("D", D, 2).copy(), self.layout.grid.pixels
        if len(D) != pixels:
            advice = "; try D.T" if D.shape[1] == pixels else ""
            raise ValueError(f"D has {len(D)} rows, but a patch has {pixels} pixels{advice}")
        return D

    def checked_images(self, images: ArrayLike, name: str = "images") -> Array:
        images = checks.float_array(name, images, 2, 3)
        expected = (*self.examples, *self.layout.shape)
        if images.shape != expected:
            raise ValueError(f"{name} has shape {images.shape}, but the data is for {expected}")
        return images


def noisy_problem(
    J: Operator,
    data: ArrayLike,
    patch: Size,
    *,
    alpha: float,
    eps: float,
    beta: float = 0.0,
    stride: Size | None = None,
    shape: Shape | None = None,
    solver: str = "auto",
) -> Problem:
    """Minimise 1/2 |J Phi u - d|^2 + beta/2 |G Phi u|^2 + alpha sum sqrt(u^2 + eps).

    `data` is one image's or a stack's. Patches are distinct unless `stride` is given. `shape` is
    the image's, where the data leaves it open. `solver` can force the "band" or "cg" route.
    """
    data, shape = checked_data(J, data, shape)
    checks.choice("solver", solver, ["auto", "band", "cg"])
    return Problem(J, data, patch_layout(shape, patch, stride), alpha, eps, beta, solver=solver)


def noiseless_problem(
    J: Operator,
    data: ArrayLike,
    patch: Size,
    *,
    eps: float,
    beta: float = 0.0,
    stride: Size | None = None,
    shape: Shape | None = None,
) -> Problem:
    """Minimise sum sqrt(u^2 + eps) + beta/2 |G Phi u|^2 subject to J Phi u = d; so alpha is 1."""
    data, shape = checked_data(J, data, shape)
    return Problem(J, data, patch_layout(shape, patch, stride), 1.0, eps, beta, noiseless=True)


@dataclass(frozen=True, eq=False)
class Point:
    """A dictionary and codes, optimal or not, and what follows from them."""

    problem: Problem
    D: Array
    u: Array
    xi: Array | float = 0.0  # the multiplier of J Phi u = d, in a noiseless problem

    def Phi(self, codes: Array) -> Array:
        return synthesize(self.problem.layout, self.D, codes)

    def Phi_T(self, image: Array) -> Array:
        return analyse(self.problem.layout, self.D, image)

    @lazy
    def x(self) -> Array:
        """The image, Phi u."""
        return self.Phi(self.u)

    @lazy
    def t(self) -> Array:
        """The smoothed size of each code."""
        return smooth_abs(self.u, self.problem.eps)

    @lazy
    def rho(self) -> Array:
        """The force on the image: J'(J x - d) + beta G'G x. Without noise, xi replaces J x - d."""
        problem = self.problem
        pull = np.broadcast_to(self.xi, problem.data.shape) if problem.noiseless else misfit(self)
        return problem.with_seams(problem.back(pull), self.x)

    @lazy
    def g(self) -> Array:
        return gradient(self)

    @lazy
    def violation(self) -> float:
        """How far from optimal: max|g| / alpha, or a noiseless problem's relative misfit."""
        worst = np.abs(self.g).max() / self.problem.alpha
        if self.problem.noiseless:
            worst = max(worst, np.abs(misfit(self)).max() / (np.abs(self.problem.data).max() or 1))
        return float(worst)


def origin(problem: Problem, D: Array) -> Point:
    """The point where every code is zero."""
    shape = (*problem.examples, D.shape[1], problem.layout.grid.count)
    limits.values("the codes", shape, "use fewer atoms, or less data at a time")
    return Point(problem, D, np.zeros(shape))


def misfit(point: Point) -> Array:
    """J Phi u - d, shaped like the data. A noiseless problem holds it at zero (D2b, D8b)."""
    return point.problem.J.forward(point.x) - point.problem.data


def l1_objective(point: Point) -> float:
    """1/2 |J Phi u - d|^2 + alpha |u|_1 (D1)."""
    return float(np.sum(misfit(point) ** 2) / 2 + point.problem.alpha * np.abs(point.u).sum())


def basis_pursuit(point: Point) -> tuple[float, Array]:
    """The objective |u|_1 (D2a), and the constraint J Phi u - d that must be zero (D2b)."""
    return float(np.abs(point.u).sum()), misfit(point)


def smooth_abs(u: Array, eps: float) -> Array:
    """t = sqrt(u^2 + eps), entry by entry: |u| with its corner rounded over a width sqrt(eps)."""
    return np.sqrt(u * u + eps)


def regulariser(point: Point) -> float:
    """alpha sum t + beta/2 |G x|^2: the smoothed objective of the noiseless problem (D8a)."""
    problem = point.problem
    seams = np.sum(each(problem.layout.G, point.x) ** 2) if problem.beta else 0
    return float(problem.alpha * point.t.sum() + problem.beta * seams / 2)


def objective(point: Point) -> float:
    """F = 1/2 |J x - d|^2 + alpha sum t + beta/2 |G x|^2: D1, smoothed and with seams."""
    return float(np.sum(point.problem.c * misfit(point) ** 2) / 2 + regulariser(point))


def gradient(point: Point) -> Array:
    """g = Phi' rho + alpha u / t, with rho = J'(J x - d) + beta G'G x (D10): (atoms, patches)."""
    return point.Phi_T(point.rho) + point.problem.alpha * point.u / point.t


def noiseless_conditions(point: Point) -> tuple[Array, Array]:
    """u / t + Phi'(J' xi + beta G'G x), and J Phi u - d: both are zero at the solution (D9)."""
    return point.g, misfit(point)


def irls_weights(point: Point) -> Array:
    """w = alpha / t: the curvature of a parabola that touches alpha t from above (section 3)."""
    return point.problem.alpha / point.t


def exact_weights(point: Point) -> Array:
    """w = alpha eps / t^3: the second derivative of alpha t."""
    return point.problem.alpha * point.problem.eps / (point.t * point.t * point.t)


def hessian_times(point: Point, w: Array, du: Array) -> Array:
    """H du, for H = Phi' M Phi + diag(w). With the exact weights, H is g_u."""
    return point.Phi_T(point.problem.M(point.Phi(du))) + w * du
