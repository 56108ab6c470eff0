"""The cascade of variance, ferns and nearest neighbours, run densely over the pyramid."""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from tcoot_jax.ops.arithmetic import staged, total
from tcoot_jax.ops.boxes import Pair, Scalar
from tcoot_jax.ops.frames import Frame
from tcoot_jax.ops.grids import lookup
from tcoot_jax.ops.sampling import Intensity
from tcoot_jax.options import SHARE, Interval, option
from tcoot_jax.trackers.tld import pyramid
from tcoot_jax.trackers.tld.ferns import Ferns
from tcoot_jax.trackers.tld.library import (
    BLOCK,
    SIDE,
    Library,
    Likeness,
    Patches,
    Ratio,
    read_patches,
)
from tcoot_jax.trackers.tld.pyramid import WINDOW

CANDIDATES = 100
CANDIDATE_BLOCK = 10
GROUP = 16


class Model(NamedTuple):
    """What the detector knows of its target. `size` is the first box's."""

    size: Pair
    least_variance: Scalar
    ferns: Ferns
    library: Library


class Candidates(NamedTuple):
    """The windows that the ferns score highest, best first."""

    scores: Float[Array, "candidates"]
    boxes: Float[Array, "candidates 4"]


class Scan(NamedTuple):
    """One frame's findings. Only candidates that `passed` the ferns have a patch and a likeness."""

    boxes: Float[Array, "candidates 4"]
    passed: Bool[Array, "candidates"]
    patches: Patches
    likeness: Likeness
    detected: Bool[Array, "candidates"]
    counts: dict[str, Int[Array, ""]]
    next_band: Int[Array, ""]


@struct.dataclass
class Detector:
    """Options of the cascade.

    Attributes:
        bands: The most bands of the pyramid to scan on a frame while the target is held.
        search_bands: The most while it is lost. The next frame goes on from there.
        variance_share: A window needs this share of the first box's variance.
        fern_threshold: θ_fern, which a window's mean posterior must exceed.
        neighbour_threshold: θ_nn, which its S^r must exceed.
        ratio: S^r as a ratio of `distances`, or of `similarities` (eq. 6). Recompiles.
        capacity: The most positives, and the most negatives. Recompiles.
    """

    bands: int = option(2, Interval(0, 1e4))
    search_bands: int = option(24, Interval(0, 1e4))
    variance_share: float = option(0.25, SHARE)
    fern_threshold: float = option(0.45, SHARE)
    neighbour_threshold: float = option(0.6, SHARE)
    ratio: Ratio = option("distances", ("distances", "similarities"), static=True)
    capacity: int = option(128, range(BLOCK, 4097, BLOCK), static=True)

    def scan(
        self,
        model: Model,
        frame: Frame,
        intensity: Intensity,
        first_band: Int[Array, ""],
        lost: Bool[Array, ""],
    ) -> Scan:
        levels = pyramid.plan(model.size, frame.size)
        period = jnp.maximum(levels.bands, 1)

        def scan_band(turn: Array, carry: tuple[Candidates, Array]) -> tuple[Candidates, Array]:
            best, counts = carry
            band = pyramid.read_band(frame, levels, (first_band + turn) % period, intensity)
            varied = band.real & (_variances(band.pixels) >= model.least_variance)
            scores = staged(jnp.where(varied, model.ferns.score(band.pixels), 0))
            top, windows = _highest(scores)
            top, order = lax.top_k(jnp.concatenate([best.scores, top]), CANDIDATES)
            best = Candidates(top, jnp.concatenate([best.boxes, band.boxes(windows)])[order])
            stages = band.real, varied, scores > self.fern_threshold
            return best, counts + jnp.stack([each.sum(dtype=jnp.float32) for each in stages])

        turns = jnp.minimum(jnp.where(lost, self.search_bands, self.bands), levels.bands)
        nothing = Candidates(jnp.zeros(CANDIDATES), jnp.ones((CANDIDATES, 4)))
        best, counts = lax.fori_loop(0, turns, scan_band, (nothing, jnp.zeros(3)))

        passed = best.scores > self.fern_threshold
        patches, likeness = self._examine(model.library, frame, intensity, best.boxes, passed.sum())
        detected = passed & (likeness.relative > self.neighbour_threshold)
        names = "windows", "after_variance", "after_ferns", "after_neighbours"
        tally = dict(zip(names, [*counts.astype(jnp.int32), detected.sum()], strict=True))
        return Scan(
            best.boxes, passed, patches, likeness, detected, tally, (first_band + turns) % period
        )

    def _examine(
        self,
        library: Library,
        frame: Frame,
        intensity: Intensity,
        boxes: Float[Array, "candidates 4"],
        count: Int[Array, ""],
    ) -> tuple[Patches, Likeness]:
        """Run the last stage on the first `count` boxes, a block at a time."""

        def examine(block: Array, results: tuple[Patches, Likeness]) -> tuple[Patches, Likeness]:
            start = block * CANDIDATE_BLOCK
            patches, _ = read_patches(
                frame, lax.dynamic_slice_in_dim(boxes, start, CANDIDATE_BLOCK), intensity
            )
            return jax.tree.map(
                lambda all_, new: lax.dynamic_update_slice_in_dim(all_, new, start, 0),
                results,
                (patches, library.judge(patches, self.ratio)),
            )

        blank = jnp.zeros((CANDIDATES, SIDE**2)), Likeness(*jnp.zeros((4, CANDIDATES)))
        return lax.fori_loop(0, -(-count // CANDIDATE_BLOCK), examine, blank)


def _highest(
    scores: Float[Array, "rows columns"],
) -> tuple[Float[Array, "candidates"], Int[Array, "candidates"]]:
    """`top_k` of the flat scores, which can only lie in the groups with the highest maxima."""
    groups = scores.reshape(GROUP, -1)
    _, best = lax.top_k(reduce(jnp.maximum, groups), CANDIDATES)
    windows = (best + groups.shape[1] * np.arange(GROUP)[:, None]).ravel()
    top, order = lax.top_k(lookup(scores, windows), CANDIDATES)
    return top, windows[order]


def _variances(pixels: Float[Array, "rows+9 columns+9"]) -> Float[Array, "rows columns"]:
    """The variance in every window of an image."""
    rows, columns = (length - WINDOW + 1 for length in pixels.shape)
    strips = (
        total(each[row : row + rows] for row in range(WINDOW)) for each in (pixels, pixels**2)
    )
    mean, mean_square = (
        total(each[:, column : column + columns] for column in range(WINDOW)) / WINDOW**2
        for each in map(staged, strips)
    )
    return staged(mean_square - mean**2)
