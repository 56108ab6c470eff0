"""What `tcoot eval` costs beyond decoding and tracking, in CPU time, with a warm compilation cache.

The baseline decodes each sequence into memory and then tracks it there. The command is timed as a
whole, from starting Python to writing the report.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tcoot_jax as tj
from tcoot_jax.cli.failure import reporting_errors


def baseline(dataset: tj.Dataset, name: str) -> tuple[float, float]:
    """The seconds of decoding and of tracking. Footage with two targets is decoded once."""
    tracker, decoding, tracking = tj.make(name), 0.0, 0.0
    decoded: tuple[Path, ...] = ()
    for sequence in dataset:
        if sequence.files != decoded:
            start = time.process_time()
            frames, decoded = [picture.pixels for picture in sequence.source], sequence.files
            decoding += time.process_time() - start
        tj.track(frames[:2], sequence.boxes[0], tracker)
        start = time.process_time()
        tj.track(frames, sequence.boxes[0], tracker)
        tracking += time.process_time() - start
    return decoding, tracking


def command(*arguments: object) -> float:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = spent()
    words = [sys.executable, "-m", "tcoot_jax", *map(str, arguments)]
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
    return spent() - start


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.evaluation_speed", description=__doc__)
    parser.add_argument("dataset", type=Path, help="run `tcoot eval` on it once beforehand")
    parser.add_argument("--tracker", default="staple", metavar="NAME")
    arguments = parser.parse_args()
    with reporting_errors("eval.evaluation_speed"), tempfile.TemporaryDirectory() as out:
        decoding, tracking = baseline(tj.load_dataset(arguments.dataset), arguments.tracker)
        words = "eval", arguments.dataset, "--tracker", arguments.tracker, "--out", out
        whole, again = command(*words), command(*words)
    print(f"decoding {decoding:.1f} s, tracking {tracking:.1f} s")
    print(f"tcoot eval {whole:.1f} s, {whole / (decoding + tracking):.2f} times their sum")
    print(f"tcoot eval again, reusing its results, {again:.1f} s")


if __name__ == "__main__":
    main()
