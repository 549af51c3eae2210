from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import LinearOperator

import dlkit as dl
from dlkit.core import threads
from dlkit.experiments import scenes
from dlkit.inverse.design import fit as designing
from dlkit.inverse.design.estimators import Coupled
from dlkit.inverse.design.examples import checked_examples, split
from dlkit.inverse.design.losses import squared_loss, within
from dlkit.inverse.design.steps import evened

PAGE, FRESH = scenes.rendered_text(96, seed=0), scenes.rendered_text(96, seed=1)
PAGE.flags.writeable = False
AVERAGE = dl.Average(3)
SMALL = {"noise": 0.01, "n_atoms": 24, "patch": 9, "steps": 40, "augmentation": "none"}
RAYS = scenes.projections(12, np.linspace(-45, 45, 4))


def tiles(image, count):
    return dl.extract_patches(image, 12, count=count).T.reshape(-1, 12, 12)


@cache
def small_model():
    return dl.design([PAGE], AVERAGE, **SMALL)


def fresh_loss(model, truth=FRESH, loss=squared_loss):
    return loss(model.recover(dl.observe(model.J, truth, 0.01, seed=5)), truth)[0]


def assert_training_helps(model, share=0.97):
    """Held-out loss falls, and the model is the best that was seen."""
    _, losses, decibels = model.validation.T
    assert losses.min() < share * losses[0]
    assert model.scores["designed dictionary"] == decibels[losses.argmin()]


@pytest.mark.slow
def test_defaults_beat_every_baseline_on_fresh_text():
    J, truth = dl.Average(4), scenes.rendered_text(126, seed=1)[:, :123]
    model = dl.design([scenes.rendered_text(320)], J, noise=0.01, steps=200)
    data = dl.observe(J, truth, 0.01)
    ours = dl.psnr(model.recover(data, shape=truth.shape), truth)
    margins = {"spline": 1, "Tikhonov": 1, "TV": 1, "ordinary dictionary": 0.3}
    for name, margin in margins.items():
        assert ours > margin + dl.psnr(model.baseline(name, data, shape=truth.shape), truth)
    assert model.augmentation == "none"  # letters are not symmetric
    assert model._repr_png_().startswith(b"\x89PNG")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("J", "options"),
    [
        (dl.Blur(1.0), {}),
        (dl.Mask(np.random.default_rng(0).random(PAGE.shape) < 0.5), {"patch": 5}),
        (dl.Sensor(AVERAGE, dl.Saturation(0.8)), {}),
        (AVERAGE, {"noise": 0}),
        (AVERAGE, {"method": "sqp", "patch": 6, "steps": 3}),
    ],
    ids=["blur", "mask", "saturated", "noiseless", "sqp"],
)
def test_training_lowers_held_out_loss_for_local_operators(J, options):
    model = dl.design([PAGE], J, **SMALL | options)
    assert_training_helps(model, 0.99 if "method" in options else 0.97)
    assert fresh_loss(model) < np.sum((FRESH - FRESH.mean()) ** 2) / 2


def wrapped(kind):
    if kind == "pylops":
        return pytest.importorskip("pylops").MatrixMult(RAYS.toarray())
    return {
        "array": RAYS.toarray(),
        "sparse": RAYS,
        "operator": LinearOperator(RAYS.shape, RAYS.dot, RAYS.T.dot),
        "saturated": dl.Sensor(RAYS, dl.Saturation(2.0)),
    }[kind]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["array", "sparse", "operator", "pylops", "saturated"])
def test_training_lowers_held_out_loss_for_your_own_operator(kind):
    options = {"patch": 6, "n_atoms": 12, "steps": 24, "noise": 0.02}
    model = dl.design(tiles(PAGE, 150), wrapped(kind), **SMALL | options)
    assert_training_helps(model, 0.997)  # a few short steps
    truth = tiles(FRESH, 20)
    assert fresh_loss(model, truth) < fresh_loss(replace(model, atoms=model.ordinary), truth)
    data = wrapped(kind)(truth[0]) if kind == "saturated" else RAYS @ truth[0].ravel()
    assert model.recover(data).shape == (12, 12)
    with pytest.raises(ValueError, match=r"try data\.ravel"):
        model.recover(data.reshape(4, -1))
    with pytest.raises(ValueError, match="data has shape"):
        model.recover(data[1:])


