"""Example images for `design`: held out for validation, or cut into fresh crops for training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dlkit.core import checks
from dlkit.core.arrays import Array
from dlkit.inverse.operators import Mask, Operator, Shape

AUGMENTATIONS = {"none": 1, "flips": 4, "flips and turns": 8}  # how many views of each image


@dataclass(frozen=True, eq=False)
class Example:
    """A true image m, where its error counts, and its operator. Some may be a stack."""

    m: Array
    region: Array
    J: Operator

    def part(self, window: tuple[slice, slice]) -> "Example | None":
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
    """Examples to train on, and about a fifth to validate on, cut down to about `pixels`.

    Of fewer than five images, a `local` operator holds out a band across each instead. No side
    of a piece is shorter than `least`.
    """
    pieces: list[Example | None]
    if len(examples) >= 5 or not local:
        held = examples[min(2, max(1, len(examples) - 1)) :: 5]
        pieces = list(held[: max(1 + 3 * local, pixels // held[0].m.size)] if held else [])
        train = [example for example in examples if example not in pieces]
    else:
        bands = [_bands(example, least) for example in examples]
        pieces = [middle for _, middle, _ in bands]
        train = [part for before, _, after in bands for part in (before, after) if part]
    train, held = (
        [part for part in parts if part and min(part.m.shape) >= least] for parts in (train, pieces)
    )
    if not (train and held):
        need = f"two, or one of {3 * least} x {least} pixels" if local else "two"
        raise ValueError(
            f"images has too little to both train and validate on: give at least {need}, with "
            f"no side under {least}, and with data and any region of interest in each part"
        )
    return train, [_busiest(part, pixels // len(held), least) for part in held] if local else held


def draw(
    examples: Sequence[Example], shape: Shape, augmentation: str, random: np.random.Generator
) -> Example:
    """A random crop. Of three, one is taken in proportion to its contrast: blanks teach little."""
    chances = np.array([example.m.size for example in examples], float)
    for _ in range(1000):
        picks = random.choice(len(examples), 3, p=chances / chances.sum())
        crops = [crop for n in picks if (crop := _crop(examples[n], shape, random.integers))]
        weights = np.array([_contrast(crop) for crop in crops])
        if weights.any():
            crop = crops[random.choice(len(crops), p=weights / weights.sum())]
            return crop.view(int(random.integers(AUGMENTATIONS[augmentation])))
    raise ValueError("images are blank wherever they count, so there is nothing to learn")


def stack(examples: Sequence[Example]) -> Example:
    """Examples of one shape and operator, as one."""
    m, regions = zip(*((example.m, example.region) for example in examples), strict=True)
    return Example(np.array(m), np.array(regions), examples[0].J)


def _contrast(example: Example) -> float:
    return float(np.std(example.m[::2, ::2] - example.m[0, 0]) * example.region[::2, ::2].mean())


def _crop(example: Example, shape: Shape, place: Callable[[int], Any]) -> Example | None:
    top, left = (place(side - size + 1) for side, size in zip(example.m.shape, shape, strict=True))
    return example.part((slice(top, top + shape[0]), slice(left, left + shape[1])))


def _bands(example: Example, least: int) -> list[Example | None]:
    """The middle fifth of the longer side, between the parts before and after it."""
    length, across = max(example.m.shape), example.m.shape[1] > example.m.shape[0]
    start = max(0, length - max(length // 5, least)) // 2
    cuts = slice(start), slice(start, length - start), slice(length - start, None)
    return [example.part((slice(None), cut) if across else (cut, slice(None))) for cut in cuts]


def _busiest(example: Example, pixels: int, least: int) -> Example:
    """Of a few crops of about `pixels`, the one with most contrast."""
    short, long = sorted(example.m.shape)
    short = min(short, max(least, int(pixels**0.5)))
    shape = (short, min(long, max(least, pixels // short)))
    shape = shape[::-1] if example.m.shape[0] > example.m.shape[1] else shape
    place = np.random.default_rng(0).integers
    crops = [crop for _ in range(8) if (crop := _crop(example, shape, place))]
    return max(crops, key=_contrast, default=example)
