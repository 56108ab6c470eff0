"""Boxes: float (x, y, w, h), 0-based, with the top-left pixel covering [0, 1) × [0, 1).

Points and sizes are (x, y) and (w, h) pairs, in the same order.
"""

from collections.abc import Sequence
from typing import TypeAlias

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Shaped

Box: TypeAlias = Float[Array, "4"]
BoxLike: TypeAlias = Shaped[Array | np.ndarray, "4"] | Sequence[float]
Pair: TypeAlias = Float[Array, "2"]
Scalar: TypeAlias = Float[Array, ""]

SMALLEST_SIDE = 4.0


def as_box(box: BoxLike) -> Box:
    """Return the box as float32, with sides long enough to divide by."""
    box = jnp.asarray(box, jnp.float32)
    return jnp.concatenate([box[:2], jnp.maximum(box[2:], 1e-2)])


def centre(box: Box) -> Pair:
    return box[:2] + box[2:] / 2


def around(point: Pair, size: Pair) -> Box:
    return jnp.concatenate([point - size / 2, size])


def shifted(box: Box, shift: Pair, image_size: Shaped[Array | np.ndarray, "2"]) -> Box:
    """Move a box, keeping its centre in the image."""
    return around(jnp.clip(centre(box) + shift, 0, image_size), box[2:])


def rescaled(box: Box, factor: Scalar, image_size: Shaped[Array | np.ndarray, "2"]) -> Box:
    """Scale a box about its centre, never down past `SMALLEST_SIDE` or up past the image."""
    size = box[2:]
    least = jnp.minimum(SMALLEST_SIDE / size.min(), 1)
    most = jnp.maximum((image_size / size).min(), 1)
    return around(centre(box), size * jnp.clip(factor, least, most))


def stretched(box: Box, factors: Pair, image_size: Shaped[Array | np.ndarray, "2"]) -> Box:
    """Scale each side by its own factor, within the limits of `rescaled`."""
    size = box[2:]
    limits = jnp.minimum(size, SMALLEST_SIDE), jnp.maximum(size, image_size)
    return around(centre(box), jnp.clip(size * factors, *limits))


def overlap(
    first: Float[Array, "*#boxes 4"], second: Float[Array, "*#boxes 4"]
) -> Float[Array, "*boxes"]:
    """Intersection over union."""
    width, height = (
        jnp.maximum(
            jnp.minimum(
                first[..., axis] + first[..., axis + 2], second[..., axis] + second[..., axis + 2]
            )
            - jnp.maximum(first[..., axis], second[..., axis]),
            0,
        )
        for axis in (0, 1)
    )
    areas = first[..., 2] * first[..., 3] + second[..., 2] * second[..., 3]
    return width * height / jnp.maximum(areas - width * height, 1e-12)
