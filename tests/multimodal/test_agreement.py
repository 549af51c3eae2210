import numpy as np
import pytest

import dlkit as dl
from dlkit.multimodal.agreement import discordance, e_step, fit_mixture, looks_white, smooth
from dlkit.multimodal.prediction.stages import padded_blur

TARGET = dl.datasets.texture_pair()[1][:200, :200]


@pytest.mark.parametrize(
    ("guess", "expected"),
    [(TARGET + 5, 0), (0 * TARGET, 1), (TARGET[::-1, ::-1], 1), (-TARGET, 2), (TARGET / 2, 0.2)],
)
def test_discordance_runs_from_agreement_to_opposition(guess, expected):
    assert discordance(TARGET, guess)[0].mean() == pytest.approx(expected, abs=0.05)


def test_smoothing_has_the_width_asked_for():
    offsets = np.arange(-40, 41)
    spot = smooth(np.outer(offsets == 0, offsets == 0) / 1, 6).sum(axis=0)
    assert np.sqrt(spot @ offsets**2) == pytest.approx(6, rel=0.05)


def test_the_mixture_recovers_its_parameters():
    random = np.random.default_rng(0)
    mixture = fit_mixture(np.hstack([random.normal(0.1, 0.06, 7000), random.uniform(0, 2, 3000)]))
    assert (mixture.mean, mixture.spread, mixture.prior) == pytest.approx(
        (0.1, 0.06, 0.3), abs=0.02
    )
    assert mixture.confidence(np.array([0, 0.1, 0.5])).round().tolist() == [1, 1, 0]


def test_noise_looks_white_and_sharp_edges_do_not():
    image = np.kron(np.indices((5, 5)).sum(axis=0) % 2, np.ones((16, 16)))
    assert not looks_white(image).any()
    image[20:50, 20:50] = np.random.default_rng(0).normal(0.5, 0.3, (30, 30))
    assert looks_white(image)[22:48, 22:48].mean() > 0.98


def test_bands_leave_no_seams(monkeypatch):
    target = dl.datasets.texture_pair()[1][:, :60]
    guess = target * (np.arange(512) % 150 > 30)[:, None]
    target[70:330, :30] = np.random.default_rng(0).normal(0.5, 0.3, (260, 30))
    target[400:450] = 0

    def maps():
        noise = looks_white(target)
        return noise, e_step([target], [guess], [noise]).confidence[0], padded_blur(target, 4)

    whole = maps()
    monkeypatch.setattr("dlkit.images.bands.FILTER_BAND", 1)
    for banded, expected in zip(maps(), whole, strict=True):
        np.testing.assert_allclose(banded, expected, atol=1e-6)
