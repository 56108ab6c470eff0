"""The short-term tracker of `tcoot-lt`: Staple, part histograms and SiamFC vote in one swarm.

TCOOT hands a whole frame to one tracker. Here a particle's fitness adds up what each of them makes
of its place, under one motion prior, so that the better evidence wins. The network is the costly
voter, so it is asked only now and then, and for as long as it contradicts Staple. It learns only a
little, from sure frames, so it pulls back a drift that the others have got used to.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jax.scipy.special import logit
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from tcoot_jax.ops import boxes, grids
from tcoot_jax.ops.boxes import Box, BoxLike, Scalar
from tcoot_jax.ops.correlation import blend
from tcoot_jax.ops.frames import Frame, FrameLike, as_frame
from tcoot_jax.ops.lanes import run_where
from tcoot_jax.ops.peaks import Response, peak_offset
from tcoot_jax.ops.sampling import Intensity
from tcoot_jax.options import NON_NEGATIVE, SHARE, Interval, option
from tcoot_jax.trackers.network import EXEMPLAR_SIDE, STRIDE
from tcoot_jax.trackers.protocol import Sighting
from tcoot_jax.trackers.pso.tracker import PSO, PSOState
from tcoot_jax.trackers.siamfc import SiamFC, SiamFCState, pixel_size
from tcoot_jax.trackers.staple import Staple, StapleState

SEARCH_SIDE = 223
"""Smaller than SiamFC's own, since the swarm searches less far."""
CHANCE = 2.5
"""The network's scores count by how far they pass this many standard deviations of their map."""
SURE = 3.0
AGREEMENT = 0.7
"""A score that is `SURE`, on a box that overlaps Staple's by less than this, is a dispute."""
LESSON_EVERY = 10
FIRST_SHARE = 0.4
"""The first frame's share of each lesson, so that the exemplar cannot drift far."""
UPSAMPLING = 3
VOTE_SIDE = UPSAMPLING * (SEARCH_SIDE - EXEMPLAR_SIDE) // STRIDE + 1


class EnsembleState(NamedTuple):
    """All three voters share the box and the range.

    The network is due in `wait` frames, and `lessons` counts the frames that it could learn from.
    """

    box: Box
    intensity: Intensity
    wait: Int[Array, ""]
    lessons: Int[Array, ""]
    first_exemplar: Float[Array, "side side features"]
    staple: StapleState
    pso: PSOState
    siamfc: SiamFCState

    def shared(self) -> "EnsembleState":
        def share(voter: Any) -> Any:
            return voter._replace(box=self.box, intensity=self.intensity)

        return self._replace(
            staple=share(self.staple), pso=share(self.pso), siamfc=share(self.siamfc)
        )


