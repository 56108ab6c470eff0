"""Median flow: TLD's short-term tracker.

Kalal, Mikolajczyk and Matas, "Forward-backward error: automatic detection of tracking failures",
2010.

The state cannot hold the last frame, so it holds the target's surroundings on a fixed grid.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from tcoot_jax.ops import boxes, flow
from tcoot_jax.ops.arithmetic import kept
from tcoot_jax.ops.boxes import Box, BoxLike, Pair, Scalar
from tcoot_jax.ops.frames import FrameLike, as_frame
from tcoot_jax.ops.intensity import intensity_range
from tcoot_jax.ops.sampling import Intensity, cell_centres, crop, to_grey
from tcoot_jax.options import POSITIVE, Interval, option
from tcoot_jax.trackers.protocol import Estimate, Sighting, calibrated, follow

GRID = 128
LEVELS = 4
LATTICE = 10
PADDING = 3.0
LEAST_PADDING = 64.0
"""The window adds `PADDING` mean sides to the box, and at least this many pixels."""


class FlowState(NamedTuple):
    box: Box
    intensity: Intensity
    surroundings: flow.Image


@struct.dataclass
class MedianFlow:
    """Moves and scales the box by the median motion of its most reliable points.

    Attributes:
        error_limit: The median forward-backward error, in grid pixels, at which it fails.
        spread: The share of each side that the points cover; corners tend to be background.
    """

    error_limit: float = option(10.0, POSITIVE)
    spread: float = option(0.65, Interval(0.1, 1))

    def init(self, frame: FrameLike, box: BoxLike, key: PRNGKeyArray | None = None) -> FlowState:
        frame, box = as_frame(frame), boxes.as_box(box)
        intensity = intensity_range(frame, box)
        return FlowState(box, intensity, self._read(frame, box, intensity))

    def locate(self, state: FlowState, frame: FrameLike) -> Sighting:
        frame, box = as_frame(frame), state.box
        before = flow.pyramid(state.surroundings, LEVELS)
        after = flow.pyramid(self._read(frame, box, state.intensity), LEVELS)
        pixel = (self._window(box) / GRID)[:, None]
        lattice = self.spread * np.reshape(np.meshgrid(*[cell_centres(LATTICE)] * 2), (2, -1))
        start = GRID / 2 + lattice * box[2:, None] / pixel
        end = flow.follow(before, after, start)
        errors = jnp.hypot(*(flow.follow(after, before, end) - start))
        likeness = flow.similarity(
            flow.windows(before[0], start, 10), flow.windows(after[0], end, 10)
        )

        error, typical = _median(errors), _median(likeness)
        reliable = (errors <= error) & (likeness >= typical)
        start, end = start * pixel, end * pixel
        shift = jnp.stack([_median(axis, reliable, 0.0) for axis in end - start])
        box = boxes.shifted(box, shift, frame.size)
        box = boxes.rescaled(box, _growth(start, end, reliable), frame.size)
        # Good flow does not show that the box is on the target, so the confidence stays moderate.
        confidence = jnp.where(
            error > self.error_limit, 0, calibrated(typical, lost_at=0.3, even_at=0.85)
        )
        return Sighting(box, confidence, likeness.reshape(LATTICE, LATTICE))

    def move(self, state: FlowState, box: Box) -> FlowState:
        return state._replace(box=box)

    def learn(self, state: FlowState, frame: FrameLike) -> FlowState:
        return state._replace(surroundings=self._read(frame, state.box, state.intensity))

    def step(self, state: FlowState, frame: FrameLike) -> tuple[FlowState, Estimate]:
        return follow(self, state, frame)

    def _window(self, box: Box) -> Pair:
        return box[2:] + jnp.maximum(PADDING * jnp.sqrt(box[2:].prod()), LEAST_PADDING)

    def _read(self, frame: FrameLike, box: Box, intensity: Intensity) -> flow.Image:
        return kept(to_grey(crop(frame, boxes.centre(box), self._window(box), GRID, intensity)))


def _growth(start: flow.Points, end: flow.Points, reliable: Bool[Array, "points"]) -> Scalar:
    """The median ratio of distances, between each point and eight others that are well apart."""
    count = len(reliable)
    partners = (np.arange(count) + np.array([13, 21, 28, 35, 42, 47, 54, 66])[:, None]) % count
    before, after = (jnp.hypot(*(points[:, None] - points[:, partners])) for points in (start, end))
    return _median((after / before).ravel(), (reliable & reliable[partners]).ravel(), 1.0)


def _median(
    values: Float[Array, "count"], among: Bool[Array, "count"] | None = None, otherwise: float = 0.0
) -> Scalar:
    """The median of the chosen values, or `otherwise` if there is none."""
    among = jnp.ones(values.shape, bool) if among is None else among
    ordered = jnp.sort(jnp.where(among, values, jnp.inf))
    count = among.sum()
    return jnp.where(count > 0, (ordered[(count - 1) // 2] + ordered[count // 2]) / 2, otherwise)
