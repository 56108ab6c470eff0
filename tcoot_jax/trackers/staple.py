"""Staple: a correlation filter for shape, merged with colour histograms for deformation.

Bertinetto, Valmadre, Golodetz, Miksik and Torr, "Staple: complementary learners for real-time
tracking", 2016.

The padded window is resampled to one square grid, whatever its aspect ratio, so no shape depends
on the box. The histograms read every second pixel of that grid.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import PRNGKeyArray

from tcoot_jax.ops import boxes, correlation, histograms
from tcoot_jax.ops.boxes import Box, BoxLike, Pair, Scalar
from tcoot_jax.ops.correlation import Filter
from tcoot_jax.ops.frames import FrameLike, as_frame
from tcoot_jax.ops.histograms import Histograms
from tcoot_jax.ops.intensity import intensity_range
from tcoot_jax.ops.peaks import peak_index, refined_peak_offset
from tcoot_jax.ops.sampling import Intensity, Patch
from tcoot_jax.options import POSITIVE, SHARE, option
from tcoot_jax.trackers import template
from tcoot_jax.trackers.confidence import Belief, Calibration, first_belief, judged
from tcoot_jax.trackers.protocol import Estimate, Sighting, calibrated, follow
from tcoot_jax.trackers.scale import ScaleFilter

RESPONSE_SIDE = 65
LEVELS = 32
INNER_PADDING = 0.2

CALIBRATION = Calibration(
    -4.89, {"colour": 10.81, "pattern": 3.01, "contrast": 1.21, "edges": 2.62, "focus": 4.28}
)


class StapleState(NamedTuple):
    box: Box
    intensity: Intensity
    template: Filter
    histograms: Histograms
    scale: Filter
    belief: Belief


@struct.dataclass
class Staple:
    """Staple with its published defaults.

    Attributes:
        grid: The side, in pixels, that the window is resampled to. Recompiles.
        template_rate: The weight of each new frame in the correlation filter.
        template_regularisation: λ, for spectra divided by the number of cells.
        histogram_rate: The weight of each new frame in the histograms.
        histogram_weight: The histograms' share (α) of the merged response.
        scale: The scale filter.
    """

    grid: int = option(128, template.GRIDS, static=True)
    template_rate: float = option(0.01, SHARE)
    template_regularisation: float = option(1e-3, POSITIVE)
    histogram_rate: float = option(0.04, SHARE)
    histogram_weight: float = option(0.3, SHARE)
    scale: ScaleFilter = struct.field(default_factory=ScaleFilter)

    def init(self, frame: FrameLike, box: BoxLike, key: PRNGKeyArray | None = None) -> StapleState:
        frame, box = as_frame(frame), boxes.as_box(box)
        intensity = intensity_range(frame, box)
        patch = self._patch(frame, box, intensity)
        empty = jnp.zeros((LEVELS ** patch.shape[-1], 2))
        return StapleState(
            box,
            intensity,
            template.fit(patch, box[2:], _window(box)),
            _learn_colours(empty, patch, box, rate=1.0),
            self.scale.init(frame, box, intensity),
            first_belief(frame, box, intensity),
        )

    def locate(self, state: StapleState, frame: FrameLike) -> Sighting:
        frame, box = as_frame(frame), state.box
        patch = self._patch(frame, box, state.intensity)
        padding, window = box[2:].mean(), _window(box)
        shifts = jnp.outer(np.linspace(-0.5, 0.5, RESPONSE_SIDE), padding) / window

        regularisation = self.template_regularisation * (self.grid // template.CELL) ** 2
        shape = template.respond(state.template, patch, shifts, regularisation)
        scores = histograms.likelihood(state.histograms, _colour_bins(patch))
        colour = histograms.box_means(scores, shifts, box[2:] / window)
        response = (1 - self.histogram_weight) * shape + self.histogram_weight * colour

        shift = refined_peak_offset(response) * padding / (RESPONSE_SIDE - 1)
        confidence = calibrated(shape.max(), lost_at=0.05, even_at=0.12)
        info = {"colour": colour[peak_index(response)]}
        return Sighting(boxes.shifted(box, shift, frame.size), confidence, response, info)

    def move(self, state: StapleState, box: Box) -> StapleState:
        return state._replace(box=box)

    def learn(self, state: StapleState, frame: FrameLike) -> StapleState:
        frame = as_frame(frame)
        scale, box = self.scale.step(state.scale, frame, state.box, state.intensity)
        patch = self._patch(frame, box, state.intensity)
        fitted = template.fit(patch, box[2:], _window(box))
        return state._replace(
            box=box,
            template=correlation.blend(state.template, fitted, self.template_rate),
            histograms=_learn_colours(state.histograms, patch, box, self.histogram_rate),
            scale=scale,
        )

    def step(self, state: StapleState, frame: FrameLike) -> tuple[StapleState, Estimate]:
        return judged(*follow(self, state, frame), frame, CALIBRATION)

    def reach(self, state: StapleState) -> Box:
        size, window = state.box[2:], _window(state.box) * (1 + 2 / self.grid)
        return boxes.around(boxes.centre(state.box), self.scale.extent(size, window) + size.mean())

    def _patch(self, frame: FrameLike, box: Box, intensity: Intensity) -> Patch:
        return template.read(frame, box, _window(box), self.grid, intensity)


def _window(box: Box) -> Pair:
    """The target plus its mean side, on both axes."""
    return box[2:] + box[2:].mean()


def _colour_bins(patch: Patch) -> jnp.ndarray:
    return histograms.colour_bins(patch[1:-1:2, 1:-1:2], LEVELS)


def _learn_colours(old: Histograms, patch: Patch, box: Box, rate: float | Scalar) -> Histograms:
    """The foreground is the target's core; the background is the window without the target."""
    bins, size, window = _colour_bins(patch), box[2:], _window(box)
    core = jnp.maximum(size - INNER_PADDING * size.mean(), size / 4)
    foreground = histograms.centred_mask(len(bins), core / window)
    background = 1 - histograms.centred_mask(len(bins), size / window)
    return histograms.accumulate(old, bins, jnp.stack([foreground, background], axis=-1), rate)
