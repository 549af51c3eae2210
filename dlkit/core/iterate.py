"""The driver that turns a generator of solver states into one call."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

import numpy as np

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.core.progress import progress
from dlkit.core.threads import serial_blas

State = TypeVar("State")


class ConvergenceWarning(UserWarning):
    """A solver ran out of steps before it met its tolerance."""


@dataclass(frozen=True)
class Run(Generic[State]):
    """The last state of an iteration, one measurement per state, and whether it finished."""

    state: State
    history: Array
    converged: bool


def take(steps: Iterable[State], count: int) -> list[State]:
    """The first `count` states of an iteration, for a slider to step through."""
    count = checks.count("count", count, least=0)
    with serial_blas():
        return list(progress(islice(steps, count), count, "steps"))


def drive(
    steps: Iterable[State],
    limit: int,
    label: str,
    measure: Callable[[State], float],
    done: Callable[[State], bool] | None = None,
) -> Run[State]:
    """Run through at most `limit` states, stopping at the first that is `done`.

    Warns if there is a test for being done and no state passed it.
    """
    history = []
    with serial_blas():
        for state in progress(islice(steps, limit), limit, label):
            history.append(measure(state))
            if done and done(state):
                return Run(state, np.array(history), converged=True)
    if done:
        message = f"{label} had not converged when it reached its limit of steps"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return Run(state, np.array(history), converged=done is None)
