"""Still images and stacks of them, in their stored type and channel count."""

import contextlib
import io
import itertools
import logging
import math
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import simplejpeg
from natsort import natsorted, ns
from PIL import ExifTags, Image

from tcoot_jax.errors import InputError
from tcoot_jax.io.pixels import Bitmap, as_bitmap, check_size

JPEG_SUFFIXES = {".jpg", ".jpeg"}
TIFF_SUFFIXES = {".tif", ".tiff"}
SUFFIXES = JPEG_SUFFIXES | TIFF_SUFFIXES | {".png", ".bmp", ".pgm", ".ppm", ".webp", ".npy"}

MOST_STRAYS = 5

_NUMBER = re.compile(r"\d+(\.\d+)?")
_DOTTED = re.compile(r"\d+(?:\.\d+)*")
_PADDING = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_ORIENTATIONS = {2: (0, -1), 3: (2, 1), 4: (2, -1), 5: (3, -1), 6: (3, 1), 7: (1, -1), 8: (1, 1)}
"""For each EXIF code: the quarter turns anticlockwise, and then −1 for a mirror."""

# They log what is also raised here, and harmless oddities once for every frame.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def list_images(folder: Path) -> list[Path]:
    """The frames in a folder, in the order of their numbers. Stray files are passed over."""
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and not path.is_dir()
    ]
    arrays = [path for path in paths if path.suffix.lower() == ".npy"]
    images = [path for path in paths if path.suffix.lower() != ".npy"]
    # Arrays that lie beside images are notes on them, unless the images are a few strays.
    paths = _series(arrays if _are_strays(len(images), _groups(arrays)[0]) else images)
    if all(_NUMBER.fullmatch(path.stem) for path in paths):  # perhaps timestamps
        return sorted(paths, key=lambda path: Decimal(path.stem))
    stems = dict(zip(paths, _with_even_decimals([path.stem for path in paths]), strict=True))
    return natsorted(paths, key=stems.__getitem__, alg=ns.IGNORECASE)


def _with_even_decimals(stems: list[str]) -> list[str]:
    """Give all numbers as many decimal places, so that 0.25 sorts before 0.5."""
    numbers = [_DOTTED.findall(stem) for stem in stems]
    for column in itertools.zip_longest(*numbers, fillvalue=""):
        # Decimals of varying length have no final 0, so `cam1.9` and `cam1.10` count frames.
        fractions = {number.partition(".")[2] for number in column} - {""}
        if len(set(map(len, fractions))) > 1 and any(re.search(r"\d0$", f) for f in fractions):
            return stems
    places = max((len(each.partition(".")[2]) for row in numbers for each in row), default=0)

    def even(number: re.Match[str]) -> str:
        whole, _, fraction = number[0].partition(".")
        return number[0] if "." in fraction else f"{whole}.{fraction.ljust(places, '0')}"

    return [_DOTTED.sub(even, stem) for stem in stems] if places else stems


def _groups(paths: list[Path]) -> list[list[Path]]:
    """The files whose names differ only in their numbers, with the largest group first."""
    groups = defaultdict(list)
    for path in sorted(paths):
        groups[_NUMBER.sub("0", path.stem.lower())].append(path)
    return sorted(groups.values(), key=len, reverse=True) or [[]]


def _are_strays(count: int, series: list[Path]) -> bool:
    return count <= min(MOST_STRAYS, len(series) / 2)


def _series(paths: list[Path]) -> list[Path]:
    """The frames, without a preview or a plot."""
    paths = [path for path in paths if _NUMBER.search(path.stem)] or paths
    main, *others = _groups(paths)
    if _are_strays(len(paths) - len(main), main):
        return main
    if len(main) > 1 and 4 * len(main) >= len(paths):
        raise InputError(
            f"{main[0].parent}: {main[0].name} and {others[0][0].name} belong to different"
            " series of images; give each its own folder"
        )
    return paths  # names with no common form, such as a number and a hash


def read_image(path: Path) -> Bitmap:
    """Read one grey or RGB image, upright and without any alpha channel."""
    with _reading(str(path)):
        suffix = path.suffix.lower()
        if suffix == ".npy":
            return as_bitmap(np.load(path, mmap_mode="r")).copy()
        if suffix in TIFF_SUFFIXES:
            import tifffile

            with tifffile.TiffFile(path) as file:
                return _tiff_page(file.pages.first)
        data = path.read_bytes()
        return _jpeg(data) if simplejpeg.is_jpeg(data) else _other(data)


