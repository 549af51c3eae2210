"""The design problem (D11), its Lagrangian (D12), and products with its Jacobians (D13 to D15).

Nothing here forms a matrix: each product is one or two small matrix multiplications. `matrices`
assembles the same Jacobians for problems that are small enough to look at.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dlkit.core.arrays import Array
from dlkit.inverse.layout import analyse, synthesize
from dlkit.inverse.lazy import lazy
from dlkit.inverse.linear.band import BandSystem
from dlkit.inverse.linear.systems import System, newton_system
from dlkit.inverse.problem import Point, exact_weights, hessian_times, irls_weights, misfit
from dlkit.inverse.risk import loss


class Blocks(NamedTuple):
    """A vector of the KKT system, by its parts: a step, or the Lagrangian's derivatives."""

    u: Array
    D: Array
    lam: Array


def U_times(point: Point, dD: Array) -> Array:
    """U dD = S (I kron dD) u: how the image moves with the dictionary while u stays (D15)."""
    return synthesize(point.problem.layout, dD, point.u)


def U_transposed(point: Point, image: Array) -> Array:
    """U' y: each patch of y times its code, summed over patches and examples (D15). Like D."""
    return sum_outer(point.problem.layout.spread(image), point.u)


def g_D_times(point: Point, dD: Array) -> Array:
    """g_D dD = (T - Y) dD + Phi' M U dD (D13). D enters g = Phi' rho twice: in Phi', and in rho."""
    problem = point.problem
    return analyse(problem.layout, dD, point.rho) + point.Phi_T(problem.M(U_times(point, dD)))


def g_D_transposed(point: Point, lam: Array) -> Array:
    """g_D' lam = (T - Y)' lam + U' M Phi lam (D13). lam is like u, and the result like D."""
    direct = sum_outer(point.problem.layout.spread(point.rho), lam)
    return direct + U_transposed(point, point.problem.M(point.Phi(lam)))


def sum_outer(a: Array, b: Array) -> Array:
    """The sum of a_j b_j' over all patches j of all examples."""
    return (a @ b.mT).reshape(-1, a.shape[-2], b.shape[-2]).sum(axis=0)


@dataclass(frozen=True, eq=False)
class Jacobians:
    """The constraint g = 0 of a noisy problem, linearised at a point. Make one with `linearise`."""

    point: Point
    w: Array  # the weights on the diagonal of g_u
    tolerance: float  # of a matrix-free solve

    @lazy
    def system(self) -> System:
        return newton_system(self.point, self.w)

    @property
    def g(self) -> Array:
        return self.point.g

    def Phi(self, du: Array) -> Array:
        return self.point.Phi(du)

    def Phi_T(self, image: Array) -> Array:
        return self.point.Phi_T(image)

    def g_u(self, du: Array) -> Array:
        """g_u is symmetric, so this is its transpose too."""
        return hessian_times(self.point, self.w, du)

    def g_u_solve(self, r: Array) -> Array:
        return self.system.solve(r, self.tolerance)

    def g_D(self, dD: Array) -> Array:
        return g_D_times(self.point, dD)

    def g_D_T(self, lam: Array) -> Array:
        return g_D_transposed(self.point, lam)

    def moved(self, du: Array, D: Array) -> Point:
        """The point at u + du, with the dictionary D."""
        return Point(self.point.problem, D, self.point.u + du)


