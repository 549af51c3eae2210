"""Every public function, on each kind of input that is known to trip such code up."""

import inspect
import multiprocessing
import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import dlkit as dl

# Whole numbers up to 255, which every dtype holds exactly.
IMAGE = np.round(255 * dl.datasets.photograph("camera")[150:186, 230:271])
OTHER = np.abs(IMAGE - 100)
J = dl.Average(2)
DATA, M = np.round(J(IMAGE[:8, :12])), IMAGE[:8, :12]
X = dl.extract_patches(IMAGE, 4, stride=4)
D = np.random.default_rng(0).integers(0, 200, (16, 20)) / 1.0
A = np.random.default_rng(0).integers(0, 3, (20, X.shape[1])) / 1.0
UNIT = dl.dct_atoms(4)
PROBLEM = dl.noisy_problem(J, DATA, 4, alpha=5.0, eps=1.0)


@cache
def saved(name):
    return dl.load(Path(__file__).parent / "saved" / "version-1" / f"{name}.npz")


def method(model, name):
    return lambda **arguments: getattr(saved(model), name)(**arguments)


def solved(pose):
    return lambda **arguments: dl.reconstruct(pose(J, **arguments), UNIT, tolerance=1e-4).image


def fixed(function, *arguments, **options):
    return lambda **others: function(*arguments, **options, **others)


LASSO = {"X": X, "D": D, "penalty": 300.0}
PAIR = {"sources": IMAGE, "targets": OTHER}
EM = {"X": X, "n_atoms": 5, "penalty": 30.0, "rounds": 30}
# The name of a public function, a call to it, and good values for the arguments to spoil.
CALLS = {
    "extract_patches": (dl.extract_patches, {"image": IMAGE, "size": 5, "stride": 3, "count": 9}),
    "assemble_patches": (
        fixed(dl.assemble_patches, shape=IMAGE.shape),
        {"X": X, "size": 4, "stride": 4},
    ),
    "dct_atoms": (dl.dct_atoms, {"size": 3, "n_atoms": 12}),
    "random_atoms": (dl.random_atoms, {"pixels": 3, "n_atoms": 4, "seed": 1}),
    "feature_atoms": (dl.feature_atoms, {"size": 4, "n_atoms": 6, "seed": 1}),
    "encode": (dl.encode, LASSO),
    "omp": (dl.omp, {"X": X, "D": D, "n_nonzero": 3, "tolerance": 9.0}),
    "ista": (
        dl.ista,
        LASSO | {"D": np.eye(16), "penalty": 9.0, "tolerance": 0.01, "max_steps": 99},
    ),
    "ista_steps": (dl.ista_steps, LASSO),
    "active_set_steps": (dl.active_set_steps, {"x": X[:, 0], "D": D, "penalty": 300.0}),
    "lipschitz": (dl.lipschitz, {"D": D}),
    "learn": (dl.learn, {"X": X, "start": D, "penalty": 30.0, "epochs": 2.0, "seed": 1}),
    "learn_steps": (dl.learn_steps, {"X": X, "n_atoms": 5, "batch_size": 50}),
    "take": (lambda count: dl.take(dl.ista_steps(X, D, 1), count)[-1], {"count": 2}),
    "learn_em": (dl.learn_em, EM),
    "learn_gaussian_em": (dl.learn_gaussian_em, EM),
    "em_steps": (dl.em_steps, {"X": X, "start": D, "penalty": 300.0, "sigma1": 9.0}),
    "learn_coupled": (
        dl.learn_coupled,
        PAIR | {"size": 3, "n_atoms": 6, "penalty": 1.0, "count": 200},
    ),
    "learn_multimodal": (dl.learn_multimodal, PAIR | {"seed": 1}),
    "predict coupled": (method("coupled", "predict"), {"source": IMAGE, "penalty": 1.0}),
    "predict": (method("multimodal", "predict"), {"source": IMAGE}),
    "register": (dl.register, {"fixed": IMAGE, "moving": IMAGE[2:, 3:]}),
    "Rigid": (
        lambda **a: dl.Rigid(**a).map_points([1, 2]),
        {"shape": (9, 9), "angle": 3.0, "shift": DATA[0, :2]},
    ),
    "map_points": (method("rigid", "map_points"), {"points": X[:, :2]}),
    "resample": (method("rigid", "resample"), {"moving": IMAGE}),
    "Average": (lambda factor, image: dl.Average(factor)(image), {"factor": 3, "image": IMAGE}),
    "Blur": (lambda width, image: dl.Blur(width)(image), {"width": 1.5, "image": IMAGE}),
    "Mask": (dl.Mask(IMAGE > 50), {"image": IMAGE}),
    "Sensor": (dl.Sensor(J, dl.Saturation(99)), {"image": IMAGE}),
    "Saturation": (lambda level: dl.Saturation(level)(M)[0], {"level": 99.0}),
    "observe": (fixed(dl.observe, J), {"image": IMAGE, "noise": 2.0, "seed": 1}),
    "spline": (fixed(dl.spline, J), {"data": DATA}),
    "tikhonov": (fixed(dl.tikhonov, J), {"data": DATA, "weight": 0.1}),
    "tune_tikhonov": (fixed(dl.tune_tikhonov, J), {"data": DATA, "images": M}),
    "total_variation": (fixed(dl.total_variation, J), {"data": DATA, "weight": 1.0}),
    "noisy_problem": (
        solved(dl.noisy_problem),
        {"data": DATA, "patch": 4, "alpha": 5.0, "eps": 1.0},
    ),
    "noiseless_problem": (solved(dl.noiseless_problem), {"data": DATA, "patch": 4, "eps": 9.0}),
    "reconstruct": (fixed(dl.reconstruct, PROBLEM), {"D": D, "tolerance": 1e-3, "max_steps": 99}),
    "irls_steps": (fixed(dl.irls_steps, PROBLEM), {"D": D}),
    "newton_steps": (fixed(dl.newton_steps, PROBLEM), {"D": D}),
    "sqp_steps": (fixed(dl.sqp_steps, PROBLEM), {"m": M, "D": D, "damping": 1.0, "iterations": 3}),
    "lbfgs_steps": (fixed(dl.lbfgs_steps, PROBLEM), {"m": M, "D": D, "memory": 3}),
    "descent_steps": (fixed(dl.descent_steps, PROBLEM), {"m": M, "D": D}),
    "adam_steps": (fixed(dl.adam_steps, PROBLEM), {"m": M, "D": D, "steps": 2}),
    "train_dictionary": (fixed(dl.train_dictionary, PROBLEM), {"images": M, "D": D, "steps": 1}),
    "design": (
        fixed(dl.design, J=J, patch=4),
        {"images": IMAGE, "noise": 2.0, "n_atoms": 8, "steps": 1},
    ),
    "recover": (method("design-average", "recover"), {"data": DATA}),
    "recover blur": (method("design-blur", "recover"), {"data": M}),
    "psnr": (dl.psnr, {"x": IMAGE, "m": OTHER, "peak": 255.0}),
    "loss_reduction": (dl.loss_reduction, {"before": 2.0, "after": 1.0}),
}
# Bare formulas, which lessons show and solvers call in their loops: NaN goes in, and NaN comes out.
FORMULAS = {
    "soft_threshold": (dl.soft_threshold, {"z": X, "threshold": 9}),
    "lasso_objective": (dl.lasso_objective, LASSO | {"A": A}),
    "duality_gap": (dl.duality_gap, LASSO | {"A": A}),
    "update_atoms": (dl.update_atoms, {"D": D, "AA": np.eye(20) + 1, "AX": D.T}),
    "edge_loss": (lambda x, m: dl.edge_loss(x, m)[1], {"x": IMAGE, "m": OTHER}),
}
EVERYTHING = CALLS | FORMULAS
COSTLY = {"learn_multimodal", "design"}
TESTED_ELSEWHERE = {"read_image", "write_image", "load", "fetch_correlative_pairs"}


