"""Random draws for one example, without a key to thread through each."""

import jax.numpy as jnp
from jax import random
from jaxtyping import Array, PRNGKeyArray

from train.barrier import stored

_POOL = 128


class Dice:
    """Small draws come from one pool: a generator for each is slow to compile."""

    def __init__(self, key: PRNGKeyArray) -> None:
        self._key, pool_key = random.split(key)
        self._pool = stored(random.uniform(pool_key, (_POOL,)))
        self._used = 0

    def between(self, low: float, high: float, count: int | None = None) -> Array:
        taken = self._pool[self._used : self._used + (count or 1)]
        self._used += count or 1
        return low + (high - low) * taken.reshape(count or ())

    def within(self, limit: float, count: int | None = None) -> Array:
        return self.between(-limit, limit, count)

    def chance(self, probability: float) -> Array:
        return self.between(0, 1) < probability

    def sign(self, negative: float) -> Array:
        """−1 with the probability `negative`, and otherwise 1."""
        return jnp.where(self.chance(negative), -1.0, 1.0)

    def normal(self, *shape: int) -> Array:
        self._key, key = random.split(self._key)
        return random.normal(key, shape)