class NoiselessJacobians(Jacobians):
    """The two constraints of section 4.3 as one, so that the noisy method serves unchanged.

    The unknowns (u, xi) take the place of u, and their multipliers (p, s) that of lam; `join` makes
    one vector of each pair. With A = J Phi, g_u becomes [W A'; A 0] and g_D becomes [Z; J U].
    """

    def join(self, like_u: Array, like_data: Array) -> Array:
        return np.concatenate([like_u.ravel(), like_data.ravel()])

    def split(self, pair: Array) -> tuple[Array, Array]:
        u, data = self.point.u, self.point.problem.data
        return pair[: u.size].reshape(u.shape), pair[u.size :].reshape(data.shape)

    @property
    def g(self) -> Array:
        return self.join(self.point.g, misfit(self.point))

    def Phi(self, du: Array) -> Array:
        return self.point.Phi(self.split(du)[0])

    def Phi_T(self, image: Array) -> Array:
        return self.join(self.point.Phi_T(image), np.zeros_like(self.point.problem.data))

    def g_u(self, du: Array) -> Array:
        point, (du, dxi) = self.point, self.split(du)
        first = super().g_u(du) + point.Phi_T(point.problem.back(dxi))
        return self.join(first, point.problem.J.forward(point.Phi(du)))

    def g_u_solve(self, r: Array) -> Array:
        assert isinstance(self.system, BandSystem)
        return self.join(*self.system.solve_saddle(*self.split(r)))

    def g_D(self, dD: Array) -> Array:
        return self.join(super().g_D(dD), self.point.problem.J.forward(U_times(self.point, dD)))

    def g_D_T(self, lam: Array) -> Array:
        p, s = self.split(lam)
        return super().g_D_T(p) + U_transposed(self.point, self.point.problem.back(s))

    def moved(self, du: Array, D: Array) -> Point:
        point, (du, dxi) = self.point, self.split(du)
        return Point(point.problem, D, point.u + du, point.xi + dxi)


def linearise(point: Point, *, exact: bool = True, tolerance: float = 1e-9) -> Jacobians:
    """The Jacobians at `point`, with the exact g_u or with the paper's IRLS stand-in for it."""
    kind = NoiselessJacobians if point.problem.noiseless else Jacobians
    return kind(point, exact_weights(point) if exact else irls_weights(point), tolerance)


def design_problem(point: Point, m: Array) -> tuple[float, Array]:
    """The objective 1/2 sum |Phi u_i - m_i|^2, and the constraint g(u, D) that must be 0 (D11)."""
    return loss(point.x, m), linearise(point).g


def lagrangian(point: Point, m: Array, lam: Array) -> float:
    """L = 1/2 sum |Phi u_i - m_i|^2 + lam' g (section 4.1). lam has the shape of g."""
    value, constraint = design_problem(point, m)
    return value + float(np.vdot(lam, constraint))


def lagrangian_u(jac: Jacobians, error: Array, lam: Array) -> Array:
    """L_u = Phi' e + g_u' lam, where the error e is x - m (D12a)."""
    return jac.Phi_T(error) + jac.g_u(lam)


def lagrangian_D(jac: Jacobians, error: Array, lam: Array) -> Array:
    """L_D = U' e + g_D' lam, where the error e is x - m (D12b): (pixels, atoms)."""
    return U_transposed(jac.point, error) + jac.g_D_T(lam)


def lagrangian_lam(jac: Jacobians) -> Array:
    """L_lam = g, the forward problem's own optimality condition (D12c)."""
    return jac.g


def lagrangian_derivatives(point: Point, m: Array, lam: Array) -> Blocks:
    """(L_u, L_D, L_lam) (D12). They take the exact g_u, or their zero would not be a minimum."""
    jac, error = linearise(point), point.x - m
    return Blocks(lagrangian_u(jac, error, lam), lagrangian_D(jac, error, lam), lagrangian_lam(jac))


def noiseless_derivatives(point: Point, m: Array, p: Array, s: Array) -> tuple[Array, ...]:
    """(L_u, L_D, L_p, L_s, L_xi) of section 4.3, for multipliers p (like u) and s (like d).

    L_u = Phi'e + W p + A's      L_D = U'e + Z'p + U'J's      L_xi = A p
    L_p and L_s are the two conditions of D9.
    """
    jac = NoiselessJacobians(point, exact_weights(point), 0.0)
    L = lagrangian_derivatives(point, m, jac.join(p, s))
    (L_u, L_xi), (L_p, L_s) = jac.split(L.u), jac.split(L.lam)
    return L_u, L.D, L_p, L_s, L_xi


def tangent(D: Array, dD: Array) -> Array:
    """dD without its part along each unit atom: what is left turns atoms but keeps their length."""
    return dD - D * np.sum(D * dD, axis=0)
