"""What lets an interrupted recording go on: the targets' states, kept beside the partial table."""

import dataclasses
import math
import os
import time
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from tcoot_jax.errors import InputError
from tcoot_jax.io.archive import read_archive, write_archive
from tcoot_jax.io.atomic import partial_path
from tcoot_jax.io.pixels import Bitmap, Layout
from tcoot_jax.io.sources import Source
from tcoot_jax.io.table import Extent
from tcoot_jax.ops.boxes import BoxLike
from tcoot_jax.runtime.blueprint import fingerprint
from tcoot_jax.runtime.engine import Result
from tcoot_jax.runtime.slots import SavedState
from tcoot_jax.trackers.protocol import Tracker

INTERVAL_SECONDS = 1.0
TIME_SHARE = 0.02
"""Checkpoints that are slow to write come less often, and take at most this share of the time."""


class Checkpoint(NamedTuple):
    """The state after frame `frame`, and the table up to that frame's last row."""

    frame: int
    pixels_checksum: int
    written: Extent
    states: list[SavedState]

    def remainder(self, source: Source, end: int | None, first: Bitmap) -> Source:
        """The source from this frame on, still held to the layout of the run's `first` frame."""
        if end is not None and end <= self.frame:
            raise InputError(f"the interrupted run is at frame {self.frame}, past the end {end}")
        return dataclasses.replace(source.between(self.frame, end), layout=Layout.of(first))

    def check_frame(self, pixels: Bitmap, name: str) -> None:
        if _checksum(pixels) != self.pixels_checksum:
            raise InputError(f"{name}: frame {self.frame} differs from the interrupted run's")


class Checkpoints:
    """The latest checkpoint of the run that writes `table`."""

    def __init__(
        self, table: Path, boxes: Sequence[BoxLike], tracker: Tracker, seed: int, start: int
    ) -> None:
        self._table, self._path = partial_path(table), checkpoint_path(table)
        self._run = {
            "boxes": np.asarray(boxes, float).tolist(),
            "tracker, options or weights": fingerprint(tracker),
            "seed": seed,
            "start": start,
        }
        self._next = 0.0

    def read(self) -> Checkpoint | None:
        if not (self._path.exists() and self._table.exists()):
            return None
        saved = read_archive(self._path, "resume")
        for what, value in self._run.items():
            if saved["run"][what] != value:
                raise InputError(f"{self._table}: cannot resume with different {what}")
        if not (written := Extent(*saved["written"])).begins(self._table):
            raise InputError(f"{self._table}: cannot resume, because this file has been changed")
        return Checkpoint(saved["frame"], saved["pixels"], written, saved["states"])

    def due(self) -> bool:
        """Whether to ask for the states. It says so once, until they have been written."""
        if due := time.monotonic() >= self._next:
            self._next = math.inf
        return due

    def write(self, frame: int, result: Result, table: TextIO, written: Extent) -> None:
        began = time.monotonic()
        os.fsync(table.fileno())  # the rows must outlast a power cut if the checkpoint does
        content = {
            "run": self._run,
            "frame": frame,
            "pixels": _checksum(result.pixels),
            "written": list(written),
            "states": result.states,
        }
        write_archive(self._path, "resume", content)
        self._next = began + max(INTERVAL_SECONDS, (time.monotonic() - began) / TIME_SHARE)

    def discard(self) -> None:
        for path in (self._path, partial_path(self._path)):
            path.unlink(missing_ok=True)


def checkpoint_path(table: Path) -> Path:
    partial = partial_path(table)
    return partial.with_name(f"{partial.name}.resume")


def _checksum(pixels: Bitmap) -> int:
    return zlib.crc32(pixels.tobytes())
