"""The headline cases for one GPU, on a data set's 640 × 480 sequences. It ends within 8 minutes.

All cases compile at once, each in a process, and are then timed one after another. A case that the
time runs out on says so; the cache keeps what was compiled, so a second run goes further.
"""

import argparse
import itertools
import multiprocessing
import os
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any

import jax
import numpy as np

import tcoot_jax as tj
from eval.peers import as_taken_by
from eval.speed.interfaces import read_all, start_live, start_loop, time_eval
from eval.speed.timing import hardware, latencies, seconds
from tcoot_jax.evaluation.sequences import Sequence
from tcoot_jax.runtime.cache import enable_compilation_cache

COMPILING_SECONDS = 330
ALL_SECONDS = 465
STEPS = 60
SEQUENCES = 4

Run = Callable[[], str]
"""Times a prepared case once, and says what it found."""


def resident(name: str, lanes: int, path: Path) -> Run:
    """`vmap` over grey frames on the device. Each lane starts from the label of another frame."""
    sequences = _sequences(path)
    videos = [[frame[..., frame.shape[-1] // 2] for frame in _decode(each)] for each in sequences]
    offsets = np.cumsum([0, *map(len, videos)])
    store = jax.device_put(np.concatenate(videos))
    labels = np.concatenate([each.boxes for each in sequences]).astype(np.float32)
    usable = np.concatenate(
        [np.arange(low, high - STEPS) for low, high in itertools.pairwise(offsets)]
    )
    starts = np.random.default_rng(0).choice(usable[np.isfinite(labels[usable, 0])], lanes)
    first, *rest = [store[starts + step] for step in range(STEPS + 1)]
    tracker = tj.make(name)
    start, step = (
        jax.jit(jax.vmap(tracker.init))(first, labels[starts]),
        jax.jit(jax.vmap(tracker.step)),
    )

    def follow() -> list[Any]:
        state, fired = start, []
        for frames in rest:
            state, estimate = step(state, frames)
            fired.append(estimate.info.get("offline_led", estimate.lost & False))
        return fired

    share = np.mean(jax.device_get(follow()))
    firing = f", firing on {share:.1%}" if share else ""
    return lambda: _rate(lanes * STEPS, np.median([seconds(follow) for _ in range(3)])) + firing


def streamed(name: str, path: Path) -> Run:
    """One colour stream from host memory, through `Live` or the peer's own loop."""
    start = start_loop if name == "pytorch" else start_live
    clips = [
        ([as_taken_by(name, frame) for frame in _decode(each)], each.boxes[0])
        for each in _sequences(path)
    ]

    def run() -> str:
        each = [latencies(start(name, first, box), rest) for (first, *rest), box in clips]
        return _rate(sum(map(len, each)), sum(map(sum, each)))

    run()
    return run


def from_files(path: Path) -> Run:
    """`tcoot eval` on the whole data set, beside decoding it on every core."""
    sources = list({each.files: each.source for each in tj.load_dataset(path)}.values())
    frames = read_all(sources)
    time_eval("tcoot", path)

    def run() -> str:
        whole, decoding = time_eval("tcoot", path), seconds(partial(read_all, sources))
        share = f"{decoding / whole:.0%} of decoding alone"
        return f"{_rate(frames, whole)}, {share} ({_rate(frames, decoding)})"

    return run


def _sequences(path: Path) -> list[Sequence]:
    found = [each for each in tj.load_dataset(path) if each.image_size == (640, 480)]
    return [each for each in found if len(each) > STEPS][:SEQUENCES]


def _decode(sequence: Sequence) -> list[np.ndarray]:
    return [picture.pixels for picture in sequence.source]


def _rate(frames: int, spent: Any) -> str:
    return f"{frames / spent:,.0f} frames/s"


def _serve(label: str, prepare: Callable[[], Run], ready: Event, turn: Event) -> None:
    enable_compilation_cache()
    began, run = time.perf_counter(), prepare()
    prepared = time.perf_counter() - began
    ready.set()
    turn.wait()
    print(f"{label}: {run()} (ready in {prepared:.0f} s; {hardware()})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.speed.gpu", description=__doc__)
    parser.add_argument("dataset", type=Path, help="such as OTB")
    parser.add_argument("--lanes", type=int, default=256, help="SiamFC and TLD-PSO get a quarter")
    arguments = parser.parse_args()
    path, many, fewer = arguments.dataset, arguments.lanes, max(arguments.lanes // 4, 1)
    if not _sequences(path):
        parser.error(f"{path} has no 640 × 480 sequence of over {STEPS} frames")
    widths = {"staple": many, "tcoot": many, "siamfc": fewer, "tld-pso": fewer}
    cases: dict[str, Callable[[], Run]] = {
        **{f"{name}, {n} lanes": partial(resident, name, n, path) for name, n in widths.items()},
        **{
            f"{name}, one stream": partial(streamed, name, path)
            for name in ("tcoot", "siamfc", "pytorch")
        },
        "tcoot eval": partial(from_files, path),
    }

    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the processes share the GPU
    context, began = multiprocessing.get_context("spawn"), time.monotonic()
    events = {label: (context.Event(), context.Event()) for label in cases}
    workers = {
        label: context.Process(target=_serve, args=(label, prepare, *events[label]), daemon=True)
        for label, prepare in cases.items()
    }
    for worker in workers.values():
        worker.start()
    for label, (ready, _) in events.items():
        while workers[label].is_alive() and not ready.wait(1):
            if time.monotonic() - began > COMPILING_SECONDS:
                workers[label].kill()  # or it would disturb the timings
    for label, worker in workers.items():
        if worker.is_alive():  # an event that a killed process waited on can block
            events[label][1].set()
        worker.join(max(began + ALL_SECONDS - time.monotonic(), 0))
        if worker.exitcode != 0:
            worker.kill()
            print(f"{label}: not measured; it failed or ran out of time")


if __name__ == "__main__":
    main()