def each(names):
    marked = [pytest.param(n, marks=[pytest.mark.slow] * (n in COSTLY)) for n in names]
    return pytest.mark.parametrize("name", marked)


def numbers(result):
    """The heart of a result, as an array."""
    if isinstance(result, Iterator):
        result = dl.take(result, 2)[-1]
    if hasattr(result, "predict"):
        return result.predict(IMAGE) if hasattr(result, "steps") else result.atoms
    for name in ("state", "point", "u", "codes", "atoms", "shift"):
        result = getattr(result, name, result)
    return np.asarray(result, float)


def run(name, **changes):
    function, arguments = EVERYTHING[name]
    return numbers(function(**arguments | changes))


expected = cache(run)


def arrays_of(name):
    return {key: v for key, v in EVERYTHING[name][1].items() if isinstance(v, np.ndarray)}


def test_no_public_function_is_left_out():
    public = {name: getattr(dl, name) for name in dl.__all__ if not name.endswith("Warning")}
    left = {name for name, value in public.items() if not inspect.ismodule(value)} - set(EVERYTHING)
    assert left == TESTED_ELSEWHERE


def laid_out(array, dtype, layout):
    array = array.astype(dtype, order="F" if layout == "F" else "C")
    if layout == "strided":
        array = np.repeat(array[::-1], 2, axis=-1)[::-1][..., ::2]
    array.flags.writeable = False  # so an attempt to change it would raise
    return array


