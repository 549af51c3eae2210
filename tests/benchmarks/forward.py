"""Paper D's forward problem against its three targets: python tests/benchmarks/forward.py"""

import time
import tracemalloc

import numpy as np
from scipy.sparse.linalg import splu

import dlkit as dl
from dlkit.core.threads import serial_blas
from dlkit.experiments import scenes
from dlkit.inverse.band import BandSystem
from dlkit.inverse.layout import flatten
from dlkit.inverse.matrices import g_u_matrix
from dlkit.inverse.problem import exact_weights, hessian_times

D = dl.dct_atoms((4, 8), 128)


def pose(J, image):
    return dl.noisy_problem(J, dl.observe(J, image, 0.01), (4, 8), alpha=1e-3, eps=1e-4, beta=5e-3)


def timed(work, repeats):
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return np.median(seconds), result


def solve(name, J, image, target, repeats):
    """From the data to the image, including everything that is set up for a new problem."""
    seconds, result = timed(lambda: dl.reconstruct(pose(J, image), D), repeats)
    print(
        f"{name}: {seconds:.2f} s (target {target} s), {len(result.history) - 1} steps, "
        f"max|g| / alpha = {result.history[-1]:.1e}"
    )


def one_system():
    """Ours is assembled, factorised, and refined to splu's accuracy; splu's matrix is ready."""
    point = dl.reconstruct(pose(dl.Average(4), scenes.cat()[:64, :64]), D).point
    w, r = exact_weights(point), np.random.default_rng(0).standard_normal(point.u.shape)
    H, rhs = g_u_matrix(point, w).tocsc(), flatten(r)
    symmetric = {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0}

    def refined():
        system = BandSystem(point, w)
        du = system.solve(r)
        return flatten(du + system.solve(r - hessian_times(point, w, du)))

    with serial_blas():
        ours, du = timed(refined, 21)
        print(f"64x64 Newton system: {1000 * ours:.1f} ms, residual {abs(H @ du - rhs).max():.0e}")
        for name, options in [
            ("splu", {}),
            ("splu, symmetric mode", {**symmetric, "options": {"SymmetricMode": True}}),
        ]:
            theirs, du = timed(lambda options=options: splu(H, **options).solve(rhs), 1)
            print(
                f"  {name}: {theirs:.2f} s, residual {abs(H @ du - rhs).max():.0e}; "
                f"ours is {theirs / ours:.0f} times as fast (target 200)"
            )


if __name__ == "__main__":
    dl.reconstruct(pose(dl.Average(4), scenes.cat()[:16, :16]), D)  # compile
    solve("256x128, 4x4 means", dl.Average(4), scenes.cat()[:, :128], target=1, repeats=5)
    one_system()
    solve("256x256, blur", dl.Blur(2.0), scenes.cat(), target=15, repeats=1)
    tracemalloc.start()
    dl.reconstruct(pose(dl.Blur(2.0), scenes.cat()), D)
    print(
        f"  peak memory of arrays: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB (target 1000)"
    )
