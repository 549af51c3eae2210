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
    deadline, bar = time.monotonic() + PATIENCE_SECONDS, None
    try:
        for done, item in enumerate(items, start=1):
            yield item
            if bar is not None:
                bar.update()
            elif label and done < total and time.monotonic() > deadline:
                # Made this late because in a notebook a bar costs more than a short solve.
                from tqdm.auto import tqdm

                if _showing.acquire(blocking=False):
                    bar = tqdm(desc=label, total=total, initial=done, leave=False)
    finally:
        if bar is not None:
            bar.total = bar.n  # a notebook would keep an unfinished bar, in red
            bar.close()
            _showing.release()