def dark_loss(x, m):
    return np.sum((1.1 - m) * (x - m) ** 2) / 2, (1.1 - m) * (x - m)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["edges", "own", "region"])
def test_a_loss_is_lower_for_the_model_that_was_trained_on_it(name):
    options, loss = {
        "edges": ({"loss": dl.edge_loss}, dl.edge_loss),
        "own": ({"loss": dark_loss}, dark_loss),
        "region": ({"regions": [PAGE < 0.9]}, lambda x, m: within(m < 0.9, squared_loss, x, m)),
    }[name]
    model = dl.design([PAGE], AVERAGE, **SMALL | options)
    assert_training_helps(model)
    assert fresh_loss(model, loss=loss) < fresh_loss(small_model(), loss=loss)


@pytest.mark.slow
@pytest.mark.parametrize(("scale", "zero"), [(2.0**-30, 0), (65535, 1000)])
def test_units_do_not_matter(scale, zero):
    model = dl.design([scale * PAGE + zero], AVERAGE, **SMALL | {"noise": 0.01 * scale})
    assert_allclose(list(model.scores.values()), list(small_model().scores.values()), atol=0.05)


@pytest.mark.slow
def test_the_gain_of_a_matrix_does_not_matter():
    options = SMALL | {"patch": 6, "n_atoms": 12, "steps": 2}
    scores = [
        list(dl.design(tiles(PAGE, 20), g * RAYS, **options | {"noise": 0.02 * g}).scores.values())
        for g in (1e-5, 1e5)
    ]
    assert_allclose(*scores, atol=0.05)


@pytest.mark.slow
def test_one_seed_gives_one_model_on_any_number_of_threads(monkeypatch):
    first = small_model()
    monkeypatch.setattr(threads, "THREADS", 1 if threads.THREADS > 1 else 2)
    assert_array_equal(dl.design([PAGE], AVERAGE, **SMALL).atoms, first.atoms)


@pytest.mark.slow
def test_an_interrupt_keeps_the_best_dictionary(monkeypatch):
    whole, steps = small_model(), designing.adjoint_steps

    def interrupted(*arguments):
        yield from dl.take(steps(*arguments), 17)
        raise KeyboardInterrupt

    monkeypatch.setattr(designing, "adjoint_steps", interrupted)
    with pytest.warns(dl.ConvergenceWarning, match="interrupted after 17 steps"):
        model = dl.design([PAGE], AVERAGE, **SMALL)
    assert_array_equal(model.validation[:-1], whole.validation[:4])
    assert model.validation[-1, 0] == 17
    assert_training_helps(model)


@pytest.mark.slow
def test_training_stops_early_once_validation_gets_worse(monkeypatch):
    steps = designing.adjoint_steps

    def spoiled(*arguments):
        for done, state in enumerate(steps(*arguments)):
            yield state if done < 10 else state._replace(D=np.roll(state.D, 40, axis=0) / 99)

    monkeypatch.setattr(designing, "adjoint_steps", spoiled)
    model = dl.design([PAGE], AVERAGE, **SMALL)
    assert len(model.history) == 25
    assert model.scores["designed dictionary"] == model.validation[:3, 2].max()


@pytest.mark.slow
def test_images_without_an_orientation_are_augmented():
    gravel = dl.datasets.photograph("gravel")[:192, :192]
    assert dl.design(gravel, AVERAGE, **SMALL | {"augmentation": None}).augmentation != "none"


@pytest.mark.slow
def test_a_model_recovers_stacks_and_names_bad_data():
    model, data = small_model(), AVERAGE([FRESH, PAGE])
    assert_array_equal(replace(model).recover(data)[1], model.recover(data[1]))
    with pytest.raises(ValueError, match="data has shape"):
        model.recover(data[0], shape=(50, 50))
    with pytest.raises(ValueError, match="data contains NaN"):
        model.recover(np.nan * data)
    with pytest.raises(ValueError, match="name must be one of"):
        model.baseline("bicubic", data)


