"""Every public call of paper D and of `design`, on a small and on a large input."""

from functools import partial

import numpy as np
from harness import alone

import dlkit as dl
from dlkit.experiments import scenes

NOISE = 0.01
MEANS, BLUR = dl.Average(4), dl.Blur(2.0)
CAMERA, SLICES = dl.datasets.photograph("camera"), dl.datasets.mri()
PATCH, ATOMS = (4, 8), dl.feature_atoms((4, 8), 128)


def image_of(side):
    return scenes.middle(np.tile(CAMERA, [-(-side // 512)] * 2), side, side).copy()


def half_of(shape):
    return dl.Mask(np.random.default_rng(0).random(shape) < 0.5)


def posed(J, images, stride=None):
    data, beta = dl.observe(J, images, NOISE), 0 if stride else 5e-3
    return dl.noisy_problem(J, data, PATCH, alpha=1e-3, eps=1e-3, beta=beta, stride=stride)


def first_states(steps, count, *arguments):
    return lambda: dl.take(steps(*arguments), count + 1)


def operators(side):
    image, case = image_of(side), f"{side}x{side}"
    data, other, saturation = MEANS(image), image[::-1].copy(), dl.Saturation(0.5)
    calls = {
        "Average": partial(MEANS, image),
        "Blur": partial(BLUR, image),
        "Mask": partial(half_of(image.shape), image),
        "Saturation": partial(saturation, image),
        "Sensor": partial(dl.Sensor(MEANS, saturation), image),
        "observe": partial(dl.observe, MEANS, image, NOISE),
        "noisy_problem": partial(dl.noisy_problem, MEANS, data, PATCH, alpha=1e-3, eps=1e-3),
        "noiseless_problem": partial(dl.noiseless_problem, MEANS, data, PATCH, eps=1e-3),
        "psnr": partial(dl.psnr, other, image),
        "edge_loss": partial(dl.edge_loss, other, image),
    }
    return (alone(name, case, call) for name, call in calls.items())


def baselines(side):
    image, case = image_of(side), f"{side}x{side}, 4x4 means"
    data = dl.observe(MEANS, image, NOISE)
    yield alone("spline", case, partial(dl.spline, MEANS, data))
    yield alone("tikhonov", case, partial(dl.tikhonov, MEANS, data, 1e-3))
    yield alone("total_variation", case, partial(dl.total_variation, MEANS, data, 5e-4))
    yield alone("tune_tikhonov", case, partial(dl.tune_tikhonov, MEANS, data, image))


def solves(side):
    problem, case = posed(MEANS, image_of(side)), f"{side}x{side}, 4x4 means"
    yield alone("reconstruct", case, partial(dl.reconstruct, problem, ATOMS))
    for steps in dl.irls_steps, dl.newton_steps:
        yield alone(steps.__name__, f"{case}, 5 steps", first_states(steps, 5, problem, ATOMS))


def other_solves():
    exact = dl.noiseless_problem(MEANS, MEANS(image_of(128)), PATCH, eps=1e-3, beta=5.0)
    problems = {
        "256x256, half the pixels": posed(half_of((256, 256)), image_of(256)),
        "48x48, blur, stride 2": posed(BLUR, image_of(48), stride=2),
        "128x128, 4x4 means, no noise": exact,
    }
    for case, problem in problems.items():
        yield alone("reconstruct", case, partial(dl.reconstruct, problem, ATOMS))


def training(count):
    tiles, case = scenes.mri_tiles(count), f"{count} of 32x32, 3 steps"
    job = posed(MEANS, tiles), tiles, ATOMS
    for name in "adam_steps", "descent_steps", "lbfgs_steps", "sqp_steps":
        yield alone(name, case, first_states(getattr(dl, name), 3, *job))
    yield alone("train_dictionary", case, partial(dl.train_dictionary, *job, steps=3))


def designs(case, images, sides, **options):
    """Times of recovery do not depend on how long the atoms were trained."""
    models = []
    yield alone("design", case, lambda: models.append(dl.design(images, MEANS, **options)))
    for side in sides:
        data = dl.observe(MEANS, image_of(side), NOISE)
        size = "{0}x{0}, {1}x{2} atoms".format(side, *models[0].atoms.shape)
        yield alone("recover", size, partial(models[0].recover, data))
        yield alone("baseline", size, partial(models[0].baseline, "ordinary dictionary", data))


def rows():
    for measure, sizes in [
        (operators, (64, 2048)),
        (baselines, (64, 384)),
        (solves, (32, 256)),
        (training, (1, 15)),
    ]:
        for size in sizes:
            yield from measure(size)
    yield from other_solves()
    for side, n_atoms in (4, 32), (16, 512):
        case = f"{side}x{side}, {n_atoms} atoms"
        yield alone("feature_atoms", case, partial(dl.feature_atoms, side, n_atoms))
    yield alone("loss_reduction", "two numbers", partial(dl.loss_reduction, 2.0, 1.0))
    small = {"noise": NOISE, "n_atoms": 24, "patch": 12, "steps": 20}
    yield from designs("one 96x96, 24 atoms, 20 steps", [image_of(96)], [64], **small)
    yield from designs("four 256x256, defaults", list(SLICES[2:9:2]), [256, 768], noise=NOISE)
