"""TLD-PSO's sample deletion (eqs. 12–17), which keeps the library small and current."""

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Bool, Float

from tcoot_jax.options import SHARE, Interval, option
from tcoot_jax.trackers.tld.library import Library

FEWEST_NEGATIVES = 5
"""An empty set of negatives would accept every patch."""


@struct.dataclass
class Deletion:
    """The thresholds of sample deletion.

    Attributes:
        enough_positives: The count from which the mechanism may be active (eq. 12).
        enough_negatives: Likewise (eq. 13). Both must be reached.
        positive_level: θ_h, the least S^r of a new positive (eq. 14).
        negative_level: θ_l, the greatest S^r of a new negative (eq. 14).
        guard: The target's mean similarity to the positives must exceed this (eq. 15).
        keep_positives: Positives at least this similar to the target stay (eq. 16).
        keep_negatives: Negatives at most this similar to it stay (eq. 17).
        similarity: S in eqs. 15–17: the `correlation`, or TLD's `shifted` (correlation + 1) / 2.
    """

    enough_positives: int = option(30, Interval(1))
    enough_negatives: int = option(20, Interval(0))
    positive_level: float = option(0.55, SHARE)
    negative_level: float = option(0.25, SHARE)
    guard: float = option(0.5, Interval(-1, 1))
    keep_positives: float = option(0.6, Interval(-1, 1))
    keep_negatives: float = option(0.4, Interval(-1, 1))
    similarity: str = option("correlation", ("correlation", "shifted"), static=True)

    def active(self, library: Library) -> Bool[Array, ""]:
        """Eqs. 12 and 13."""
        return (library.positives.size >= self.enough_positives) & (
            library.negatives.size >= self.enough_negatives
        )

    def admits(
        self, relative: Float[Array, "*patches"]
    ) -> tuple[Bool[Array, "*patches"], Bool[Array, "*patches"]]:
        """Eq. 14: whether a patch with this S^r may be a positive, and whether a negative."""
        return relative >= self.positive_level, relative <= self.negative_level

    def prune(self, library: Library, target: Float[Array, "225"]) -> Library:
        """Eqs. 15–17. The first positive and the `FEWEST_NEGATIVES` least like the target stay."""
        positives, negatives = library
        to_positives, to_negatives = (samples.correlations(target) for samples in library)
        if self.similarity == "shifted":
            to_positives, to_negatives = (to_positives + 1) / 2, (to_negatives + 1) / 2
        doubtful = jnp.mean(to_positives, where=positives.live) <= self.guard
        spared = jnp.argsort(jnp.where(negatives.live, to_negatives, jnp.inf))[:FEWEST_NEGATIVES]
        return Library(
            positives.keep((doubtful | (to_positives >= self.keep_positives)).at[0].set(True)),
            negatives.keep((doubtful | (to_negatives <= self.keep_negatives)).at[spared].set(True)),
        )
