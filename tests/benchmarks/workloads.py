"""Sparse coding problems on photographs and shapes that no solver was tuned on, and SPAMS."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import skimage
import spams
from harness import THREADS, timed
from threadpoolctl import threadpool_limits

import dlkit as dl


def centred_patches(name, side, count):
    image = skimage.util.img_as_float(getattr(skimage.data, name)())
    grey = skimage.color.rgb2gray(image) if image.ndim == 3 else image
    X = dl.extract_patches(grey, side, count=count, seed=7)
    return X - X.mean(axis=0)


def timed_spams(name, *arguments, patience=0.3, threads=THREADS, **options):
    with threadpool_limits(1, "blas"):  # its threads are OpenMP's; BLAS threads only hinder them
        call = getattr(spams, name)
        return timed(lambda: call(*arguments, numThreads=threads, **options), patience)


@dataclass
class Coding:
    """Patches, atoms learned from others, and a penalty that gives about so many nonzeros."""

    image: str
    side: int
    n_atoms: int
    nonzeros: int
    positive: bool = False

    @cached_property
    def problem(self):
        count = int(np.clip(3e7 / (self.n_atoms * self.nonzeros), 2000, 40_000))
        X, train = np.hsplit(centred_patches(self.image, self.side, count + 8000), [count])
        D = dl.learn(train, self.n_atoms, epochs=0.25).atoms
        penalty = self._penalty(train, D)
        D = dl.learn(train, start=D, penalty=penalty, epochs=1, positive=self.positive).atoms
        return X, D, self._penalty(train, D)

    def _penalty(self, X, D):
        low, high = 1e-3, 1.0
        for _ in range(9):
            middle = np.sqrt(low * high)
            codes = dl.encode(X[:, :200], D, middle, positive=self.positive)
            too_dense = np.count_nonzero(codes) > 200 * self.nonzeros
            low, high = (middle, high) if too_dense else (low, middle)
        return middle

    def __str__(self):
        return f"{self.image}, {self.side}x{self.side}, {self.n_atoms} atoms"


CODING = [
    Coding("coins", 4, 32, 3),
    Coding("page", 5, 50, 4, positive=True),
    Coding("astronaut", 7, 160, 8),
    Coding("moon", 9, 100, 20, positive=True),
    Coding("coffee", 11, 350, 12),
    Coding("rocket", 13, 600, 6, positive=True),
    Coding("immunohistochemistry", 15, 450, 60),
    Coding("hubble_deep_field", 18, 1000, 30, positive=True),
    Coding("astronaut", 20, 1024, 10),
]
