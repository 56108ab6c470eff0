"""A tracker of your own: follow the centre of heat near the last box.

tcoot track VIDEO --box X,Y,W,H --tracker examples.hot_spot:HotSpot --set reach=2
"""

from typing import NamedTuple

import jax.numpy as jnp
from flax import struct
from jax import Array

import tcoot_jax as tj
from tcoot_jax import ops
from tcoot_jax.ops.boxes import BoxLike
from tcoot_jax.ops.frames import FrameLike

SIDE = 32


class State(NamedTuple):
    box: Array
    intensity: ops.Intensity


@struct.dataclass
class HotSpot:
    reach: float = 1.6  # the window, as a multiple of the box

    def init(self, frame: FrameLike, box: BoxLike, key: Array | None = None) -> State:
        box = ops.boxes.as_box(box)
        return State(box, ops.intensity_range(frame, box))

    def step(self, state: State, frame: FrameLike) -> tuple[State, tj.Estimate]:
        frame, window = ops.as_frame(frame), self.reach * state.box[2:]
        intensity = ops.adapt_range(state.intensity, frame, state.box)
        patch = ops.to_grey(ops.crop(frame, ops.boxes.centre(state.box), window, SIDE, intensity))
        heat = jnp.maximum(patch - patch.mean() - patch.std() / 2, 0)
        offsets = (jnp.arange(SIDE) + 0.5) / SIDE - 0.5
        moments = jnp.stack([heat.sum(axis=0) @ offsets, heat.sum(axis=1) @ offsets])
        box = ops.boxes.shifted(state.box, window * moments / (heat.sum() + 1e-3), frame.size)
        confidence = jnp.tanh(heat.max() / 10)
        estimate = tj.Estimate(box, confidence, confidence < 0.05, {"heat": heat.mean()})
        return State(box, intensity), estimate
