"""Images as arrays: patches out and back, and the bundled data sets."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["datasets"])[0]  # how `dlkit.datasets` finds it
