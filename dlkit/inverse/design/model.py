"""What `design` returns: atoms, the estimator that uses them, and the baselines beside them."""

import math
from dataclasses import dataclass, field
from functools import partial

from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.display import Drawable
from dlkit.core.files import Saveable
from dlkit.core.threads import serial_blas
from dlkit.inverse.design import rivals
from dlkit.inverse.design.estimators import Coupled, Estimator, Method, Patchwise
from dlkit.inverse.design.own_operator import OwnOperator
from dlkit.inverse.design.sensor import Sensor
from dlkit.inverse.operators import Operator, Shape, checked_data

DESIGNED = "designed dictionary"


@dataclass(frozen=True, eq=False)
class Design(Drawable, Saveable):
    """The best dictionary that training saw, and the baselines tuned beside it."""

    view = "inverse_results.design"

    J: Operator | Sensor = field(repr=False)
    atoms: Array = field(repr=False)  # (pixels, n_atoms); a longer atom is penalised less
    penalty: float  # alpha
    eps: float
    coupled: bool
    augmentation: str
    history: Array = field(repr=False)  # each step's training loss per pixel
    validation: Array = field(repr=False)  # one row per check: step, loss, PSNR
    scores: dict[str, float]  # the validation PSNR of these atoms and of each baseline
    ordinary: Array = field(repr=False)  # the baseline's atoms
    settings: dict[str, float] = field(repr=False)  # of the baselines

    @property
    def estimator(self) -> Estimator:
        kind, patch = Coupled if self.coupled else Patchwise, math.isqrt(len(self.atoms))
        J, sensor = (self.J.B, self.J) if isinstance(self.J, Sensor) else (self.J, None)
        return kind(J, sensor, patch, self.penalty, self.eps)

    def recover(self, data: ArrayLike, *, shape: Shape | None = None) -> Array:
        """The image behind `data`, or each of a stack. Give `shape` where data leaves it open."""
        return self._each(self.estimator.method(self.atoms), data, shape)

    def baseline(self, name: str, data: ArrayLike, *, shape: Shape | None = None) -> Array:
        """As `recover`, by "spline", "Tikhonov", "TV" or "ordinary dictionary", as tuned."""
        checks.choice("name", name, [name for name in self.scores if name != DESIGNED])
        method = partial(rivals.baseline, name, self.settings, self.estimator, self.ordinary)
        return self._each(method, data, shape)

    def _each(self, method: Method, data: ArrayLike, shape: Shape | None) -> Array:
        J = self.estimator.J
        data = checks.real_array("data", data, 1, 2, 3)
        if isinstance(J, OwnOperator) and data.shape[-1] != data.size == J.linear.shape[0]:
            raise ValueError(f"data has shape {data.shape}, but J makes a vector; try data.ravel()")
        data, shape = checked_data(J, data, shape)
        if self.coupled and min(shape) < self.estimator.patch:
            raise ValueError(f"data is for an image of shape {shape}, smaller than one atom")
        with serial_blas():
            return method(J, data, shape)
