"""The host half of the engine: streams that decode ahead, and move on when a source ends."""

import queue
import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from jaxtyping import Shaped

from tcoot_jax.errors import InputError
from tcoot_jax.io.sources import Picture, Source
from tcoot_jax.runtime.canvas import Format

CANVASES = 4
"""One being filled, one waiting, one being tracked and one being reported."""


class Arrival(NamedTuple):
    """A frame that a stream has put on the canvas; `pixels` is a view of it there."""

    stream: int
    job: int
    number: int
    time: float
    pixels: Shaped[np.ndarray, "height width channels"]


class Ending(NamedTuple):
    """A job has no more frames. If it stopped early, `error` says why."""

    job: int
    error: InputError | None


class Tick(NamedTuple):
    """The next frame of every stream, and the jobs that turned out to have no next frame."""

    canvas: Shaped[np.ndarray, "streams rows columns channels"]
    arrivals: list[Arrival]
    endings: list[Ending]


class _Stream:
    """Reads one source after another from a queue that it shares with the other streams."""

    def __init__(self, index: int, waiting: deque[tuple[int, Source]]) -> None:
        self._index = index
        self._waiting = waiting
        self._job = -1
        self._pictures: Iterator[tuple[int, Picture]] | None = None

    def advance(self, canvas: np.ndarray, endings: list[Ending]) -> Arrival | None:
        while True:
            if self._pictures is None:
                try:
                    self._job, source = self._waiting.popleft()
                except IndexError:
                    return None
                self._pictures = enumerate(source)
            try:
                number, (time, pixels) = next(self._pictures)
            except (StopIteration, InputError) as stop:
                endings.append(Ending(self._job, stop if isinstance(stop, InputError) else None))
                self._pictures = None
            else:
                place = canvas[self._index, : pixels.shape[0], : pixels.shape[1]]
                place[...] = pixels
                return Arrival(self._index, self._job, number, time, place)


def ticks(
    waiting: deque[tuple[int, Source]],
    form: Format,
    count: int,
    threads: int,
    cancelled: threading.Event,
) -> Generator[Tick]:
    """Yield ticks of `count` streams, decoded ahead, which take their jobs from `waiting`.

    A tick's canvas is left alone until the tick after the next is asked for. Another thread may
    set `cancelled` to end a wait for a source that is blocked.
    """
    streams = [_Stream(index, waiting) for index in range(count)]
    free: queue.SimpleQueue[np.ndarray | None] = queue.SimpleQueue()
    ready: queue.SimpleQueue[Tick | BaseException] = queue.SimpleQueue()
    for _ in range(CANVASES):
        free.put(form.allocate(count))
    stopped = threading.Event()

    def fill(canvas: np.ndarray, pool: ThreadPoolExecutor) -> Tick:
        endings: list[Ending] = []
        spread = pool.map if min(count, threads) > 1 else map
        arrivals = spread(lambda stream: stream.advance(canvas, endings), streams)
        return Tick(canvas, [arrival for arrival in arrivals if arrival], endings)

    def produce() -> None:
        try:
            with ThreadPoolExecutor(threads) as pool:
                while (canvas := free.get()) is not None and not stopped.is_set():
                    ready.put(fill(canvas, pool))
        except BaseException as error:  # raised again in the caller's thread
            ready.put(error)

    producer = threading.Thread(target=produce, daemon=True)
    producer.start()
    lent: deque[np.ndarray] = deque()
    try:
        while not cancelled.is_set():
            if len(lent) == 2:
                free.put(lent.popleft())
            try:
                tick = ready.get(timeout=0.2)
            except queue.Empty:
                continue
            if isinstance(tick, BaseException):
                raise tick
            lent.append(tick.canvas)
            yield tick
            if not tick.arrivals:
                return
    finally:
        stopped.set()
        free.put(None)
        producer.join(timeout=1)  # a user's iterator may be blocked on a camera
