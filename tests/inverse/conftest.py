from types import SimpleNamespace

import numpy as np
import pytest

import dlkit as dl
from dlkit.inverse.problem import Point

# name: operator, image shape, examples, patch, stride, beta
SETTINGS = {
    "overlapping": (dl.Average(2), (6, 6), (2,), 3, 1, 0.0),
    "seams": (dl.Average(2), (4, 12), (2,), (2, 4), None, 0.3),
    "ragged": (dl.Average(3), (7, 5), (), (3, 2), None, 0.1),
    "mask": (dl.Mask(np.arange(24).reshape(6, 4) % 5 < 2), (6, 4), (2,), (3, 2), None, 0.2),
    "blur": (dl.Blur(0.5), (4, 6), (), (2, 3), None, 0.05),
}


def make_case(name, noiseless):
    """A small problem, its true images, and a random point that satisfies no constraint."""
    J, shape, examples, patch, stride, beta = SETTINGS[name]
    random = np.random.default_rng(0)
    m = random.random((*examples, *shape))
    options = {"eps": 0.05, "beta": beta, "stride": stride, "shape": shape}
    if noiseless:
        problem = dl.noiseless_problem(J, J(m), patch, **options)
    else:
        problem = dl.noisy_problem(J, dl.observe(J, m, 0.01), patch, alpha=0.05, **options)
    grid = problem.layout.grid
    D = dl.random_atoms(grid.pixels, 11, seed=1)
    u = 0.3 * random.standard_normal((*examples, 11, grid.count))
    xi = random.standard_normal(problem.data.shape) if noiseless else 0.0
    return SimpleNamespace(problem=problem, m=m, D=D, point=Point(problem, D, u, xi), random=random)


@pytest.fixture(params=SETTINGS)
def noisy(request):
    return make_case(request.param, noiseless=False)


@pytest.fixture(params=SETTINGS)
def noiseless(request):
    return make_case(request.param, noiseless=True)


@pytest.fixture(params=[(name, kind) for name in SETTINGS for kind in (False, True)], ids=str)
def case(request):
    return make_case(*request.param)


@pytest.fixture
def derivative():
    """The derivative at 0 of a function of one number, by central differences."""
    return lambda function, h=1e-5: (function(h) - function(-h)) / (2 * h)
