"""`Live`: frame by frame, with targets that come and go."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from jaxtyping import Array, Float

from tcoot_jax.errors import InputError
from tcoot_jax.io.archive import read_archive, write_archive
from tcoot_jax.io.pixels import Layout, as_bitmap
from tcoot_jax.ops.boxes import BoxLike
from tcoot_jax.ops.frames import FrameLike
from tcoot_jax.runtime.blueprint import blueprint, build, fingerprint
from tcoot_jax.runtime.cache import enable_compilation_cache
from tcoot_jax.runtime.registry import resolve
from tcoot_jax.runtime.screen import Screen
from tcoot_jax.runtime.slots import SavedState, Slots
from tcoot_jax.runtime.targets import check_count, check_seed, checked_box, key_seeds, power_of_two
from tcoot_jax.runtime.variants import Variants, usable_devices
from tcoot_jax.trackers.protocol import Estimate, Tracker


class Live:
    """Any number of targets on one stream of frames.

    A call that raises `InputError` changes nothing. Use it from one thread at a time.

    Args:
        tracker: A name, or a tracker from `make` or of your own.
        capacity: The targets to make room for. It doubles when it must.
        seed: For trackers that draw random numbers.
    """

    def __init__(
        self, tracker: str | Tracker = "tcoot", *, capacity: int = 4, seed: int = 0
    ) -> None:
        if capacity < 1:
            raise InputError(f"the capacity must be at least 1, not {capacity}")
        check_count(capacity)
        check_seed(seed)
        enable_compilation_cache()
        self._tracker, self._seed = resolve(tracker), int(seed)
        self._variants = Variants.of([self._tracker], usable_devices()[0])
        self._slots = Slots.suiting(self._variants, capacity)
        self._screen: Screen | None = None
        self._slot_of: dict[int, int] = {}
        self._reaches: dict[int, Float[np.ndarray | Array, "4"] | None] = {}
        self._added = 0
        self._updates = 0

    @property
    def targets(self) -> list[int]:
        """The present targets, oldest first. They count from 0, and no number is used twice."""
        return list(self._slot_of)

    @property
    def capacity(self) -> int:
        return self._slots.count

    def add(self, frame: FrameLike, box: BoxLike) -> int:
        """Start following what is in `box`, and return its number."""
        return self.add_many(frame, [box])[0]

    def add_many(self, frame: FrameLike, boxes: Iterable[BoxLike]) -> list[int]:
        """`add` for several boxes, which copies the frame once."""
        if not (boxes := list(boxes)):
            return []
        needed = len(self._slot_of) + len(boxes)
        check_count(needed)
        checked = self._show(frame, boxes)
        if needed > self.capacity:
            states = self._slots.save(self._slot_of.values())
            self._slots = Slots.suiting(self._variants, power_of_two(needed))
            self._restore(states)
        free = sorted(set(range(self.capacity)) - set(self._slot_of.values()))
        added = {self._added + index: free[index] for index in range(len(boxes))}
        self._start(added.values(), checked)
        self._slot_of |= added
        self._added += len(added)
        return list(added)

    def reset(self, target: int, frame: FrameLike, box: BoxLike) -> None:
        """Start a target afresh from `box`. It keeps its number and forgets what it had learned."""
        slot = self._slot(target)
        self._start([slot], self._show(frame, [box]))

    def remove(self, target: int) -> None:
        self._slot(target)
        del self._slot_of[target]

    def update(self, frame: FrameLike) -> dict[int, Estimate]:
        """Follow every target into the next frame, and return their estimates in NumPy."""
        pixels = as_bitmap(frame)
        if not (self._slot_of and self._screen):
            self._updates += 1
            return {}
        self._screen.layout.check(pixels, f"frame {self._updates + 1}")
        slots = list(self._slot_of.values())
        reaches = [reach for slot in slots if (reach := self._reaches.get(slot)) is not None]
        self._screen.show(pixels, np.array(reaches) if len(reaches) == len(slots) else None)
        readings = self._slots.step(self._screen.frames(self.capacity), slots)()
        self._reaches = {slot: each.reach for slot, each in zip(slots, readings, strict=True)}
        self._updates += 1
        return {target: each.estimate for target, each in zip(self._slot_of, readings, strict=True)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tracker, its weights and every target to one file."""
        content = {
            "tracker": blueprint(self._tracker),
            "fingerprint": fingerprint(self._tracker),
            "capacity": self.capacity,
            "seed": self._seed,
            "added": self._added,
            "updates": self._updates,
            "layout": list(self._screen.layout) if self._screen else None,
            "targets": self.targets,
            "slots": list(self._slot_of.values()),
            "states": self._slots.save(self._slot_of.values()),
        }
        write_archive(Path(path), "live", content)

    @classmethod
    def load(cls, path: str | os.PathLike[str], tracker: str | Tracker | None = None) -> "Live":
        """Go on from a saved file. Give the `tracker` again only if it has parts of your own."""
        saved = read_archive(Path(path), "live")
        if tracker is None:
            tracker = build(saved["tracker"])
        elif fingerprint(tracker := resolve(tracker)) != saved["fingerprint"]:
            raise InputError(f"{path}: saved with another tracker, or other options or weights")
        live = cls(tracker, capacity=saved["capacity"], seed=saved["seed"])
        live._added, live._updates = saved["added"], saved["updates"]
        live._slot_of = dict(zip(saved["targets"], saved["slots"], strict=True))
        if live._slot_of:
            live._screen = Screen(Layout(*saved["layout"]))
            live._restore(saved["states"])
        return live

    def _slot(self, target: int) -> int:
        if target not in self._slot_of:
            raise InputError(f"there is no target {target!r}")
        return self._slot_of[target]

    def _show(self, frame: FrameLike, boxes: list[BoxLike]) -> list[Float[np.ndarray, "4"]]:
        """Check a frame and its boxes, and copy it whole. With no targets, any frame will do."""
        pixels, name = as_bitmap(frame), f"frame {self._updates}"
        checked = [checked_box(box, pixels.shape[1::-1], name) for box in boxes]
        layout = self._screen.layout if self._screen and self._slot_of else Layout.of(pixels)
        layout.check(pixels, name)
        if self._screen is None or self._screen.layout != layout:
            self._screen, self._slots = Screen(layout), Slots.suiting(self._variants, self.capacity)
        self._screen.show(pixels)
        return checked

    def _start(self, slots: Iterable[int], boxes: list[Float[np.ndarray, "4"]]) -> None:
        assert self._screen
        frames = self._screen.frames(self.capacity)
        for slot, box in zip(slots, boxes, strict=True):
            self._slots.start(slot, frames, box, key_seeds(self._seed, box, self._updates))
            self._reaches.pop(slot, None)
        self._slots.wait()

    def _restore(self, states: list[SavedState]) -> None:
        for slot, state in zip(self._slot_of.values(), states, strict=True):
            assert self._screen
            frames = self._screen.frames(self.capacity)
            self._slots.start(slot, frames, np.ones(4, np.float32), (0, 0), saved=state)
