"""One-pass success AUC over several data sets, in one batch.

One sequence can swing by 0.5 on a rounding error, so a small set is scored by the mean over five
first boxes: the label, and four that are moved and resized by a pixel.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from tcoot_jax.cli.failure import reporting_errors
from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.datasets import Sequence, load_dataset
from tcoot_jax.evaluation.metrics import scores
from tcoot_jax.io.atomic import write_json
from tcoot_jax.options import parse_settings
from tcoot_jax.runtime.engine import Job, Target
from tcoot_jax.runtime.registry import make
from tcoot_jax.runtime.tracking import collect
from tcoot_jax.trackers.protocol import Tracker

JITTER = np.array([[0, 0, 0, 0], [1, -1, 0, 1], [-1, 1, 1, 0], [-1, -1, 1, 1], [1, 1, -1, -1]])
SMALL_SET = 10


def measure(tracker: Tracker, sets: dict[str, list[Sequence]]) -> dict[str, dict[str, float]]:
    """Each set's sequences and their success."""
    entries = [(name, sequence) for name, sequences in sets.items() for sequence in sequences]
    jobs = []
    for name, sequence in entries:
        starts = sequence.boxes[0] + JITTER[: len(JITTER) if len(sets[name]) < SMALL_SET else 1]
        jobs.append(Job(sequence.source, [Target(box) for box in starts]))
    results: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for index, tracks in collect(jobs, [tracker]):
        if isinstance(tracks, InputError):
            raise tracks
        name, sequence = entries[index]
        successes = [scores(track.boxes, sequence.boxes)["success"] for track in tracks]
        results[name][sequence.name] = float(np.mean(successes))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.accuracy", description=__doc__)
    parser.add_argument("root", type=Path, help="the folder that holds the data sets")
    parser.add_argument("sets", nargs="+", metavar="SET", help="a folder in it; A+B pools two")
    parser.add_argument("--tracker", default="tcoot", metavar="NAME")
    parser.add_argument("--set", action="append", default=[], metavar="OPTION=VALUE")
    parser.add_argument("--out", type=Path, metavar="JSON", help="for each sequence's score")
    arguments = parser.parse_args()
    with reporting_errors("eval.accuracy"):
        sets = {
            name: [each for part in name.split("+") for each in load_dataset(arguments.root / part)]
            for name in arguments.sets
        }
        results = measure(make(arguments.tracker, **parse_settings(arguments.set)), sets)
    if arguments.out:
        write_json(arguments.out, results)
    means = (f"{name} {np.mean(list(results[name].values())):.3f}" for name in sets)
    print(arguments.tracker, *arguments.set, *means, sep="  ")


if __name__ == "__main__":
    main()
