"""Particle swarm optimisation (Kennedy and Eberhart, 1995), with all particles moved at once."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from tcoot_jax.ops.boxes import Scalar
from tcoot_jax.options import NON_NEGATIVE, POSITIVE, Interval, option

Point: TypeAlias = Float[Array, "dimensions"]
Points: TypeAlias = Float[Array, "dimensions particles"]
Fitness: TypeAlias = Callable[[Points], Float[Array, "particles"]]

POOL = 509
POOL_STRIDE = 193
"""Primes, so that no two of `POOL` generations read the same random numbers in the same order."""


class Optimum(NamedTuple):
    """The best point that any particle visited. Its fitness is −∞ if every fitness was NaN."""

    position: Point
    fitness: Scalar
    generations: Int[Array, ""]


class Particles(NamedTuple):
    position: Points
    velocity: Points
    best_position: Points
    best_fitness: Float[Array, "particles"]

    @property
    def leader(self) -> Point:
        return self.best_position[:, jnp.argmax(self.best_fitness)]


@struct.dataclass
class Swarm:
    """A maximiser that needs no gradient.

    Attributes:
        particles: Their number. Recompiles.
        generations: The most moves that each particle makes.
        inertia: ω in the first generation.
        final_inertia: ω in the last possible one; it changes linearly in between.
        own_pull: c₁, towards the best point that the particle has visited.
        swarm_pull: c₂, towards the best that any has.
        speed_limit: The longest move on each axis, as a share of the range.
        patience: The search ends after this many generations without a gain.
        least_gain: The rise in the best fitness that counts as one.
    """

    particles: int = option(100, range(1, 100_001), static=True)
    generations: int = option(180, Interval(0, 1e6))
    inertia: float = option(0.9, NON_NEGATIVE)
    final_inertia: float = option(0.4, NON_NEGATIVE)
    own_pull: float = option(1.5, NON_NEGATIVE)
    swarm_pull: float = option(1.5, NON_NEGATIVE)
    speed_limit: float = option(0.5, POSITIVE)
    patience: int = option(60, Interval(1))
    least_gain: float = option(1e-6, NON_NEGATIVE)

    def maximise(
        self,
        fitness: Fitness,
        low: Point,
        high: Point,
        key: PRNGKeyArray,
        guess: Point | None = None,
    ) -> Optimum:
        """Search the box from `low` to `high`.

        Args:
            fitness: Scores every particle; each row of its argument is one coordinate.
            low: The least value of each coordinate.
            high: The greatest.
            key: The same key gives the same search.
            guess: One particle starts here, so the result is never worse.
        """
        low, high = (jnp.asarray(bound, jnp.float32)[:, None] for bound in (low, high))
        shape, limit = (len(low), self.particles), self.speed_limit * (high - low)
        # Drawing costs more than a cheap fitness, so each generation reads a stretch of one pool.
        count = 2 * math.prod(shape)
        pool = jax.random.uniform(key, (count // 2 + count + POOL,))
        position = low + (high - low) * pool[-count // 2 :].reshape(shape)
        if guess is not None:
            position = position.at[:, 0].set(guess)

        def visit(swarm: Particles) -> Particles:
            found = fitness(swarm.position)
            better = found > swarm.best_fitness  # never true of NaN
            return swarm._replace(
                best_position=jnp.where(better, swarm.position, swarm.best_position),
                best_fitness=jnp.where(better, found, swarm.best_fitness),
            )

        def advance(search: _Search) -> _Search:
            chances = lax.dynamic_slice(
                pool, [search.generation * POOL_STRIDE % POOL], [count]
            ).reshape(2, *shape)
            velocity = jnp.clip(
                self.velocity(search.swarm, search.generation, chances), -limit, limit
            )
            position = jnp.clip(search.swarm.position + velocity, low, high)  # eq. 11
            swarm = visit(search.swarm._replace(position=position, velocity=velocity))
            best, generation = swarm.best_fitness.max(), search.generation + 1
            gained = best > search.record + self.least_gain
            return _Search(
                swarm,
                generation,
                jnp.where(gained, best, search.record),
                jnp.where(gained, generation, search.record_generation),
            )

        def hopeful(search: _Search) -> Array:
            deadline = jnp.minimum(search.record_generation + self.patience, self.generations)
            return search.generation < deadline

        swarm = visit(Particles(position, jnp.zeros(shape), position, jnp.full(shape[1], -jnp.inf)))
        first = _Search(swarm, jnp.int32(0), swarm.best_fitness.max(), jnp.int32(0))
        swarm, generations, *_ = lax.while_loop(hopeful, advance, first)
        return Optimum(swarm.leader, swarm.best_fitness.max(), generations)

    def velocity(
        self,
        swarm: Particles,
        generation: Int[Array, ""],
        chances: Float[Array, "2 dimensions particles"],
    ) -> Points:
        """Eq. 10 of TLD-PSO, with `chances` as r₁ and r₂."""
        progress = generation / jnp.maximum(self.generations - 1, 1)
        return (
            (self.inertia + progress * (self.final_inertia - self.inertia)) * swarm.velocity
            + self.own_pull * chances[0] * (swarm.best_position - swarm.position)
            + self.swarm_pull * chances[1] * (swarm.leader[:, None] - swarm.position)
        )


class _Search(NamedTuple):
    swarm: Particles
    generation: Int[Array, ""]
    record: Scalar
    record_generation: Int[Array, ""]
