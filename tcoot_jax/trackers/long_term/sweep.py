"""A search of the whole frame by the Siamese network, one tile on each frame.

TLD's detector finds a target that looks as it once did. The network also finds one that has turned
or changed its pose, but a frame is too large for it to take at once.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from tcoot_jax.ops import boxes
from tcoot_jax.ops.boxes import Box
from tcoot_jax.ops.frames import Frame
from tcoot_jax.ops.peaks import refined_peak_offset
from tcoot_jax.trackers.network import EXEMPLAR_SIDE, STRIDE
from tcoot_jax.trackers.siamfc import SiamFC, SiamFCState, pixel_size

TILE = 351
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
HOME_EVERY = 4
"""One turn in so many goes back to where the target was last seen."""


def tile(home: Box, turn: Int[Array, ""], image_size: Int[Array | np.ndarray, "2"]) -> Box:
    """`home`, moved along a sunflower's spiral, which wraps around the image and starts again."""
    span = (TILE - EXEMPLAR_SIDE) * pixel_size(home)
    count = jnp.ceil(2.5 * (image_size / span + 1).prod())
    seed = jnp.where(turn % HOME_EVERY == 0, 0, (turn - turn // HOME_EVERY) % count)
    angle = seed * GOLDEN_ANGLE
    shift = span * jnp.sqrt(seed / np.pi) * jnp.stack([jnp.cos(angle), jnp.sin(angle)])
    centre = jnp.where(seed == 0, boxes.centre(home), (boxes.centre(home) + shift) % image_size)
    rim = jnp.minimum(span, image_size) / 2
    return boxes.around(jnp.clip(centre, rim, image_size - rim), home[2:])


def best_match(
    siamfc: SiamFC, state: SiamFCState, frame: Frame, home: Box, turn: Int[Array, ""]
) -> Box:
    """The box of `home`'s size that the network likes best, in this turn's tile."""
    middle = tile(home, turn, frame.size)
    scores = siamfc.scores(state._replace(box=middle), frame, TILE)
    return boxes.shifted(
        middle, refined_peak_offset(scores) * STRIDE * pixel_size(home), frame.size
    )
