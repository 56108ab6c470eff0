"""What a protocol is: where runs start, and how they are counted."""

import abc
import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from jaxtyping import Bool, Float

from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.metrics import PerFrame
from tcoot_jax.evaluation.rules import Rules
from tcoot_jax.evaluation.sequences import Sequence
from tcoot_jax.io.labels import Regions

Tally: TypeAlias = Mapping[str, Any]
"""Counts that add up over sequences.

The sum for any choice of sequences gives that choice's measures, so one definition serves a single
sequence, an attribute, the whole set and each bootstrap sample. Sums may have leading axes.
"""

Mask: TypeAlias = Bool[np.ndarray, "frames"]


class Run(NamedTuple):
    """A tracker's results from some frame to the end of a sequence, and which key they are of."""

    regions: Regions
    confidence: PerFrame | None = None
    repeat: int = 0

    def start(self, sequence: Sequence) -> int:
        return len(sequence) - len(self.regions.boxes)


class Start(NamedTuple):
    box: Float[np.ndarray, "4"]
    frame: int = 0


class Measure(NamedTuple):
    name: str
    title: str
    digits: int = 3
    higher_is_better: bool = True


class Curve(NamedTuple):
    """A line of a plot. Its legend quotes `measure`, and its axis reaches `least_extent`."""

    title: str
    x_label: str
    y_label: str
    measure: str
    x: Float[np.ndarray, "points"]
    y: Float[np.ndarray, "points"]
    least_extent: float = 1


@dataclasses.dataclass(frozen=True)
class Protocol(abc.ABC):
    """A way of running and scoring a tracker.

    Attributes:
        kept_as: The name that its results are stored under, which protocols share if their runs do.
        supervised: Whether a tracker that fails is restarted.
        runs_per_key: The number of starts in each sequence.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    kept_as: ClassVar[str] = "ope"
    supervised: ClassVar[bool] = False
    runs_per_key: ClassVar[int] = 1

    rules: Rules

    @property
    @abc.abstractmethod
    def measures(self) -> tuple[Measure, ...]:
        """The columns of its table. The first ranks the trackers."""

    @property
    @abc.abstractmethod
    def method(self) -> dict[str, Any]:
        """What a reader needs to repeat the scoring, with a sentence of it as `description`."""

    @property
    def cuts_to_image(self) -> bool:
        """Whether scoring needs the size of the frames."""
        return self.rules.cut_to_image

    def starts(self, sequence: Sequence) -> list[Start]:
        return [Start(sequence.boxes[0])]

    def check(self, sequence: Sequence, run: Run) -> None:
        """Refuse a result that this protocol cannot have produced."""
        if run.start(sequence):
            raise InputError(f"{len(run.regions.boxes)} results but {len(sequence)} labels")
        if run.regions.codes is not None and (run.regions.codes == 2).any():
            raise InputError("these are results with restarts; score them by the reset protocol")

    def fitted(self, runs: Iterable[Run]) -> Self:
        """Settle whatever depends on all of one tracker's results."""
        return self

    @abc.abstractmethod
    def tally(self, sequence: Sequence, runs: list[Run], frames: Mask) -> Tally:
        """Count the runs of one sequence, on the given frames."""

    @abc.abstractmethod
    def measure(self, total: Tally) -> dict[str, Any]:
        """Turn summed tallies into measures, which are NaN where nothing was counted."""

    @abc.abstractmethod
    def curves(self, total: Tally) -> dict[str, Curve]:
        """The plots of one summed tally. The first is also drawn for each attribute."""

    @abc.abstractmethod
    def overlaps(self, sequence: Sequence, run: Run) -> PerFrame:
        """A run's overlap on each of its frames, with NaN where it is not judged."""


def ratio(part: Any, whole: Any) -> Any:
    """Divide, giving NaN where the whole is 0."""
    return part / np.where(whole > 0, whole, np.nan)
