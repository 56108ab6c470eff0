"""The CSV table of boxes that `tcoot track` writes."""

import csv
from collections.abc import Mapping
from typing import TextIO

from tcoot_jax.trackers.protocol import Estimate

HEADER = ("frame", "time", "target", "x", "y", "w", "h", "confidence", "lost")


class BoxTable:
    """Writes each frame's rows as soon as they are known, so an interruption loses none."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._writer = csv.writer(file, lineterminator="\n")
        self._writer.writerow(HEADER)

    def add(self, frame: int, time: float, estimates: Mapping[int, Estimate]) -> None:
        for target, (box, confidence, lost, _) in estimates.items():
            numbers = (f"{value:.3f}" for value in (*box, confidence))
            self._writer.writerow((frame, f"{time:.6f}", target, *numbers, int(lost)))
        self._file.flush()
