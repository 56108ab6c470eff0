"""The box head: a small network that moves each edge of a rough box onto the target."""

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Float

from tcoot_jax.ops import boxes
from tcoot_jax.ops.boxes import Box, Scalar
from tcoot_jax.ops.frames import Frame
from tcoot_jax.ops.sampling import Intensity, crop
from tcoot_jax.options import NON_NEGATIVE, SHARE, option
from tcoot_jax.trackers.box_network import CONTEXT, SIDE, BoxNetwork, Memory
from tcoot_jax.trackers.network import Weights


@struct.dataclass
class BoxHead:
    """Its network, and how far it is followed. It learns nothing after the first frame.

    Attributes:
        outliner: The network's weights.
        outline_shift: How far the box moves to the centre of a sure outline.
        outline_rate: Likewise to its width and height.
    """

    outliner: Weights
    outline_shift: float = option(0.3, SHARE)
    outline_rate: float = option(0.3, SHARE)
    low: float = option(0.5, NON_NEGATIVE)
    high: float = option(0.7, NON_NEGATIVE)

    def init(self, frame: Frame, box: Box, intensity: Intensity) -> Memory:
        view = _view(frame, box, intensity)
        return BoxNetwork().apply(self.outliner.variables, view, method="remember")

    def refine(
        self, memory: Memory, frame: Frame, box: Box, intensity: Intensity
    ) -> tuple[Box, Scalar]:
        """The better box, and the overlap with the target that the network expects of it."""
        view = _view(frame, box, intensity)
        outline = BoxNetwork().apply(self.outliner.variables, memory, view, method="outline")
        near, far = outline.edges.reshape(2, 2)
        quality = jax.nn.sigmoid(outline.odds[0])
        trust = jnp.clip((quality - self.low) / (self.high - self.low), 0, 1)
        shift = trust * self.outline_shift * (near + far) / 2 * box[2:]
        factors = jnp.clip(far - near, 0.5, 2) ** (trust * self.outline_rate)
        return (
            boxes.stretched(boxes.shifted(box, shift, frame.size), factors, frame.size),
            quality,
            boxes.around(boxes.centre(box) + (near + far) / 2 * box[2:], (far - near) * box[2:]),
        )


def _view(frame: Frame, box: Box, intensity: Intensity) -> Float[Array, "1 side side channels"]:
    return crop(frame, boxes.centre(box), CONTEXT * box[2:], SIDE, intensity)[None]
