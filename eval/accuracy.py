"""One-pass success AUC and precision over several data sets, in one batch.

One sequence can swing by 0.5 on a rounding error, so a small set is scored by the mean over five
first boxes: the label, and four that are moved and resized by a pixel.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from eval.runs import JITTER, Clip, add_clip_flags, load_clips
from tcoot_jax.cli.failure import reporting_errors
from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.metrics import scores
from tcoot_jax.io.atomic import write_json
from tcoot_jax.options import parse_settings
from tcoot_jax.runtime.engine import Job, Target
from tcoot_jax.runtime.registry import make
from tcoot_jax.runtime.tracking import collect
from tcoot_jax.trackers.protocol import Tracker

SMALL_SET = 10


def measure(
    tracker: Tracker, clips: list[Clip], keys: int, counted: list[str], small: int = SMALL_SET
) -> dict[str, dict[str, dict[str, float]]]:
    """For each set and each of its sequences: the scores, and the totals of some diagnostics."""
    sizes = Counter(clip.group for clip in clips)
    jobs = []
    for clip in clips:
        first = clip.truth[0]
        jittered = [Target(box) for box in first + JITTER]
        repeated = [Target(first, repeat=key) for key in range(keys)]
        jobs.append(Job(clip.source, jittered if sizes[clip.group] < small else repeated))
    results: dict[str, dict[str, dict[str, float]]] = {group: {} for group in sizes}
    for index, tracks in collect(jobs, [tracker]):
        if isinstance(tracks, InputError):
            raise tracks
        group, name, _, truth = clips[index]
        rows = [
            scores(track.boxes, truth) | {each: track.info[each].sum() for each in counted}
            for track in tracks
        ]
        names = ["success", "precision", *counted]
        results[group][name] = {each: float(np.mean([row[each] for row in rows])) for each in names}
        results[group][name]["frames"] = len(truth)
    return results


def summary(rows: list[dict[str, float]], counted: list[str]) -> str:
    success, precision = (np.mean([row[name] for row in rows]) for name in ("success", "precision"))
    frames, *totals = (sum(row[name] for row in rows) for name in ["frames", *counted])
    counts = (
        f", {name} {total:.0f} in {frames} frames"
        for name, total in zip(counted, totals, strict=True)
    )
    return f"success {success:.3f}, precision {precision:.3f}{''.join(counts)}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.accuracy", description=__doc__)
    add_clip_flags(parser)
    parser.add_argument("--tracker", default="tcoot", metavar="NAME")
    parser.add_argument("--set", action="append", default=[], metavar="OPTION=VALUE")
    parser.add_argument(
        "--keys", type=int, default=1, help="random keys, on sets that are not small"
    )
    parser.add_argument("--count", nargs="+", default=[], metavar="INFO", help="diagnostics to sum")
    parser.add_argument("--out", type=Path, metavar="JSON", help="for each sequence's score")
    arguments = parser.parse_args()
    with reporting_errors("eval.accuracy"):
        tracker = make(arguments.tracker, **parse_settings(arguments.set))
        results = measure(tracker, load_clips(arguments), arguments.keys, arguments.count)
    if arguments.out:
        write_json(arguments.out, results)
    for group, rows in results.items():
        print(
            arguments.tracker,
            *arguments.set,
            f"{group}:",
            summary(list(rows.values()), arguments.count),
        )


if __name__ == "__main__":
    main()
