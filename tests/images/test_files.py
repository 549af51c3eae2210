import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageOps
from skimage.color import rgb2gray

import dlkit as dl

FORMATS = Path(__file__).parents[3] / "shared" / "formats"
RANDOM = np.random.default_rng(0)
DEEP = RANDOM.integers(2**16, size=(20, 35, 4), dtype=np.uint16)
GREY16, RGB16, BYTES = DEEP[..., 0].copy(), DEEP[..., :3].copy(), DEEP.astype(np.uint8)
GREY, RGB, FLOATS = BYTES[..., 0].copy(), BYTES[..., :3].copy(), RANDOM.normal(size=(20, 35))
PALETTE = Image.fromarray(RGB).quantize(16)
STACK = RANDOM.integers(2**16, size=(2, 3, 4, 6, 7), dtype=np.uint16)  # time, depth, channel
FLAT = np.full((16, 16, 3), (200, 100, 50), np.uint8)


def pillow(image, **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    return lambda path: image.save(path, **options)


def png(array):
    return lambda path: path.write_bytes(imagecodecs.png_encode(array.copy()))


def tiff(array, **options):
    return lambda path: tifffile.imwrite(path, array, **options)


def npy(array):
    return lambda path: np.save(path, array)


def twelve_bit(path):
    """Two pixels in three bytes, as some cameras pack them."""
    tifffile.imwrite(path, np.array([[0xFF, 0xF8, 0x00]], np.uint8))
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[0].tags["BitsPerSample"].overwrite(12)
        file.pages[0].tags["ImageWidth"].overwrite(2)


def with_thumbnail(path):
    with tifffile.TiffWriter(path) as file:
        file.write(GREY, metadata=None)
        file.write(GREY[::3, ::5], metadata=None, subfiletype=1)


ORDINARY = {
    "grey.png": (pillow(GREY), GREY / 255),
    "1-bit.png": (pillow(GREY > 99), GREY > 99),
    "16-bit.png": (png(GREY16), GREY16 / 65535),
    "16-bit colour.png": (png(RGB16), rgb2gray(RGB16)),
    "16-bit alpha.png": (png(DEEP), rgb2gray(RGB16)),
    "grey and alpha.png": (png(BYTES[..., :2]), GREY / 255),
    "palette.png": (pillow(PALETTE, transparency=3), rgb2gray(PALETTE.convert("RGB"))),
    "Zellen µm 細胞 [1] 100%.v2.PNG": (pillow(RGB), rgb2gray(RGB)),
    "colour.bmp": (pillow(RGB), rgb2gray(RGB)),
    "1-bit.bmp": (pillow(GREY > 99), GREY > 99),
    "palette.BMP": (pillow(PALETTE), rgb2gray(PALETTE.convert("RGB"))),
    "lzw 細胞.TIF": (tiff(GREY16, compression="lzw", predictor=True), GREY16 / 65535),
    "tiled.tiff": (tiff(RGB16, tile=(16, 16), compression="zlib"), rgb2gray(RGB16)),
    "planar.tif": (tiff(RGB.transpose(2, 0, 1), photometric="rgb", planarconfig=2), rgb2gray(RGB)),
    "big-endian.tif": (tiff(GREY16, byteorder=">", bigtiff=True), GREY16 / 65535),
    "signed.tif": (tiff((GREY16 - 32768.0).astype(np.int16)), GREY16 / 65535),
    "float.tif": (tiff(FLOATS.astype(np.float32)), FLOATS.astype(np.float32)),
    "12-bit.tif": (twelve_bit, [[1, 2048 / 4095]]),
    "fax.tif": (pillow(GREY > 99, compression="group4"), GREY > 99),
    "min-is-white.tif": (tiff(GREY, photometric="miniswhite"), 1 - GREY / 255),
    "1-bit min-is-white.tif": (tiff(GREY > 99, photometric="miniswhite"), GREY <= 99),
    "palette.tif": (pillow(PALETTE), rgb2gray(PALETTE.convert("RGB"))),
    "alpha.tif": (pillow(BYTES), rgb2gray(RGB)),
    "grey and alpha.tif": (pillow(BYTES[..., :2].copy()), GREY / 255),
    "cmyk.tif": (pillow(Image.fromarray(RGB).convert("CMYK")), rgb2gray(RGB)),
    "thumbnail.tif": (with_thumbnail, GREY / 255),
    "one page.tif": (tiff(GREY[None, None]), GREY / 255),
    "float.npy": (npy(np.asfortranarray(FLOATS).astype(">f8")), FLOATS),
    "colour.npy": (npy(RGB), rgb2gray(RGB)),
    "counts.npy": (npy(GREY.astype(np.int64)), GREY),
}
LOSSY = {
    "photo.JPG": pillow(FLAT),
    "progressive.jpeg": pillow(FLAT, progressive=True),
    "cmyk.jpg": pillow(Image.fromarray(FLAT).convert("CMYK")),
    "jpeg.tif": tiff(FLAT, compression="jpeg"),
}


@pytest.mark.parametrize("name", [*ORDINARY, *LOSSY])
def test_ordinary_files(name, tmp_path):
    write, expected = ORDINARY.get(name) or (LOSSY[name], rgb2gray(FLAT))
    write(tmp_path / name)
    image = dl.read_image(str(tmp_path / name))
    assert type(image) is np.ndarray and image.dtype == np.float64 and image.flags.writeable
    np.testing.assert_allclose(image, expected, rtol=0, atol=0.01 if name in LOSSY else 1e-15)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_undone(orientation, suffix, tmp_path):
    exif, path = Image.Exif(), tmp_path / f"turned{suffix}"
    exif[274] = orientation
    Image.fromarray(GREY).save(path, exif=exif)
    with path.open("rb") as file:
        expected = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    assert expected.shape == ((35, 20) if orientation > 4 else (20, 35))
    assert np.array_equal(dl.read_image(path), expected / 255)


@pytest.mark.parametrize(
    "write",
    [
        tiff(STACK, imagej=True, metadata={"axes": "TZCYX"}),
        tiff(STACK, imagej=True, truncate=True, byteorder=">", metadata={"axes": "TZCYX"}),
        tiff(STACK.swapaxes(1, 2), ome=True, photometric=1, metadata={"axes": "TCZYX"}),
        tiff(np.moveaxis(STACK, 2, -1), photometric=1, planarconfig=1, compression="lzw"),
    ],
    ids=["ImageJ", "ImageJ with one listed page", "OME", "samples"],
)
def test_hyperstacks(write, tmp_path):
    write(path := tmp_path / "cells.tif")
    for page, channel in np.ndindex(6, 4):
        expected = STACK.reshape(6, 4, 6, 7)[page, channel] / 65535
        assert np.array_equal(dl.read_image(path, page=page, channel=channel), expected)
    for choice, message in [
        ({"channel": 0}, "6 pages"),
        ({"page": 6, "channel": 0}, "page=0 to 5"),
        ({"page": 0}, "4 channels"),
        ({"page": -1}, "page must be"),
        ({"page": 0, "channel": "red"}, "channel must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            dl.read_image(path, **choice)


@pytest.mark.parametrize("metadata", [None, {}])
def test_pages_of_different_shapes_keep_their_order(metadata, tmp_path):
    pages = [GREY, GREY[::2, ::2], GREY[::-1]]
    for page in pages:
        tifffile.imwrite(tmp_path / "a.tif", page, append=True, metadata=metadata)
    for number, page in enumerate(pages):
        assert np.array_equal(dl.read_image(tmp_path / "a.tif", page=number), page / 255)


def test_a_channel_of_a_colour_image(tmp_path):
    png(DEEP)(tmp_path / "a.png")
    for channel in range(4):
        image = dl.read_image(tmp_path / "a.png", channel=channel)
        assert np.array_equal(image, DEEP[..., channel] / 65535)


CUT = {name: ORDINARY[name][0] for name in ["grey.png", "colour.bmp", "tiled.tiff", "float.npy"]}
CUT["a.jpg"] = pillow(RGB)
CUT["stack.tif"] = pillow(GREY, save_all=True, append_images=[Image.fromarray(GREY)])
CUT["imagej.tif"] = tiff(STACK[0, :, 0], imagej=True, metadata={"axes": "ZYX"})
CUT["long.tif"] = tiff(STACK[0, :, 0], imagej=True, truncate=True, metadata={"axes": "ZYX"})


@pytest.mark.parametrize("name", CUT)
def test_a_cut_off_file_is_refused(name, tmp_path):
    CUT[name](path := tmp_path / name)
    whole = path.read_bytes()
    for length in np.linspace(0, len(whole) - 40, 25).astype(int):
        (cut := tmp_path / f"{length}{name}").write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cut off" if length else "empty"):
            dl.read_image(cut, page=0)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.nii.gz", "nibabel"),
        ("a.DCM", "pydicom"),
        ("a.mat", "scipy.io.loadmat"),
        ("a.czi", r"\.png"),
        ("a.png", r"not a \.png image"),
        ("", "folder"),
    ],
)
def test_other_files_are_explained(name, message, tmp_path):
    if name:
        (tmp_path / name).write_text("some words")
    with pytest.raises(ValueError, match=message):
        dl.read_image(tmp_path / name)


def test_missing_pickled_and_enormous_files(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        dl.read_image(tmp_path / "absent.png")
    np.save(tmp_path / "objects.npy", np.array([[{}]]))
    with pytest.raises(ValueError, match="objects"):
        dl.read_image(tmp_path / "objects.npy")
    pillow(GREY)(path := tmp_path / "a.bmp")
    whole = path.read_bytes()
    path.write_bytes(whole[:18] + struct.pack("<ii", 50_000, 50_000) + whole[26:])
    with pytest.raises(ValueError, match="limit"):
        dl.read_image(path)


@settings(max_examples=40)
@given(
    arrays(
        st.sampled_from(["f8", ">f8", "f4", "u2", "i4", "?"]), array_shapes(min_dims=2, max_dims=2)
    )
)
def test_writing_loses_nothing(tmp_path_factory, image):
    dl.write_image(path := tmp_path_factory.getbasetemp() / "résultat.TIFF", image)
    assert np.array_equal(dl.read_image(path), image, equal_nan=True)


def test_writing_stacks_and_refusing_the_rest(tmp_path):
    dl.write_image(tmp_path / "a.tif", STACK[0, :, 0])
    assert np.array_equal(dl.read_image(tmp_path / "a.tif", page=2), STACK[0, 2, 0])
    for name, image in [("b.png", GREY), ("b.tif", RGB), ("b.tif", 1j * GREY), ("b.tif", [1])]:
        with pytest.raises(ValueError, match=r"^(path|image)"):
            dl.write_image(tmp_path / name, image)
    assert [path.name for path in tmp_path.iterdir()] == ["a.tif"]


@pytest.mark.skipif(not FORMATS.is_dir(), reason="needs other programs' sample files")
def test_files_from_other_programs():
    for path in sorted(set(FORMATS.iterdir()) - set(FORMATS.glob("*.npy"))):
        with Image.open(path) as image:
            for page in range(getattr(image, "n_frames", 1)):
                image.seek(page)
                upright = ImageOps.exif_transpose(image)
                if image.mode[0] in "IF":
                    expected = np.asarray(upright) / (1 if image.mode == "F" else 65535)
                else:
                    expected = rgb2gray(np.asarray(upright.convert("RGBA"))[..., :3])
                tolerance = 1 / 255 if path.name == "basn2c16.png" else 1e-12  # Pillow's 8 bits
                assert np.abs(dl.read_image(path, page=page) - expected).max() < tolerance, path
