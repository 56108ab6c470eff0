"""Still images, in their stored type and channel count."""

from pathlib import Path

import numpy as np
import simplejpeg
from jaxtyping import Shaped
from natsort import natsorted, ns

from tcoot_jax.errors import InputError

JPEG_SUFFIXES = {".jpg", ".jpeg"}
SUFFIXES = JPEG_SUFFIXES | {".png", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp"}


def list_images(folder: Path) -> list[Path]:
    """The images in a folder, in the order of their numbers. Hidden files are passed over."""
    paths = (path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
    visible = (path for path in paths if not path.name.startswith("."))
    return natsorted(visible, key=lambda path: path.stem, alg=ns.IGNORECASE)


def decode_jpeg(data: bytes) -> Shaped[np.ndarray, "height width channels"]:
    """Several times faster than imageio, and it lets other threads run."""
    grey = simplejpeg.decode_jpeg_header(data)[2] == "Gray"
    return simplejpeg.decode_jpeg(data, "GRAY" if grey else "RGB")


def read_image(path: Path) -> Shaped[np.ndarray, "height width channels"]:
    """Read one grey or RGB image, without any alpha channel."""
    try:
        if path.suffix.lower() in JPEG_SUFFIXES:
            return decode_jpeg(path.read_bytes())
        import imageio.v3

        pixels = np.atleast_3d(imageio.v3.imread(path, plugin="pillow", index=0))
    except (OSError, ValueError, SyntaxError) as error:  # Pillow calls a broken PNG a SyntaxError
        raise InputError(f"{path}: unreadable image ({error})") from error
    pixels = pixels[..., : 1 if pixels.shape[2] < 3 else 3]
    # Pillow widens 16-bit PGM to int32.
    return pixels if pixels.dtype.kind in "uf" else pixels.astype(np.float32)
