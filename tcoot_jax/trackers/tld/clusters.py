"""Merging the detections that lie on one object."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float

from tcoot_jax.ops.arithmetic import matmul
from tcoot_jax.ops.boxes import overlap

LINK = 0.5


class Clusters(NamedTuple):
    """Each cluster's mean box and confidence, in the row of its first member."""

    boxes: Float[Array, "detections 4"]
    confidence: Float[Array, "detections"]
    real: Bool[Array, "detections"]


def cluster(
    boxes: Float[Array, "detections 4"],
    confidence: Float[Array, "detections"],
    detected: Bool[Array, "detections"],
) -> Clusters:
    """Single linkage: two detections that overlap by more than `LINK` are in one cluster."""
    rows = np.arange(len(boxes))
    linked = (overlap(boxes[:, None], boxes) > LINK) & detected[:, None] & detected

    def spread(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        labels, _ = carry
        lowest = jnp.minimum(labels, jnp.where(linked, labels[:, None], len(rows)).min(axis=0))
        return lowest, (lowest != labels).any()

    labels, _ = lax.while_loop(lambda carry: carry[1], spread, (jnp.asarray(rows), detected.any()))
    members = (labels == rows[:, None]).astype(jnp.float32)
    sums = matmul(members, jnp.column_stack([boxes, confidence, jnp.ones(len(rows))]))
    means = sums / jnp.maximum(sums[:, -1:], 1)
    return Clusters(means[:, :4], means[:, 4], detected & (labels == rows))
