"""Reading response maps: where the peak is, and how far the map spreads from it."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from tcoot_jax.ops.boxes import Pair, Scalar

Response: TypeAlias = Float[Array, "rows columns"]
Distance: TypeAlias = Literal["product", "sum", "euclidean"]
_DISTANCES: dict[str, Callable[[Array, Array], Array]] = {
    "product": jnp.multiply,
    "sum": jnp.add,
    "euclidean": jnp.hypot,
}


def peak_index(response: Response) -> tuple[Int[Array, ""], Int[Array, ""]]:
    """The (row, column) of the maximum. A flat map peaks in its middle, so a box stays put."""
    down, across = (np.linspace(-1, 1, count, dtype=np.float32) ** 2 for count in response.shape)
    nudged = response - response.max() - 1e-4 * np.sqrt(down[:, None] + across)
    row, column = jnp.unravel_index(jnp.argmax(nudged), response.shape)
    return row, column


def peak_offset(response: Response) -> Pair:
    """The maximum's (x, y) distance from the middle of the map, in elements."""
    row, column = peak_index(response)
    return jnp.stack([column, row]) - (np.array(response.shape[::-1], np.float32) - 1) / 2


def refined_peak_offset(response: Response) -> Pair:
    """`peak_offset`, moved to the top of a parabola through the peak's neighbours on each axis."""
    row, column = peak_index(response)
    around = lax.dynamic_slice(jnp.pad(response, 1, mode="reflect"), (row, column), (3, 3))
    before, top, after = jnp.stack([around[1], around[:, 1]], axis=1)
    fraction = (after - before) / jnp.maximum(2 * (2 * top - before - after), 1e-4)
    return peak_offset(response) + jnp.clip(fraction, -0.5, 0.5)


def dispersion(response: Response, distance: Distance = "product") -> Scalar:
    """TCOOT's D (eq. 2): the mean distance from the peak, weighted by the response.

    Negative responses count as 0, and a map with nothing positive gives infinity.

    Args:
        response: The map f.
        distance: How the row and column distances combine. The paper multiplies them.
    """
    row, column = peak_index(response)
    down = jnp.abs(jnp.arange(response.shape[0], dtype=jnp.float32) - row)[:, None]
    across = jnp.abs(jnp.arange(response.shape[1], dtype=jnp.float32) - column)
    weights = jnp.maximum(response, 0)
    total = weights.sum()
    return jnp.where(
        total > 1e-12, (_DISTANCES[distance](down, across) * weights).sum() / total, jnp.inf
    )
