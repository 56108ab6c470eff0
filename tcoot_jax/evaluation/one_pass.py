"""The one-pass protocol: start from the first box, and track to the end."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tcoot_jax import __version__
from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.datasets import Sequence
from tcoot_jax.evaluation.metrics import scores
from tcoot_jax.io.atomic import write_json
from tcoot_jax.io.labels import write_boxes
from tcoot_jax.options import describe
from tcoot_jax.runtime.engine import Job, Target
from tcoot_jax.runtime.tracking import Track, collect
from tcoot_jax.trackers.protocol import Tracker

SUMMARY_VERSION = 1


def run(
    tracker: Tracker, dataset: list[Sequence], seed: int = 0, progress: bool = False
) -> Iterator[tuple[Sequence, Track | InputError]]:
    """Yield each sequence as it finishes. Targets in the same footage share its decoding."""
    by_footage = defaultdict(list)
    for sequence in dataset:
        by_footage[sequence.images].append(sequence)
    groups = list(by_footage.values())
    jobs = [Job(group[0].source, [Target(each.boxes[0]) for each in group]) for group in groups]
    for index, outcome in collect(jobs, [tracker], seed, progress=progress):
        for position, sequence in enumerate(groups[index]):
            yield sequence, outcome if isinstance(outcome, InputError) else outcome[position]


def evaluate(
    trackers: Mapping[str, Tracker],
    dataset: list[Sequence],
    out: Path,
    seed: int = 0,
    progress: bool = False,
) -> dict[str, Any]:
    """Write `out/<label>/<sequence>.txt` and `out/summary.json`, and return the summary.

    A sequence that cannot be read is listed under `failed` and left out of the means. Other
    trackers' rows from an earlier run on the same sequences are kept.
    """
    out.mkdir(parents=True, exist_ok=True)
    summary: dict[str, Any] = {
        "format_version": SUMMARY_VERSION,
        "tcoot_jax": __version__,
        "protocol": "ope",
        "seed": seed,
        "dataset": [sequence.name for sequence in dataset],
    }
    summary["trackers"] = _earlier_rows(out / "summary.json", summary)
    for label, tracker in trackers.items():
        rows, failed = {}, {}
        for sequence, track in run(tracker, dataset, seed, progress):
            if isinstance(track, InputError):
                failed[sequence.name] = str(track)
                continue
            write_boxes(out / label / f"{sequence.name}.txt", track.boxes, sequence.first_pixel)
            rows[sequence.name] = {
                **scores(track.boxes, sequence.boxes),
                "frames": len(track.boxes),
            }
        summary["trackers"][label] = {
            **{
                measure: float(np.mean([row[measure] for row in rows.values()])) if rows else None
                for measure in ("success", "precision")
            },
            "options": describe(tracker),
            "sequences": dict(sorted(rows.items())),
            "failed": failed,
        }
        write_json(out / "summary.json", summary)
    return summary


def _earlier_rows(path: Path, summary: dict[str, Any]) -> dict[str, Any]:
    if not path.exists():
        return {}
    with contextlib.suppress(ValueError, LookupError, TypeError):
        earlier = json.loads(path.read_text())
        if all(earlier[key] == summary[key] for key in ("format_version", "seed", "dataset")):
            return earlier["trackers"]
    raise InputError(
        f"{path}: holds results for other sequences or another seed; choose another folder"
    )
