"""The device half of the engine: a fixed number of slots, each following one target."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Bool, Float, Int, PyTree

from tcoot_jax.errors import InputError
from tcoot_jax.ops.frames import Frame
from tcoot_jax.ops.lanes import run_where, wide_group
from tcoot_jax.trackers.protocol import Estimate, Tracker, reach_of

SavedState: TypeAlias = list[np.ndarray]
"""The leaves of one target's state."""


@struct.dataclass
class Variants:
    """Trackers that differ only in their leaves. What they have in common is stored once."""

    stacked: Tracker
    differs: tuple[bool, ...] = struct.field(pytree_node=False)

    @classmethod
    def of(cls, trackers: Sequence[Tracker]) -> "Variants":
        rows, structures = zip(*map(jax.tree.flatten, trackers), strict=True)
        if len(set(structures)) > 1:
            raise InputError("trackers in one batch may differ only in numeric options and weights")
        columns = list(zip(*rows, strict=True))
        differs = [
            any(not np.array_equal(first, leaf) for leaf in rest) for first, *rest in columns
        ]
        leaves = [
            np.stack(column) if own else column[0]
            for column, own in zip(columns, differs, strict=True)
        ]
        return cls(jax.tree.unflatten(structures[0], jax.device_put(leaves)), tuple(differs))

    def pick(self, index: Int[Array, ""]) -> Tracker:
        leaves, structure = jax.tree.flatten(self.stacked)
        pairs = zip(leaves, self.differs, strict=True)
        return jax.tree.unflatten(structure, [leaf[index] if own else leaf for leaf, own in pairs])


class Slots:
    """Targets that are stepped together. An idle slot costs no work.

    All slots read one shared array of pixels. The frames given to the methods have a `size` and an
    `origin` for each slot, which say where its image lies in that array.
    """

    def __init__(self, variants: Variants, count: int) -> None:
        self._variants = variants
        self._states: PyTree = None
        self._variant_of = np.zeros(count, np.int32)

    @property
    def count(self) -> int:
        return len(self._variant_of)

    def start(
        self,
        slot: int,
        frames: Frame,
        box: Float[np.ndarray, "4"],
        seeds: tuple[int, int],
        variant: int = 0,
        saved: SavedState | None = None,
    ) -> None:
        """Start or restart one slot, with a key derived from the two `seeds`, or as `saved`."""
        frame = Frame(frames.pixels, frames.size[slot], frames.origin[slot])
        arguments = self._variants, variant, frame, box, np.array(seeds, np.uint32)
        state = (
            _init(*arguments) if saved is None else _restored(_init.eval_shape(*arguments), saved)
        )
        if self._states is None:
            self._states = _repeat(state, self.count)
        self._states = _store(self._states, slot, state)
        self._variant_of[slot] = variant

    def grow(self, count: int) -> None:
        """Add idle slots, up to `count` in all."""
        self._variant_of = np.pad(self._variant_of, (0, count - self.count))
        if self._states is not None:
            self._states = _extend(self._states, count)

    def wait(self) -> None:
        """Return once the device has finished with the frames that it was given."""
        jax.block_until_ready(self._states)

    def save(self, slots: Iterable[int]) -> list[SavedState]:
        leaves = [
            np.array(jax.random.key_data(leaf) if _is_key(leaf) else leaf)
            for leaf in jax.tree.leaves(self._states)
        ]
        return [[leaf[slot, ...] for leaf in leaves] for slot in slots]

    def reach(self) -> Float[Array, "slots 4"] | None:
        """What each slot's next step can read, without waiting; None if the tracker cannot say."""
        return _reach(self._variants, self._variant_of.copy(), self._states)

    def step(self, frames: Frame, active: Bool[np.ndarray, "slots"]) -> Estimate:
        """Advance the active slots, without waiting for them. The others' estimates are zeros."""
        variant_of = self._variant_of.copy()  # the device may read it after `start` has changed it
        self._states, estimates = _step(self._variants, variant_of, self._states, frames, active)
        return jax.copy_to_host_async(estimates)


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _restored(like: PyTree, saved: SavedState) -> PyTree:
    wanted, structure = jax.tree.flatten(like)
    if len(saved) == len(wanted):
        pairs = zip(jax.device_put(saved), wanted, strict=True)
        leaves = [jax.random.wrap_key_data(leaf) if _is_key(to) else leaf for leaf, to in pairs]
        if [(x.shape, x.dtype) for x in leaves] == [(x.shape, x.dtype) for x in wanted]:
            return jax.tree.unflatten(structure, leaves)
    raise InputError("the saved state does not fit this version of the tracker")


@jax.jit
def _init(variants: Variants, variant: Array, frame: Frame, box: Array, seeds: Array) -> PyTree:
    key = jax.random.fold_in(jax.random.key(seeds[0]), seeds[1])
    return variants.pick(variant).init(frame, box, key)


@partial(jax.jit, static_argnames="count")
def _repeat(state: PyTree, count: int) -> PyTree:
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (count, *leaf.shape)), state)


@partial(jax.jit, static_argnames="count")
def _extend(states: PyTree, count: int) -> PyTree:
    return jax.tree.map(lambda leaf: leaf[np.arange(count) % len(leaf)], states)


@jax.jit
def _reach(variants: Variants, variant_of: Array, states: PyTree) -> Array | None:
    return jax.vmap(lambda index, state: reach_of(variants.pick(index), state))(variant_of, states)


@partial(jax.jit, donate_argnames="states")
def _store(states: PyTree, slot: Array, state: PyTree) -> PyTree:
    return jax.tree.map(lambda leaves, leaf: leaves.at[slot].set(leaf), states, state)


@partial(jax.jit, donate_argnames="states")
def _step(
    variants: Variants, variant_of: Array, states: PyTree, frames: Frame, active: Array
) -> tuple[PyTree, Estimate]:
    group = wide_group()

    def step_slot(variant: Array, state: PyTree, size: Any, origin: Any, flag: Array) -> Any:
        arguments = variants, variant, state, Frame(frames.pixels, size, origin)
        blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(_step_one, *arguments)[1])
        return run_where(flag, _step_one, *arguments, otherwise=(state, blank), group=group)

    return jax.vmap(step_slot)(variant_of, states, frames.size, frames.origin, active)


@jax.jit  # traced once, although `_step` needs it three times
def _step_one(variants: Variants, variant: Array, state: PyTree, frame: Frame) -> Any:
    return variants.pick(variant).step(state, frame)
