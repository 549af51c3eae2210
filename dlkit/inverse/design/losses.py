"""Losses to train for. Each takes an estimate x and the truth m, and gives (value, gradient by x).

The gradient takes the place of the error e = x - m in the adjoint (D12); nothing else changes.
"""

from collections.abc import Callable

import numpy as np

from dlkit.core.arrays import Array
from dlkit.inverse import risk
from dlkit.inverse.baselines import add_roughness

Loss = Callable[[Array, Array], tuple[float, Array]]


def squared_loss(x: Array, m: Array) -> tuple[float, Array]:
    """1/2 |x - m|^2 (D3)."""
    return risk.loss(x, m), x - m


def edge_loss(x: Array, m: Array) -> tuple[float, Array]:
    """1/2 |grad (x - m)|^2: the error in the differences between neighbouring pixels."""
    error = np.subtract(x, m, dtype=np.float64)
    gradient = add_roughness(np.zeros(error.shape), 1.0, error)
    return float(np.vdot(error, gradient) / 2), gradient


def within(region: Array, loss: Loss, x: Array, m: Array) -> tuple[float, Array]:
    """The loss with the error scaled by `region`, so that none counts where that is 0."""
    value, gradient = loss(m + region * (x - m), m)
    return float(value), region * gradient


def check_loss(loss: Loss, m: Array) -> None:
    """Test a loss's gradient by finite differences, between the image m and its mean."""
    mixture = np.random.default_rng(0).uniform(0.1, 0.5, m.shape)
    x = m + mixture * (m.mean() - m) + 0.01 * mixture * m.std()
    try:
        value, gradient = loss(x, m)
        fits = np.ndim(value) == 0 and np.shape(gradient) == m.shape
    except TypeError as error:
        raise ValueError("loss(x, m) must return a number and its gradient by x") from error
    if not fits:
        raise ValueError("loss(x, m) must return a number and its gradient, shaped like x")
    dx = 1e-5 * mixture * (x - m)
    measured, given = (loss(x + dx, m)[0] - loss(x - dx, m)[0]) / 2, np.sum(gradient * dx)
    if not abs(measured - given) < 1e-2 * abs(measured):
        raise ValueError(
            f"loss returns the wrong gradient: it predicts a change of {given:.4g} "
            f"where the value changes by {measured:.4g}"
        )
