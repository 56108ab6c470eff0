"""KCF: ridge regression over all shifts of a window, with a Gaussian kernel on fHOG.

Henriques, Caseiro, Martins and Batista, "High-speed tracking with kernelized correlation filters",
2015.

The window is resampled to a fixed grid, and the response is interpolated between its cells. As in
the original, the box keeps its size.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Float, PRNGKeyArray

from tcoot_jax.ops import boxes, correlation, fourier
from tcoot_jax.ops.boxes import Box, BoxLike
from tcoot_jax.ops.fourier import Spectrum
from tcoot_jax.ops.frames import FrameLike, as_frame
from tcoot_jax.ops.hog import fhog
from tcoot_jax.ops.intensity import intensity_range
from tcoot_jax.ops.peaks import refined_peak_offset
from tcoot_jax.ops.sampling import Intensity
from tcoot_jax.options import POSITIVE, SHARE, Interval, option
from tcoot_jax.trackers import template
from tcoot_jax.trackers.confidence import CONTEXT, Belief, Calibration, first_belief, judged
from tcoot_jax.trackers.protocol import Estimate, Sighting, calibrated, follow

LABEL_WIDTH = 0.1
"""The label's σ, as a share of the target's mean side."""

CALIBRATION = Calibration(0.84, {"pattern": 3.77, "contrast": 1.03, "edges": 1.93, "focus": 5.17})


class Regression(NamedTuple):
    """The spectra of the target's features (X) and of the dual coefficients (α)."""

    features: Spectrum
    coefficients: Float[Array, "half_rows columns"]


class KCFState(NamedTuple):
    box: Box
    intensity: Intensity
    model: Regression
    belief: Belief


@struct.dataclass
class KCF:
    """KCF with its published defaults.

    Attributes:
        grid: The side, in pixels, that the window is resampled to. Recompiles.
        window: The window's size as a multiple of the target's.
        kernel_width: The Gaussian kernel's σ.
        template_rate: The weight of each new frame in the model.
        template_regularisation: λ.
    """

    grid: int = option(96, template.GRIDS, static=True)
    window: float = option(2.5, Interval(1, 10))
    kernel_width: float = option(0.5, POSITIVE)
    template_rate: float = option(0.02, SHARE)
    template_regularisation: float = option(1e-4, POSITIVE)

    def init(self, frame: FrameLike, box: BoxLike, key: PRNGKeyArray | None = None) -> KCFState:
        frame, box = as_frame(frame), boxes.as_box(box)
        intensity = intensity_range(frame, box)
        belief = first_belief(frame, box, intensity)
        return KCFState(box, intensity, self._fit(frame, box, intensity), belief)

    def locate(self, state: KCFState, frame: FrameLike) -> Sighting:
        frame, cells = as_frame(frame), self.grid // template.CELL
        features = self._features(frame, state.box, state.intensity)
        kernel = correlation.gaussian_kernel(features, state.model.features, self.kernel_width)
        shifts = np.linspace(-cells / 2, cells / 2, 2 * cells + 1, dtype=np.float32)
        spectrum = Spectrum(*(part * state.model.coefficients for part in kernel))
        response = fourier.evaluate(spectrum, cells, jnp.asarray(shifts), jnp.asarray(shifts))
        shift = refined_peak_offset(response) * self.window * state.box[2:] / (2 * cells)
        # A featureless window has a flat response, which may lie well above zero.
        confidence = calibrated(response.max() - response.mean(), lost_at=0.05, even_at=0.25)
        return Sighting(boxes.shifted(state.box, shift, frame.size), confidence, response)

    def move(self, state: KCFState, box: Box) -> KCFState:
        return state._replace(box=box)

    def learn(self, state: KCFState, frame: FrameLike) -> KCFState:
        fitted = self._fit(frame, state.box, state.intensity)
        return state._replace(model=correlation.blend(state.model, fitted, self.template_rate))

    def step(self, state: KCFState, frame: FrameLike) -> tuple[KCFState, Estimate]:
        return judged(*follow(self, state, frame), frame, CALIBRATION)

    def reach(self, state: KCFState) -> Box:
        window = self.window * state.box[2:] * (1 + 2 / self.grid)
        seen = jnp.maximum(window, CONTEXT * state.box[2:])
        return boxes.around(boxes.centre(state.box), window + seen)

    def _features(self, frame: FrameLike, box: Box, intensity: Intensity) -> Spectrum:
        patch = template.read(frame, box, self.window * box[2:], self.grid, intensity)
        # This is always 1. With a second reader XLA stores the patch, and does not sample the frame
        # again for each side of each gradient, which doubles the time on a CPU.
        one = patch[0, 0, 0] >= 0
        return correlation.windowed_spectrum(one * fhog(patch, template.CELL, margin=True))

    def _fit(self, frame: FrameLike, box: Box, intensity: Intensity) -> Regression:
        features, cells = self._features(frame, box, intensity), self.grid // template.CELL
        width = LABEL_WIDTH * jnp.sqrt(box[2:].prod()) * cells / (self.window * box[2:])
        label = correlation.label(cells, width)
        # The label and this kernel are symmetric, so their spectra are real.
        kernel = correlation.gaussian_kernel(features, features, self.kernel_width)
        divisor = jnp.maximum(kernel.real, 0) + self.template_regularisation
        return Regression(features, label.real[:, 0] / divisor)
