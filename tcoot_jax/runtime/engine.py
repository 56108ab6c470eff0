"""The engine of streams × slots that every way of tracking drives.

A stream decodes one source after another, each frame once. It has a slot for each of the source's
targets. While the device steps one tick, the streams decode the next and the caller reads the last.
"""

import contextlib
import functools
import itertools
import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Shaped

from tcoot_jax.errors import InputError
from tcoot_jax.io.sources import Source
from tcoot_jax.ops.boxes import BoxLike
from tcoot_jax.ops.frames import Frame
from tcoot_jax.runtime.cache import enable_compilation_cache
from tcoot_jax.runtime.canvas import Format
from tcoot_jax.runtime.interleave import interleave
from tcoot_jax.runtime.slots import Reading, SavedState, Slots
from tcoot_jax.runtime.streams import Ending, Tick, ticks
from tcoot_jax.runtime.targets import check_count, check_seed, checked_box, key_seeds, power_of_two
from tcoot_jax.runtime.variants import Variants, usable_devices
from tcoot_jax.trackers.protocol import Estimate, Tracker

CPU_LANES = 8
ACCELERATOR_LANES = 32
CANVAS_BYTES = 256 * 2**20
"""Large frames get fewer lanes, so that a canvas stays within this."""


class Restart(NamedTuple):
    """Retires a target until frame `start`, where it begins afresh from `box`."""

    box: BoxLike
    start: int


class Target(NamedTuple):
    """A box on frame `start` of a source, and how it is followed.

    Attributes:
        variant: Which of the run's trackers follows it.
        repeat: Added to the run's seed, so that one run can hold several draws of a random tracker.
        supervisor: Sees each frame's number and estimate, on one of the engine's threads. A restart
            must be two frames ahead or more, because the next frame is already on the device.
        saved: A state from `Result.states` to go on from, in place of starting from the box.
    """

    box: BoxLike
    start: int = 0
    variant: int = 0
    repeat: int = 0
    supervisor: Callable[[int, Estimate], Restart | None] | None = None
    saved: SavedState | None = None


class Job(NamedTuple):
    """A source and its targets. `wants_states` is asked on each frame whether to save them."""

    source: Source
    targets: Sequence[Target]
    wants_states: Callable[[], bool] | None = None


class Result(NamedTuple):
    """One tracked frame of a job. `pixels` is only valid until the next event is asked for.

    `estimates` maps the position of each running target to its estimate, in NumPy. On a
    target's first frame that is the given box, with a confidence of 1 and zeros as diagnostics.
    `states` holds each target's state after this frame, if the job asked for them.
    """

    job: int
    number: int
    time: float
    pixels: Shaped[np.ndarray, "height width channels"]
    estimates: dict[int, Estimate]
    states: list[SavedState] | None = None


Events = Iterator[Result | Ending]


