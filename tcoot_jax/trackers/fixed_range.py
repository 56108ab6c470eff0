"""Any tracker, with a working range that the user chooses."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import PRNGKeyArray

from tcoot_jax.errors import InputError
from tcoot_jax.ops.boxes import Box, BoxLike
from tcoot_jax.ops.frames import Frame, FrameLike, as_frame
from tcoot_jax.trackers.protocol import Estimate, Tracker, reach_of


@struct.dataclass
class FixedRange:
    """A tracker that reads the stored values `low` and `high` as 0 and 255, on every frame."""

    tracker: Tracker
    low: float
    high: float

    @classmethod
    def of(cls, tracker: Tracker, limits: Any) -> "FixedRange":
        try:
            low, high = np.asarray(limits, float).reshape(2).tolist()
        except (TypeError, ValueError):
            low = high = math.nan
        if not -math.inf < low < high < math.inf:
            raise InputError(f"intensity_range takes two rising numbers LOW,HIGH, not {limits!r}")
        return cls(tracker, low, high)

    def init(self, frame: FrameLike, box: BoxLike, key: PRNGKeyArray | None = None) -> Any:
        return self.tracker.init(self._limited(frame), box, key)

    def step(self, state: Any, frame: FrameLike) -> tuple[Any, Estimate]:
        return self.tracker.step(state, self._limited(frame))

    def reach(self, state: Any) -> Box | None:
        return reach_of(self.tracker, state)

    def _limited(self, frame: FrameLike) -> Frame:
        return as_frame(frame)._replace(limits=jnp.array([self.low, self.high], jnp.float32))
