"""Stepping a tracker by hand, with one compilation for all its numeric options."""

import functools

import jax
import numpy as np

import tcoot_jax as tj

init = jax.jit(lambda tracker, *arguments: tracker.init(*arguments))
step = jax.jit(lambda tracker, *arguments: tracker.step(*arguments))
make = functools.cache(tj.make)


def run(tracker, frames, box, seed=0):
    """Yield the state and the estimate of each frame after the first."""
    first, *rest = frames
    state = init(tracker, first, np.float32(box), jax.random.key(seed))
    for frame in rest:
        state, estimate = step(tracker, state, frame)
        yield state, estimate


def estimates(*arguments, **options):
    found = [estimate for _, estimate in run(*arguments, **options)]
    return jax.tree.map(lambda *leaves: np.stack(leaves), *found)
