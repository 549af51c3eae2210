"""Example images for `design`: held out for validation, or cut into fresh crops for training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.inverse.operators import Mask, Operator, Shape

Window = tuple[slice, slice]

AUGMENTATIONS = {"none": 1, "flips": 4, "flips and turns": 8}  # how many views of each image


@dataclass(frozen=True, eq=False)
class Example:
    """A true image m, where its error counts, and its operator. Some may be a stack."""

    m: Array
    region: Array
    J: Operator
    weight: Array | float = 1.0  # makes up for how likely it was to be drawn

    def part(self, window: Window) -> "Example | None":
        """A piece, unless there is nothing in it to measure or to score."""
        J, region = self.J, self.region[window]
        if isinstance(J, Mask):
            if not J.observed[window].any():
                return None
            J = Mask(J.observed[window])
        return Example(self.m[window], region, J) if region.any() else None

    def view(self, number: int) -> "Example":
        """The image flipped or transposed, by the three bits of `number`; J stays as it is."""

        def turned(image: Array) -> Array:
            image = image[:: -1 if number & 1 else 1, :: -1 if number & 2 else 1]
            return checks.for_kernel(
                image.T if number & 4 and len(image) == len(image.T) else image
            )

        return Example(turned(self.m), turned(self.region), self.J)


def checked_images(images: Any) -> list[Array]:
    """A list of grey images, from a list, a stack or one image."""
    if isinstance(images, np.ndarray) and images.ndim == 3 and images.shape[-1] <= 4:
        raise ValueError(f"images has shape {images.shape}; pick one channel of a colour image")
    if isinstance(images, np.ndarray) and images.ndim == 2:
        images = [images]
    if not np.iterable(images) or not (images := list(images)):
        raise ValueError("images must be a list of example images, with at least one in it")
    return [checks.image(f"images[{n}]", image) for n, image in enumerate(images)]


def checked_examples(images: list[Array], regions: Any, J: Operator) -> list[Example]:
    """Each image with its region: `regions` is None, one boolean mask for all, or one for each."""
    if regions is None:
        regions = [np.broadcast_to(True, image.shape) for image in images]
    elif isinstance(regions, np.ndarray) and regions.ndim == 2:
        regions = [regions] * len(images)
    regions = [np.asarray(region) for region in regions]
    shapes = [image.shape for image in images]
    if [region.shape for region in regions] != shapes or any(r.dtype != bool for r in regions):
        raise ValueError("regions must be a boolean mask for each image, of that image's shape")
    for shape in set(shapes):
        J.data_shape(shape)
    return [
        Example(m, region, J) for m, region in zip(images, regions, strict=True) if region.any()
    ]


def split(
    examples: list[Example], local: bool, pixels: int, least: int
) -> tuple[list[Example], list[Example]]:
    """Examples to train on, and up to a fifth of them or about `pixels` to validate on.

    Of a few images, one would speak badly for all, so a `local` operator holds out a piece of each.
    Training keeps the whole image, since nearby crops need the piece's data, but never counts it.
    """
    if not examples:
        raise ValueError("regions is False everywhere, so no error would count")
    if any(min(example.m.shape) < least for example in examples):
        raise ValueError(f"images must have no side shorter than a patch, which is {least} pixels")
    small = min(example.m.size for example in examples) < 6 * least**2
    if len(examples) >= (5 if small else 12) or not local:
        held = examples[2 if len(examples) > 2 else 1 :: 5]
        held = held[: max(4, pixels // held[0].m.size)] if held else []
        train = [example for example in examples if example not in held]
        if local:
            held = [one.part(_window(one, pixels // len(held), least, 0)) or one for one in held]
    else:
        train, held = [], []
        for n, example in enumerate(examples):
            window = _window(example, min(example.m.size // 6, pixels // len(examples)), least, n)
            region = example.region.copy()
            region[window] = False
            train += [Example(example.m, region, example.J)] * bool(region.any())
            held += [piece] if (piece := example.part(window)) else []
    if not (train and held):
        raise ValueError(
            "images has too little to both train and validate on: give more or larger ones, "
            "and at least two for a J of fixed size"
        )
    return train, held


def draw(
    examples: Sequence[Example], shape: Shape, augmentation: str, random: np.random.Generator
) -> Example:
    """A random crop. Of three, one is taken in proportion to its contrast: blanks teach little."""
    chances = np.array([example.m.size for example in examples], float)
    for _ in range(1000):
        picks = random.choice(len(examples), 3, p=chances / chances.sum())
        crops = [
            crop for n in picks if (crop := examples[n].part(_anywhere(examples[n], shape, random)))
        ]
        weights = np.array([_contrast(crop) for crop in crops])
        if weights.any():
            n = random.choice(len(crops), p=weights / weights.sum())
            crop = crops[n].view(int(random.integers(AUGMENTATIONS[augmentation])))
            return replace(crop, weight=weights.mean() / weights[n])
    raise ValueError("images are blank wherever they count, so there is nothing to learn")


def stack(examples: Sequence[Example]) -> Example:
    """Examples of one shape and operator, as one."""
    m, regions, weights = zip(*((one.m, one.region, one.weight) for one in examples), strict=True)
    return Example(np.array(m), np.array(regions), examples[0].J, np.reshape(weights, (-1, 1, 1)))


def _contrast(example: Example) -> float:
    return float(np.std(example.m - example.m[0, 0]) * example.region.mean())


def _anywhere(example: Example, shape: Shape, random: np.random.Generator) -> Window:
    top, left = (random.integers(example.m.shape[axis] - shape[axis] + 1) for axis in (0, 1))
    return slice(top, top + shape[0]), slice(left, left + shape[1])


def _window(example: Example, pixels: int, least: int, seed: int) -> Window:
    """Where to cut about `pixels`: the first of some random places with fair contrast."""
    share = min(1, pixels / example.m.size) ** 0.5
    shape = tuple(max(least, int(share * side)) for side in example.m.shape)
    random = np.random.default_rng(seed)
    windows = [_anywhere(example, shape, random) for _ in range(16)]
    contrasts = np.array([_contrast(part) if (part := example.part(w)) else 0 for w in windows])
    return windows[int(np.argmax(contrasts >= 0.7 * contrasts.max()))]
