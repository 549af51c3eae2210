"""The smoothed forward solve, beside scipy's L-BFGS-B and IRLS with `splu`.

Every solver starts from zero codes and stops at max|g| < TOLERANCE * alpha. That is training's
tolerance: at the 1e-6 of `reconstruct`, rounding stops L-BFGS-B's line search first.
"""

import time

import numpy as np
from harness import alone, peak_megabytes, row, timed
from scipy import optimize, sparse
from scipy.sparse.linalg import splu

import dlkit as dl
from dlkit.core.threads import serial_blas
from dlkit.experiments import scenes
from dlkit.inverse.forward import line_search
from dlkit.inverse.layout import flatten, unflatten
from dlkit.inverse.linear.band import BandSystem
from dlkit.inverse.matrices import g_u_matrix
from dlkit.inverse.problem import (
    Point,
    exact_weights,
    hessian_times,
    irls_weights,
    objective,
    origin,
)

TOLERANCE = 1e-4
CAP = 6.0  # seconds for each peer
MEMORIES = (3, 10)  # of L-BFGS-B
MOST_CODES_FOR_SPLU = 3000  # a factorisation cannot be interrupted, and larger ones take seconds
SYMMETRIC = {
    "permc_spec": "MMD_AT_PLUS_A",
    "diag_pivot_thresh": 0,
    "options": {"SymmetricMode": True},
}


def lbfgsb(problem, D, memory, deadline):
    """The last point that L-BFGS-B tried. In units of alpha, its gtol is our stopping test."""
    point = origin(problem, D)

    def value_and_gradient(u):
        nonlocal point
        point = Point(problem, D, u.reshape(point.u.shape))
        return objective(point) / problem.alpha, point.g.ravel() / problem.alpha

    def watch(intermediate_result):
        if time.perf_counter() > deadline:
            raise StopIteration

    options = {"maxcor": memory, "gtol": TOLERANCE, "ftol": 0, "maxiter": 10**6, "maxfun": 10**6}
    while point.violation >= TOLERANCE and time.perf_counter() < deadline:
        optimize.minimize(
            value_and_gradient,
            point.u.ravel(),
            method="L-BFGS-B",
            jac=True,
            callback=watch,
            options=options,
        )
    return point


def irls_with_splu(problem, D, deadline):
    """Phi' M Phi is assembled once, so a step only changes the diagonal and factorises."""
    point = origin(problem, D)
    fixed = g_u_matrix(point, 0 * point.u).tocsc()
    while point.violation >= TOLERANCE and time.perf_counter() < deadline:
        H = fixed + sparse.diags_array(flatten(irls_weights(point)))
        du = unflatten(splu(H, **SYMMETRIC).solve(-flatten(point.g)), point.u.shape)
        point = Point(problem, D, point.u + line_search(point, du) * du)
    return point


def race(problem, D):
    """The best peer's seconds, and a note. Each peer gets only as long as the best before it."""
    peers = {f"L-BFGS-B, memory {m}": (lbfgsb, m) for m in MEMORIES}
    if origin(problem, D).u.size <= MOST_CODES_FOR_SPLU:
        peers["IRLS with splu"] = (irls_with_splu,)
    best, winner, closest = CAP, None, np.inf
    for name, (solve, *settings) in peers.items():
        start = time.perf_counter()
        violation = solve(problem, D, *settings, start + best).violation
        seconds, closest = time.perf_counter() - start, min(closest, violation)
        if violation < TOLERANCE and seconds < best:
            best, winner = seconds, name
    note = winner or f"no peer finished, so {CAP:g} s counts; the closest was at {closest:.0e}"
    return best, note + ("" if "IRLS with splu" in peers else "; splu not run")


def pose(J, image, patch, stride=None):
    data, beta = dl.observe(J, image, 0.01), 0 if stride else 5e-3
    options = {"alpha": 1e-3, "eps": 1e-4, "beta": beta, "stride": stride, "shape": image.shape}
    return dl.noisy_problem(J, data, patch, **options)


def case(name, J, image, D, patch, stride=None):
    """Our time includes posing the problem and planning its band; the peers are given it ready."""

    def ours():
        return dl.reconstruct(pose(J, image, patch, stride), D, tolerance=TOLERANCE)

    megabytes = peak_megabytes(ours)
    seconds, result = timed(ours)
    assert result.converged
    with serial_blas():  # the threads of BLAS only hinder the peers
        peer, note = race(result.point.problem, D)
    name = "{}x{}, {}, {}x{} atoms".format(*image.shape, name, *D.shape)
    peers = {"the faster peer": peer}
    return row("forward solve", name, seconds, peers=peers, megabytes=megabytes, note=note)


def newton_system():
    """Ours is assembled, factorised, and refined to splu's accuracy; splu's matrix is ready."""
    problem = pose(dl.Average(4), scenes.cat()[:64, :64], (4, 8))
    point = dl.reconstruct(problem, dl.dct_atoms((4, 8), 128)).point
    w, r = exact_weights(point), np.random.default_rng(0).standard_normal(point.u.shape)
    H, rhs = g_u_matrix(point, w).tocsc(), flatten(r)

    def ours():
        system = BandSystem(point, w)
        du = system.solve(r)
        return flatten(du + system.solve(r - hessian_times(point, w, du)))

    runs = timed(ours), timed(lambda: splu(H, **SYMMETRIC).solve(rhs))
    note = "residuals {:.0e} and {:.0e}".format(*(abs(H @ du - rhs).max() for _, du in runs))
    return row(
        "one Newton system",
        "64x64, 4x4 means, 32x128 atoms",
        runs[0][0],
        peers={"splu": runs[1][0]},
        megabytes=peak_megabytes(ours),
        note=note,
    )


def at_the_papers_size(name, J, image):
    D = dl.dct_atoms((4, 8), 128)
    name = "{}x{}, {}, 32x128 atoms".format(*image.shape, name)
    return alone("forward solve to 1e-6", name, lambda: dl.reconstruct(pose(J, image, (4, 8)), D))


def half_of(shape):
    return dl.Mask(np.random.default_rng(0).random(shape) < 0.5)


def rows():
    camera, gravel = (dl.datasets.photograph(name)[100:, 200:] for name in ("camera", "gravel"))
    brick, brain = dl.datasets.photograph("brick"), dl.datasets.mri()[12, 80:, 80:]
    small, large = dl.dct_atoms(5, 49), dl.dct_atoms(6, 100)
    features = dl.feature_atoms(6, 72)
    yield case("3x3 means", dl.Average(3), camera[:30, :36], features, 6)
    yield case("half the pixels", half_of((25, 40)), brain[:25, :40], small, 5)
    yield case("blur 1", dl.Blur(1.0), gravel[:35, :30], small, 5)
    yield case("2x2 means, stride 2", dl.Average(2), brain[:40, :52], features, 6, 2)
    yield case("blur 1.5, stride 2", dl.Blur(1.5), camera[:41, :45], small, 5, 2)
    yield case("3x3 means", dl.Average(3), brick[:150, :120], large, 6)
    yield case("half the pixels", half_of((120, 100)), camera[:120, :100], small, 5)
    yield case("blur 1.5", dl.Blur(1.5), brain[:108, :132], large, 6)
    yield newton_system()
    yield at_the_papers_size("4x4 means", dl.Average(4), scenes.cat()[:, :128])
    yield at_the_papers_size("blur 2", dl.Blur(2.0), scenes.cat())
