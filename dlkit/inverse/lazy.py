"""An attribute that is computed at its first use."""

from functools import cached_property
from typing import Any, TypeVar, cast

Value = TypeVar("Value")


class lazy(cached_property[Value]):
    """Python 3.11's `cached_property` has one lock for all instances, so threads queue for it."""

    def __get__(self, instance: Any, owner: Any = None) -> Value:  # type: ignore[override]
        if instance is None:
            return cast(Value, self)
        return instance.__dict__.setdefault(self.attrname, self.func(instance))
