import numpy as np
import pytest

import dlkit as dl
from dlkit.multimodal.damage import DAMAGES, damage_band, noise_patches


@pytest.mark.parametrize("target_only", [False, True])
def test_noise_patches_follow_section_4(target_only):
    X = np.random.default_rng(0).uniform(2, 4, (200, 1000))
    spoiled, noisy = noise_patches(X, 0.3, target_only=target_only)
    changed = spoiled != X
    assert noisy.sum() == 300
    assert np.array_equal(changed[100:].all(axis=0), noisy)
    assert changed[:100].any() != target_only
    assert spoiled[changed].mean() == pytest.approx(3, abs=0.01)
    assert spoiled[changed].std() == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize("kind", DAMAGES)
def test_damage_stays_in_its_band(kind):
    image = dl.datasets.texture_pair()[1][:90, :70]
    spoiled, band = damage_band(image, kind)
    assert band.mean() == pytest.approx(1 / 3)
    assert np.array_equal(spoiled[~band], image[~band])
    assert np.std((spoiled - image)[band]) > 0.05


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="level must be between"):
        noise_patches(np.eye(4), 1.5)
    with pytest.raises(ValueError, match="kind must be one of"):
        damage_band(np.eye(4), "torn")
