"""TLD over a long run: the size of its libraries and its time on each frame.

A sequence is played forwards and backwards, again and again, so that the target never jumps.
"""

import argparse
import itertools
import time
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import tcoot_jax as tj
from eval.speed.timing import seconds
from tcoot_jax.cli.failure import reporting_errors
from tcoot_jax.options import parse_settings
from tcoot_jax.trackers.tld.detector import CANDIDATES, Detector
from tcoot_jax.trackers.tld.library import SIDE, Library, Samples

STRETCHES = 5


def report(frames: list[np.ndarray], box: np.ndarray, tracker: tj.Tracker, length: int) -> None:
    live = tj.Live(tracker)
    target = live.add(frames[0], box)
    live.update(frames[0])  # compiles
    video = itertools.cycle([*frames[1:], *frames[-2::-1]])
    print("frames  mean ms  slowest ms  most positives  most negatives  deleted")
    for stretch in range(1, STRETCHES + 1):
        rows = []
        for frame in itertools.islice(video, length // STRETCHES):
            began = time.perf_counter()
            info = live.update(frame)[target].info
            spent = 1000 * (time.perf_counter() - began)
            rows.append((spent, info["positives"], info["negatives"], info["deleted"]))
        times, positives, negatives, deleted = np.array(rows).T
        print(
            f"{stretch * len(rows):6}  {times.mean():7.2f}  {times.max():10.1f}"
            f"  {positives.max():14.0f}  {negatives.max():14.0f}  {deleted.sum():7.0f}"
        )


def time_library(capacity: int) -> None:
    """The nearest-neighbour stage alone, on a full load of candidates."""
    patches = jax.random.normal(jax.random.key(0), (capacity + CANDIDATES, SIDE**2))
    judge = jax.jit(Library.judge, static_argnames="ratio")
    for size in (capacity // 4, capacity // 2, capacity):
        samples = Samples(patches[:capacity], jnp.int32(size))
        work = partial(judge, Library(samples, samples), patches[capacity:], ratio="distances")
        spent = np.median([seconds(work) for _ in range(200)])
        print(f"{CANDIDATES} patches against {size} + {size} samples: {1000 * spent:.2f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.tld_endurance", description=__doc__)
    parser.add_argument("sequence", type=Path, help="one labelled sequence's folder")
    parser.add_argument("--tracker", default="tld-pso", choices=["tld", "tld-pso"])
    parser.add_argument("--set", action="append", default=[], metavar="OPTION=VALUE")
    parser.add_argument("--frames", type=int, default=10_000)
    arguments = parser.parse_args()
    with reporting_errors("eval.tld_endurance"):
        sequence = tj.load_dataset(arguments.sequence)[0]
        tracker = tj.make(arguments.tracker, **parse_settings(arguments.set))
        frames = [picture.pixels for picture in sequence.source]
        report(frames, sequence.boxes[0], tracker, arguments.frames)
        time_library(Detector().capacity)


if __name__ == "__main__":
    main()
