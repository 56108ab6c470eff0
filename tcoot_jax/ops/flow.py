"""Pyramidal Lucas–Kanade optical flow at a set of points (Bouguet, 2000).

Points lie along the last axis of every array, which is the one that is vectorised.
"""

from collections.abc import Sequence
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from tcoot_jax.ops import grids
from tcoot_jax.ops.arithmetic import matmul, total

Image: TypeAlias = Float[Array, "rows columns"]
Points: TypeAlias = Float[Array, "2 points"]
"""x and y, with the first pixel covering [0, 1) × [0, 1)."""
Windows: TypeAlias = Float[Array, "side side points"]

WINDOW = 7
ITERATIONS = 4
DAMPING = 1.0
"""Added to the structure tensor, in squared grey levels, so that a flat window stays put."""


def pyramid(image: Image, levels: int) -> list[Image]:
    """The image and its successive halvings."""
    images = [image]
    for _ in range(levels - 1):
        images.append(grids.pool(images[-1]))
    return images


def windows(image: Image, points: Points, side: int) -> Windows:
    """The pixels about each point. The image's border repeats.

    A window's pixels share their weights, so one block is read, and not four corners for each.
    """
    padded = jnp.pad(image, side, mode="edge")
    corner = jnp.clip(points + side / 2, 0, np.array(image.shape[::-1])[:, None] + side - 1)
    across, down = corner - jnp.floor(corner)

    def read(left: Array, top: Array) -> Array:
        return lax.dynamic_slice(padded, (top, left), (side + 1,) * 2, allow_negative_indices=False)

    block = jax.vmap(read, out_axes=2)(*corner.astype(jnp.int32))
    block = block[:-1] + down * (block[1:] - block[:-1])
    return block[:, :-1] + across * (block[:, 1:] - block[:, :-1])


def follow(before: Sequence[Image], after: Sequence[Image], points: Points) -> Points:
    """Where points of one pyramid's first image lie in the other's."""
    shift = jnp.zeros_like(points)
    for level in reversed(range(len(before))):
        shift = _refine(before[level], after[level], points / 2**level, 2 * shift)
    return points + shift


def similarity(first: Windows, second: Windows) -> Float[Array, "points"]:
    """The normalised cross-correlation of each pair of windows; 0 if either is flat."""
    first, second = (each - _sum(each) / len(each) ** 2 for each in (first, second))
    return _sum(first * second) * lax.rsqrt(
        (_sum(first**2) + DAMPING) * (_sum(second**2) + DAMPING)
    )


def _refine(before: Image, after: Image, points: Points, shift: Points) -> Points:
    wide = windows(before, points, WINDOW + 2)
    wanted = wide[1:-1, 1:-1]
    across, down = (wide[1:-1, 2:] - wide[1:-1, :-2]) / 2, (wide[2:, 1:-1] - wide[:-2, 1:-1]) / 2
    xx, yy, xy = _sum(across**2) + DAMPING, _sum(down**2) + DAMPING, _sum(across * down)
    gains = jnp.stack([yy * across - xy * down, xx * down - xy * across], axis=2) / (
        xx * yy - xy**2
    )

    def improve(_: Array, shift: Points) -> Points:
        step = total(total(gains * (wanted - windows(after, points + shift, WINDOW))[:, :, None]))
        return shift + jnp.clip(step, -1.5, 1.5)  # the linear model holds no further

    return lax.fori_loop(0, ITERATIONS, improve, shift)


def _sum(values: Float[Array, "side side points"]) -> Float[Array, "points"]:
    values = values.reshape(-1, values.shape[-1])
    return matmul(np.ones(len(values), np.float32), values)
