"""The teaching kit: figures, sliders, exercises, and the library's own source on the page.

Its names are listed in __init__.pyi. Each loads at its first use, so that commands start quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
