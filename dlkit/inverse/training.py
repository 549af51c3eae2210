"""Train a dictionary for an inverse problem in one call, by any strategy of section 4.2."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.display import Drawable
from dlkit.core.files import Saveable
from dlkit.core.iterate import drive
from dlkit.inverse.adjoint import DesignState
from dlkit.inverse.descent import adam_steps, descent_steps, lbfgs_steps
from dlkit.inverse.problem import Problem
from dlkit.inverse.sqp import sqp_steps

METHODS: dict[str, Callable[..., Iterator[DesignState]]] = {
    "adam": adam_steps,
    "descent": descent_steps,
    "lbfgs": lbfgs_steps,
    "sqp": sqp_steps,
}


@dataclass(frozen=True, eq=False)
class Training(Drawable, Saveable):
    """Trained `atoms`, and each iterate's `DesignState.loss`.

    `converged` says that a stopping test was met. To score the atoms, `reconstruct` with them.
    """

    view = "inverse_results.training"

    atoms: Array
    patch: tuple[int, int]  # an atom's rows and columns
    history: Array
    converged: bool


def train_dictionary(
    problem: Problem,
    images: ArrayLike,
    D: ArrayLike,
    *,
    method: str = "adam",
    steps: int = 100,
    rtol: float = 0.0,
    atol: float = 0.0,
    **options: Any,
) -> Training:
    """From the start `D`, find unit atoms that recover `images` from `problem`'s data (D11).

    `method` is "adam", "sqp", "lbfgs" or "descent", and `options` go to its generator. Training
    takes `steps` steps. The paper's two tests can stop it sooner: the summed sizes of the
    Lagrangian's derivatives fall to `rtol` times their first value, or to `atol`.
    """
    generator = METHODS[checks.choice("method", method, METHODS)]
    steps = checks.count("steps", steps)
    rtol = checks.number("rtol", rtol, zero_allowed=True)
    atol = checks.number("atol", atol, zero_allowed=True)
    if method == "adam":
        options["steps"] = steps
    states = generator(problem, problem.checked_images(images), problem.checked_atoms(D), **options)
    sums: list[float] = []

    def stationary(state: DesignState) -> bool:
        sums.append(state.optimality)
        return sums[-1] <= max(rtol * sums[0], atol)

    done = stationary if rtol or atol else None
    run = drive(states, steps + 1, "train_dictionary", lambda state: state.loss, done)
    converged = done is not None and run.converged
    return Training(run.state.D, problem.layout.grid.size, run.history, converged)
