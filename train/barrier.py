"""Keeping XLA from fusing the stages of augmentation into each other."""

from typing import TypeVar

import jax

Arrays = TypeVar("Arrays")


def stored(arrays: Arrays) -> Arrays:
    """Compute these once, in this memory order.

    Left alone, XLA repeats whole layers inside every consumer and transposes them on the way,
    which on a GPU makes augmentation slower than the network.
    """
    if jax.default_backend() == "cpu":  # it ignores barriers, and flat loops are slow there
        return arrays
    return jax.tree.map(
        lambda array: jax.lax.optimization_barrier(array.ravel()).reshape(array.shape), arrays
    )
