"""Sharing sequences among the processes of `jax.distributed`. With one, nothing is sent."""

import contextlib
import pickle
from collections.abc import Iterator, Sequence
from typing import TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from tcoot_jax.errors import InputError
from tcoot_jax.runtime.blueprint import fingerprint
from tcoot_jax.runtime.engine import Job
from tcoot_jax.trackers.protocol import Tracker

Item = TypeVar("Item")


def is_first() -> bool:
    return jax.process_index() == 0


class _Elsewhere(InputError):
    """Another process has failed."""


@contextlib.contextmanager
def together() -> Iterator[None]:
    """Every process leaves this block at once. If one raises, so does the others' next `gather`."""
    try:
        yield
    except _Elsewhere:
        raise
    except Exception as error:
        _exchange(_Elsewhere(f"process {jax.process_index()} failed: {error}"))
        raise
    gather(None)


def gather(own: Item) -> list[Item]:
    """Wait for every process to call this, and return what each passed, in their order."""
    items = _exchange(own)
    for item in items:
        if isinstance(item, _Elsewhere):
            raise item
    return items


def _exchange(own: Item) -> list[Item]:
    if jax.process_count() == 1:
        return [own]
    content = np.frombuffer(pickle.dumps(own), np.uint8)
    longest = multihost_utils.process_allgather(np.int32(len(content))).max()
    rows = multihost_utils.process_allgather(np.pad(content, (0, longest - len(content))))
    return [pickle.loads(row.tobytes()) for row in rows]  # which ignores the padding


def share(jobs: Sequence[Job], trackers: Sequence[Tracker], seed: int) -> list[int]:
    """Which jobs are this process's. The longest go first, each to the process with least to do.

    Every process must bring the same jobs, trackers and seed.
    """
    if jax.process_count() == 1:
        return list(range(len(jobs)))
    targets = [
        [(np.asarray(each.box).tolist(), *each[1:4]) for each in job.targets] for job in jobs
    ]
    outline = (
        list(map(fingerprint, trackers)),
        seed,
        [job.source.length for job in jobs],
        repr(targets),
    )
    if any(other != outline for other in gather(outline)):
        raise InputError(
            "under jax.distributed, every process must be given the same sequences, boxes, tracker"
            " and seed, and see the same output folder"
        )
    longest = max((job.source.length or 1 for job in jobs), default=1)
    costs = [(job.source.length or longest) * len(job.targets) for job in jobs]
    loads, own = np.zeros(jax.process_count()), []
    for index in sorted(range(len(jobs)), key=lambda index: -costs[index]):
        process = loads.argmin()
        loads[process] += costs[index]
        if process == jax.process_index():
            own.append(index)
    return sorted(own)