def run(
    jobs: Sequence[Job], trackers: Sequence[Tracker], seed: int = 0, lanes: int | None = None
) -> Events:
    """Track every job, and yield its frames in order and then its `Ending`. Jobs interleave.

    A job whose source or boxes are bad ends with an error and does not disturb the others. Those
    that fail on their first frame are reported before any tracking starts.

    Args:
        jobs: Sources of any lengths, frame sizes and pixel types.
        trackers: The variants that targets choose from. They may differ in their leaves only.
        seed: With a target's first box and frame number, the origin of its random key.
        lanes: The most streams to run at once. By default, one for each core of a CPU, or 32
            for each accelerator.
    """
    on_cpu, threads = jax.default_backend() == "cpu", os.cpu_count() or 1
    devices = usable_devices()
    if lanes is None:
        lanes = (
            max(min(threads, CPU_LANES), len(devices))
            if on_cpu
            else ACCELERATOR_LANES * len(devices)
        )
    if lanes < 1:
        raise InputError(f"lanes must be at least 1, not {lanes}")
    check_seed(seed)
    enable_compilation_cache()
    variants = functools.cache(lambda device: Variants.of(trackers, device))

    batches = defaultdict(list)
    with ThreadPoolExecutor(threads) as pool:
        inspected = list(pool.map(_inspect, jobs))
    for index, form in enumerate(inspected):
        if isinstance(form, InputError):
            yield Ending(index, form)
        else:
            batches[form].append(index)

    for form, members in batches.items():
        # The longest go first, so that the lanes run dry at about the same time.
        members.sort(key=lambda index: -(jobs[index].source.length or np.inf))
        width = power_of_two(max(len(jobs[index].targets) for index in members))
        waiting = deque((index, jobs[index].source) for index in members)
        # A CPU gains nothing from batching, but its cores can each take a stream.
        fitting = max(CANVAS_BYTES // form.nbytes, 1)
        count = min(lanes, len(members), fitting if on_cpu else len(devices))
        # Rounding up saves compilations, but would let one of several devices take too many.
        share = power_of_two(len(members)) if count == 1 else -(-len(members) // count)
        streams = 1 if on_cpu else min(lanes // count, share, fitting)
        cancelled = threading.Event()
        runs = [
            _Batch(jobs, Slots.suiting(variants(device), streams * width), width, seed, device).run(
                ticks(waiting, form, streams, -(-threads // count), cancelled)
            )
            for device in itertools.islice(itertools.cycle(devices), count)
        ]
        yield from interleave(runs, cancelled)


class _Batch:
    """Joins streams to slots: stream s owns the `width` slots from s × width on."""

    def __init__(
        self, jobs: Sequence[Job], slots: Slots, width: int, seed: int, device: Any
    ) -> None:
        self._device = device
        self._jobs, self._slots, self._width, self._seed = jobs, slots, width, seed
        self._targets = [list(job.targets) for job in jobs]  # a restart replaces its target here

    def run(self, feed: Generator[Tick]) -> Generator[list[Result | Ending]]:
        """Yield each tick's events once the tick after it is on its way through the device."""
        with contextlib.closing(feed):
            pending: Events = iter(())
            for tick in feed:
                latest = self._report(tick, self._advance(tick), self._save(tick))
                yield list(pending)
                pending = latest
            yield list(pending)

    def _advance(self, tick: Tick) -> Callable[[], dict[int, Reading]]:
        """Start the targets that are due and step the rest. The result waits for the device."""
        streams, rows, *rest = tick.canvas.shape
        sizes = np.ones((streams, self._width, 2), np.int32)
        origins = np.zeros_like(sizes)
        origins[..., 1] = -rows * np.arange(streams)[:, None]
        active, due = [], []
        for stream, job, number, _, pixels in tick.arrivals:
            sizes[stream] = pixels.shape[1::-1]
            for position, target in enumerate(self._targets[job]):
                if number > target.start:
                    active.append(stream * self._width + position)
                elif number == target.start:
                    due.append((stream * self._width + position, target))

        # The streams' frames lie one below another, so slots share them without copies.
        pixels = tick.canvas.reshape(streams * rows, *rest)
        if len(due) + len(active) > 1:
            pixels = jax.device_put(pixels, self._device)
        frames = Frame(pixels, sizes.reshape(-1, 2), origins.reshape(-1, 2))
        for slot, target in due:
            box = np.asarray(target.box, np.float32)
            seeds = key_seeds(self._seed + target.repeat, box, target.start)
            self._slots.start(slot, frames, box, seeds, target.variant, target.saved)
        if due:
            self._slots.wait()  # nothing else would, before this canvas is filled again
        readings = self._slots.step(frames, active) if active else list
        return lambda: dict(zip(active, readings(), strict=True))

    def _save(self, tick: Tick) -> dict[int, list[SavedState]]:
        """The states that jobs ask for, which the next tick will overwrite."""
        return {
            job: self._slots.save(stream * self._width + np.arange(len(self._targets[job])))
            for stream, job, *_ in tick.arrivals
            if (wanted := self._jobs[job].wants_states) and wanted()
        }

    def _report(
        self,
        tick: Tick,
        wait: Callable[[], dict[int, Reading]],
        states: dict[int, list[SavedState]],
    ) -> Events:
        yield from tick.endings
        readings = wait()
        for stream, job, number, time, pixels in tick.arrivals:
            found = {}
            for position, target in enumerate(self._targets[job]):
                if number < target.start:
                    continue
                if number == target.start:
                    given: Any = np.asarray(target.box, np.float32), np.float32(1)
                    estimate = Estimate._make((*given, *self._slots.blank[2:]))
                else:
                    estimate = readings[stream * self._width + position].estimate
                found[position] = estimate
                if target.supervisor and (restart := target.supervisor(number, estimate)):
                    if restart.start < number + 2:
                        raise ValueError("a restart must be at least two frames ahead")
                    self._targets[job][position] = target._replace(**restart._asdict(), saved=None)
            yield Result(job, number, time, pixels, found, states.get(job))


def _inspect(job: Job) -> Format | InputError:
    """Check a job against its first frame, and choose its canvas."""
    try:
        check_count(len(job.targets))
        pixels = job.source.first().pixels
        for target in job.targets:
            checked_box(target.box, pixels.shape[1::-1], job.source.name)
        return Format.of(pixels)
    except InputError as error:
        return error
