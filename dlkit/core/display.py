"""How a result draws itself in a notebook without the library importing matplotlib."""

from importlib import import_module
from typing import ClassVar


class Drawable:
    """A result whose `view` names its plot, as "module.function" within `dlkit.teach.views`."""

    view: ClassVar[str]

    def _repr_png_(self) -> bytes:
        module, function = self.view.split(".")
        plot = getattr(import_module(f"dlkit.teach.views.{module}"), function)
        return plot(self)._repr_png_()
