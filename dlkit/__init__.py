"""dlkit: sparse coding and dictionary learning. Signals and atoms are columns.

The public names are listed in __init__.pyi. Each loads at its first use, so that a command, or work
on one paper, does not wait for the rest.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
