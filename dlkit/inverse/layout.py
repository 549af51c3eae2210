"""How patches make up an image (section 4.1), and the seams between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dlkit.core import checks, limits
from dlkit.core.arrays import Array, Indices
from dlkit.images.patches import PatchGrid, Size, patch_grid
from dlkit.inverse.operators import Shape, picker


@dataclass(frozen=True, eq=False)
class Layout:
    """The linear maps that belong to a grid of patches. Images are flattened row by row."""

    grid: PatchGrid

    @property
    def shape(self) -> tuple[int, int]:
        return self.grid.shape

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def overlapping(self) -> bool:
        """Whether the mean pixel lies in two patches or more."""
        return self.grid.count * self.grid.pixels >= 2 * self.size

    @cached_property
    def places(self) -> Indices:
        """The number of the image's pixel under each pixel of each patch: (pixels, patches)."""
        numbers = np.arange(self.size, dtype=np.float64).reshape(self.shape)
        return self.grid.cut(numbers).astype(np.int64)

    @cached_property
    def P(self) -> sparse.csr_array:
        """Cuts out every patch and stacks them, one after another: (patches * pixels, image)."""
        return picker(flatten(self.places), self.size)

    @cached_property
    def S(self) -> sparse.csr_array:
        """S = (P'P)^-1 P' averages stacked patches into an image; P'P counts each pixel's cover."""
        return self._sharing(flatten(self.places)).T.tocsr()

    @cached_property
    def G(self) -> sparse.csr_array:
        """Differences between neighbouring pixels across the patches' edges: (seams, image)."""
        grid, numbers = self.grid, np.arange(self.size).reshape(self.shape)
        rows = np.union1d(grid.tops[1:], grid.tops[:-1] + grid.size[0])
        columns = np.union1d(grid.lefts[1:], grid.lefts[:-1] + grid.size[1])
        after = np.append(numbers[rows], numbers[:, columns])
        before = np.append(numbers[rows - 1], numbers[:, columns - 1])
        return picker(after, self.size) - picker(before, self.size)

    @cached_property
    def GG(self) -> sparse.csr_array:
        return (self.G.T @ self.G).tocsr()

    def average(self, patches: Array) -> Array:
        """S: from patches (pixels, patches) to an image."""
        return each(self._by_pixel[0], patches).reshape(*patches.shape[:-2], *self.shape)

    def spread(self, image: Array) -> Array:
        """S': from an image to patches (pixels, patches), each pixel shared among its patches."""
        return each(self._by_pixel[1], image).reshape(*image.shape[:-2], *self.places.shape)

    def seam_force(self, image: Array) -> Array:
        """G'G x, the gradient of 1/2 |G x|^2, as an image."""
        return each(self.GG, image).reshape(image.shape)

    @cached_property
    def _by_pixel(self) -> tuple[sparse.csc_array, sparse.csr_array]:
        """S and S' for patches in the order of a (pixels, patches) array, which saves a copy."""
        sharing = self._sharing(self.places.ravel())
        return sharing.T, sharing

    def _sharing(self, places: Indices) -> sparse.csr_array:
        return picker(places, self.size, 1 / np.bincount(places)[places])


def patch_layout(shape: Shape, patch: Size, stride: Size | None = None) -> Layout:
    """Patches of size `patch`, `stride` apart. With no stride they are distinct."""
    patch = checks.pair("patch", patch)
    grid = patch_grid(shape, patch, patch if stride is None else stride)
    if not all(cover.all() for cover in grid.cover()):
        raise ValueError(f"stride {stride} is larger than the patch {patch}, which leaves gaps")
    advice = "use a smaller image or a larger stride"
    limits.values("the patch matrix", (grid.pixels, grid.count), advice, limits.MAX_NONZEROS)
    return Layout(grid)


def synthesize(layout: Layout, D: Array, u: Array) -> Array:
    """x = Phi u = S (I kron D) u: build each patch from its code, then average (section 4.1).

    D is (pixels, atoms), u is (atoms, patches) and x is an image.
    """
    return layout.average(D @ u)


def analyse(layout: Layout, D: Array, image: Array) -> Array:
    """Phi' y: correlate every atom with every patch of an image. Returns (atoms, patches)."""
    return D.T @ layout.spread(image)


def each(matrix: sparse.sparray, images: Array) -> Array:
    """`matrix` times one flattened image, or times each of a stack."""
    return np.ascontiguousarray((matrix @ images.reshape(*images.shape[:-2], -1).T).T)


def flatten(u: NDArray[Any]) -> NDArray[Any]:
    """Codes or patches as the paper's long vector: one patch after another."""
    return u.mT.ravel()


def unflatten(vector: Array, shape: Shape) -> Array:
    """The inverse of `flatten`, for codes of `shape`."""
    return vector.reshape(*shape[:-2], shape[-1], shape[-2]).mT
