"""Max-pooling over 3 × 3 with stride 2, faster both ways than `reduce_window`."""

import itertools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int8

Images = Float[Array, "batch rows columns channels"]
Winners = Int8[Array, "batch pooled_rows pooled_columns channels"]


def max_pool(images: Images) -> Float[Array, "batch pooled_rows pooled_columns channels"]:
    """Pool without padding. Of equal maxima, the first gets the gradient."""
    _, rows, columns, _ = images.shape

    def forward(images: Images) -> tuple[Array, Winners]:
        best, *others = (
            images[:, down : rows - 2 + down : 2, across : columns - 2 + across : 2]
            for down, across in itertools.product(range(3), repeat=2)
        )
        winners = jnp.zeros(best.shape, jnp.int8)
        for place, other in enumerate(others, 1):
            winners, best = jnp.where(other > best, place, winners), jnp.maximum(best, other)
        return best, winners

    def backward(winners: Winners, gradient: Array) -> tuple[Array]:
        return (_unpool(winners, gradient)[:, :rows, :columns],)

    pool = jax.custom_vjp(lambda images: forward(images)[0])
    pool.defvjp(forward, backward)
    return pool(images)


def _unpool(winners: Winners, gradient: Array) -> Images:
    """Let each pixel collect from the four windows that may hold it, so nothing is scattered."""
    batch, rows, columns, channels = gradient.shape
    # The axes are (batch, row // 2, row % 2, column // 2, column % 2, channels).
    odd_row = jnp.arange(2, dtype=jnp.int8).reshape(2, 1, 1, 1)
    odd_column = jnp.arange(2, dtype=jnp.int8).reshape(2, 1)
    total = jnp.zeros((), gradient.dtype)
    for up, left in itertools.product(range(2), repeat=2):
        padding = ((0, 0), (up, 1 - up), (left, 1 - left), (0, 0))
        winner, share = (
            jnp.pad(each, padding)[:, :, None, :, None] for each in (winners, gradient)
        )
        down, across = odd_row + 2 * up, odd_column + 2 * left
        total += jnp.where((across < 3) & (winner == 3 * down + across), share, 0)
    return total.reshape(batch, 2 * rows + 2, 2 * columns + 2, channels)
