"""TCOOT's switch, which decides from a response map whether the offline tracker should lead."""

from typing import Any, NamedTuple, Protocol, get_args

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Bool, Int

from tcoot_jax.errors import InputError
from tcoot_jax.ops.boxes import Scalar
from tcoot_jax.ops.peaks import Distance, Response, dispersion
from tcoot_jax.options import NON_NEGATIVE, SHARE, Interval, option


class Decision(NamedTuple):
    """Whether to hand this frame over, and diagnostics for the estimate's `info`."""

    fire: Bool[Array, ""]
    info: dict[str, Array]


class Switch(Protocol):
    """A pytree with a pure `init` and `step`, like a tracker."""

    def init(self) -> Any:
        """Return the state for a new target."""

    def step(self, state: Any, response: Response) -> tuple[Any, Decision]:
        """Judge the online tracker's response to one frame."""


class DispersionState(NamedTuple):
    mean: Scalar
    steps: Int[Array, ""]


@struct.dataclass
class DispersionSwitch:
    """The paper's rule: fire when the dispersion D reaches T = η × the running mean of D.

    The mean starts at the first D and follows every frame, whoever leads. A response with nothing
    positive fires, leaves the mean alone, and is reported as D = T.

    Attributes:
        memory: λ, the weight of the past in the running mean.
        amplification: η. A larger one fires less often.
        warm_up: The frames, the first included, on which the switch is off.
        distance: "product" as printed, "sum" or "euclidean". Recompiles.
    """

    memory: float = option(0.9, SHARE)
    amplification: float = option(1.2, Interval(1))
    warm_up: int = option(10, NON_NEGATIVE)
    distance: Distance = option("product", get_args(Distance), static=True)

    def check(self) -> None:
        product = self.amplification * (1 - self.memory)
        if isinstance(product, float) and product >= 1:
            raise InputError("the switch can never fire unless amplification × (1 − memory) < 1")

    def init(self) -> DispersionState:
        return DispersionState(jnp.zeros((), jnp.float32), jnp.zeros((), jnp.int32))

    def step(self, state: DispersionState, response: Response) -> tuple[DispersionState, Decision]:
        spread = dispersion(response, self.distance)
        measurable = jnp.isfinite(spread)
        mean = jnp.where(
            state.mean > 0, self.memory * state.mean + (1 - self.memory) * spread, spread
        )
        mean = jnp.where(measurable, mean, state.mean)
        threshold = self.amplification * mean
        frame_number = state.steps + 2
        fire = (spread >= threshold) & (frame_number > self.warm_up)
        info = {"dispersion": jnp.where(measurable, spread, threshold), "threshold": threshold}
        return DispersionState(mean, state.steps + 1), Decision(fire, info)
