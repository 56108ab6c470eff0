"""Frames: pixels that know where they lie in their image."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Shaped

from tcoot_jax.errors import InputError

Pixels: TypeAlias = Shaped[Array | np.ndarray, "rows columns *channels"]


class Frame(NamedTuple):
    """An array of pixels, placed in an image of a known size.

    The array may be larger than the image (padding, or other images stored beside it) or smaller
    (only the region that a tracker will read).

    Attributes:
        pixels: One channel or RGB, as uint8, uint16 or float.
        size: The image's true (width, height).
        origin: The image coordinates (x, y) of `pixels[0, 0]`.
        limits: The stored values (low, high) to read as 0 and 255, if trackers are not to choose.
    """

    pixels: Pixels
    size: Int[Array | np.ndarray, "2"]
    origin: Int[Array | np.ndarray, "2"]
    limits: Float[Array | np.ndarray, "2"] | None = None


FrameLike: TypeAlias = Frame | Pixels


def with_channel_axis(pixels: Pixels) -> Shaped[Array | np.ndarray, "rows columns channels"]:
    """Check a frame's shape and type, and give a grey one its channel axis."""
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,)) or pixels.size == 0:
        raise InputError(
            f"a frame has the shape (H, W), (H, W, 1) or (H, W, 3), not {pixels.shape}"
        )
    if pixels.dtype not in (np.uint8, np.uint16) and not jnp.issubdtype(pixels.dtype, jnp.floating):
        raise InputError(f"a frame is uint8, uint16 or float, not {pixels.dtype}")
    return pixels[..., None] if pixels.ndim == 2 else pixels


def as_frame(frame: FrameLike) -> Frame:
    """Return a `Frame` of JAX arrays with a channel axis; a bare array is its whole image."""
    if not isinstance(frame, Frame):
        frame = Frame(frame, np.array(frame.shape[1::-1]), np.zeros(2, int))
    return Frame(
        jnp.asarray(with_channel_axis(frame.pixels)),
        jnp.asarray(frame.size, jnp.int32),
        jnp.asarray(frame.origin, jnp.int32),
        frame.limits,
    )


def stack_frames(frames: Sequence[Pixels], shape: tuple[int, int] | None = None) -> Frame:
    """Pad frames of any sizes into one batched `Frame` for `jax.vmap`.

    Args:
        frames: Arrays of one type and channel count.
        shape: The padded (rows, columns). The default is the smallest that holds every frame.
    """
    arrays = [with_channel_axis(np.asarray(frame)) for frame in frames]
    if len({(array.dtype, array.shape[2]) for array in arrays}) != 1:
        raise InputError("a batch needs one or more frames of the same type and channel count")
    sizes = np.array([array.shape[1::-1] for array in arrays], np.int32)
    width, height = sizes.max(axis=0)
    rows, columns = shape or (height, width)
    if height > rows or width > columns:
        raise InputError(f"frames of up to {width}x{height} do not fit in {columns}x{rows}")
    pixels = np.zeros((len(arrays), rows, columns, arrays[0].shape[2]), arrays[0].dtype)
    for padded, array in zip(pixels, arrays, strict=True):
        padded[: array.shape[0], : array.shape[1]] = array
    return Frame(pixels, sizes, np.zeros_like(sizes))
