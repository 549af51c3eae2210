"""A progress bar that appears only once work has proved to be long."""

import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

PATIENCE_SECONDS = 1.5
_showing = threading.Lock()  # one bar at a time, so that inner loops do not flicker beneath it


def progress(items: Iterable[Item], total: int, label: str | None) -> Iterator[Item]:
    """Yield `items`, showing a bar if they take long. No label means no bar."""
    remaining = iter(items)
    deadline = time.monotonic() + PATIENCE_SECONDS
    for done, item in enumerate(remaining, start=1):
        yield item
        is_long = label and done < total and time.monotonic() > deadline
        if is_long and _showing.acquire(blocking=False):
            try:
                # Made this late because in a notebook a bar costs more than a short solve.
                from tqdm.auto import tqdm

                yield from tqdm(remaining, desc=label, total=total, initial=done, leave=False)
            finally:
                _showing.release()
            return