@each([name for name in EVERYTHING if arrays_of(name)])
def test_array_types_and_layouts_change_nothing(name):
    kind = st.tuples(
        st.sampled_from(["u1", "u2", ">u2", "i8", "f2", "f4", ">f8"]),
        st.sampled_from(["C", "F", "strided"]),
    )

    @settings(phases=[Phase.generate], max_examples=1 if name in COSTLY else 5)
    @given(st.fixed_dictionaries(dict.fromkeys(arrays_of(name), kind)))
    def check(kinds):
        found = run(name, **{key: laid_out(v, *kinds[key]) for key, v in arrays_of(name).items()})
        tolerance = 1e-3 if name == "soft_threshold" else 1e-9  # it keeps a float's precision
        assert_allclose(found, expected(name), atol=tolerance * np.abs(expected(name)).max())

    check()


def spoiled(value):
    """Wrong values to put in the place of a good one."""
    if not isinstance(value, np.ndarray):
        return [np.nan, np.inf, "3", [1, 2, 3], 1j, -1, *[2.5] * isinstance(value, int)]
    holed, endless = value.copy(), value.copy()
    holed.flat[-1], endless.flat[0] = np.nan, -np.inf
    masked = np.ma.masked_array(value, np.isnan(holed))
    return [
        holed,
        endless,
        masked,
        value[..., :0],
        value[None, None],
        1j * value,
        "a.png",
        [[1], []],
    ]


# Places in the list above of values that are not wrong after all.
ALLOWED = {"angle": [5], "seed": [3]}
ALLOWED_IN = {"resample": [0, 1]}  # NaN may lie under a mask


@pytest.mark.parametrize("name", CALLS)
def test_a_bad_argument_is_named(name):
    faults = []
    for key, good in CALLS[name][1].items():
        for number, bad in enumerate(spoiled(good)):
            if number in ALLOWED.get(key, []) + ALLOWED_IN.get(name, []):
                continue
            try:
                run(name, **{key: bad})
                faults.append((key, number, "accepted"))
            except Exception as error:
                if not (isinstance(error, ValueError) and key in str(error)):
                    faults.append((key, number, repr(error)[:70]))
    assert not faults, "\n".join(map(str, faults))


@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_passes_nan_on(name):
    for key, good in arrays_of(name).items():
        assert np.isnan(run(name, **{key: spoiled(good)[0]})).any()


# The power of the unit in some arguments, and in the result.
UNITS = {
    "encode": ({"X": 1, "penalty": 1}, 1),
    "omp": ({"X": 1, "tolerance": 1}, 1),
    "ista": ({"X": 1, "penalty": 1}, 1),
    "active_set_steps": ({"x": 1, "penalty": 1}, 1),
    "learn": ({"X": 1, "penalty": 1}, 0),
    "learn_steps": ({"X": 1}, 0),
    "learn_em": ({"X": 1, "penalty": 1}, 0),
    "learn_gaussian_em": ({"X": 1, "penalty": 1}, 0),
    "learn_coupled": ({"sources": 1, "targets": -1}, 0),
    "learn_multimodal": ({"targets": 1}, 1),
    "register": ({"fixed": 1, "moving": -1}, 0),
    "spline": ({"data": 1}, 1),
    "tikhonov": ({"data": 1}, 1),
    "tune_tikhonov": ({"data": 1, "images": 1}, 0),
    "total_variation": ({"data": 1, "weight": 1}, 1),
    "noisy_problem": ({"data": 1, "alpha": 1, "eps": 2}, 1),
    "noiseless_problem": ({"data": 1, "eps": 2}, 1),
    "design": ({"images": 1, "noise": 1}, 0),
}


@each(UNITS)
@pytest.mark.parametrize("unit", [2.0**-40, 2.0**20])
def test_units_change_nothing_but_the_units(name, unit):
    powers, power = UNITS[name]
    found = run(name, **{key: CALLS[name][1][key] * unit**n for key, n in powers.items()})
    assert_allclose(found / unit**power, expected(name), atol=1e-3 * np.abs(expected(name)).max())


@pytest.mark.parametrize(
    "name", ["encode", "ista", "learn", "learn_coupled", "learn_em", "predict coupled"]
)
def test_too_large_a_penalty_is_reported(name):
    with pytest.warns(UserWarning, match="every code is zero.*must be below"):
        run(name, penalty=1e9)


PATTERNS = {
    "blank": lambda i, j: 0.0 * i,
    "constant": lambda i, j: 0.0 * i + 7,
    "one hot pixel": lambda i, j: 1.0 * (i == 0) * (j == 0),
    "ties": lambda i, j: (i + j) % 2 / 1.0,
    "mostly blank": lambda i, j: np.sin(i * j) * (8 * j < j.max()),
    "faint on bright": lambda i, j: 1e6 + 1e-3 * np.sin(i * j),
}


