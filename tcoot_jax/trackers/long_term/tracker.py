"""`tcoot-lt`: an ensemble inside TLD-PSO, with a box head and a search by the network."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from tcoot_jax.ops import boxes
from tcoot_jax.ops.boxes import Box, BoxLike, Scalar
from tcoot_jax.ops.frames import Frame, FrameLike, as_frame
from tcoot_jax.ops.lanes import run_where, select
from tcoot_jax.options import NON_NEGATIVE, SHARE, option
from tcoot_jax.trackers.box_network import Memory
from tcoot_jax.trackers.confidence import Calibration, judge, judged
from tcoot_jax.trackers.long_term import sweep
from tcoot_jax.trackers.long_term.box_head import BoxHead
from tcoot_jax.trackers.long_term.ensemble import Ensemble
from tcoot_jax.trackers.network import Weights
from tcoot_jax.trackers.protocol import Estimate
from tcoot_jax.trackers.siamfc import SiamFC
from tcoot_jax.trackers.tld.detector import Detector
from tcoot_jax.trackers.tld.tracker import SWARM_RULES, TLD, TLDState

CALIBRATION = Calibration(
    1.03,
    {
        "odds": 0.14,
        "usual_odds": 0.23,
        "outline": 0.45,
        "pattern": 1.25,
        "contrast": 1.24,
        "edges": 2.61,
        "focus": 0.83,
    },
)
IDENTITY = Calibration(-0.52, {"score": 2.38, "outline": 0.45, "parts": 0.36, "edges": 0.14})
"""Whether a box is the target, wherever it came from. `python -m eval.long_term` fits it."""

SURE = 0.8
"""The confidence above which the box is the target's home, and the network may learn from it."""
PATIENCE = 10
"""The frames of doubt over which a find's distance from home stops counting against it."""
SAME = 0.4
"""A find that overlaps the tracked box by this much is no rival."""


class LongTermState(NamedTuple):
    """`home` is the last box that was sure, and `doubts` counts the doubtful frames since."""

    core: TLDState
    memory: Memory
    home: Box
    doubts: Int[Array, ""]


@struct.dataclass
class LongTerm:
    """The parts, and when the network's search may overrule them.

    Attributes:
        core: TLD-PSO, with an `Ensemble` as its short-term tracker.
        box_head: Refines the box, and helps to tell the target from other things.
        doubt_below: The confidence under which the network searches the frame.
        lead: By how much a find's log-odds must exceed those of the tracked box.
    """

    core: TLD
    box_head: BoxHead
    doubt_below: float = option(0.6, SHARE)
    lead: float = option(1.0, NON_NEGATIVE)

    @classmethod
    def with_weights(cls, weights: Weights, box_weights: Weights) -> "LongTerm":
        core = TLD(Ensemble(SiamFC(weights)), Detector(bands=1), **SWARM_RULES)
        return cls(core, BoxHead(box_weights))

    @property
    def ensemble(self) -> Ensemble:
        assert isinstance(self.core.short_term, Ensemble)
        return self.core.short_term

    def init(
        self, frame: FrameLike, box: BoxLike, key: PRNGKeyArray | None = None
    ) -> LongTermState:
        core = self.core.init(frame, box, key)
        memory = self.box_head.init(as_frame(frame), core.box, core.intensity)
        return LongTermState(core, memory, core.box, jnp.int32(0))

    def step(self, state: LongTermState, frame: FrameLike) -> tuple[LongTermState, Estimate]:
        frame = as_frame(frame)
        core, estimate = self._follow(state, frame)
        sure, doubtful = estimate.confidence > SURE, estimate.confidence < self.doubt_below
        short_term = self.ensemble.review(core.short_term, frame, estimate.info, sure)
        home, doubts = jnp.where(sure, core.box, state.home), jnp.where(sure, 0, state.doubts)
        state = LongTermState(core._replace(short_term=short_term), state.memory, home, doubts)

        nothing = core.box, jnp.float32(0), jnp.array(False)
        box, chance, better = run_where(
            doubtful, LongTerm._search, self, state, frame, otherwise=nothing
        )
        found = better & (chance > estimate.confidence)
        there = self.core.moved(state.core, box)._replace(
            lost=jnp.array(False), valid=jnp.array(False), belief=core.belief._replace(box=box)
        )
        state = state._replace(core=select(found, there, state.core), doubts=doubts + doubtful)
        estimate = estimate._replace(info=estimate.info | {"swept": doubtful, "network_led": found})
        return state, select(found, Estimate(box, chance, ~found, estimate.info), estimate)

    def candidates(self, state: LongTermState, frame: Frame) -> Estimate:
        """The tracked box and one tile's best, stacked, with the evidence for each in `info`."""
        core, voters = state.core, state.core.short_term.shared()
        find = sweep.best_match(
            self.ensemble.siamfc, voters.siamfc, frame, state.home, state.doubts
        )

        def examine(box: Box) -> Estimate:
            outline, odds = self.box_head.outline(state.memory, frame, box, core.intensity)
            box = (box + outline) / 2
            evidence = self.ensemble.opinions(voters, frame, box) | {"outline": odds}
            guess = Estimate(box, jnp.ones(()), jnp.array(False), evidence)
            return guess._replace(info=judge(core.belief, guess, frame, core.intensity)[1].info)

        return jax.lax.map(examine, jnp.stack([core.box, find]))

    def _follow(self, state: LongTermState, frame: Frame) -> tuple[TLDState, Estimate]:
        """TLD's step, with the box head's corrections."""
        core, estimate = self.core.advance(state.core, frame)
        outline, odds = self.box_head.outline(state.memory, frame, core.box, core.intensity)
        box = select(core.lost, core.box, self.box_head.resized(core.box, outline, odds))
        estimate = estimate._replace(
            box=self.box_head.reported(box, outline), info=estimate.info | {"outline": odds}
        )
        return judged(self.core.moved(core, box), estimate, frame, CALIBRATION)

    def _search(self, state: LongTermState, frame: Frame) -> tuple[Box, Scalar, Bool[Array, ""]]:
        """One tile's best box, its chance of being the target, and whether it beats the tracked."""
        both = self.candidates(state, frame)
        find, (here, there) = both.box[1], IDENTITY.odds(both.info)
        distance = jnp.hypot(*(boxes.centre(find) - boxes.centre(state.home)))
        there -= jnp.log1p(distance / jnp.sqrt(find[2:].prod())) * jnp.exp(-state.doubts / PATIENCE)
        elsewhere = boxes.overlap(find, state.core.box) < SAME
        return find, jax.nn.sigmoid(there), elsewhere & (there > jnp.maximum(here + self.lead, 0))
