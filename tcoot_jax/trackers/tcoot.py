"""TCOOT, the thermal collaborative online and offline tracker.

The online half (Staple) adapts to its target, but would learn an occluder. When its response
spreads out, the switch hands the frame to the offline half (SiamFC), which searches around the
last box, and nothing is learned. The halves share one position and one size.
"""

from typing import Any, NamedTuple

from flax import struct
from jaxtyping import PRNGKeyArray

from tcoot_jax.ops.boxes import Box, BoxLike, Scalar
from tcoot_jax.ops.frames import Frame, FrameLike, as_frame
from tcoot_jax.ops.lanes import run_where, select
from tcoot_jax.trackers.confidence import LIKENESS, Belief, Calibration, first_belief, judge
from tcoot_jax.trackers.protocol import LOST_BELOW, Estimate, Half, adapted, enclosing, reach_of
from tcoot_jax.trackers.switch import Switch

CALIBRATION = Calibration(
    -4.85, {"colour": 9.37, "pattern": 4.39, "contrast": 1.05, "edges": 1.85, "focus": 2.95}
)


class TCOOTState(NamedTuple):
    online: Any
    offline: Any
    switch: Any
    belief: Belief


@struct.dataclass
class TCOOT:
    """Two halves and the switch between them, each replaceable.

    An estimate's `info` holds the switch's diagnostics, `offline_led`, and what `judge` adds.
    """

    online: Half
    offline: Half
    switch: Switch

    def init(self, frame: FrameLike, box: BoxLike, key: PRNGKeyArray | None = None) -> TCOOTState:
        online = self.online.init(frame, box, key)
        belief = first_belief(frame, online.box, getattr(online, "intensity", None))
        return TCOOTState(online, self.offline.init(frame, box, key), self.switch.init(), belief)

    def step(self, state: TCOOTState, frame: FrameLike) -> tuple[TCOOTState, Estimate]:
        frame, last_box = as_frame(frame), state.online.box
        online = adapted(state.online, frame)
        offline = adapted(self.offline.move(state.offline, last_box), frame)
        sighting = self.online.locate(online, frame)
        switch, (fire, info) = self.switch.step(state.switch, sighting.response)
        box, confidence = run_where(
            fire,
            _second_opinion,
            self.offline,
            offline,
            frame,
            otherwise=(sighting.box, sighting.confidence),
        )
        lost = confidence < LOST_BELOW
        moved = self.online.move(online, select(lost, last_box, box))
        online = select(fire | lost, moved, self.online.learn(moved, frame))
        info = {**(sighting.info or {}), **info, "offline_led": fire}
        belief, estimate = judge(
            state.belief,
            Estimate(online.box, confidence, lost, info),
            frame,
            getattr(online, "intensity", None),
            CALIBRATION if "colour" in info else LIKENESS,
        )
        return TCOOTState(online, offline, switch, belief), estimate

    def reach(self, state: TCOOTState) -> Box | None:
        offline = self.offline.move(state.offline, state.online.box)
        return enclosing(reach_of(self.online, state.online), reach_of(self.offline, offline))


def _second_opinion(half: Half, state: Any, frame: Frame) -> tuple[Box, Scalar]:
    sighting = half.locate(state, frame)
    return sighting.box, sighting.confidence
