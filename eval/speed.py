"""Time our trackers on decoded frames. Compilation is never included.

loop:  a Python loop over each sequence, beside the peers on the same frames.
many:  `track_many` over 16 sequences, beside 16 calls of `track`, from arrays and from files.
lanes: `jax.vmap` over grey frames that are already on the device.
"""

import argparse
import dataclasses
import itertools
import time
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import jax
import numpy as np

import tcoot_jax as tj
from eval.peers import PEERS, Step, as_taken_by
from tcoot_jax.evaluation.datasets import Sequence, load_dataset
from tcoot_jax.runtime.cache import enable_compilation_cache

COMPARISONS = (
    ("staple", "dlib"),
    ("dsst", "dlib"),
    ("kcf", "opencv-kcf"),
    ("tcoot", "csrt"),
    ("tcoot-lt", "csrt"),
    ("tld", "opencv-tld"),
    ("tld-pso", "opencv-tld"),
)
LANE_STEPS = 60


def decode(sequence: Sequence, most: int | None = None) -> list[np.ndarray]:
    return [picture.pixels.squeeze() for picture in sequence.source.between(0, most)]


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    jax.block_until_ready(work())
    return time.perf_counter() - began


class Ours:
    """One of our trackers, driven as the README shows, with each box read back on the host."""

    def __init__(self, name: str) -> None:
        tracker = tj.make(name)
        self._init, self._step = jax.jit(tracker.init), jax.jit(tracker.step)
        self.fired: list[jax.Array] = []

    def __call__(self, frame: np.ndarray, box: np.ndarray) -> Step:
        state = self._init(frame, box)
        jax.block_until_ready(self._step(state, frame))

        def step(frame: np.ndarray) -> np.ndarray:
            nonlocal state
            state, estimate = self._step(state, frame)
            self.fired.append(estimate.info.get("offline_led", False))
            return np.asarray(estimate.box)

        return step


def through_live(name: str, frame: np.ndarray, box: np.ndarray) -> Step:
    """One of our trackers in `Live`, where frames of similar sizes share a compilation."""
    live = tj.Live(name, capacity=1)
    target = live.add(frame, box)
    live.update(frame)
    live.reset(target, frame, box)
    return live.update


def time_loop(dataset: list[Sequence], names: list[str], most: int | None, live: bool) -> None:
    ours = {name: Ours(name) for name in names if name not in PEERS}
    starters = PEERS | ({name: partial(through_live, name) for name in ours} if live else ours)
    spent = dict.fromkeys(names, 0.0)
    slowest = dict.fromkeys(names, 0.0)
    for sequence in dataset:  # by turns, so that a noisy machine slows all alike
        rgb = decode(sequence, most)
        for name in names:
            first, *rest = [as_taken_by(name, frame) for frame in rgb]
            step = starters[name](first, sequence.boxes[0])
            for frame in rest:
                began = time.perf_counter()
                step(frame)
                took = time.perf_counter() - began
                spent[name] += took
                slowest[name] = max(slowest[name], took)
    frames = sum(len(sequence.boxes[:most]) - 1 for sequence in dataset)
    print(f"{frames} frames of {len(dataset)} sequences")
    for name, total in spent.items():
        firing = _firing(ours[name].fired) if name in ours and not live else ""
        rate = f"{1000 * total / frames:7.2f} ms {frames / total:7.0f} frames/s"
        print(f"{name:10} {rate}, slowest {1000 * slowest[name]:.0f} ms{firing}")
    for name, peer in COMPARISONS:
        if name in spent and peer in spent:
            print(f"{name} is {spent[peer] / spent[name]:.2f}x {peer}")


def time_many(dataset: list[Sequence], names: list[str]) -> None:
    clips = [dataclasses.replace(each, images=each.images[:300]) for each in dataset[:16]]
    inputs: dict[str, list[Any]] = {
        "arrays": [(decode(clip), clip.boxes[0]) for clip in clips],
        "files": [(clip.source, clip.boxes[0]) for clip in clips],
    }

    def one_by_one(sequences: list[Any], tracker: tj.Tracker) -> list[tj.Track]:
        return [tj.track(source, box, tracker) for source, box in sequences]

    print(
        f"{sum(len(clip.images) for clip in clips)} frames of {len(clips)} sequences; median of 3"
    )
    for name, (kind, sequences) in itertools.product(names, inputs.items()):
        ways = [partial(way, sequences, tj.make(name)) for way in (one_by_one, tj.track_many)]
        _, *rounds = [[seconds(way) for way in ways] for _ in range(4)]
        single, batched = np.median(rounds, axis=0)
        times = f"track {single:6.2f} s, track_many {batched:6.2f} s"
        print(f"{name:8} {kind:7} {times}: {single / batched:.2f}x")


