"""The cascade's second stage: random ferns of pixel comparisons."""

import itertools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from tcoot_jax.ops.arithmetic import staged, total
from tcoot_jax.ops.boxes import Scalar
from tcoot_jax.ops.grids import lookup
from tcoot_jax.trackers.tld.mistakes import correct_in_turn
from tcoot_jax.trackers.tld.pyramid import WINDOW

FERNS = 10
COMPARISONS = 13
LEAVES = 2**COMPARISONS


def _comparisons() -> Int[np.ndarray, "ferns comparisons 2 2"]:
    """Pairs of (row, column) on one row or column, at least two pixels apart.

    They are the same for every target, so that each is a fixed slice of the pyramid. The stride is
    prime to the number of pairs, and scatters them without depending on a library's random stream.
    """
    pixels = itertools.product(range(WINDOW), repeat=2)
    pairs = np.array(list(itertools.combinations(pixels, 2)))
    steps = np.abs(pairs[:, 0] - pairs[:, 1])
    pairs = pairs[(steps.min(axis=1) == 0) & (steps.max(axis=1) >= 2)]
    return pairs[np.arange(FERNS * COMPARISONS) * 277 % len(pairs)].reshape(
        FERNS, COMPARISONS, 2, 2
    )


def leaf(
    pixels: Float[Array, "rows+9 columns+9 *more"], fern: Int[Array, ""]
) -> Int[Array, "rows columns *more"]:
    """The leaf that one fern sends each window of an image to, numbered across all ferns."""
    pairs = jnp.asarray(_comparisons())[fern]
    shape = (*(length - WINDOW + 1 for length in pixels.shape[:2]), *pixels.shape[2:])

    def shifted(place: int, end: int) -> Array:
        start = [pairs[place, end, 0], pairs[place, end, 1]] + [0] * (pixels.ndim - 2)
        return lax.dynamic_slice(pixels, start, shape, allow_negative_indices=False)

    bits = (
        jnp.where(shifted(place, 0) > shifted(place, 1), 2**place, 0)
        for place in range(COMPARISONS)
    )
    return fern * LEAVES + total(bits)


class Ferns(NamedTuple):
    """For each leaf, its posterior n⁺ / (n⁺ + n⁻) and its count n⁺ + n⁻."""

    posteriors: Float[Array, "leaves"]
    counts: Float[Array, "leaves"]

    @classmethod
    def empty(cls) -> "Ferns":
        return cls(jnp.zeros(FERNS * LEAVES), jnp.zeros(FERNS * LEAVES))

    def score(self, pixels: Float[Array, "rows+9 columns+9"]) -> Float[Array, "rows columns"]:
        """The mean posterior of every window of an image."""
        return lax.fori_loop(
            0,
            FERNS,
            lambda fern, score: score + lookup(self.posteriors, staged(leaf(pixels, fern))) / FERNS,
            jnp.zeros([length - WINDOW + 1 for length in pixels.shape]),
        )

    def train(
        self,
        windows: Float[Array, "10 10 samples"],
        positive: Bool[Array, "samples"],
        negative: Bool[Array, "samples"],
        threshold: float | Scalar,
        order: Int[np.ndarray, "samples"],
    ) -> "Ferns":
        """Count the samples that are judged wrongly in their turn, in two passes of `order`."""
        leaves = lax.map(lambda fern: leaf(windows, fern)[0, 0], jnp.arange(FERNS))
        # Reordering the windows instead would make reading them several times slower.
        leaves, positive, negative = leaves[:, order], positive[order], negative[order]

        def mistakes(ferns: Ferns) -> Array:
            score = total(lookup(ferns.posteriors, leaves)) / FERNS
            return positive & (score <= threshold) | negative & (score >= 0.5)

        def correct(ferns: Ferns, sample: Array) -> Ferns:
            at = leaves[:, sample]
            counts = ferns.counts.at[at].add(1)
            old = ferns.posteriors[at]
            return Ferns(
                ferns.posteriors.at[at].set(old + (positive[sample] - old) / counts[at]), counts
            )

        return correct_in_turn(self, mistakes, correct, passes=2)