@pytest.mark.parametrize("count", [1, 7, 13])
def test_no_held_out_pixel_is_trained_on(count):
    images = list(np.random.default_rng(0).random((count, 40, 50)))
    train, held = split(checked_examples(images, None, AVERAGE), True, 1000, 9)
    trained = np.concatenate([example.m[example.region] for example in train])
    assert not any(np.isin(example.m, trained).any() for example in held)
    assert len(trained) > 0.75 * np.size(images)


def test_evened_keeps_the_singular_vectors():
    G = np.random.default_rng(0).normal(size=(5, 9))
    U, _, Vt = np.linalg.svd(G, full_matrices=False)
    assert_allclose(evened(1e-200 * G), U @ Vt / 5**0.5, atol=1e-6)


def wrong_curvature(z):
    return np.exp(z), np.exp(z), 0 * z


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"J": LinearOperator(RAYS.shape, RAYS.dot, (1.01 * RAYS.T).dot)}, "adjoint is wrong"),
        ({"J": LinearOperator(RAYS.shape, RAYS.dot)}, "no adjoint"),
        ({"J": RAYS.T}, r"try J\.T"),
        ({"J": 0 * RAYS}, "J is zero"),
        ({"J": 1j * RAYS}, "must hold real numbers"),
        ({"J": np.sin}, "J must be"),
        ({"J": RAYS, "images": [PAGE[:12, :12], PAGE]}, r"J is for \(12, 12\)"),
        ({"J": RAYS, "images": [PAGE[:12, :12]]}, "at least two"),
        ({"J": dl.Mask(np.eye(5, dtype=bool))}, "the mask is for"),
        ({"J": dl.Sensor(AVERAGE, wrong_curvature)}, "derivative 2 is wrong"),
        ({"J": dl.Sensor(AVERAGE, np.tanh)}, "must return s, s' and s''"),
        ({"J": dl.Sensor(AVERAGE, lambda z: (-z, -1 + 0 * z, 0 * z))}, "must rise"),
        ({"images": []}, "at least one"),
        ({"images": [np.ones((40, 40))]}, "blank"),
        ({"images": [PAGE[10:15]]}, "no side shorter"),
        ({"images": np.ones((40, 40, 3))}, "pick one channel"),
        ({"images": [np.nan * PAGE]}, r"images\[0\] contains NaN"),
        ({"noise": -1}, "noise must be"),
        ({"patch": 10}, "patch must be"),
        ({"steps": 0}, "steps must be"),
        ({"regions": [PAGE]}, "regions must be a boolean mask"),
        ({"loss": lambda x, m: (np.sum((x - m) ** 2), x - m)}, "wrong gradient"),
        ({"loss": lambda x, m: np.sum((x - m) ** 2)}, "must return a number and its gradient"),
        ({"method": "sqp", "loss": dl.edge_loss}, "takes no"),
    ],
)
def test_bad_input_is_named_before_any_training(change, message, monkeypatch):
    monkeypatch.delattr(designing, "_untrained")
    with pytest.raises(ValueError, match=message):
        dl.design(**{"images": tiles(PAGE, 9), "J": AVERAGE} | SMALL | change)


@pytest.mark.slow
@pytest.mark.parametrize("J", [dl.Average(3), dl.Blur(1.0)])
def test_coupled_recovery_in_tiles_agrees_with_the_whole(J, monkeypatch):
    image = dl.datasets.photograph("camera")[100:200, 200:261]
    estimator, D = Coupled(J, None, 6, 0.01, 1e-3, tolerance=1e-3), dl.dct_atoms(6, 16)
    whole = estimator.recover(D, J(image), image.shape)
    monkeypatch.setattr("dlkit.inverse.design.estimators.TILE", 32)
    tiled = estimator.recover(D, J(image), image.shape)
    assert 0 < np.abs(tiled - whole).max() < 0.1 * np.std(whole - image)
