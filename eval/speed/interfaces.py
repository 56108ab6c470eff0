"""Each way to run a tracker, as a function that times so many frames on each of so many lanes."""

import contextlib
import io
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import tcoot_jax as tj
from eval.peers import PEERS, Step, as_taken_by
from eval.speed.footage import Footage, there_and_back
from eval.speed.timing import latencies, seconds
from tcoot_jax.cli.main import main as command
from tcoot_jax.io.sources import open_source

RESIDENT = 6
"""The frames of each lane that stay on the device."""

make = cache(tj.make)


class Timing(NamedTuple):
    """Seconds for the frames of one lane. `each` is known only where they are given one by one."""

    total: float
    frames: int
    each: list[float] | None = None

    @classmethod
    def of(cls, each: list[float]) -> "Timing":
        return cls(sum(each), len(each), each)


@cache
def _jitted(name: str, batched: bool) -> tuple[Any, ...]:
    init, step = make(name).init, make(name).step
    return tuple(jax.jit(jax.vmap(each) if batched else each) for each in (init, step))


def start_loop(name: str, frame: Any, box: np.ndarray, batched: bool = False) -> Step:
    """A peer, or our jitted step as the README shows it, with each box read back on the host."""
    if name in PEERS:
        return PEERS[name](frame, box)
    init, step = _jitted(name, batched)
    state = jax.block_until_ready(init(frame, box))

    def advance(frame: Any) -> tj.Estimate:
        nonlocal state
        state, estimate = step(state, frame)
        np.asarray(estimate.box)
        return estimate

    return advance


def start_live(name: str, frame: np.ndarray, box: np.ndarray, targets: int = 1) -> Step:
    live = tj.Live(make(name), capacity=targets)
    live.add_many(frame, [box] * targets)
    return live.update


def loop(name: str, footage: Footage, lanes: int, length: int) -> Timing:
    frames = [as_taken_by(name, frame) for frame in footage.frames]
    first, *rest = (frames[index] for index in there_and_back(length))
    return Timing.of(latencies(start_loop(name, first, footage.boxes[0]), rest))


def live(name: str, footage: Footage, lanes: int, length: int) -> Timing:
    """A lane is a target, and all share one stream."""
    frames = footage.frames
    first, *rest = (frames[index] for index in there_and_back(length))
    return Timing.of(latencies(start_live(name, first, footage.boxes[0], lanes), rest))


def vmap(name: str, footage: Footage, lanes: int, length: int) -> Timing:
    stored = [jax.device_put(np.stack([frame] * lanes)) for frame in footage.frames[:RESIDENT]]
    first, *rest = (stored[index] for index in there_and_back(length, RESIDENT))
    step = start_loop(name, first, footage.boxes[[0] * lanes], batched=True)
    return Timing.of(latencies(step, rest))


def track(name: str, footage: Footage, lanes: int, length: int) -> Timing:
    if name == "decoding":
        return Timing(seconds(lambda: read(footage.video, length)), length)
    box, tracker = footage.boxes[0], make(name)
    return Timing(seconds(lambda: tj.track(footage.video, box, tracker, end=length)), length)


def track_many(name: str, footage: Footage, lanes: int, length: int) -> Timing:
    """Here and in `evaluate` a lane is a sequence, and the engine chooses how many run at once."""
    with tempfile.TemporaryDirectory(dir=footage.folder) as root:
        folders = footage.as_dataset(Path(root), lanes, length)
        if name == "decoding":
            return Timing(seconds(lambda: read_all(folders)), length)
        sequences, tracker = [(folder, footage.boxes[0]) for folder in folders], make(name)
        return Timing(seconds(lambda: tj.track_many(sequences, tracker)), length)


def evaluate(name: str, footage: Footage, lanes: int, length: int) -> Timing:
    with tempfile.TemporaryDirectory(dir=footage.folder) as root:
        footage.as_dataset(Path(root, "data"), lanes, length)
        return Timing(time_eval(name, Path(root, "data")), length)


def time_eval(name: str, dataset: Path, *flags: str) -> float:
    """`tcoot eval` in this process, from its arguments to its finished report."""
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
        words = ["eval", str(dataset), "--tracker", name, "--out", out, *flags]
        return seconds(lambda: command(words))


def read(source: Any, length: int | None = None) -> int:
    return sum(1 for _ in open_source(source).between(0, length))


def read_all(sources: list[Any]) -> int:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return sum(pool.map(read, sources))


INTERFACES: dict[str, Callable[[str, Footage, int, int], Timing]] = {
    "loop": loop,
    "live": live,
    "track": track,
    "track_many": track_many,
    "eval": evaluate,
    "vmap": vmap,
}


def applies(interface: str, name: str, lanes: int) -> bool:
    if interface in ("loop", "track") and lanes > 1:
        return False
    if name == "decoding":
        return interface in ("track", "track_many")
    return name not in PEERS or interface == "loop"
