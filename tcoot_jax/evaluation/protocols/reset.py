"""VOT's supervised protocol, which restarts a tracker that has lost its target."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from jaxtyping import Float

from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.metrics import PerFrame, region_overlap
from tcoot_jax.evaluation.protocols.base import Curve, Mask, Measure, Protocol, Run, Tally, ratio
from tcoot_jax.evaluation.protocols.passes import usable
from tcoot_jax.evaluation.sequences import Sequence
from tcoot_jax.io.labels import Regions

SKIPPED, STARTED, FAILED = 0, 1, 2
"""The codes in VOT's result files."""

RESTART_AFTER = 5
BURN_IN = 10
SENSITIVITY = 30
"""Robustness is the chance of lasting this many frames."""


class Supervisor:
    """Judges one run as it goes, and keeps its record in `regions`."""

    def __init__(self, sequence: Sequence) -> None:
        self._sequence, self._usable, self._start = sequence, usable(sequence), 0
        self._boxes = np.full((len(sequence), 4), np.nan)
        self._codes = np.full(len(sequence), SKIPPED, float)
        self.regions = Regions(self._boxes, None, self._codes)

    def judge(self, number: int, box: Float[np.ndarray, "4"]) -> int | None:
        """If the box is a failure, return the frame to restart on, which may lie past the end."""
        if number == self._start:
            self._codes[number] = STARTED
            return None
        truth = self._sequence.labels.rows(slice(number, number + 1))
        [overlap] = region_overlap(Regions(box[None]), truth, self._sequence.image_size)
        if overlap > 0 or not self._usable[number]:
            self._boxes[number], self._codes[number] = box, np.nan
            return None
        self._codes[number], self._start = FAILED, number + RESTART_AFTER
        while self._start < len(self._usable) and not self._usable[self._start]:
            self._start += 1
        return self._start


