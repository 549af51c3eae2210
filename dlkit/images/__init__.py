"""Images as arrays: files, patches out and back, bands of rows, and the bundled data sets."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["datasets"])[0]  # how `dlkit.datasets` finds it
