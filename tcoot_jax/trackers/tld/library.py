"""The cascade's last stage: nearest neighbours among stored positive and negative patches."""

from typing import Literal, NamedTuple, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from tcoot_jax.ops.arithmetic import matmul
from tcoot_jax.ops.frames import Frame
from tcoot_jax.ops.sampling import Intensity, cell_centres
from tcoot_jax.trackers.tld.pyramid import read_cells

SIDE = 15
BLOCK = 32
"""Samples are compared in blocks of this many, and only the blocks in use."""

Patches: TypeAlias = Float[Array, "patches 225"]
"""Zero mean and unit length, so that a dot product is the normalised cross-correlation."""
Ratio: TypeAlias = Literal["distances", "similarities"]


def read_patches(
    frame: Frame, boxes: Float[Array, "patches 4"], intensity: Intensity
) -> tuple[Patches, Float[Array, "patches"]]:
    """The patch in each box, and its variance. A flat one becomes zeros."""
    left, top, width, height = boxes.T[..., None]
    x, y = np.reshape(np.meshgrid(*[cell_centres(SIDE) + 0.5] * 2), (2, -1))
    patches = read_cells(
        frame,
        left + x * width,
        top + y * height,
        width / SIDE,
        height / SIDE,
        intensity,
        nearest=False,
    )
    patches -= patches.mean(axis=1, keepdims=True)
    variance = (patches**2).mean(axis=1)
    return patches * jnp.where(variance > 1e-4, lax.rsqrt(variance) / SIDE, 0)[:, None], variance


class Samples(NamedTuple):
    """Patches in order, of which the first `size` are in use."""

    patches: Float[Array, "capacity 225"]
    size: Int[Array, ""]

    @classmethod
    def empty(cls, capacity: int) -> "Samples":
        return cls(jnp.zeros((capacity, SIDE**2)), jnp.int32(0))

    @property
    def live(self) -> Bool[Array, "capacity"]:
        return jnp.arange(len(self.patches)) < self.size

    def correlations(self, patch: Float[Array, "225"]) -> Float[Array, "capacity"]:
        """With one patch; −1 where there is no sample."""
        return jnp.where(self.live, matmul(self.patches, patch), -1)

    def nearest(self, patches: Patches) -> tuple[Float[Array, "patches"], Float[Array, "patches"]]:
        """Each patch's best correlation with any sample, and with any of the first half."""
        limits = jnp.stack([self.size, (self.size + 1) // 2])[:, None, None]

        def compare(block: Array, best: Array) -> Array:
            found = matmul(lax.dynamic_slice_in_dim(self.patches, block * BLOCK, BLOCK), patches.T)
            counted = block * BLOCK + np.arange(BLOCK)[:, None] < limits
            return jnp.maximum(best, jnp.where(counted, found, -1).max(axis=1))

        overall, early = lax.fori_loop(
            0, -(-self.size // BLOCK), compare, jnp.full((2, len(patches)), -1.0)
        )
        return overall, early

    def add(self, patch: Float[Array, "225"]) -> "Samples":
        """Store a patch directly after its nearest sample or, when full, in its place.

        The first sample is never overwritten.
        """
        places = np.arange(len(self.patches))
        full = self.size == len(places)
        nearest = jnp.argmax(jnp.where(full & (places == 0), -2, self.correlations(patch)))
        place = jnp.where(full, nearest, jnp.minimum(nearest + 1, self.size))
        moved = self.patches[places - ((places > place) & ~full)]
        return Samples(moved.at[place].set(patch), self.size + ~full)

    def keep(self, kept: Bool[Array, "capacity"]) -> "Samples":
        """Delete the others, and leave these in order."""
        kept &= self.live
        (order,) = jnp.nonzero(kept, size=len(kept), fill_value=len(kept))
        return Samples(self.patches.at[order].get(mode="fill", fill_value=0), kept.sum())


class Likeness(NamedTuple):
    """How much patches are like the target.

    Attributes:
        relative: S^r.
        conservative: S^c, which consults only the first half of the positives.
        positive: The best correlation with a positive.
        negative: The best with a negative.
    """

    relative: Float[Array, "patches"]
    conservative: Float[Array, "patches"]
    positive: Float[Array, "patches"]
    negative: Float[Array, "patches"]


class Library(NamedTuple):
    positives: Samples
    negatives: Samples

    @property
    def size(self) -> Int[Array, ""]:
        return self.positives.size + self.negatives.size

    def judge(self, patches: Patches, ratio: Ratio) -> Likeness:
        positive, early = self.positives.nearest(patches)
        negative, _ = self.negatives.nearest(patches)
        relative, conservative = (
            jnp.where(self.negatives.size > 0, relative_similarity(best, negative, ratio), 1)
            for best in (positive, early)
        )
        return Likeness(relative, conservative, positive, negative)


def relative_similarity(positive: Array, negative: Array, ratio: Ratio) -> Array:
    """S^r from the best correlations: eq. 6 of TLD-PSO, or the form in TLD's own programs."""
    if ratio == "similarities":
        for_, against = jnp.maximum(positive, 0), jnp.maximum(negative, 0)
    else:
        for_, against = jnp.maximum(1 - negative, 0), jnp.maximum(1 - positive, 0)
    return for_ / jnp.maximum(for_ + against, 1e-6)
