"""What `Live` costs on large frames and with many targets, and the memory of a long video."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

import tcoot_jax as tj
from tcoot_jax.demo.scene import Scene
from tcoot_jax.io.video import video_writer

SCENE = Scene(length=8)
TARGETS = 32


def frames(width: int, height: int, kind: str = "grey") -> list[np.ndarray]:
    """The scene there and back, in the corner of a frame of that size."""
    made = []
    for image in SCENE:
        grey = np.pad(image, ((0, height - len(image)), (0, width - image.shape[1])), "wrap")
        forms = {
            "colour": np.dstack([grey, grey // 2, ~grey]),
            "16-bit": 7000 + 4 * grey.astype("u2"),
        }
        made.append(forms.get(kind, grey))
    return made + made[::-1]


def updater(tracker: str, video: list[np.ndarray], counts: list[int]) -> Callable[[], int]:
    """A pass over the video by a `Live` for each count of targets."""
    lives = [tj.Live(tracker) for _ in counts]
    for live, count in zip(lives, counts, strict=True):
        live.add_many(video[0], [SCENE.boxes[0]] * count)

    def run() -> int:
        for frame in video:
            for live in lives:
                live.update(frame)
        return len(video)

    return run


def compare(label: str, passes: Mapping[str, Callable[[], int]], rounds: int) -> None:
    """Print the median milliseconds a frame of two passes, which take turns, and their ratio."""

    def timed(run: Callable[[], int]) -> float:
        began = time.perf_counter()
        count = run()
        return 1000 * (time.perf_counter() - began) / count

    times = np.median([list(map(timed, passes.values())) for _ in range(rounds + 1)][1:], axis=0)
    cells = (f"{name} {each:.2f} ms" for name, each in zip(passes, times, strict=True))
    print(f"{label:7}", *cells, f"ratio {times[1] / times[0]:.2f}", sep="  ")


def speed(tracker: str) -> None:
    for kind in ("grey", "colour", "16-bit"):
        small, large = frames(640, 480, kind), frames(3840, 2160, kind)
        sizes = {"640x480": updater(tracker, small, [1]), "3840x2160": updater(tracker, large, [1])}
        compare(kind, sizes, rounds=20)
        crowds = {
            f"{TARGETS} alone": updater(tracker, small, [1] * TARGETS),
            f"{TARGETS} together": updater(tracker, small, [TARGETS]),
        }
        compare(kind, crowds, rounds=3)


def memory(tracker: str) -> None:
    """The peak resident memory of `tcoot track`. The first run fills the compilation cache."""
    video = frames(480, 320, "colour")
    box = ",".join(map(str, SCENE.boxes[0]))
    with tempfile.TemporaryDirectory() as folder:
        for length in (2, 2_000, 20_000):
            with video_writer(path := Path(folder, "long.mp4")) as write:
                for number in range(length):
                    write(video[number % len(video)])
            flags = ["--box", box, "--tracker", tracker, "--out", f"{folder}/boxes.csv"]
            process = subprocess.Popen([sys.executable, "-m", "tcoot_jax", "track", path, *flags])
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit("tcoot track failed")
            if length > 2:
                print(f"{length} frames: {usage.ru_maxrss / 1024:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.speed.live", description=__doc__)
    parser.add_argument("study", choices=("speed", "memory"))
    parser.add_argument("--tracker", default="staple", metavar="NAME")
    arguments = parser.parse_args()
    {"speed": speed, "memory": memory}[arguments.study](arguments.tracker)


if __name__ == "__main__":
    main()
