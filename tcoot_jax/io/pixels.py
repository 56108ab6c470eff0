"""Bringing the arrays that people have into the forms that trackers read."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Shaped
from PIL import Image

from tcoot_jax.errors import InputError
from tcoot_jax.ops.frames import Frame, with_channel_axis

Bitmap: TypeAlias = Shaped[np.ndarray, "height width channels"]

LARGEST_SIDE = 16384


def check_size(width: int, height: int) -> None:
    if max(width, height) > LARGEST_SIDE:
        raise InputError(
            f"frames of {width}x{height} exceed the limit of {LARGEST_SIDE} pixels a side"
        )


def as_bitmap(frame: Any) -> Bitmap:
    """View an array, a `Frame` or a Pillow image as one channel or RGB, without any alpha."""
    if isinstance(frame, Frame):
        frame = _whole_image(frame)
    elif isinstance(frame, Image.Image):
        check_size(*frame.size)
        if frame.mode[0] not in "IF":  # those are deep, and grey already
            frame = frame.convert("L" if frame.mode in ("1", "L", "LA") else "RGB")
    pixels = np.asarray(frame)
    if pixels.ndim >= 2:
        check_size(pixels.shape[1], pixels.shape[0])
    if pixels.shape[2:] == (4,):
        pixels = pixels[..., :3]
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    if pixels.dtype.kind in "iu" and pixels.dtype not in (np.uint8, np.uint16):
        pixels = pixels.astype(np.float32)
    return np.asarray(with_channel_axis(pixels))


class Layout(NamedTuple):
    """What the frames of one source share. Grey that is stored as RGB counts as one channel."""

    width: int
    height: int
    channels: int
    dtype: str

    @classmethod
    def of(cls, first: Bitmap) -> "Layout":
        height, width, _ = first.shape
        return cls(width, height, 1 if _is_grey(first) else 3, first.dtype.name)

    def check(self, pixels: Bitmap, what: str) -> None:
        height, width, _ = pixels.shape
        if (width, height) != self[:2] or pixels.dtype != self.dtype:
            raise InputError(
                f"{what} is {width}x{height} {pixels.dtype},"
                f" but the first is {self.width}x{self.height} {self.dtype}"
            )

    def conform(self, pixels: Bitmap) -> Bitmap:
        """Take the colour out of a frame, or a part of one, if the first frame had none."""
        if pixels.shape[2] <= self.channels:
            return pixels
        if _is_grey(pixels):
            return pixels[..., :1]
        red, green, blue = np.moveaxis(pixels, 2, 0)
        return ((red.astype(np.float32) + green + blue) / 3).astype(pixels.dtype)[..., None]


def _is_grey(pixels: Bitmap) -> bool:
    first, *rest = np.moveaxis(pixels, 2, 0)
    return all(np.array_equal(first, other, equal_nan=first.dtype.kind == "f") for other in rest)


def _whole_image(frame: Frame) -> np.ndarray:
    (left, top), (width, height) = -np.asarray(frame.origin), np.asarray(frame.size)
    image = np.asarray(frame.pixels)[top : top + height, left : left + width]
    if min(left, top) < 0 or image.shape[:2] != (height, width):
        raise InputError("a Frame must hold its whole image here")
    if frame.limits is not None:
        raise InputError("a Frame's limits are not read here; use make(intensity_range=...)")
    return image
