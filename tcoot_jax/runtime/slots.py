"""The device half of the engine: a fixed number of slots, each following one target."""

import functools
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree

from tcoot_jax.errors import InputError
from tcoot_jax.ops.frames import Frame
from tcoot_jax.ops.lanes import run_where, wide_group
from tcoot_jax.runtime.cache import compiled
from tcoot_jax.runtime.parcel import Parcel
from tcoot_jax.runtime.variants import Variants
from tcoot_jax.trackers.protocol import Estimate, reach_of

SavedState: TypeAlias = list[np.ndarray]
"""The leaves of one target's state."""

FEW = 4
"""So few slots are not worth a batch, even on an accelerator."""


class Reading(NamedTuple):
    """A slot's estimate, and what its next step can read, which is None if that is anything."""

    estimate: Estimate
    reach: Float[np.ndarray | Array, "4"] | None


class Slots(ABC):
    """Targets that are stepped together. An idle slot costs no work.

    All slots read one shared array of pixels. The frames given to the methods have a `size` and an
    `origin` for each slot, which say where its image lies in that array. Their shape is fixed.
    """

    def __init__(self, variants: Variants, count: int) -> None:
        self.count = count
        self._variants = variants
        self._variant_of = np.zeros(count, np.int32)
        self._states: PyTree = None
        self._init: Any = None
        self._step: Any = None

    @staticmethod
    def suiting(variants: Variants, count: int) -> "Slots":
        separate = count <= FEW or jax.default_backend() == "cpu"
        return (_Separate if separate else _Batched)(variants, count)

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
        frame, key = _frame_of(frames, slot), np.array(seeds, np.uint32)
        arguments = self._variants, np.int32(variant), frame, box, key
        self._init = self._init or compiled(_init, *arguments)
        state = self._init(*arguments) if saved is None else _restored(self._init.out_info, saved)
        self._put(slot, state, frames)
        self._variant_of[slot] = variant

    @functools.cached_property
    def blank(self) -> Estimate:
        """An estimate of zeros. A slot must have been started."""
        return self._step.out_info[1].blank().estimate

    def wait(self) -> None:
        """Return once the device has finished with the frames that it was given."""
        jax.block_until_ready(self._states)

    @abstractmethod
    def step(self, frames: Frame, active: Sequence[int]) -> Callable[[], list[Reading]]:
        """Advance these slots, and return a function that waits for their readings."""

    @abstractmethod
    def save(self, slots: Iterable[int]) -> list[SavedState]: ...

    @abstractmethod
    def _put(self, slot: int, state: PyTree, frames: Frame) -> None:
        """Keep a new state. The first also compiles the step."""


class _Separate(Slots):
    """A call for each slot. A CPU gains nothing from a batch, but its cores can share the calls."""

    def step(self, frames: Frame, active: Sequence[int]) -> Callable[[], list[Reading]]:
        def advance(slot: int) -> Parcel:
            self._states[slot], parcel = self._step(*self._arguments(slot, frames))
            parcel.content.copy_to_host_async()
            return parcel

        if len(active) > 1 and jax.default_backend() == "cpu":
            readings = list(_cores().map(lambda slot: advance(slot).open()[0], active))
            return lambda: readings
        parcels = list(map(advance, active))
        return lambda: [parcel.open()[0] for parcel in parcels]

    def save(self, slots: Iterable[int]) -> list[SavedState]:
        return [_fetched(self._states[slot]) for slot in slots]

    def _put(self, slot: int, state: PyTree, frames: Frame) -> None:
        self._states = self._states or {}
        self._states[slot] = state
        self._step = self._step or compiled(_step, *self._arguments(slot, frames))

    def _arguments(self, slot: int, frames: Frame) -> tuple[Any, ...]:
        return self._variants, self._variant_of[slot], self._states[slot], _frame_of(frames, slot)


class _Batched(Slots):
    """One call for all slots, whose states are stacked."""

    def step(self, frames: Frame, active: Sequence[int]) -> Callable[[], list[Reading]]:
        self._states, parcels = self._step(*self._arguments(frames, active))
        parcels.content.copy_to_host_async()
        return lambda: parcels.replace(content=np.asarray(parcels.content)[list(active)]).open()

    def save(self, slots: Iterable[int]) -> list[SavedState]:
        leaves = _fetched(self._states)
        return [[leaf[slot, ...] for leaf in leaves] for slot in slots]

    def _put(self, slot: int, state: PyTree, frames: Frame) -> None:
        if self._states is None:
            self._states = _repeat(state, self.count)
            self._step = compiled(_step_batch, *self._arguments(frames, []))
        self._states = _store(self._states, slot, state)

    def _arguments(self, frames: Frame, active: Sequence[int]) -> tuple[Any, ...]:
        flags = np.isin(np.arange(self.count), active)
        # A copy, because the device may read it after `start` has changed it.
        return self._variants, self._variant_of.copy(), self._states, frames, flags


@functools.cache
def _cores() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count())


def _frame_of(frames: Frame, slot: int) -> Frame:
    return Frame(frames.pixels, frames.size[slot], frames.origin[slot])


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _fetched(state: PyTree) -> SavedState:
    leaves = jax.tree.leaves(state)
    return [np.array(jax.random.key_data(leaf) if _is_key(leaf) else leaf) for leaf in leaves]


def _restored(like: PyTree, saved: SavedState) -> PyTree:
    wanted, structure = jax.tree.flatten(like)
    if len(saved) == len(wanted):
        pairs = zip(jax.device_put(saved, wanted[0].sharding, may_alias=False), wanted, strict=True)
        leaves = [jax.random.wrap_key_data(leaf) if _is_key(to) else leaf for leaf, to in pairs]
        if [(x.shape, x.dtype) for x in leaves] == [(x.shape, x.dtype) for x in wanted]:
            return jax.tree.unflatten(structure, leaves)
    raise InputError("the saved state does not fit this version of the tracker")


@partial(jax.jit, keep_unused=True)  # the variants choose the device, even if they are not read
def _init(variants: Variants, variant: Array, frame: Frame, box: Array, seeds: Array) -> PyTree:
    key = jax.random.fold_in(jax.random.key(seeds[0]), seeds[1])
    return variants.pick(variant).init(frame, box, key)


@partial(jax.jit, donate_argnames="state")
def _step(variants: Variants, variant: Array, state: PyTree, frame: Frame) -> tuple[PyTree, Parcel]:
    tracker = variants.pick(variant)
    state, estimate = tracker.step(state, frame)
    return state, Parcel.of(Reading(estimate, reach_of(tracker, state)))


@partial(jax.jit, donate_argnames="states")
def _step_batch(
    variants: Variants, variant_of: Array, states: PyTree, frames: Frame, active: Array
) -> tuple[PyTree, Parcel]:
    def step_slot(variant: Array, state: PyTree, size: Any, origin: Any, flag: Array) -> Any:
        arguments = variants, variant, state, Frame(frames.pixels, size, origin)
        blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(_step, *arguments)[1])
        return run_where(flag, _step, *arguments, otherwise=(state, blank), group=wide_group())

    return jax.vmap(step_slot)(variant_of, states, frames.size, frames.origin, active)


@partial(jax.jit, static_argnames="count")
def _repeat(state: PyTree, count: int) -> PyTree:
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (count, *leaf.shape)), state)


@partial(jax.jit, donate_argnames="states")
def _store(states: PyTree, slot: Array, state: PyTree) -> PyTree:
    return jax.tree.map(lambda leaves, leaf: leaves.at[slot].set(leaf), states, state)