@dataclasses.dataclass(frozen=True)
class Reset(Protocol):
    """Accuracy, failures and the expected average overlap.

    Attributes:
        interval: The shortest and the longest length of run that EAO averages over.
        derived: Whether the interval comes from the lengths of the sequences, and not the user.
    """

    name = kept_as = "reset"
    title = "reset protocol"
    supervised = True

    interval: tuple[int, int]
    derived: bool

    @property
    def cuts_to_image(self) -> bool:
        return True

    @property
    def measures(self) -> tuple[Measure, ...]:
        return (
            Measure("eao", "EAO"),
            Measure("accuracy", "Accuracy"),
            Measure("failures", "Failures", 1, higher_is_better=False),
            Measure("robustness", "Robustness"),
        )

    @property
    def method(self) -> dict[str, Any]:
        origin = (
            "derived from these sequences' lengths, so it is not comparable with a published EAO"
            if self.derived
            else "as given"
        )
        return {
            "name": "vot",
            "description": f"EAO is over runs of {self.interval[0]}–{self.interval[1]} frames,"
            f" {origin}. A tracker restarts {RESTART_AFTER} frames after an overlap of 0. Accuracy"
            f" pools the frames, without the first {BURN_IN} of each start. Overlaps are exact, not"
            " rasterised.",
            "eao_interval": list(self.interval),
            "eao_interval_derived": self.derived,
        }

    def check(self, sequence: Sequence, run: Run) -> None:
        if run.start(sequence):
            super().check(sequence, run)
        if run.regions.codes is None or run.regions.codes[0] != STARTED:
            raise InputError("a result of the reset protocol begins with a row that is just 1")

    def tally(self, sequence: Sequence, runs: list[Run], frames: Mask) -> Tally:
        lengths, weight = self._lengths, 1 / len(runs)
        sums, counts = np.zeros((2, len(sequence)))
        expected, reach = np.zeros((2, len(lengths)))
        failures = 0
        for run in runs:
            overlaps = self.overlaps(sequence, run)
            for start, stop, failed in _segments(run):
                failures += failed and frames[stop - 1]
                settled = np.arange(start + BURN_IN, stop - failed)
                settled = settled[np.isfinite(overlaps[settled])]
                sums[settled] += overlaps[settled]
                counts[settled] += 1

                judged = overlaps[start + 1 : stop]
                running = np.cumsum([0, *judged[np.isfinite(judged)]])
                # After a failure the overlap is 0 for ever. Other segments just end.
                share = weight * frames[start:stop].mean() * (failed | (lengths <= len(running)))
                expected += share * running[np.minimum(lengths, len(running)) - 1] / (lengths - 1)
                reach += share
        scored = frames & (counts > 0)
        return {
            "overlap": (sums[scored] / counts[scored]).sum(),
            "scored": scored.sum(),
            "failures": weight * failures,
            "frames": frames.sum(),
            "expected": expected,
            "reach": reach,
        }

    def measure(self, total: Tally) -> dict[str, Any]:
        inside = (self._lengths >= self.interval[0]) & (self._lengths <= self.interval[1])
        curve = ratio(total["expected"], total["reach"])[..., inside]
        return {
            "eao": ratio(np.nansum(curve, axis=-1), np.isfinite(curve).sum(axis=-1)),
            "accuracy": ratio(total["overlap"], total["scored"]),
            "failures": total["failures"],
            "robustness": np.exp(-SENSITIVITY * ratio(total["failures"], total["frames"])),
        }

    def curves(self, total: Tally) -> dict[str, Curve]:
        expected, point = ratio(total["expected"], total["reach"]), self.measure(total)
        lengths = f"length of run, frames (EAO over {self.interval[0]}–{self.interval[1]})"
        return {
            "expected_overlap": Curve(
                "Expected overlap", lengths, "mean overlap", "eao", self._lengths, expected
            ),
            "accuracy_robustness": Curve(
                "Accuracy and robustness",
                f"robustness: the chance of lasting {SENSITIVITY} frames",
                "accuracy",
                "accuracy",
                np.array([point["robustness"]]),
                np.array([point["accuracy"]]),
            ),
        }

    def overlaps(self, sequence: Sequence, run: Run) -> PerFrame:
        overlaps = np.nan_to_num(region_overlap(run.regions, sequence.labels, sequence.image_size))
        overlaps[np.isin(np.asarray(run.regions.codes), (SKIPPED, STARTED))] = np.nan
        return np.where(sequence.present, overlaps, np.nan)

    @property
    def _lengths(self) -> Any:
        """The curve goes on a little past the interval."""
        return np.arange(2, self.interval[1] * 3 // 2 + 1)


def typical_lengths(lengths: list[int]) -> tuple[int, int]:
    """VOT's interval grows from the lengths' mode, towards the denser side, to half the mass."""
    if len(set(lengths)) == 1:
        return max(lengths[0], 2), max(lengths[0], 2)
    # A Gaussian kernel density with Scott's bandwidth. Importing SciPy's takes a second.
    bandwidth = np.std(lengths, ddof=1) * len(lengths) ** -0.2
    grid = np.arange(2, max(lengths) + 1)
    density = sum(np.exp(-0.5 * ((grid - length) / bandwidth) ** 2) for length in lengths)
    density = np.pad(density / np.sum(density), 1, constant_values=-1)
    low = high = int(density.argmax())
    while density[low : high + 1].sum() < 0.5:
        low, high = (low - 1, high) if density[low - 1] > density[high + 1] else (low, high + 1)
    return int(grid[low - 1]), int(grid[high - 1])


def _segments(run: Run) -> Iterator[tuple[int, int, bool]]:
    """Each start, the frame after its last, and whether that last one was a failure."""
    codes = np.asarray(run.regions.codes)
    for start, stop in itertools.pairwise([*np.flatnonzero(codes == STARTED), len(codes)]):
        failures = np.flatnonzero(codes[start:stop] == FAILED)
        yield (start, start + failures[0] + 1, True) if len(failures) else (start, stop, False)
