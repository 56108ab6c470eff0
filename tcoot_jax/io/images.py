"""Still images, in their stored type and channel count."""

import contextlib
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np
import simplejpeg
from jaxtyping import Shaped
from natsort import natsorted, ns

from tcoot_jax.errors import InputError

JPEG_SUFFIXES = {".jpg", ".jpeg"}
TIFF_SUFFIXES = {".tif", ".tiff"}
SUFFIXES = JPEG_SUFFIXES | TIFF_SUFFIXES | {".png", ".bmp", ".pgm", ".ppm", ".webp"}


def list_images(folder: Path) -> list[Path]:
    """The images in a folder, in the order of their numbers. Hidden files are passed over."""
    paths = (path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
    visible = [path for path in paths if not path.name.startswith(".")]
    if all(re.fullmatch(r"\d+(\.\d+)?", path.stem) for path in visible):  # perhaps timestamps
        return sorted(visible, key=lambda path: Decimal(path.stem))
    return natsorted(visible, key=lambda path: path.stem, alg=ns.IGNORECASE)


def decode_jpeg(data: bytes) -> Shaped[np.ndarray, "height width channels"]:
    """Several times faster than imageio, and it lets other threads run."""
    grey = simplejpeg.decode_jpeg_header(data)[2] == "Gray"
    return simplejpeg.decode_jpeg(data, "GRAY" if grey else "RGB")


def read_image(path: Path) -> Shaped[np.ndarray, "height width channels"]:
    """Read one grey or RGB image, without any alpha channel."""
    with _reading(path):
        if path.suffix.lower() in JPEG_SUFFIXES:
            return decode_jpeg(path.read_bytes())
        import imageio.v3

        return _plain(imageio.v3.imread(path, plugin="pillow", index=0))


def read_pages(path: Path) -> Iterator[Shaped[np.ndarray, "height width channels"]]:
    """Read the images of a multi-page TIFF, one at a time."""
    import imageio.v3

    with _reading(path):
        yield from map(_plain, imageio.v3.imiter(path, plugin="pillow"))


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SyntaxError) as error:  # Pillow calls a broken PNG a SyntaxError
        raise InputError(f"{path}: unreadable image ({error})") from error


def _plain(pixels: np.ndarray) -> Shaped[np.ndarray, "height width channels"]:
    pixels = np.atleast_3d(pixels)
    pixels = pixels[..., : 1 if pixels.shape[2] < 3 else 3]
    # TIFF may be big-endian, and Pillow widens 16-bit PGM to int32.
    dtype = pixels.dtype.newbyteorder("=") if pixels.dtype.kind in "uf" else np.dtype(np.float32)
    return pixels.astype(dtype, copy=False)
