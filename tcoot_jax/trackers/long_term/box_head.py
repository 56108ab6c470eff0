"""The box head: a small network that moves each edge of a rough box onto the target."""

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Float

from tcoot_jax.errors import InputError
from tcoot_jax.ops import boxes
from tcoot_jax.ops.boxes import Box, Scalar
from tcoot_jax.ops.frames import Frame
from tcoot_jax.ops.sampling import Intensity, crop
from tcoot_jax.options import NON_NEGATIVE, SHARE, option
from tcoot_jax.trackers.box_network import BOX_HEAD, CONTEXT, SIDE, BoxNetwork, Memory
from tcoot_jax.trackers.network import Weights

SURE = (0.6, 0.8)
"""The expected overlaps between which an outline goes from being ignored to being believed."""
LARGE = (20.0, 40.0)
"""Likewise the mean sides, in pixels. Below them, blur hides the edges and boxes would shrink."""


@struct.dataclass
class BoxHead:
    """Its network, and how far it is followed. It learns nothing after the first frame.

    Attributes:
        box_weights: The network.
        outline_share: How far the reported box lies from the tracked one towards the outline.
        outline_rate: How far the tracked box's own size moves there, on each frame.
        outline_margin: Pixels added to the reported width and height, which tend to fall short.
    """

    box_weights: Weights
    outline_share: float = option(0.5, SHARE)
    outline_rate: float = option(0.15, SHARE)
    outline_margin: float = option(1.0, NON_NEGATIVE)

    @property
    def _network(self) -> BoxNetwork:
        return BoxNetwork().bind(self.box_weights.variables)

    def check(self) -> None:
        if self.box_weights.backbone != BOX_HEAD:
            raise InputError("box_weights takes a box head, but these weights are for SiamFC")

    def init(self, frame: Frame, box: Box, intensity: Intensity) -> Memory:
        return self._network.remember(_view(frame, box, intensity))

    def outline(
        self, memory: Memory, frame: Frame, box: Box, intensity: Intensity
    ) -> tuple[Box, Scalar]:
        """The network's box, and the logit of the overlap with the target that it expects."""
        edges, odds, _ = self._network.outline(memory, _view(frame, box, intensity))
        near, far = edges.reshape(2, 2)
        box = boxes.shifted(box, (near + far) / 2 * box[2:], frame.size)
        return boxes.stretched(box, jnp.clip(far - near, 0.5, 2), frame.size), odds[0]

    def resized(self, box: Box, outline: Box, odds: Scalar) -> Box:
        """The box to go on tracking with. Its centre stays, or a look-alike could draw it away."""
        belief = _ramp(jax.nn.sigmoid(odds), *SURE) * _ramp(jnp.sqrt(box[2:].prod()), *LARGE)
        growth = (outline[2:] / box[2:]) ** (self.outline_rate * belief)
        return boxes.around(boxes.centre(box), box[2:] * growth)

    def reported(self, box: Box, outline: Box) -> Box:
        box += self.outline_share * (outline - box)
        return boxes.around(boxes.centre(box), box[2:] + self.outline_margin)


def _ramp(value: Scalar, low: float, high: float) -> Scalar:
    return jnp.clip((value - low) / (high - low), 0, 1)


def _view(frame: Frame, box: Box, intensity: Intensity) -> Float[Array, "1 side side channels"]:
    return crop(frame, boxes.centre(box), CONTEXT * box[2:], SIDE, intensity)[None]
