"""Felzenszwalb's histograms of oriented gradients (fHOG), as in Dollár's toolbox.

Features come channel first, so that the vectorised axis is an image row.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from tcoot_jax.ops.arithmetic import matmul, staged, total
from tcoot_jax.ops.sampling import Patch

ORIENTATIONS = 18
CLIP = 0.2
ROUNDING_NOISE = 2e-4
_BIN_BITS = 0b11111


def fhog(
    patch: Patch, cell: int = 4, texture: bool = True, margin: bool = False
) -> Float[Array, "features cell_rows cell_columns"]:
    """Return 18 signed orientations, 9 unsigned ones and, with `texture`, 4 block energies.

    Args:
        patch: Levels of 0–255 in one or three channels, and at least 2 × 2 cells.
            Pixels past the last cell are dropped.
        cell: A cell's side in pixels.
        texture: Whether to include the last four features.
        margin: Whether the patch has one more pixel all round, which serves only the gradients.
            That is faster than the toolbox's one-sided differences at the border.
    """
    if not margin:
        patch = jnp.pad(patch, ((1, 1), (1, 1), (0, 0)), mode="reflect", reflect_type="odd")
    signed = orientation_histograms(patch, cell)
    unsigned = signed[:9] + signed[9:]
    norms = _block_norms(total(plane**2 for plane in unsigned), cell)
    histograms = jnp.concatenate([signed, unsigned])
    oriented = total(jnp.minimum(histograms * norm, CLIP) for norm in norms) / 2
    if not texture:
        return oriented
    energies = [total(jnp.minimum(plane * norm, CLIP) for plane in signed) for norm in norms]
    return jnp.concatenate(staged([oriented, 0.2357 * jnp.stack(energies)]))


def orientation_histograms(
    patch: Patch, cell: int
) -> Float[Array, "orientations cell_rows cell_columns"]:
    """Each cell's mean gradient in 18 directions, from a patch with a margin of one pixel."""
    rows, columns = (length - 2 - (length - 2) % cell for length in patch.shape[:2])
    return _pool(*_gradients(patch[: rows + 2, : columns + 2]), cell)


def _gradients(patch: Patch) -> tuple[Float[Array, "rows columns"], Int[Array, "rows columns"]]:
    """Magnitude and orientation bin of each pixel's strongest channel."""
    planes = jnp.moveaxis(patch, -1, 0)
    across = (planes[:, 1:-1, 2:] - planes[:, 1:-1, :-2]) / 2
    down = (planes[:, 2:, 1:-1] - planes[:, :-2, 1:-1]) / 2
    x, y = across[0], down[0]
    for other_x, other_y in zip(across[1:], down[1:], strict=True):
        stronger = other_x**2 + other_y**2 > x**2 + y**2
        x, y = jnp.where(stronger, other_x, x), jnp.where(stronger, other_y, y)

    # Normalisation would turn rounding noise into features, and 90° lies on the edge of a bin.
    x, y = (jnp.where(jnp.abs(slope) < ROUNDING_NOISE, 0, slope) for slope in (x, y))

    # Comparing slopes with the bin edges of one quadrant is several times faster than arctan2.
    edges = np.tan(np.radians([10, 30, 50, 70])).astype(np.float32)
    bins = total((jnp.abs(y) > edge * jnp.abs(x)).astype(jnp.int32) for edge in edges)
    bins = jnp.where((x < 0) | ((x == 0) & (y > 0)), 9 - bins, bins)
    bins = jnp.where((y < 0) & (bins > 0), ORIENTATIONS - bins, bins)
    return jnp.sqrt(x**2 + y**2), bins


def _pool(
    magnitude: Float[Array, "rows columns"], bins: Int[Array, "rows columns"], cell: int
) -> Float[Array, "orientations cell_rows cell_columns"]:
    """Let each pixel vote bilinearly for the cells around it, in its own orientation."""
    rows, columns = magnitude.shape
    # The bin rides in the magnitude's lowest bits, or XLA computes the gradients once for each.
    votes = (lax.bitcast_convert_type(magnitude, jnp.int32) & ~_BIN_BITS) | bins
    votes = jnp.pad(votes, ((cell // 2, cell - cell // 2), (0, 0))).reshape(-1, cell, columns)
    orientation = jnp.arange(ORIENTATIONS)[:, None, None]

    def votes_of(row: int) -> Array:
        """The votes from one of the 2 × cell pixel rows that reach each row of cells."""
        packed = votes[:-1, row] if row < cell else votes[1:, row - cell]
        weight = 1 - abs((row - cell // 2 + 0.5) / cell - 0.5)
        value = weight * lax.bitcast_convert_type(packed, jnp.float32)
        return jnp.where(packed & _BIN_BITS == orientation, value, 0)

    # Rows are pooled as the orientations are split, so no array has a plane per orientation.
    pooled = total(votes_of(row) for row in range(2 * cell)) * _border_gain(rows // cell)[:, None]
    distance = (np.arange(columns)[:, None] + 0.5) / cell - 0.5 - np.arange(columns // cell)
    weights = np.maximum(0, 1 - np.abs(distance)) * _border_gain(columns // cell) / cell**2
    return matmul(pooled, weights.astype(np.float32))


def _border_gain(cells: int) -> Float[np.ndarray, "cells"]:
    """Make up for the votes that the outermost cells miss."""
    return np.pad(np.ones(cells - 2, np.float32), 1, constant_values=8 / 7)


def _block_norms(energy: Float[Array, "cell_rows cell_columns"], cell: int) -> list[Array]:
    """For each cell, the inverse norms of the four 2 × 2 blocks that hold it."""
    blocks = energy[:-1, :-1] + energy[:-1, 1:] + energy[1:, :-1] + energy[1:, 1:]
    norms = jnp.pad(lax.rsqrt(blocks + 1e-4 / (4 * cell**4)), 1, mode="edge")
    return [norms[1:, 1:], norms[:-1, 1:], norms[1:, :-1], norms[:-1, :-1]]
