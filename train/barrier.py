"""Keeping XLA from fusing the stages of augmentation into each other."""

from typing import TypeVar

import jax

Arrays = TypeVar("Arrays")


def stored(arrays: Arrays) -> Arrays:
    """Compute these once, in this memory order.

    Left alone, XLA repeats whole layers inside every consumer and transposes them on the way,
    which on a GPU makes augmentation slower than the network.
    """
    return jax.tree.map(
        lambda array: jax.lax.optimization_barrier(array.ravel()).reshape(array.shape), arrays
    )