def time_lanes(dataset: list[Sequence], names: list[str], counts: list[int]) -> None:
    """Each lane starts from the label of a different frame, and tracks the frames after it."""
    videos = [
        [frame if frame.ndim == 2 else frame[..., 1] for frame in decode(each)] for each in dataset
    ]
    offsets = np.cumsum([0, *map(len, videos)])
    store = jax.device_put(tj.stack_frames([frame for video in videos for frame in video]))
    labels = np.concatenate([each.boxes for each in dataset]).astype(np.float32)
    usable = np.concatenate(
        [np.arange(start, end - LANE_STEPS) for start, end in itertools.pairwise(offsets)]
    )
    usable = usable[np.isfinite(labels[usable, 0])]
    print(f"{store.pixels.shape[2]}x{store.pixels.shape[1]} grey, {LANE_STEPS} steps; median of 5")
    for count in counts:
        starts = np.random.default_rng(0).choice(usable, count)
        # A single lane is the plain jitted step.
        starts, over_lanes = (
            (starts, jax.vmap) if count > 1 else (starts[0], lambda function: function)
        )
        first, *rest = [
            jax.tree.map(itemgetter(starts + step), store) for step in range(LANE_STEPS + 1)
        ]
        for name in names:
            tracker = tj.make(name)
            state = jax.jit(over_lanes(tracker.init))(first, labels[starts])
            run = partial(_run_steps, jax.jit(over_lanes(tracker.step)), state, rest)
            firing = _firing([estimate.info.get("offline_led", False) for estimate in run()])
            rate = count * LANE_STEPS / np.median([seconds(run) for _ in range(5)])
            print(f"{name:8} {count:4} lanes {rate:9,.0f} frames/s{firing}")


def _run_steps(step: Callable[..., Any], state: Any, frames: list[tj.Frame]) -> list[tj.Estimate]:
    estimates = []
    for frame in frames:
        state, estimate = step(state, frame)
        estimates.append(estimate)
    return estimates


def _firing(flags: list[Any]) -> str:
    share = np.mean(jax.device_get(flags))
    return f", the switch fired on {share:.1%}" if share else ""


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m eval.speed",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("study", choices=["loop", "many", "lanes"])
    parser.add_argument("datasets", type=Path, nargs="+", metavar="DATASET")
    parser.add_argument("--frames", type=int, help="for loop: only so many of each sequence")
    parser.add_argument("--live", action="store_true", help="for loop: run ours through tj.Live")
    parser.add_argument("--only", nargs="+", metavar="SEQUENCE")
    parser.add_argument(
        "--tracker", nargs="+", metavar="NAME", help=f"ours, or {' or '.join(PEERS)}"
    )
    parser.add_argument("--lanes", nargs="+", type=int, default=[1, 256])
    arguments = parser.parse_args()
    dataset = [each for path in arguments.datasets for each in load_dataset(path)]
    if arguments.only:
        by_name = {each.name: each for each in dataset}
        if unknown := set(arguments.only) - set(by_name):
            parser.error(f"no such sequence: {', '.join(sorted(unknown))}")
        dataset = [by_name[name] for name in arguments.only]

    enable_compilation_cache()
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}")
    if arguments.study == "loop":
        time_loop(
            dataset,
            arguments.tracker or list(dict.fromkeys(sum(COMPARISONS, ()))),
            arguments.frames,
            arguments.live,
        )
    elif arguments.study == "many":
        time_many(dataset, arguments.tracker or ["staple", "tcoot"])
    else:
        time_lanes(dataset, arguments.tracker or ["staple", "tcoot", "siamfc"], arguments.lanes)


if __name__ == "__main__":
    main()
