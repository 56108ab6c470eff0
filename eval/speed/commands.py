"""What the commands cost beyond their work, from starting Python, with a warm compilation cache.

For `tcoot eval` it is CPU time up to the finished report, and the baseline decodes each sequence
into memory and then tracks it there. The rest is the time to a first answer, as a median of five.
"""

import argparse
import itertools
import resource
import statistics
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


def answer_seconds(*arguments: object, lines: int = 0) -> float:
    """Until Python has printed so many lines or, with none, has ended."""

    def once() -> float:
        began, words = time.perf_counter(), [sys.executable, "-u", *map(str, arguments)]
        with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
            assert process.stdout
            list(itertools.islice(process.stdout, lines or None))
            spent = time.perf_counter() - began
            process.stdout.read()
        if process.returncode:
            sys.exit(f"{' '.join(words)} failed")
        return spent

    return statistics.median([once() for _ in range(6)][1:])


def start(dataset: tj.Dataset, names: list[str]) -> None:
    print(f"import jax {answer_seconds('-c', 'import jax; print()', lines=1):.2f} s")
    print(f"tcoot --help {answer_seconds('-m', 'tcoot_jax', '--help'):.2f} s")
    folder, box = dataset[0].files[0].parent, ",".join(map(str, dataset[0].boxes[0]))
    for name in names:
        words = "track", folder, "--box", box, "--tracker", name, "--end", 3
        # The header and the given box come before the first that was tracked.
        print(f"tcoot track, {name} {answer_seconds('-m', 'tcoot_jax', *words, lines=3):.2f} s")


def evaluation(path: Path, name: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        decoding, tracking = baseline(tj.load_dataset(path), name)
        words = "eval", path, "--tracker", name, "--out"
        command(*words, f"{out}/warm")
        whole, again = command(*words, f"{out}/timed"), command(*words, f"{out}/timed")
    print(f"decoding {decoding:.1f} s, tracking {tracking:.1f} s")
    print(f"tcoot eval {whole:.1f} s, {whole / (decoding + tracking):.2f} times their sum")
    print(f"tcoot eval again, reusing its results, {again:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.speed.commands", description=__doc__)
    parser.add_argument("study", choices=("start", "eval"))
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--tracker", nargs="+", default=["tcoot"], metavar="NAME")
    arguments = parser.parse_args()
    with reporting_errors("eval.speed.commands"):
        if arguments.study == "start":
            start(tj.load_dataset(arguments.dataset), arguments.tracker)
        else:
            for name in arguments.tracker:
                evaluation(arguments.dataset, name)


if __name__ == "__main__":
    main()
