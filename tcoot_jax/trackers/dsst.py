"""DSST: one correlation filter for translation, and another for scale.

Danelljan, Häger, Khan and Felsberg, "Accurate scale estimation for robust visual tracking", 2014.

The original computes fHOG for every pixel of a window of the first box's size. Here the window is
resampled to a fixed grid of 4-pixel cells, and the response is interpolated between them.
"""

from typing import NamedTuple

import jax.numpy as jnp
from flax import struct
from jaxtyping import PRNGKeyArray

from tcoot_jax.ops import boxes, correlation
from tcoot_jax.ops.boxes import Box, BoxLike
from tcoot_jax.ops.correlation import Filter
from tcoot_jax.ops.frames import FrameLike, as_frame
from tcoot_jax.ops.intensity import intensity_range
from tcoot_jax.ops.peaks import refined_peak_offset
from tcoot_jax.ops.sampling import Intensity, Patch
from tcoot_jax.options import POSITIVE, SHARE, Interval, option
from tcoot_jax.trackers import template
from tcoot_jax.trackers.confidence import Belief, Calibration, first_belief, judged
from tcoot_jax.trackers.protocol import Estimate, Sighting, calibrated, follow
from tcoot_jax.trackers.scale import ScaleFilter

CALIBRATION = Calibration(
    0.11, {"peak": 3.16, "pattern": 3.44, "contrast": 1.39, "edges": 2.21, "focus": 4.03}
)


class DSSTState(NamedTuple):
    box: Box
    intensity: Intensity
    template: Filter
    scale: Filter
    belief: Belief


@struct.dataclass
class DSST:
    """DSST with its published defaults.

    Attributes:
        grid: The side, in pixels, that the window is resampled to. Recompiles.
        window: The window's size as a multiple of the target's.
        template_rate: The weight of each new frame in the translation filter.
        template_regularisation: λ.
        scale: The scale filter.
    """

    grid: int = option(128, template.GRIDS, static=True)
    window: float = option(2.0, Interval(1, 10))
    template_rate: float = option(0.025, SHARE)
    template_regularisation: float = option(1e-2, POSITIVE)
    scale: ScaleFilter = struct.field(
        default_factory=lambda: ScaleFilter(scale_regularisation=1e-2)
    )

    def init(self, frame: FrameLike, box: BoxLike, key: PRNGKeyArray | None = None) -> DSSTState:
        frame, box = as_frame(frame), boxes.as_box(box)
        intensity = intensity_range(frame, box)
        return DSSTState(
            box,
            intensity,
            self._fit(frame, box, intensity),
            self.scale.init(frame, box, intensity),
            first_belief(frame, box, intensity),
        )

    def locate(self, state: DSSTState, frame: FrameLike) -> Sighting:
        frame = as_frame(frame)
        patch = self._patch(frame, state.box, state.intensity)
        shifts = jnp.linspace(jnp.full(2, -0.5), 0.5, self.grid + 1)
        response = template.respond(state.template, patch, shifts, self.template_regularisation)
        shift = refined_peak_offset(response) * self.window * state.box[2:] / self.grid
        box = boxes.shifted(state.box, shift, frame.size)
        return Sighting(box, calibrated(response.max(), lost_at=0.05, even_at=0.19), response)

    def move(self, state: DSSTState, box: Box) -> DSSTState:
        return state._replace(box=box)

    def learn(self, state: DSSTState, frame: FrameLike) -> DSSTState:
        scale, box = self.scale.step(state.scale, as_frame(frame), state.box, state.intensity)
        fitted = self._fit(frame, box, state.intensity)
        blended = correlation.blend(state.template, fitted, self.template_rate)
        return state._replace(box=box, template=blended, scale=scale)

    def step(self, state: DSSTState, frame: FrameLike) -> tuple[DSSTState, Estimate]:
        return judged(*follow(self, state, frame), frame, CALIBRATION)

    def reach(self, state: DSSTState) -> Box:
        size, window = state.box[2:], self.window * state.box[2:] * (1 + 2 / self.grid)
        return boxes.around(boxes.centre(state.box), self.scale.extent(size, window) + window)

    def _patch(self, frame: FrameLike, box: Box, intensity: Intensity) -> Patch:
        return template.read(frame, box, self.window * box[2:], self.grid, intensity)

    def _fit(self, frame: FrameLike, box: Box, intensity: Intensity) -> Filter:
        return template.fit(self._patch(frame, box, intensity), box[2:], self.window * box[2:])
