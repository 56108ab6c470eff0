"""A switching rule of your own: hand over when the response's peak falls below its usual height.

tcoot track VIDEO --box X,Y,W,H --tracker examples.falling_peak:tracker --set share=0.7
"""

import jax.numpy as jnp
from flax import struct
from jax import Array

import tcoot_jax as tj


@struct.dataclass
class FallingPeak:
    share: float = 0.6

    def init(self) -> Array:
        return jnp.zeros(())

    def step(self, usual: Array, response: Array) -> tuple[Array, tj.Decision]:
        peak = response.max()
        decision = tj.Decision(peak < self.share * usual, {"peak": peak})
        return jnp.where(usual > 0, 0.9 * usual + 0.1 * peak, peak), decision


def tracker() -> tj.Tracker:
    return tj.make("tcoot", switch=FallingPeak())
