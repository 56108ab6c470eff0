"""The CSV table of boxes that `tcoot track` writes."""

import csv
import itertools
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from tcoot_jax.trackers.protocol import Estimate

HEADER = ("frame", "time", "target", "x", "y", "w", "h", "confidence", "lost")


class Extent(NamedTuple):
    """How many bytes of a table have been written, and their checksum."""

    length: int = 0
    checksum: int = 0

    def after(self, data: bytes) -> "Extent":
        return Extent(self.length + len(data), zlib.crc32(data, self.checksum))

    def begins(self, path: Path) -> bool:
        """Whether a file starts with those bytes."""
        found = Extent()
        with path.open("rb") as file:
            while data := file.read(min(2**20, self.length - found.length)):
                found = found.after(data)
        return found == self


class BoxTable:
    """Writes each frame's rows as soon as they are known, so an interruption loses none."""

    def __init__(self, file: TextIO, written: Extent | None = None) -> None:
        self._file = file
        self.written = written or Extent()
        if not written:
            self._write(",".join(HEADER) + "\n")

    def add(self, frame: int, time: float, estimates: Mapping[int, Estimate]) -> None:
        rows = []
        for target, (box, confidence, lost, _) in estimates.items():
            numbers = ",".join(f"{value:.3f}" for value in (*box, confidence))
            rows.append(f"{frame},{time:.6f},{target},{numbers},{int(lost)}\n")
        self._write("".join(rows))

    def _write(self, text: str) -> None:
        self._file.write(text)
        self._file.flush()
        self.written = self.written.after(text.encode())


def read_table(path: Path) -> Iterator[dict[int, Estimate]]:
    """Each frame's estimates, by target."""

    def estimate(row: dict[str, str]) -> Estimate:
        numbers: Any = np.array([row[name] for name in HEADER[3:]], float)
        return Estimate(numbers[:4], numbers[4], numbers[5] == 1, {})

    with path.open(newline="") as file:
        for _, rows in itertools.groupby(csv.DictReader(file), lambda row: row["frame"]):
            yield {int(row["target"]): estimate(row) for row in rows}
