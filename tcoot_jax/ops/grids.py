"""Reading and smoothing small arrays that were made from a frame, such as crops and score maps."""

import itertools

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Shaped

from tcoot_jax.ops.arithmetic import total


def lookup(table: Shaped[Array, "..."], index: Int[Array, "*points"]) -> Shaped[Array, "*points"]:
    """Elements by their flat index, which must be in range: an unchecked gather vectorises."""
    return table.ravel().at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def interpolate(
    maps: Float[Array, "*maps rows columns"],
    x: Float[Array, "*#points"],
    y: Float[Array, "*#points"],
    which: Int[Array | np.ndarray, "*#points"] | int = 0,
) -> Float[Array, "*points"]:
    """Read map number `which` bilinearly, at array indices. Its border repeats."""
    rows, columns = maps.shape[-2:]
    x, y = jnp.clip(x, 0, columns - 1.001), jnp.clip(y, 0, rows - 1.001)
    left, top = x.astype(jnp.int32), y.astype(jnp.int32)
    first = (which * rows + top) * columns + left
    across, down = (1 - (x - left), x - left), (1 - (y - top), y - top)
    return total(
        down[row] * across[column] * lookup(maps, first + row * columns + column)
        for row, column in itertools.product(range(2), repeat=2)
    )


def pool(maps: Float[Array, "*maps rows columns"], side: int = 2) -> Float[Array, "*maps _ _"]:
    """The mean of each block of `side` × `side`."""
    maps = total(maps[..., row::side, :] for row in range(side))
    return total(maps[..., column::side] for column in range(side)) / side**2


def smooth(maps: Float[Array, "*maps rows columns"]) -> Float[Array, "*maps rows-2 columns-2"]:
    """Blur with the weights ¼, ½, ¼ on both axes, dropping the border."""
    maps = maps[..., :-2, :] + 2 * maps[..., 1:-1, :] + maps[..., 2:, :]
    return (maps[..., :-2] + 2 * maps[..., 1:-1] + maps[..., 2:]) / 16