def read_pages(path: Path, start: int = 0) -> Iterator[Bitmap]:
    """Read the images of a multi-page TIFF, one at a time."""
    import tifffile

    with _reading(str(path)):
        file: Any = tifffile.TiffFile(path)
    with file:
        number = 0
        pages = (page for page in file.pages if not page.is_reduced)  # not thumbnails
        while True:
            with _reading(f"{path}, frame {number}"):
                if (page := next(pages, None)) is None:
                    # The library only logs it when the chain of pages runs off the file's end.
                    file.filehandle.seek(file.pages.next_page_offset or 0)
                    if file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
                        raise ValueError("the file is cut short")
                    if number < (file.imagej_metadata or {}).get("images", 0):
                        raise ValueError("ImageJ gave it no page; save the stack as a BigTIFF")
                    return
                pixels = _tiff_page(page) if number >= start else None
            if pixels is not None:
                yield pixels
            number += 1


def stack_shape(path: Path) -> tuple[int, ...]:
    with _reading(str(path)), path.open("rb") as file:
        return _npy_header(file)[0]


def read_stack(path: Path, start: int = 0) -> Iterator[np.ndarray]:
    """Read the frames of a .npy file one at a time, as far as it goes."""
    with path.open("rb") as file:
        (length, *shape), by_column, dtype = _npy_header(file)
        size = math.prod(shape) * dtype.itemsize
        file.seek(start * size, io.SEEK_CUR)
        for number in range(start, length):
            with _reading(f"{path}, frame {number}"):
                check_size(shape[1], shape[0])
                if by_column:  # each frame is spread over the whole file
                    pixels = np.load(path, mmap_mode="r")[number]
                elif len(data := file.read(size)) == size:
                    pixels = np.frombuffer(data, dtype).reshape(shape)
                else:
                    raise ValueError("the file is cut short")
            yield pixels


def _npy_header(file: BinaryIO) -> tuple[tuple[int, ...], bool, np.dtype]:
    npy = np.lib.format
    read = (
        npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    )
    return read(file)


def turned(pixels: np.ndarray, quarters: int, mirror: int = 1) -> np.ndarray:
    return np.rot90(pixels, quarters)[:, ::mirror]


@contextlib.contextmanager
def _reading(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    except (
        OSError,
        EOFError,
        ValueError,
        IndexError,
        RuntimeError,
        SyntaxError,
        struct.error,
        Image.DecompressionBombError,
    ) as error:  # each decoder has its own name for a broken file
        raise InputError(f"{place}: unreadable image ({error})") from error


def _jpeg(data: bytes) -> Bitmap:
    """Several times faster than Pillow, and it lets other threads run."""
    height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
    check_size(width, height)
    space = "GRAY" if colours == "Gray" else "RGB"
    try:
        pixels = simplejpeg.decode_jpeg(data, space)
    except ValueError as error:
        # Webcams pad with zeros before the end marker. The flag alone would also let damage pass.
        padding = _PADDING.search(str(error))
        if not padding or bytes(int(padding[1])) + b"\xff\xd9" not in data:
            raise
        pixels = simplejpeg.decode_jpeg(data, space, strict=False)
    if data.find(b"Exif\0\0", 0, 2**16) < 0:
        return pixels
    return _upright(pixels, Image.open(io.BytesIO(data)).getexif().get(ExifTags.Base.Orientation))


def _other(data: bytes) -> Bitmap:
    image = Image.open(io.BytesIO(data))
    if image.format != "PNG":
        return as_bitmap(image)
    import imagecodecs  # Pillow cuts 16-bit colour to 8 bits

    check_size(*image.size)
    return _without_alpha(imagecodecs.png_decode(data))


def _tiff_page(page: Any) -> Bitmap:
    check_size(page.imagewidth, page.imagelength)
    pixels = page.asarray()
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    if page.photometric == page.photometric.PALETTE:
        pixels = (page.colormap.T >> 8).astype(np.uint8)[pixels]
    elif page.photometric == page.photometric.MINISWHITE and pixels.dtype.kind == "u":
        pixels = ~pixels
    return _upright(_without_alpha(pixels), page.tags.valueof("Orientation"))


def _without_alpha(pixels: np.ndarray) -> Bitmap:
    return as_bitmap(pixels[..., 0] if pixels.shape[2:] == (2,) else pixels)


def _upright(pixels: Bitmap, orientation: Any) -> Bitmap:
    return turned(pixels, *_ORIENTATIONS.get(orientation, (0, 1)))
