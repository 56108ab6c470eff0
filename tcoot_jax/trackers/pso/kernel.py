"""The fitness as TLD-PSO prints it: one Epanechnikov-weighted colour histogram (eqs. 7–9)."""

from typing import TypeAlias

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from tcoot_jax.ops.arithmetic import matmul
from tcoot_jax.ops.boxes import Pair, Scalar
from tcoot_jax.ops.grids import lookup
from tcoot_jax.ops.histograms import colour_bins
from tcoot_jax.ops.sampling import Patch, cell_centres
from tcoot_jax.ops.swarm import Fitness, Points
from tcoot_jax.trackers.protocol import calibrated

LATTICE = 16
LEVELS = {1: 32, 3: 8}
"""Steps on each channel, by the number of channels."""

Histogram: TypeAlias = Float[Array, "bins"]


def epanechnikov(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The kernel (eq. 8), at offsets from a box's centre that are shares of its sides."""
    return np.maximum(1 - (2 * x) ** 2 - (2 * y) ** 2, 0)


def histograms(
    bins: Int[Array, "side side"], count: int, candidates: Points
) -> Float[Array, "particles bins"]:
    """The histogram (eq. 7) of each candidate, from a lattice of pixels inside it."""
    x, y = (axis.reshape(-1, 1) for axis in np.meshgrid(*[cell_centres(LATTICE)] * 2))
    inside = epanechnikov(x, y)[:, 0] > 0
    x, y, weights = x[inside], y[inside], epanechnikov(x, y)[inside]
    side, particles = len(bins), candidates.shape[1]
    column, row = (
        jnp.clip(
            (0.5 + candidates[axis] + offsets * candidates[axis + 2]) * side, 0, side - 1
        ).astype(jnp.int32)
        for axis, offsets in enumerate((x, y))
    )
    places = lookup(bins, row * side + column) + count * np.arange(particles)
    votes = (
        jnp.zeros(particles * count)
        .at[places]
        .add(weights / weights.sum(), mode="promise_in_bounds", wrap_negative_indices=False)
    )
    return votes.reshape(particles, count)


def unmoved(size: Pair) -> Points:
    """The one candidate of `size` in the middle of the window."""
    return jnp.concatenate([jnp.zeros(2), size])[:, None]


class KernelHistogram:
    """The Bhattacharyya coefficient (eq. 9) between the first box's histogram and a candidate's."""

    def describe(self, patch: Patch, size: Pair) -> Histogram:
        return histograms(*_bins(patch), unmoved(size))[0]

    def update(self, model: Histogram, patch: Patch, size: Pair) -> Histogram:
        return model

    def fitness(self, model: Histogram, patch: Patch, size: Pair) -> Fitness:
        bins, count = _bins(patch)
        return lambda candidates: matmul(
            jnp.sqrt(histograms(bins, count, candidates)), jnp.sqrt(model)
        )

    def confidence(self, model: Histogram, patch: Patch, found: Points) -> Scalar:
        return calibrated(
            self.fitness(model, patch, found[2:, 0])(found)[0], lost_at=0.5, even_at=0.9
        )


def _bins(patch: Patch) -> tuple[Int[Array, "side side"], int]:
    channels = patch.shape[-1]
    return colour_bins(patch[1:-1, 1:-1], LEVELS[channels]), LEVELS[channels] ** channels