@each([name for name in CALLS if arrays_of(name)])
def test_degenerate_arrays_give_finite_results_or_a_clear_error(name):
    sides = st.sampled_from([1, 2, 11, 16, 33])

    @settings(phases=[Phase.generate], max_examples=6 if name in COSTLY else 10)
    @given(
        st.sampled_from(sorted(arrays_of(name))),
        st.sampled_from(list(PATTERNS)),
        st.none() | st.tuples(sides, sides),
    )
    def check(key, pattern, shape):
        good = arrays_of(name)[key]
        array = PATTERNS[pattern](*np.indices(shape or np.atleast_2d(good).shape))
        changes = {key: array if good.ndim == 2 else array[0]}
        if shape and name in ("learn_coupled", "learn_multimodal"):
            changes = dict.fromkeys(PAIR, array)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # ours; numpy's remain errors
            try:
                assert np.isfinite(run(name, **changes)).all()
            except ValueError as error:
                raised_in = inspect.trace()[-1]
                assert "dlkit" in raised_in.frame.f_globals["__name__"], error
                assert "raise" in raised_in.code_context[0], error

    check()


def run_all():
    return [run(name) for name in EVERYTHING]


@pytest.mark.slow
def test_two_threads_at_once():
    with ThreadPoolExecutor(2) as pool:
        for results in [job.result() for job in [pool.submit(run_all) for _ in range(2)]]:
            for name, result in zip(EVERYTHING, results, strict=True):
                assert_array_equal(result, expected(name), name)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_after_a_fork():
    before = list(map(expected, EVERYTHING))
    child = multiprocessing.get_context("fork").Process(
        target=lambda: list(map(assert_array_equal, run_all(), before)), daemon=True
    )
    child.start()
    child.join(300)
    assert child.exitcode == 0


TOO_LARGE = """
import resource, numpy as np, dlkit as dl
from dlkit.inverse.derivatives import linearise
from dlkit.inverse.matrices import kkt_matrix
from dlkit.inverse.problem import origin

def ones(*shape):
    return np.broadcast_to(1.0, shape)

def posed(side, **options):
    return dl.noisy_problem(dl.Average(4), ones(side, side), 8, alpha=1, eps=1, **options)

huge, photo, J = ones(20_000, 20_000), ones(3000, 4000), dl.Average(4)
jacobians = linearise(origin(posed(32), dl.dct_atoms(8, 256)))
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 300 * 2**20,) * 2)
for number, job in enumerate([
    lambda: dl.extract_patches(huge, 8, count=10),
    lambda: dl.extract_patches(photo, 16),
    lambda: dl.assemble_patches(ones(4, 4), (10**9, 10**9), 2),
    lambda: dl.encode(ones(64, 10**9), np.eye(64), 1),
    lambda: dl.encode(ones(4, 10**6), ones(4, 5000), 1),
    lambda: dl.omp(ones(4, 1), ones(4, 10**4), 1),
    lambda: dl.ista(ones(4, 10**6), ones(4, 5000), 1),
    lambda: dl.learn(ones(4, 9), 10**6),
    lambda: dl.learn(ones(10**6, 2), 5000),
    lambda: dl.dct_atoms(1000, 10),
    lambda: dl.random_atoms(10**6, 5000),
    lambda: dl.feature_atoms(8, 10**9),
    lambda: dl.learn_coupled(np.eye(999), np.eye(999), size=100, count=10**6),
    lambda: dl.learn_multimodal(huge, huge),
    lambda: dl.register(huge, photo),
    lambda: dl.Rigid(huge.shape).resample(np.eye(9)),
    lambda: dl.design([huge], J, noise=0),
    lambda: dl.design([np.eye(99)], J, noise=0, n_atoms=10**6),
    lambda: dl.Blur(1e9)(np.eye(9)),
    lambda: J(huge),
    lambda: dl.tikhonov(dl.Average(10**4), np.eye(9), 1),
    lambda: posed(1000, stride=1),
    lambda: dl.reconstruct(posed(1000), ones(64, 8000)),
    lambda: kkt_matrix(jacobians),
]):
    try:
        job()
        print(number, "was accepted")
    except (ValueError, MemoryError) as error:
        if "the limit is" not in str(error):
            print(number, repr(error))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_too_large_a_job_is_refused_before_it_allocates():
    one_thread = os.environ | {"NUMBA_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    assert (
        subprocess.check_output([sys.executable, "-c", TOO_LARGE], text=True, env=one_thread) == ""
    )
