import hypothesis
import pytest

import dlkit as dl

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def photo_patches():
    """Centred 8x8 patches of a photograph; read-only, so that no solver can change its input."""
    X = dl.extract_patches(dl.datasets.photograph("camera"), 8, count=3000)
    X -= X.mean(axis=0)
    X.flags.writeable = False
    return X
