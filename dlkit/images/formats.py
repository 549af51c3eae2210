"""One decoder for each file format. Each lists a file's pages, and decodes one only when asked."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import BmpImagePlugin, ImageFile, JpegImagePlugin, PngImagePlugin
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

ORIENTATION = 274  # the tag's number, in TIFF and in EXIF


@dataclass(frozen=True, eq=False)
class Pixels:
    """Stored samples, (rows, columns, samples), and what they mean."""

    samples: NDArray[Any]
    meaning: str  # "grey", "negative", "rgb" or "cmyk", each perhaps with alpha; or "channels"
    orientation: int = 1
    bits: int | None = None  # where that is fewer than the dtype holds


@dataclass(frozen=True)
class Page:
    """One picture of a file. It has several `planes` if its channels are stored apart."""

    shape: tuple[int, ...]
    planes: list[Callable[[], Pixels]]


def png(file: BinaryIO) -> list[Page]:
    header = PngImagePlugin.PngImageFile(file)

    def decode() -> Pixels:
        orientation = header.getexif().get(ORIENTATION, 1)
        file.seek(0)
        return _plain(imagecodecs.png_decode(file.read()), orientation)  # Pillow drops to 8 bits

    return [Page(header.size[::-1], [decode])]


def _pillow(decoder: type[ImageFile.ImageFile], file: BinaryIO) -> list[Page]:
    image = decoder(file)

    def decode() -> Pixels:
        samples = np.asarray(image.convert("L" if image.mode in ("1", "L") else "RGB"))
        return _plain(samples, image.getexif().get(ORIENTATION, 1))

    return [Page(image.size[::-1], [decode])]


jpeg = partial(_pillow, JpegImagePlugin.JpegImageFile)
bmp = partial(_pillow, BmpImagePlugin.BmpImageFile)


def npy(file: BinaryIO) -> list[Page]:
    """A last axis of at most four holds samples, and axes before the rows hold pages."""
    array: NDArray[Any] = np.lib.format.open_memmap(file.name, "r")
    if array.ndim < 2 or array.size == 0 or array.dtype.kind not in "biuf":
        raise ValueError(f"it holds {array.dtype} of shape {array.shape}")
    array = array if array.ndim > 2 and array.shape[-1] <= 4 else array[..., None]

    def decode(index: tuple[int, ...]) -> Pixels:
        return Pixels(array[index], "channels") if array.shape[-1] == 2 else _plain(array[index])

    return [Page(array.shape[-3:-1], [partial(decode, n)]) for n in np.ndindex(array.shape[:-3])]


def tiff(file: BinaryIO) -> list[Page]:
    """Every picture but the thumbnails, in the file's order."""
    tiff = tifffile.TiffFile(file)
    _check_whole(tiff)
    if tiff.series[0].kind == "generic":  # such series regroup the pages by their shapes
        pages = [page.aspage() for page in tiff.pages]
        pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
        return [_tiff_page(page, [page.asarray]) for page in pages]
    series = [each for each in tiff.series if not each.keyframe.is_reduced] or tiff.series
    return [page for each in series for page in _series_pages(tiff, each)]


def _plain(samples: NDArray[Any], orientation: int = 1) -> Pixels:
    samples = np.atleast_3d(samples)
    return Pixels(samples, "rgb" if samples.shape[2] >= 3 else "grey", orientation)


def _check_whole(tiff: tifffile.TiffFile) -> None:
    """tifffile only logs that a stack ends early, and then offers the pages that remain."""
    last, file = tiff.pages[len(tiff.pages) - 1], tiff.filehandle
    end = max(map(sum, zip(last.dataoffsets, last.databytecounts, strict=False)))
    file.seek(tiff.pages.next_page_offset or 0)
    has_next = any(file.read(tiff.tiff.offsetsize))
    # ImageJ lists only the first page of a long stack, and the others follow that page's data.
    has_unlisted = (tiff.imagej_metadata or {}).get("images", 1) > len(tiff.pages)
    is_partial = has_unlisted and last.offset < end < file.size and tiff.series[0].kind != "imagej"
    if has_next or end > file.size or is_partial:
        raise ValueError("it ends before its last page does")


def _series_pages(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> list[Page]:
    """The pages of an ImageJ, OME or other series, each with its channels."""
    key = series.keyframe

    def read(number: int) -> NDArray[Any]:
        if series.is_truncated and series.dataoffset:  # a long stack may list only its first page
            start = series.dataoffset + number * key.nbytes
            return tiff.filehandle.read_array(tiff.byteorder + series.dtype.char, key.size, start)
        return tiff.asarray(number, series=series)

    numbers, before = np.arange(series.size // key.size), series.axes.find("C")
    outer, channels = math.prod(series.shape[:before]), series.shape[before]
    if before < 0 or outer * channels > len(numbers):  # any channels are samples of one page
        outer, channels = 1, 1
    table = numbers.reshape(outer, channels, -1).swapaxes(1, 2).reshape(-1, channels)
    return [_tiff_page(key, [partial(read, int(n)) for n in row]) for row in table]


def _tiff_page(key: tifffile.TiffPage, planes: list[Callable[[], NDArray[Any]]]) -> Page:
    shape = (key.imagelength, key.imagewidth)
    return Page(shape, [partial(_tiff_pixels, key, read) for read in planes])


def _tiff_pixels(key: tifffile.TiffPage, read: Callable[[], NDArray[Any]]) -> Pixels:
    stored = np.moveaxis(read().reshape(key.shaped), 0, -1)  # samples may come first or last
    samples = stored.reshape(key.imagelength, key.imagewidth, key.samplesperpixel)
    orientation = key.tags.valueof(ORIENTATION, 1)
    if key.photometric == PHOTOMETRIC.PALETTE and key.colormap is not None:
        # Writers widen 8-bit colours by 256 or by 257; the high byte is right for both.
        colours = (key.colormap >> 8).astype(np.uint8) if key.bitspersample <= 8 else key.colormap
        return Pixels(colours.T[samples[..., 0].astype(np.uint16)], "rgb", orientation)
    bits = key.bitspersample if isinstance(key.bitspersample, int) else None
    return Pixels(samples, _tiff_meaning(key), orientation, bits)


def _tiff_meaning(key: tifffile.TiffPage) -> str:
    is_jpeg = key.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)  # decoded from YCbCr to RGB
    if key.photometric == PHOTOMETRIC.RGB or (key.photometric == PHOTOMETRIC.YCBCR and is_jpeg):
        return "rgb" if key.samplesperpixel >= 3 else "channels"
    if key.photometric == PHOTOMETRIC.SEPARATED and key.samplesperpixel >= 4:
        return "cmyk"
    alphas = sum(extra != EXTRASAMPLE.UNSPECIFIED for extra in key.extrasamples)
    if key.samplesperpixel - alphas > 1:
        return "channels"
    return "negative" if key.photometric == PHOTOMETRIC.MINISWHITE else "grey"
