"""How patches make up an image (section 4.1), and the seams between them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from dlkit.core import checks
from dlkit.core.arrays import Array, Indices
from dlkit.images.patches import PatchGrid, Size, patch_grid
from dlkit.inverse.operators import Shape


@dataclass(frozen=True, eq=False)
class Layout:
    """The linear maps that belong to a grid of patches. Images are flattened row by row."""

    grid: PatchGrid

    @property
    def shape(self) -> tuple[int, int]:
        return self.grid.shape

    @cached_property
    def P(self) -> sparse.csr_array:
        """Cuts out every patch and stacks them, one after another: (patches * pixels, image)."""
        numbers = np.arange(self.shape[0] * self.shape[1], dtype=np.float64)
        chosen = flatten(self.grid.cut(numbers.reshape(self.shape))).astype(np.int64)
        return sparse.eye_array(len(numbers), format="csr")[chosen]

    @cached_property
    def S(self) -> sparse.csr_array:
        """S = (P'P)^-1 P' averages stacked patches into an image; P'P counts each pixel's cover."""
        return (sparse.diags_array(1 / np.outer(*self.grid.cover()).ravel()) @ self.P.T).tocsr()

    @cached_property
    def G(self) -> sparse.csr_array:
        """Differences between neighbouring pixels across the patches' edges: (seams, image)."""
        (tops, lefts), (height, width) = (self.grid.tops, self.grid.lefts), self.grid.size
        rows, columns = (
            np.union1d(tops[1:], tops[:-1] + height),
            np.union1d(lefts[1:], lefts[:-1] + width),
        )
        return differences(self.shape, rows, columns)

    def average(self, patches: Array) -> Array:
        """S: from patches (pixels, patches) to an image."""
        return each(self.S, patches.mT).reshape(*patches.shape[:-2], *self.shape)

    def spread(self, image: Array) -> Array:
        """S': from an image to patches (pixels, patches), each pixel shared among its patches."""
        return each(self._S_transposed, image).reshape(*image.shape[:-2], -1, self.grid.pixels).mT

    def seam_force(self, image: Array) -> Array:
        """G'G x, the gradient of 1/2 |G x|^2, as an image."""
        return each(self._GG, image).reshape(image.shape)

    @cached_property
    def _S_transposed(self) -> sparse.csr_array:
        return self.S.T.tocsr()

    @cached_property
    def _GG(self) -> sparse.csr_array:
        return (self.G.T @ self.G).tocsr()


def patch_layout(shape: Shape, patch: Size, stride: Size | None = None) -> Layout:
    """Patches of size `patch`, `stride` apart. With no stride they are distinct."""
    patch = checks.pair("patch", patch)
    grid = patch_grid(shape, patch, patch if stride is None else stride)
    if not all(cover.all() for cover in grid.cover()):
        raise ValueError(f"stride {stride} is larger than the patch {patch}, which leaves gaps")
    return Layout(grid)


def synthesize(layout: Layout, D: Array, u: Array) -> Array:
    """x = Phi u = S (I kron D) u: build each patch from its code, then average (section 4.1).

    D is (pixels, atoms), u is (atoms, patches) and x is an image.
    """
    return layout.average(D @ u)


def analyse(layout: Layout, D: Array, image: Array) -> Array:
    """Phi' y: correlate every atom with every patch of an image. Returns (atoms, patches)."""
    return D.T @ layout.spread(image)


def differences(shape: Shape, rows: Indices, columns: Indices) -> sparse.csr_array:
    """Each pixel of `rows` minus the one above it, then each of `columns` minus its left one."""
    down, across = (sparse.eye_array(side, format="csr") for side in shape)
    vertical = sparse.kron(down[rows] - down[rows - 1], across, format="csr")
    horizontal = sparse.kron(down, across[columns] - across[columns - 1], format="csr")
    return sparse.vstack([vertical, horizontal], format="csr")


def each(matrix: sparse.csr_array, images: Array) -> Array:
    """`matrix` times one flattened image, or times each of a stack."""
    return (matrix @ images.reshape(*images.shape[:-2], -1).T).T


def flatten(u: Array) -> Array:
    """Codes or patches as the paper's long vector: one patch after another."""
    return u.mT.ravel()


def unflatten(vector: Array, shape: Shape) -> Array:
    """The inverse of `flatten`, for codes of `shape`."""
    return vector.reshape(*shape[:-2], shape[-1], shape[-2]).mT
