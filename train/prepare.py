"""Crop labelled footage, once, into a tensorflow-datasets data set of ArrayRecord shards.

Run the same command again to go on after an interruption, or to take in corrected files.
"""

import argparse
import contextlib
import hashlib
import json
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import tensorflow_datasets as tfds
from array_record.python.array_record_module import ArrayRecordWriter
from tqdm import tqdm

from tcoot_jax.cli.failure import reporting_errors
from tcoot_jax.errors import InputError
from tcoot_jax.io.atomic import replacing, write_json
from train import records
from train.cropping import Cropper
from train.layouts import Video, find_videos

SHARD_FRAMES = 200
MOST_SHARDS = 256
"""Shards grow past `SHARD_FRAMES` to stay this few, since a loader keeps them all open."""


class Shard(NamedTuple):
    """Whole videos. Its receipt, which lists their tracks, is written last and marks it as done."""

    path: Path
    split: str
    videos: list[Video]

    @property
    def receipt(self) -> Path:
        return (
            self.path.parent
            / "receipts"
            / f"{self.split}{self.path.suffix.removeprefix('.array_record')}.json"
        )

    def stamp(self) -> str:
        """A digest of the size and age of the shard and of every file that it is made from."""
        folders = (folder for video in self.videos for folder in video.folders)
        digest = hashlib.sha256(str(self.path.stat().st_size).encode())
        for path in (path for folder in folders for path in sorted(folder.glob("[!.]*.*"))):
            with contextlib.suppress(OSError):  # such a file is reported when it is read
                status = path.stat()
                digest.update(ascii((path.name, status.st_size, status.st_mtime_ns)).encode())
        return digest.hexdigest()

    def is_done(self) -> bool:
        if not (self.receipt.exists() and self.path.exists()):
            return False
        return json.loads(self.receipt.read_text())["stamp"] == self.stamp()

    @property
    def frames(self) -> int:
        return sum(video.length for video in self.videos)


def prepare(
    source: Path, out: Path, threads: int | None = None, progress: bool = False
) -> dict[str, Any]:
    """Make or finish the data set, and return its manifest."""
    if threads is not None and threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}")
    videos = find_videos(source)
    listing = json.dumps([video[:3] for video in videos]).encode()
    manifest: dict[str, Any] = {
        "format_version": records.FORMAT_VERSION,
        "listing": hashlib.sha256(listing).hexdigest(),
    }
    if (out / records.MANIFEST).exists():
        earlier = json.loads((out / records.MANIFEST).read_text())
        if not manifest.items() <= earlier.items():
            raise InputError(f"{out}: prepared from other footage; choose another folder")
    elif out.exists() and any(out.iterdir()):
        raise InputError(f"{out}: not empty, and not a prepared data set")
    write_json(out / records.MANIFEST, manifest)  # without its counts, it says "unfinished"

    shards = list(_plan(videos, out))
    _write_shards(shards, threads or os.cpu_count() or 1, progress)
    manifest |= _finish(shards, out)
    write_json(out / records.MANIFEST, manifest)
    return manifest


