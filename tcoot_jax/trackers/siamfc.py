"""SiamFC: match the first frame's target, by a network that was trained offline.

Bertinetto, Valmadre, Henriques, Vedaldi and Torr, "Fully-convolutional Siamese networks for
object tracking", 2016.

Crops are bilinear and are not rounded to whole pixels. Nothing is learned while tracking.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import lax
from jaxtyping import Array, Float, PRNGKeyArray

from tcoot_jax.errors import InputError
from tcoot_jax.ops import boxes
from tcoot_jax.ops.boxes import Box, BoxLike, Scalar
from tcoot_jax.ops.frames import Frame, FrameLike, as_frame
from tcoot_jax.ops.intensity import intensity_range
from tcoot_jax.ops.peaks import peak_offset
from tcoot_jax.ops.sampling import Intensity, crop
from tcoot_jax.options import SHARE, Interval, option
from tcoot_jax.trackers.confidence import CONTEXT, Belief, Calibration, first_belief, judged
from tcoot_jax.trackers.network import (
    BACKBONES,
    EXEMPLAR_SIDE,
    SEARCH_SIDE,
    STRIDE,
    Network,
    Weights,
    score,
)
from tcoot_jax.trackers.protocol import Estimate, Sighting, calibrated, follow

UPSAMPLING = 16
BLANK_LEVELS = 2

PAPER = {"zoom_penalty": 0.9745}

FIVE_SCALES = {
    "zoom_step": 1.0255,
    "zoom_penalty": 0.962,
    "zoom_rate": 0.34,
    "window_weight": 0.168,
}
"""The published settings that go with `scales=5`."""

CALIBRATION = Calibration(-0.2, {"sharpness": 0.28, "pattern": 4.43, "edges": 2.82, "focus": 0.81})


class SiamFCState(NamedTuple):
    box: Box
    intensity: Intensity
    fill: Float[Array, "channels"]
    exemplar: Float[Array, "side side features"]
    belief: Belief


@struct.dataclass
class SiamFC:
    """SiamFC with its published settings for three scales, but for a stronger `zoom_penalty`.

    Attributes:
        weights: The network.
        scales: How many sizes are searched. Recompiles.
        precision: The network's arithmetic. Recompiles.
        zoom_step: The ratio between neighbouring sizes.
        zoom_penalty: The factor on the peak of every size but the present one.
        zoom_rate: How far (γ) the box moves towards the winning size.
        window_weight: The weight (ω) of the Hann window that favours small moves.
    """

    weights: Weights
    scales: int = option(3, (1, 3, 5), static=True)
    precision: str = option("float32", ("float32", "bfloat16"), static=True)
    zoom_step: float = option(1.0375, Interval(1, 2))
    zoom_penalty: float = option(0.96, SHARE)
    zoom_rate: float = option(0.59, SHARE)
    window_weight: float = option(0.176, SHARE)

    def check(self) -> None:
        if self.weights.backbone not in BACKBONES:
            raise InputError("weights takes a SiamFC network; a box head goes in box_weights")

    def init(self, frame: FrameLike, box: BoxLike, key: PRNGKeyArray | None = None) -> SiamFCState:
        frame, box = as_frame(frame), boxes.as_box(box)
        intensity = intensity_range(frame, box)
        fill = mean_colour(frame, intensity)
        state = SiamFCState(
            box, intensity, fill, jnp.zeros(()), first_belief(frame, box, intensity)
        )
        return state._replace(exemplar=self.describe(state, frame))

    def describe(self, state: SiamFCState, frame: Frame) -> Float[Array, "side side features"]:
        """The exemplar of what is in the state's box."""
        return self._embed(
            context_crop(frame, state.box, EXEMPLAR_SIDE, state.intensity, state.fill)
        )

    def locate(self, state: SiamFCState, frame: FrameLike) -> Sighting:
        frame = as_frame(frame)
        # The present size comes first, so that it wins ties.
        exponents = np.array([0, -1, 1, -2, 2][: self.scales], np.float32)
        zooms = self.zoom_step ** jnp.asarray(exponents)

        search = partial(self.scores, state, frame, SEARCH_SIDE)
        # On a CPU, one size at a time keeps the buffers small enough to reuse: twice as fast.
        scores = (
            lax.map(search, zooms) if jax.default_backend() == "cpu" else jax.vmap(search)(zooms)
        )
        side = scores.shape[-1] * UPSAMPLING
        fine = jax.image.resize(scores, (self.scales, side, side), "cubic")
        peaks = fine.max(axis=(1, 2))
        best = jnp.argmax(peaks - (exponents != 0) * (1 - self.zoom_penalty) * jnp.abs(peaks))

        evidence = fine[best] - fine[best].min()
        evidence /= jnp.maximum(evidence.mean(), 1e-3)
        window = np.outer(*[np.hanning(side) / np.hanning(side).mean()] * 2).astype(np.float32)
        offset = peak_offset((1 - self.window_weight) * evidence + self.window_weight * window)

        shift = offset * (STRIDE / UPSAMPLING) * zooms[best] * pixel_size(state.box)
        box = boxes.shifted(state.box, shift, frame.size)
        box = boxes.rescaled(box, 1 + self.zoom_rate * (zooms[best] - 1), frame.size)
        confidence = calibrated(peaks[best] / self.own_score(state), lost_at=-0.1, even_at=0.15)
        # The network finds something even in a blank frame, above all at the edge of the fill.
        seen = context_crop(frame, state.box, SEARCH_SIDE, state.intensity, None)
        blank = jnp.ptp(seen, axis=(0, 1)).max() < BLANK_LEVELS
        sharpness = (peaks[best] - scores[best].mean()) / (scores[best].std() + 1e-2)
        return Sighting(
            box, jnp.where(blank, 0, confidence), scores[best], {"sharpness": sharpness}
        )

    def move(self, state: SiamFCState, box: Box) -> SiamFCState:
        return state._replace(box=box)

    def learn(self, state: SiamFCState, frame: FrameLike) -> SiamFCState:
        return state

    def step(self, state: SiamFCState, frame: FrameLike) -> tuple[SiamFCState, Estimate]:
        return judged(*follow(self, state, frame), frame, CALIBRATION)

    def reach(self, state: SiamFCState) -> Box:
        side = SEARCH_SIDE * self.zoom_step ** (self.scales // 2) * pixel_size(state.box)
        # Beyond the search, the box that is found is looked at to judge it.
        return boxes.around(boxes.centre(state.box), side + 2 * CONTEXT * state.box[2:])

    def scores(
        self, state: SiamFCState, frame: Frame, side: int, zoom: float | Scalar = 1.0
    ) -> Float[Array, "rows columns"]:
        """The exemplar's score at each shift in a crop of `side` about the state's box."""
        patch = context_crop(frame, state.box, side, state.intensity, state.fill, zoom)
        return score(self.weights.variables, state.exemplar, self._embed(patch))

    def own_score(self, state: SiamFCState) -> Scalar:
        """The exemplar's score against itself."""
        return jnp.maximum(
            score(self.weights.variables, state.exemplar, state.exemplar)[0, 0], 1e-3
        )

    def _embed(self, patch: Float[Array, "side side channels"]) -> Array:
        network = Network(self.weights.backbone, self.precision)
        return jnp.asarray(network.apply(self.weights.variables, patch[None]))[0]


def pixel_size(box: Box) -> Scalar:
    """Image pixels for each crop pixel, such that the target and its context fill the exemplar."""
    return jnp.sqrt((box[2:] + box[2:].mean()).prod()) / EXEMPLAR_SIDE


def context_crop(
    frame: Frame,
    box: Box,
    side: int,
    intensity: Intensity,
    fill: Float[Array, "channels"] | None,
    zoom: float | Scalar = 1.0,
) -> Float[Array, "side side channels"]:
    """A square about the target, at the scale that the network expects."""
    extent = jnp.full(2, side * zoom * pixel_size(box))
    return crop(frame, boxes.centre(box), extent, side, intensity, fill)


def mean_colour(frame: Frame, intensity: Intensity) -> Float[Array, "channels"]:
    """What fills the parts of a crop that lie outside the image."""
    size = jnp.asarray(frame.size, jnp.float32)
    return crop(frame, size / 2, size, 32, intensity).mean(axis=(0, 1))
