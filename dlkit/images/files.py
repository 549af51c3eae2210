"""Read an image file as a grey array, and write a result without loss."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile
from numpy.typing import ArrayLike, NDArray

from dlkit.core import checks, limits
from dlkit.core.arrays import Array
from dlkit.core.files import PathLike, checked_path, decoding, replacing
from dlkit.images import formats

TIFF = (".tif", ".tiff")
DECODERS: dict[str, Callable[[BinaryIO], list[formats.Page]]] = {
    ".png": formats.png,
    ".jpg": formats.jpeg,
    ".jpeg": formats.jpeg,
    ".bmp": formats.bmp,
    **dict.fromkeys(TIFF, formats.tiff),
    ".npy": formats.npy,
}
ELSEWHERE = {
    (".nii", ".nii.gz"): "NIfTI: nibabel.load(path).get_fdata()",
    (".dcm", ".dicom", ".ima"): "DICOM: pydicom.dcmread(path).pixel_array",
    (".mat",): "MATLAB's: scipy.io.loadmat(path)[name]",
}
LUMINANCE = (0.2125, 0.7154, 0.0721)  # of red, green and blue, as in scikit-image


def read_image(path: PathLike, *, page: int | None = None, channel: int | None = None) -> Array:
    """A PNG, JPEG, BMP, TIFF or .npy file as an upright 2-D float64 image.

    Integers are scaled to [0, 1] by their type's range, and floats are kept. Colour becomes
    luminance unless `channel` picks one. A stack needs a `page`, and a microscope's channels need
    a `channel`; both count from 0.
    """
    path = checked_path(path)
    suffix = _readable_suffix(path)
    kind = f"a {suffix} image"
    with path.open("rb") as file:
        with decoding(path, kind):
            pages = DECODERS[suffix](file)
        if len(pages) == 1 < len(pages[0].planes) and channel is None:
            page, channel = None, page  # in a stack of nothing but channels, each is a page too
        chosen = pages[_index(path, "page", page, len(pages))]
        limits.pixels(str(path), chosen.shape)
        decode = chosen.planes[0]
        if len(chosen.planes) > 1:
            decode = chosen.planes[_index(path, "channel", channel, len(chosen.planes))]
            channel = None
        with decoding(path, kind):
            pixels = decode()
    return np.ascontiguousarray(_upright(_grey(path, pixels, channel), pixels.orientation))


def write_image(path: PathLike, image: ArrayLike) -> None:
    """Write an image, or a stack with its pages first, as a float TIFF that loses nothing.

    The file has 32-bit floats if they hold every value exactly, and otherwise 64-bit ones.
    """
    path, values = checked_path(path), checks.numeric_array("image", image, 2, 3)
    if path.suffix.lower() not in TIFF:
        raise ValueError(f"path must end in .tif or .tiff, which keep every value, not {path.name}")
    if values.ndim == 3 and values.shape[-1] <= 4:
        raise ValueError(f"image has shape {values.shape}; put its channels first, as pages")
    with np.errstate(over="ignore"):
        short = values.astype(np.float32)
    exact = short if np.array_equal(short, values, equal_nan=True) else values.astype(np.float64)
    with replacing(path) as file:
        tifffile.imwrite(file, exact, photometric="minisblack")


def _readable_suffix(path: Path) -> str:
    for endings, recipe in ELSEWHERE.items():
        if path.name.lower().endswith(endings):
            raise ValueError(f"{path} is {recipe} reads it into an array, which dlkit can use")
    if path.suffix.lower() not in DECODERS:
        raise ValueError(f"path must end in one of {', '.join(DECODERS)}, but is {path}")
    return path.suffix.lower()


def _index(path: Path, name: str, value: int | None, count: int) -> int:
    """A checked page or channel number, which may be left out only if there is no choice."""
    if value is None and count == 1:
        return 0
    if value is None or checks.count(name, value, least=0) >= count:
        choices = f"{count} {name}s; choose one with {name}=0 to {count - 1}"
        raise ValueError(f"{path} has {choices if count > 1 else f'only one {name}, {name}=0'}")
    return int(value)


def _grey(path: Path, pixels: formats.Pixels, channel: int | None) -> Array:
    def plane(number: int) -> Array:
        return _scaled(pixels.samples[..., number], pixels.bits)

    if pixels.samples.dtype.kind == "c":
        raise ValueError(f"{path} holds complex numbers; read it with tifffile, and take a part")
    if channel is None and pixels.meaning == "rgb":
        red, green, blue = LUMINANCE
        return red * plane(0) + green * plane(1) + blue * plane(2)
    if channel is None and pixels.meaning == "cmyk":
        return (1 - plane(3)) * (1 - sum(share * plane(n) for n, share in enumerate(LUMINANCE)))
    if channel is None and pixels.meaning != "channels":
        channel = 0  # any other is alpha
    image = plane(_index(path, "channel", channel, pixels.samples.shape[2]))
    is_negative = pixels.meaning == "negative" and channel == 0 and pixels.samples.dtype.kind != "f"
    return 1 - image if is_negative else image


def _scaled(values: NDArray[Any], bits: int | None) -> Array:
    """Integers as shares of their range. Not 64-bit ones, whose differences would round away."""
    image = np.array(values, np.float64)
    if values.dtype.kind in "iu" and values.itemsize < 8:
        levels = 2 ** (bits or 8 * values.itemsize)
        image += levels // 2 * (values.dtype.kind == "i")
        image /= levels - 1
    return image


def _upright(image: Array, orientation: int) -> Array:
    """Undo one of the eight EXIF orientations."""
    image = image.T if orientation in (5, 6, 7, 8) else image
    image = image[::-1] if orientation in (3, 4, 7, 8) else image
    return image[:, ::-1] if orientation in (2, 3, 6, 7) else image