@struct.dataclass
class Ensemble:
    """Three voters and their weights. The part histograms have a weight of 1.

    Attributes:
        siamfc: The network.
        staple: Its response votes, and its scale filter refines the size.
        pso: The histograms and the swarm, which also moves the width and the height.
        staple_weight: The weight of Staple's response.
        network_weight: The weight of each standard deviation of the network's score.
        check_every: The network is asked on one frame in so many, unless it disputes the box.
        scale_weight: How far the box moves to the scale filter's size.
        exemplar_rate: The weight of each lesson in the network's exemplar.
    """

    siamfc: SiamFC
    staple: Staple = struct.field(default_factory=Staple)
    pso: PSO = struct.field(default_factory=lambda: PSO(size_rate=0.2, aspect_rate=0.2))
    staple_weight: float = option(0.6, NON_NEGATIVE)
    network_weight: float = option(0.5, NON_NEGATIVE)
    check_every: int = option(6, Interval(1))
    scale_weight: float = option(0.6, SHARE)
    exemplar_rate: float = option(0.25, SHARE)

    def init(
        self, frame: FrameLike, box: BoxLike, key: PRNGKeyArray | None = None
    ) -> EnsembleState:
        staple = self.staple.init(frame, box)
        pso, siamfc = self.pso.init(frame, box, key), self.siamfc.init(frame, box)
        counts = jnp.int32(0), jnp.int32(0)
        return EnsembleState(
            staple.box, staple.intensity, *counts, siamfc.exemplar, staple, pso, siamfc
        )

    def locate(self, state: EnsembleState, frame: FrameLike) -> Sighting:
        frame, state = as_frame(frame), state.shared()
        online = self.staple.locate(state.staple, frame)
        asked = (state.wait <= 0) & (self.network_weight > 0)
        silent = jnp.zeros((VOTE_SIDE, VOTE_SIDE))
        offline = run_where(
            asked, _network_vote, self.siamfc, state.siamfc, frame, otherwise=silent
        )
        network_span = (SEARCH_SIDE - EXEMPLAR_SIDE) * pixel_size(state.box)

        def support(shifts: Float[Array, "2 particles"]) -> Float[Array, "particles"]:
            staple = _read(online.response, shifts / state.box[2:].mean(), online.response.mean())
            network = _read(jnp.maximum(offline - CHANCE, 0), shifts / network_span, 0.0)
            return self.staple_weight * staple + self.network_weight * network

        sighting = self.pso.locate(state.pso, frame, support)
        pointed = state.box.at[:2].add(peak_offset(offline) * network_span / (VOTE_SIDE - 1))
        disputed = (offline.max() > SURE) & (boxes.overlap(pointed, online.box) < AGREEMENT)
        info = {"network_asked": asked, "disputed": disputed, "peak": online.response.max()}
        return sighting._replace(info=info)

    def move(self, state: EnsembleState, box: Box) -> EnsembleState:
        return state._replace(box=box, pso=self.pso.move(state.pso, box))

    def learn(self, state: EnsembleState, frame: FrameLike) -> EnsembleState:
        staple = self.staple.learn(state.shared().staple, frame)
        box = state.box + self.scale_weight * (staple.box - state.box)
        state = state._replace(box=box, staple=staple).shared()
        return state._replace(pso=self.pso.learn(state.pso, frame))

    def review(
        self, state: EnsembleState, frame: Frame, info: dict[str, Array], sure: Bool[Array, ""]
    ) -> EnsembleState:
        """After a frame is judged: plan the network's next look, and now and then teach it."""
        rest = jnp.where(info["disputed"], 1, self.check_every)
        wait = jnp.where(info["network_asked"], rest, state.wait) - 1
        lessons, siamfc = state.lessons + sure, state.shared().siamfc
        due = sure & (lessons % LESSON_EVERY == 0) & (self.exemplar_rate > 0)
        seen = run_where(
            due, SiamFC.describe, self.siamfc, siamfc, frame, otherwise=siamfc.exemplar
        )
        lesson = blend(seen, state.first_exemplar, FIRST_SHARE)
        siamfc = siamfc._replace(exemplar=blend(siamfc.exemplar, lesson, due * self.exemplar_rate))
        return state._replace(wait=wait, lessons=lessons, siamfc=siamfc)

    def opinions(self, state: EnsembleState, frame: Frame, box: Box) -> dict[str, Scalar]:
        """Of any box: the network's score as a share of its own, and the histograms' log-odds."""
        state = state._replace(box=box).shared()
        scores = self.siamfc.scores(state.siamfc, frame, EXEMPLAR_SIDE + 2 * STRIDE)
        match = jnp.clip(self.pso.match(state.pso, frame), 1e-4, 1 - 1e-4)
        return {"score": scores.max() / self.siamfc.own_score(state.siamfc), "parts": logit(match)}


def _network_vote(siamfc: SiamFC, state: SiamFCState, frame: Frame) -> Response:
    """The scores in standard deviations: for a faint target they are low, but still stand out."""
    scores = siamfc.scores(state, frame, SEARCH_SIDE)
    fine = jax.image.resize(scores, (UPSAMPLING * len(scores),) * 2, "cubic")[1:-1, 1:-1]
    return (fine - scores.mean()) / (scores.std() + 1e-2)


def _read(
    response: Response, shifts: Float[Array, "2 particles"], beyond: float | Scalar
) -> Float[Array, "particles"]:
    """A response at shifts from its middle, which are shares of its side."""
    found = grids.interpolate(response, *((shifts + 0.5) * (len(response) - 1)))
    return jnp.where(jnp.maximum(*jnp.abs(shifts)) <= 0.5, found, beyond)
