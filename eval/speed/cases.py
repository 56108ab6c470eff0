"""One tracker, format and lane count, through each interface. It runs in a process of its own."""

import argparse
import itertools
import os
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from eval.speed import interfaces
from eval.speed.footage import LENGTH, Footage
from eval.speed.interfaces import INTERFACES, RESIDENT
from eval.speed.timing import seconds
from tcoot_jax.runtime.cache import enable_compilation_cache

PROBE_LENGTH = 4
LEAST_LENGTH = 13
"""Enough for `tcoot-lt` to ask its network twice."""


class Row(NamedTuple):
    """Rates count every lane. Latencies are of a whole step, and unknown for whole sequences."""

    tracker: str
    format: str
    lanes: int
    interface: str
    target: str
    frames: int
    frames_per_second: float
    median_ms: float
    p99_ms: float
    warm_up_s: float
    host_mib: float = np.nan
    device_mib: float = np.nan


def measure(name: str, folder: Path, lanes: int, arguments: argparse.Namespace) -> list[Row]:
    enable_compilation_cache()
    rows = []
    for interface, target in itertools.product(arguments.interface, arguments.target):
        clip, run = Footage(folder, target), INTERFACES[interface]
        if not interfaces.applies(interface, name, lanes):
            continue
        if interface == "vmap" and lanes * RESIDENT * clip.frames[0].nbytes > _memory() / 4:
            continue
        first = seconds(partial(run, name, clip, lanes, PROBE_LENGTH))
        began, probe = time.perf_counter(), run(name, clip, lanes, PROBE_LENGTH)
        warm_up = max(first - (time.perf_counter() - began), 0.0)
        pace = probe.total / probe.frames
        if not probe.each and pace * LEAST_LENGTH < 10 * arguments.seconds:
            # A whole call has a fixed cost, which for a report is too large to subtract.
            bare = interfaces.track_many if interface == "eval" else run
            short, long = (bare(name, clip, lanes, count * PROBE_LENGTH) for count in (1, 3))
            pace = (long.total - short.total) / (long.frames - short.frames)
        length = int(np.clip(arguments.seconds / max(pace, 1e-4), LEAST_LENGTH, LENGTH))
        timing = run(name, clip, lanes, length)
        median, p99 = 1000 * np.percentile(timing.each or [np.nan], [50, 99])
        rate = lanes * timing.frames / timing.total
        rows.append(
            Row(
                name,
                folder.name,
                lanes,
                interface,
                target,
                timing.frames,
                rate,
                median,
                p99,
                warm_up,
            )
        )
    device = (jax.devices()[0].memory_stats() or {}).get("peak_bytes_in_use", np.nan) / 2**20
    return [row._replace(host_mib=_peak_mib(), device_mib=device) for row in rows]


def _peak_mib() -> float:
    """Linux's own high-water mark, because `getrusage` starts from the parent's."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def _memory() -> int:
    host = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min((jax.devices()[0].memory_stats() or {}).get("bytes_limit", host), host)
