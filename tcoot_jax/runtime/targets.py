"""What every way of starting a target checks and derives."""

import zlib

import numpy as np
from jaxtyping import Float

from tcoot_jax.errors import InputError
from tcoot_jax.ops.boxes import BoxLike

MOST_TARGETS = 4096


def checked_box(box: BoxLike, image_size: tuple[int, ...], name: str) -> Float[np.ndarray, "4"]:
    try:
        values = np.asarray(box, float).reshape(4)
    except (TypeError, ValueError):
        raise InputError(f"{name}: a box is four numbers (x, y, w, h), not {box!r}") from None
    described = f"{name}: the box {','.join(f'{value:g}' for value in values)}"
    corner, size = values[:2], values[2:]
    if not (np.abs(values) < 1e6).all():
        raise InputError(f"{described} is not finite, or exceeds a million pixels")
    if (size <= 0).any():
        raise InputError(f"{described} is empty: its width and height must be positive")
    if (corner >= image_size).any() or (corner + size <= 0).any():
        raise InputError(
            f"{described} lies wholly outside the {image_size[0]}x{image_size[1]} frame"
        )
    return values.astype(np.float32)


def check_count(targets: int) -> None:
    if targets > MOST_TARGETS:
        raise InputError(f"{targets} targets exceed the limit of {MOST_TARGETS} on one source")


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"the seed must be from 0 to 2**32 - 1, not {seed}")


def key_seeds(seed: int, box: Float[np.ndarray, "4"], frame: int) -> tuple[int, int]:
    """The origin of a target's random key, which has nothing to do with its slot."""
    return seed % 2**32, zlib.crc32(box.tobytes(), frame)


def power_of_two(count: int) -> int:
    """Round a count up, so that similar runs share a compilation."""
    return 1 << (count - 1).bit_length()
