"""`tcoot-lt`: TCOOT's two halves and the swarm, inside TLD-PSO's detector and library."""

from flax import struct

from tcoot_jax.trackers.box_head import BoxHead
from tcoot_jax.trackers.confidence import Calibration
from tcoot_jax.trackers.ensemble import Ensemble
from tcoot_jax.trackers.network import Weights
from tcoot_jax.trackers.siamfc import SiamFC
from tcoot_jax.trackers.tld.detector import Detector
from tcoot_jax.trackers.tld.tracker import SWARM_RULES, TLD

CALIBRATION = Calibration(
    1.05, {"odds": 0.17, "usual_odds": 0.31, "pattern": 2.29, "edges": 4.07, "focus": 2.02}
)


@struct.dataclass
class LongTerm(TLD):
    """TLD-PSO with an `Ensemble` as its short-term tracker."""

    @classmethod
    def with_weights(cls, weights: Weights, outliner: Weights) -> "LongTerm":
        return cls(Ensemble(SiamFC(weights), BoxHead(outliner)), Detector(bands=1), **SWARM_RULES)

    @property
    def calibration(self) -> Calibration:
        return CALIBRATION