def _plan(videos: list[Video], out: Path) -> Iterator[Shard]:
    capacity = max(SHARD_FRAMES, sum(video.length for video in videos) // MOST_SHARDS)
    for split in ("train", "validation"):
        groups: list[list[Video]] = []
        room = 0
        for video in (video for video in videos if video.split == split):
            if room <= 0:
                groups.append([])
                room = capacity
            groups[-1].append(video)
            room -= video.length
        for number, group in enumerate(groups):
            name = f"{records.NAME}-{split}.array_record-{number:05d}-of-{len(groups):05d}"
            yield Shard(out / name, split, group)


def _write_shards(shards: list[Shard], threads: int, progress: bool) -> None:
    waiting = [shard for shard in shards if not shard.is_done()]
    total = sum(shard.frames for shard in shards)
    done = total - sum(shard.frames for shard in waiting)
    stopped = threading.Event()
    with tqdm(total=total, initial=done, unit="frame", disable=not progress) as bar:

        def count_frame() -> None:
            if stopped.is_set():
                raise InterruptedError
            bar.update()

        # Threads suffice: decoding, cropping and encoding all release the interpreter's lock.
        with ThreadPoolExecutor(threads) as pool:
            try:
                list(pool.map(lambda shard: _write_shard(shard, count_frame), waiting))
            finally:
                stopped.set()


def _write_shard(shard: Shard, count_frame: Callable[[], None]) -> None:
    features = records.features()
    shard.receipt.unlink(missing_ok=True)
    videos, problems, written, contents = [], [], 0, hashlib.sha256()
    options = "group_size:1,uncompressed,max_parallelism:1"  # for random access to JPEGs
    with contextlib.closing(ArrayRecordWriter(str(shard.path), options)) as writer:
        for video in shard.videos:
            tracks = defaultdict(list)
            for record in _video_records(video, count_frame):
                if isinstance(record, InputError):
                    problems.append(str(record))
                else:
                    writer.write(features.serialize_example(record))
                    tracks[record["track"]].append(written)
                    contents.update(record["search"])
                    written += 1
            videos.append(list(tracks.values()))
    receipt: dict[str, Any] = {"records": written, "videos": videos, "problems": problems}
    receipt |= {"contents": contents.hexdigest(), "stamp": shard.stamp()}
    write_json(shard.receipt, receipt, indent=None)


def _video_records(
    video: Video, count_frame: Callable[[], None]
) -> Iterator[dict[str, Any] | InputError]:
    cropper = Cropper(video.name)
    for frame in video.read():
        count_frame()
        if isinstance(frame, InputError):
            yield frame
        elif frame.objects:
            yield from cropper.records(frame)


def _finish(shards: list[Shard], out: Path) -> dict[str, Any]:
    """Gather the receipts into the indexes, the list of problems and TFDS's metadata."""
    problems, splits, contents = [], [], hashlib.sha256()
    for split in dict.fromkeys(shard.split for shard in shards):
        own = [shard for shard in shards if shard.split == split]
        lengths: list[int] = []
        tracks, track_counts = [], []
        for shard in own:
            receipt = json.loads(shard.receipt.read_text())
            for video in filter(None, receipt["videos"]):
                tracks += [np.array(track, np.int32) + sum(lengths) for track in video]
                track_counts.append(len(video))
            lengths.append(receipt["records"])
            problems += receipt["problems"]
            contents.update(receipt["contents"].encode())
        if tracks:
            index = records.Index(
                np.concatenate(tracks),
                np.cumsum([0, *map(len, tracks)]),
                np.cumsum([0, *track_counts]),
            )
            with replacing(records.Index.path(out, split)) as partial:
                np.savez(partial, **index._asdict())
        size = sum(shard.path.stat().st_size for shard in own)
        splits.append(tfds.core.SplitInfo(split, lengths, size))

    (out / "problems.txt").write_text("".join(f"{problem}\n" for problem in problems), "utf-8")
    counts = {split.name: split.num_examples for split in splits}
    if not counts.get("train"):
        raise InputError(f"no usable training boxes; see {out / 'problems.txt'}")
    tfds.folder_dataset.write_metadata(
        data_dir=out,
        features=records.features(),
        split_infos=splits,
        version=f"{records.FORMAT_VERSION}.0.0",
        check_data=False,  # the check needs TensorFlow
    )
    return {"records": counts, "problems": len(problems), "contents": contents.hexdigest()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m train.prepare", description=__doc__)
    parser.add_argument(
        "source", type=Path, help="ILSVRC2015, LSOTB-TIR, GOT-10k or OTB-style folders"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--threads", type=int, help="default: one for each core")
    arguments = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")  # one crop at a time is not worth a trip to a GPU
    with reporting_errors("train.prepare"):
        manifest = prepare(arguments.source, arguments.out, arguments.threads, sys.stderr.isatty())
    print(", ".join(f"{count} {split} records" for split, count in manifest["records"].items()))
    if manifest["problems"]:
        listing = arguments.out / "problems.txt"
        print(f"Skipped {manifest['problems']} bad files or boxes, all named in {listing}:")
        print(*listing.read_text("utf-8").splitlines()[:10], sep="\n")


if __name__ == "__main__":
    main()
