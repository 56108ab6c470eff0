"""Running several generators at once."""

import contextlib
import itertools
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")


def interleave(
    generators: Sequence[Generator[list[Item]]], cancelled: threading.Event
) -> Iterator[Item]:
    """Yield the items of each list as it comes. A generator waits until its list has been used.

    Each generator keeps a thread to itself, because JAX runs one thread's work in order.
    `cancelled` is set before those threads are waited for.
    """
    with contextlib.ExitStack() as stack:
        for generator in generators:
            stack.callback(generator.close)
        if len(generators) == 1:
            yield from itertools.chain.from_iterable(generators[0])
            return
        workers = [(stack.enter_context(ThreadPoolExecutor(1)), each) for each in generators]
        stack.callback(cancelled.set)
        running = {pool.submit(next, each, None): (pool, each) for pool, each in workers}
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                pool, generator = running.pop(future)
                if (items := future.result()) is not None:
                    yield from items
                    running[pool.submit(next, generator, None)] = pool, generator
