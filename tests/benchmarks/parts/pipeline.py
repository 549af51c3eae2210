"""Paper M's whole method as printed, beside the same steps on SPAMS.

The steps are: cut patches, replace half by noise, learn a dictionary, run Algorithm 1 with (M8),
predict an unseen image by (M9), and average its patches. Both libraries see the same patches, in
as many batches of the same size, for as many rounds as dlkit takes to settle.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import spams
from harness import THREADS, peak_megabytes, row, timed
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

import dlkit as dl
from dlkit.multimodal import confidence, em
from dlkit.multimodal.coupled import CoupledDictionary, ssr
from dlkit.multimodal.damage import noise_patches
from dlkit.multimodal.pairs import Scale

STRIDE, NOISE = 2, 0.5


@dataclass
class Job:
    """A pair whose left half is learned from, and whose right half is predicted."""

    name: str
    pair: np.ndarray
    side: int
    n_atoms: int
    count: int
    penalty: float

    def __post_init__(self):
        (source, self.unseen), (target, self.truth) = (np.hsplit(x, 2) for x in self.pair)
        self.known = source, target
        self.mean = np.repeat([[source.mean()], [target.mean()]], self.side**2, axis=0)

    def patches(self, cut):
        X = np.vstack([cut(image) for image in self.known])
        return noise_patches(X, NOISE)[0] - self.mean


def with_dlkit(job):
    X = job.patches(partial(dl.extract_patches, size=job.side, count=job.count))
    fit = dl.learn_em(X, job.n_atoms, job.penalty, mean=job.mean)
    scales = Scale(job.mean[0, 0], 1), Scale(job.mean[-1, 0], 1)
    model = CoupledDictionary(fit.atoms, (job.side, job.side), job.penalty, *scales)
    return model.predict(job.unseen, stride=STRIDE), len(fit.history)


def with_spams(job, rounds, cholesky):
    def cut(image):
        windows = sliding_window_view(image, (job.side, job.side))
        rows, columns = windows.shape[:2]
        chosen = np.random.default_rng(0).choice(rows * columns, job.count, replace=False)
        return windows[np.divmod(chosen, columns)].reshape(job.count, -1).T

    def rebuilt(X, D, penalty, atoms):
        """`atoms` times the codes of X, whose sparsity makes the product quick."""
        X, D = np.asfortranarray(X), np.asfortranarray(D)
        codes = spams.lasso(X, D=D, lambda1=penalty, cholesky=cholesky, numThreads=THREADS)
        return (codes.T @ atoms.T).T

    def train(X, batches, **start):
        fixed = {"batchsize": em.BATCH_SIZE, "numThreads": THREADS, "verbose": False}
        return spams.trainDL(X, lambda1=job.penalty, iter=batches, **start, **fixed)

    X, half = np.asfortranarray(job.patches(cut)), job.side**2
    D, kept = train(X, em.COLD_BATCHES, K=job.n_atoms), np.ones(job.count, bool)
    v = confidence.centred_energy(X + job.mean)
    for _ in range(rounds):
        residuals, before = X - rebuilt(X, D, job.penalty, D), kept
        r = np.vecdot(residuals.T, residuals.T)
        sigma1 = confidence.fit_sigma(v, kept if kept.all() else ~kept, len(X))
        kept = confidence.threshold_rule(r, v, confidence.fit_sigma(r, kept, len(X)), sigma1)
        if np.any(kept != before):
            D = train(np.asfortranarray(X[:, kept]), em.WARM_BATCHES, D=D)

    windows = sliding_window_view(job.unseen - job.mean[0], (job.side, job.side))
    windows = windows[::STRIDE, ::STRIDE]
    patches = rebuilt(windows.reshape(-1, half).T, D[:half], job.penalty / 4, D[half:])
    places = np.arange(job.unseen.size).reshape(job.unseen.shape)
    places = sliding_window_view(places, (job.side, job.side))[::STRIDE, ::STRIDE].ravel()
    guess = np.bincount(places, patches.T.ravel()) / np.bincount(places)
    return guess.reshape(job.unseen.shape) + job.mean[-1]


def case(job):
    megabytes = peak_megabytes(lambda: with_dlkit(job))
    ours, (guess, rounds) = timed(lambda: with_dlkit(job), patience=1)
    with threadpool_limits(1, "blas"):  # its threads are OpenMP's; BLAS threads only hinder them
        runs = [timed(partial(with_spams, job, rounds, cholesky)) for cholesky in (False, True)]
    theirs, other = min(runs, key=lambda run: run[0])
    errors = f"dlkit {ssr(guess, job.truth):.1f}, SPAMS {ssr(other, job.truth):.1f}"
    return row(
        "paper M as printed",
        f"{job.name}, {job.count:,} patches of {job.side}x{job.side}, {job.n_atoms} atoms",
        ours,
        peers={"SPAMS": theirs},
        megabytes=megabytes,
        note=f"{rounds} rounds; SSR: {errors}",
    )


def rows():
    cells = np.array(dl.datasets.microscopy())[:, 7]
    yield case(Job("cells", cells, 10, 100, 4000, 0.1))
    brick, grass = (np.array(dl.datasets.texture_pair(n))[:, :300] for n in ("brick", "grass"))
    yield case(Job("brick", brick, 8, 80, 10_000, 0.25))
    yield case(Job("grass", grass, 12, 150, 6000, 0.35))
