"""One-pass tracks that are kept on disk, so that a study never makes one twice."""

import argparse
import csv
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.datasets import load_dataset
from tcoot_jax.io.archive import read_archive, write_archive
from tcoot_jax.io.sources import Source
from tcoot_jax.runtime.engine import Job, Target
from tcoot_jax.runtime.registry import make
from tcoot_jax.runtime.tracking import Track, collect

JITTER = np.array([[0, 0, 0, 0], [1, -1, 0, 1], [-1, 1, 1, 0], [-1, -1, 1, 1], [1, 1, -1, -1]])


class Clip(NamedTuple):
    """A sequence, the set that it is reported under, and its labels."""

    group: str
    name: str
    source: Source
    truth: Float[np.ndarray, "frames 4"]


def add_clip_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("root", type=Path, help="the folder that holds the data sets")
    parser.add_argument("sets", nargs="+", metavar="SET", help="a folder in it; A+B pools two")
    parser.add_argument("--frames", type=int, help="use only so many of each sequence")
    parser.add_argument("--halves", type=Path, metavar="CSV", help="columns: set, sequence, half")
    parser.add_argument("--half", help="use only the sequences that --halves puts in this one")


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_clip_flags(parser)
    parser.add_argument("--tracker", action="append", required=True, metavar="NAME")
    parser.add_argument(
        "--starts", type=int, default=1, choices=range(1, 6), help="first boxes, a pixel apart"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="store tracks, and reuse them")


def load_clips(arguments: argparse.Namespace) -> list[Clip]:
    if bool(arguments.half) != bool(arguments.halves):
        raise InputError("--half and --halves go together")
    rows = csv.DictReader(arguments.halves.read_text().splitlines() if arguments.half else [])
    halves: Mapping[tuple[str, str], str] = {(r["set"], r["sequence"]): r["half"] for r in rows}
    clips = [
        Clip(
            group,
            f"{part}-{sequence.name}",
            sequence.source.between(0, arguments.frames),
            sequence.boxes[: arguments.frames],
        )
        for group in arguments.sets
        for part in group.split("+")
        for sequence in load_dataset(arguments.root / part)
        if halves.get((part, sequence.name)) == arguments.half
    ]
    if not clips:
        raise InputError(f"no sequence is in the half {arguments.half!r}")
    return clips


def tracks(tracker: str, clips: list[Clip], starts: int, keep: Path | None) -> list[list[Track]]:
    """For each clip, a track from each of `starts` first boxes."""
    paths = [keep and keep / tracker / f"{clip.name}-{len(clip.truth)}x{starts}" for clip in clips]
    found = {
        index: [Track(**fields) for fields in read_archive(path, "tracks")["tracks"]]
        for index, path in enumerate(paths)
        if path and path.exists()
    }
    missing = [index for index in range(len(clips)) if index not in found]
    jobs = [
        Job(clips[index].source, list(map(Target, clips[index].truth[0] + JITTER[:starts])))
        for index in missing
    ]
    for job, outcome in collect(jobs, [make(tracker)]):
        if isinstance(outcome, InputError):
            raise outcome
        found[missing[job]] = outcome
        if path := paths[missing[job]]:
            write_archive(path, "tracks", {"tracks": list(map(vars, outcome))})
    return [found[index] for index in range(len(clips))]
