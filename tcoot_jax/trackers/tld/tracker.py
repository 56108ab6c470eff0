"""TLD: a short-term tracker and a whole-frame detector, each of which corrects the other.

Kalal, Mikolajczyk and Matas, "Tracking-learning-detection", 2012. With a swarm as the short-term
tracker, and with sample deletion, it is the TLD-PSO of Guo, Zhang and Miao, 2019.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from tcoot_jax.ops import boxes
from tcoot_jax.ops.boxes import Box, BoxLike, Scalar
from tcoot_jax.ops.frames import Frame, FrameLike, as_frame
from tcoot_jax.ops.intensity import intensity_range
from tcoot_jax.ops.lanes import run_where, select, wide_group
from tcoot_jax.ops.sampling import Intensity
from tcoot_jax.options import NON_NEGATIVE, SHARE, option
from tcoot_jax.trackers.confidence import Belief, Calibration, first_belief, judged
from tcoot_jax.trackers.protocol import LOST_BELOW, Estimate, Half, adapted
from tcoot_jax.trackers.pso.tracker import PSO
from tcoot_jax.trackers.tld import learning
from tcoot_jax.trackers.tld.clusters import Clusters, cluster
from tcoot_jax.trackers.tld.deletion import Deletion
from tcoot_jax.trackers.tld.detector import Detector, Model, Scan
from tcoot_jax.trackers.tld.library import Likeness, read_patches
from tcoot_jax.trackers.tld.median_flow import MedianFlow

FLAG = (False, True)
NEGATIVE_TWIN = 0.9
"""A box that correlates this well with a stored negative is not learned from."""
FALL = 4.5
"""The target has gone if its log-odds are negative, and this far below their running mean."""
ODDS_RATE = 0.1

SWARM_RULES: dict[str, Any] = {
    "deletion": True,
    "confirm": True,
    "margin": 0.3,
    "detection_weight": 0.0,
    "trust": 0.7,
    "library_weight": 6.0,
}
"""Unlike median flow, the swarm knows the target, and so gets more of a say."""

PAPER = {
    "validate": False,
    "take_best": False,
    "variance_share": 0.5,
    "fern_threshold": 0.5,
    "neighbour_threshold": 0.65,
}
PSO_PAPER = {"confirm": False, "trust": 1.0, "detection_weight": 0.1, "ratio": "similarities"}

CALIBRATION = Calibration(
    1.19, {"odds": 0.18, "pattern": 4.3, "contrast": 1.26, "edges": 4.31, "focus": 5.1}
)
SWARM_CALIBRATION = Calibration(
    0.47,
    {
        "odds": 0.2,
        "usual_odds": 0.37,
        "pattern": 1.63,
        "contrast": 1.94,
        "edges": 1.87,
        "focus": 0.09,
    },
)


class TLDState(NamedTuple):
    """`valid` says that the trajectory may be learned from, and `band` is the next to scan."""

    box: Box
    intensity: Intensity
    short_term: Any
    model: Model
    valid: Bool[Array, ""]
    lost: Bool[Array, ""]
    usual_odds: Scalar
    band: Int[Array, ""]
    key: PRNGKeyArray
    belief: Belief


class Hypothesis(NamedTuple):
    """A box, with its patch and what the library makes of it."""

    box: Box
    patch: Float[Array, "225"]
    variance: Scalar
    likeness: Likeness


@struct.dataclass
class TLD:
    """The parts of TLD, and the rules that join them.

    Attributes:
        short_term: Follows the target from frame to frame.
        detector: Finds it anywhere.
        deletion: Whether samples are deleted.
        thresholds: When, and which.
        validate: Whether the library has a say in when the short-term tracker is lost.
        confirm: Whether that tracker must prefer a detection before it is moved there. Recompiles.
        take_best: Whether to take the best of several detections when lost, or wait for a lone one.
        detection_weight: The weight of each overlapping window against the tracker's box.
        valid_threshold: θ_valid, the S^c above which a trajectory becomes valid.
        trust: The short-term tracker's confidence above which it does too.
        margin: By how much it must prefer the detection, in confidence.
        library_weight: What a rise of 1 in the library's similarity adds to a box's log-odds.
    """

    short_term: Half = struct.field(default_factory=MedianFlow)
    detector: Detector = struct.field(default_factory=Detector)
    deletion: bool = option(False, FLAG)
    thresholds: Deletion = struct.field(default_factory=Deletion)
    validate: bool = option(True, FLAG)
    confirm: bool = option(False, FLAG, static=True)
    take_best: bool = option(True, FLAG)
    detection_weight: float = option(0.1, NON_NEGATIVE)
    valid_threshold: float = option(0.7, SHARE)
    trust: float = option(1.0, SHARE)
    margin: float = option(0.0, NON_NEGATIVE)
    library_weight: float = option(10.0, NON_NEGATIVE)

    @classmethod
    def with_swarm(cls) -> "TLD":
        """TLD-PSO."""
        return cls(PSO(), **SWARM_RULES)

    @property
    def calibration(self) -> Calibration:
        return SWARM_CALIBRATION if isinstance(self.short_term, PSO) else CALIBRATION

    def init(self, frame: FrameLike, box: BoxLike, key: PRNGKeyArray | None = None) -> TLDState:
        frame, box = as_frame(frame), boxes.as_box(box)
        key, tracker_key, model_key = jax.random.split(jax.random.key(0) if key is None else key, 3)
        intensity = intensity_range(frame, box)
        return TLDState(
            box,
            intensity,
            self.short_term.init(frame, box, tracker_key),
            learning.first_model(self.detector, frame, box, intensity, model_key),
            valid=jnp.array(True),
            lost=jnp.array(False),
            usual_odds=jnp.float32(4),
            band=jnp.int32(0),
            key=key,
            belief=first_belief(frame, box, intensity),
        )

    def step(self, state: TLDState, frame: FrameLike) -> tuple[TLDState, Estimate]:
        return judged(*self.advance(state, frame), frame, self.calibration)

    def moved(self, state: TLDState, box: Box) -> TLDState:
        return state._replace(box=box, short_term=self.short_term.move(state.short_term, box))

    def advance(self, state: TLDState, frame: FrameLike) -> tuple[TLDState, Estimate]:
        """A step, with the method's own confidence in place of the calibrated one."""
        frame = as_frame(frame)
        state = adapted(state, frame)._replace(short_term=adapted(state.short_term, frame))
        scan = self.detector.scan(state.model, frame, state.intensity, state.band, state.lost)
        sighting = self.short_term.locate(state.short_term, frame)
        tracked, belief = self._examine(state, frame, sighting.box), sighting.confidence
        held = self._holds(state, belief, tracked)

        jumped, rival, rival_belief = self._challenge(state, frame, scan, tracked, belief, held)
        lost = ~held & ~jumped
        box = select(lost, state.box, select(jumped, rival, self._averaged(tracked.box, scan)))
        result = self._examine(state, frame, box)
        valid = held & ~jumped & self._valid(state, tracked, result, belief)

        key, warp_key = jax.random.split(state.key)
        deleting = valid & self.deletion & self.thresholds.active(state.model.library)
        lesson = learning.Lesson(
            frame, state.intensity, box, result.patch, scan, deleting, warp_key
        )
        model, deleted = run_where(
            valid,
            learning.update,
            self.detector,
            self.thresholds,
            state.model,
            lesson,
            otherwise=(state.model, jnp.int32(0)),
            group=wide_group(),
        )
        moved = self.short_term.learn(self.short_term.move(state.short_term, box), frame)
        short_term = select(lost, state.short_term, moved)
        box = short_term.box  # learning may have refined it

        info = {
            **(sighting.info or {}),
            **scan.counts,
            "positives": model.library.positives.size,
            "negatives": model.library.negatives.size,
            "deleting": deleting,
            "deleted": deleted,
            "learned": valid,
            "detector_led": jumped,
            "similarity": result.likeness.relative,
        }
        odds = self._odds(select(jumped, rival_belief, belief), result)
        usual = state.usual_odds + jnp.where(lost, 0, ODDS_RATE * (odds - state.usual_odds))
        state = state._replace(box=box, short_term=short_term, model=model, valid=valid, lost=lost)
        state = state._replace(usual_odds=usual, band=scan.next_band, key=key)
        info |= {"odds": odds, "usual_odds": usual}
        return state, Estimate(box, jax.nn.sigmoid(odds), lost, info)

    def _examine(self, state: TLDState, frame: Frame, box: Box) -> Hypothesis:
        patches, variances = read_patches(frame, box[None], state.intensity)
        likeness = state.model.library.judge(patches, self.detector.ratio)
        return Hypothesis(box, patches[0], variances[0], Likeness(*(each[0] for each in likeness)))

    def _odds(self, belief: Scalar, found: Hypothesis) -> Scalar:
        """The log-odds that a box is right, from the short-term tracker and the library."""
        own = jax.scipy.special.logit(jnp.clip(belief, 1e-6, 1 - 1e-6))
        return own + self.library_weight * (
            (found.likeness.relative + found.likeness.positive) / 2 - 0.5
        )

    def _holds(self, state: TLDState, belief: Scalar, tracked: Hypothesis) -> Bool[Array, ""]:
        """A target that changes wears the odds down slowly; one that has gone makes them fall."""
        odds = self._odds(belief, tracked)
        vanished = (odds < 0) & (odds < state.usual_odds - FALL)
        return (belief >= LOST_BELOW) & ~(
            self.validate & (vanished | (jax.nn.sigmoid(odds) < LOST_BELOW))
        )

    def _challenge(
        self,
        state: TLDState,
        frame: Frame,
        scan: Scan,
        tracked: Hypothesis,
        belief: Scalar,
        held: Bool[Array, ""],
    ) -> tuple[Bool[Array, ""], Box, Scalar]:
        """Whether a cluster of detections takes over; its box; and the tracker's belief in that."""

        def rivals(found: Clusters) -> Bool[Array, "detections"]:
            elsewhere = boxes.overlap(found.boxes, tracked.box) < 0.5
            return found.real & (
                ~held | elsewhere & (found.confidence > tracked.likeness.conservative)
            )

        # The best window will do if it gets a second opinion, or if there is nothing to lose.
        choosing = self.take_best & (self.confirm | ~held)
        windows = Clusters(scan.boxes, scan.likeness.conservative, scan.detected)
        options = select(choosing, windows, cluster(*windows))
        wins = jnp.where(choosing, rivals(options).any(), rivals(options).sum() == 1)
        box = options.boxes[jnp.argmax(jnp.where(rivals(options), options.confidence, -1))]
        unchecked = box, jnp.float32(0.5)
        if not self.confirm:
            return wins, *unchecked
        there = self.short_term.move(state.short_term, box)
        box, found = run_where(wins, _locate, self.short_term, there, frame, otherwise=unchecked)
        return wins & (found > 0.5) & (~held | (found > belief + self.margin)), box, found

    def _averaged(self, box: Box, scan: Scan) -> Box:
        """Pull the tracker's box towards the windows on it that passed the ferns."""
        near = scan.passed & scan.detected.any() & (boxes.overlap(scan.boxes, box) > 0.7)
        weights = self.detection_weight * near
        return box + (weights[:, None] * (scan.boxes - box)).sum(axis=0) / (1 + weights.sum())

    def _valid(
        self, state: TLDState, tracked: Hypothesis, result: Hypothesis, belief: Scalar
    ) -> Bool[Array, ""]:
        earned = state.valid | (tracked.likeness.conservative > self.valid_threshold)
        believed = earned & (result.likeness.relative >= 0.5) | (belief > self.trust)
        varied = result.variance >= state.model.least_variance
        return believed & varied & (result.likeness.negative <= NEGATIVE_TWIN)


def _locate(half: Half, state: Any, frame: Frame) -> tuple[Box, Scalar]:
    return half.locate(state, frame)[:2]
