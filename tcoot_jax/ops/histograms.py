"""Staple's colour model: how likely each pixel is to belong to the target."""

from typing import TypeAlias

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from tcoot_jax.ops.arithmetic import matmul, total
from tcoot_jax.ops.boxes import Pair, Scalar
from tcoot_jax.ops.sampling import Patch, cell_centres

Histograms: TypeAlias = Float[Array, "bins 2"]
"""Foreground and background frequencies of each grey level or joint colour."""


def colour_bins(patch: Patch, levels: int) -> Int[Array, "rows columns"]:
    """Number each pixel's joint colour, with `levels` steps for each channel."""
    steps = (patch * (levels / 256)).astype(jnp.int32)
    return total(steps[..., channel] * levels**channel for channel in range(patch.shape[-1]))


def coverage(
    count: int, centres: Float[Array, "*intervals"], length: Scalar
) -> Float[Array, "*intervals count"]:
    """The share of each of `count` pixels that intervals cover; the pixels span −½ to ½."""
    offsets = (cell_centres(count) - centres[..., None]) * count
    reach = length * count / 2
    return jnp.maximum(jnp.minimum(offsets + 0.5, reach) - jnp.maximum(offsets - 0.5, -reach), 0)


def centred_mask(side: int, size: Pair) -> Float[Array, "side side"]:
    """A rectangle in the middle of a patch, with `size` as a share of the patch."""
    across, down = (coverage(side, jnp.zeros(()), length) for length in size)
    return jnp.outer(down, across)


def accumulate(
    histograms: Histograms,
    bins: Int[Array, "rows columns"],
    masks: Float[Array, "rows columns 2"],
    rate: float | Scalar,
) -> Histograms:
    """Move the histograms towards those of the pixels under the two masks."""
    weights = masks * (rate / masks.sum(axis=(0, 1)))
    return (
        ((1 - rate) * histograms)
        .at[bins]
        .add(weights, mode="promise_in_bounds", wrap_negative_indices=False)
    )


def likelihood(
    histograms: Histograms, bins: Int[Array, "rows columns"]
) -> Float[Array, "rows columns"]:
    """Each pixel's score L in [0, 1]. A colour that has never been seen scores 0."""
    found = histograms.at[bins].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return found[..., 0] / jnp.maximum(found[..., 0] + found[..., 1], 1e-30)


def box_means(
    scores: Float[Array, "side side"], shifts: Float[Array, "steps 2"], size: Pair
) -> Float[Array, "steps steps"]:
    """The mean score in a box at each pairing of an x and a y shift, all as shares of the patch."""
    side = len(scores)
    across, down = (
        coverage(side, shifts[:, axis], size[axis]) / (size[axis] * side) for axis in (0, 1)
    )
    return matmul(matmul(down, scores), across.T)
