"""One tracker's measures over any choice of sequences, and how sure they are."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from tcoot_jax.evaluation.datasets import Dataset
from tcoot_jax.evaluation.protocols.base import Curve, Protocol, Run, Tally

RESAMPLES = 2000
LEVEL = 0.95


class Difference(NamedTuple):
    """One tracker's measure less another's, on the sequences that both have."""

    value: float | None
    interval: list[float] | None
    sequences: int


class Scores:
    """The tallies of one tracker's sequences, and all that follows from summing them."""

    def __init__(self, dataset: Dataset, protocol: Protocol, runs: Mapping[str, list[Run]]) -> None:
        self.sequences = [each for each in dataset if each.name in runs and not each.withheld]
        self.runs = runs
        self.protocol = protocol.fitted(run for each in self.sequences for run in runs[each.name])
        self.tallies = {
            each.name: self.protocol.tally(each, runs[each.name], np.ones(len(each), bool))
            for each in self.sequences
        }
        self._samples = functools.cache(self._resample)

    def measures(self, tallies: Iterable[Tally]) -> dict[str, float | None]:
        """None stands for a measure that nothing was counted for."""
        if not (total := _sum(tallies)):
            return dict.fromkeys(measure.name for measure in self.protocol.measures)
        return {name: _plain(value) for name, value in self.protocol.measure(total).items()}

    def curves(self, tallies: Iterable[Tally]) -> dict[str, Curve]:
        return self.protocol.curves(total) if (total := _sum(tallies)) else {}

    @functools.cached_property
    def by_attribute(self) -> dict[str, list[Tally]]:
        tallies: dict[str, list[Tally]] = {}
        for each in self.sequences:
            for name, frames in each.attributes.items():
                if frames.any():
                    tally = self.tallies[each.name]
                    if not frames.all():
                        tally = self.protocol.tally(each, self.runs[each.name], frames)
                    tallies.setdefault(name, []).append(tally)
        return dict(sorted(tallies.items()))

    @property
    def keys(self) -> int:
        """The number of keys that every sequence was run with."""
        return min((self.runs[name][-1].repeat + 1 for name in self.tallies), default=0)

    def spread(self) -> dict[str, dict[str, Any]]:
        """Each measure's value for each key, and their standard deviation."""
        if self.keys < 2:
            return {}
        rows = [
            self.measures(
                self.protocol.tally(
                    each,
                    [run for run in self.runs[each.name] if run.repeat == repeat],
                    np.ones(len(each), bool),
                )
                for each in self.sequences
            )
            for repeat in range(self.keys)
        ]
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        return {
            name: {"values": values, "deviation": _plain(np.array(values, float).std(ddof=1))}
            for name, values in columns.items()
        }

    def intervals(self) -> dict[str, list[float] | None]:
        samples = self._samples(tuple(self.tallies))
        return {each.name: _interval(samples.get(each.name)) for each in self.protocol.measures}

    def minus(self, other: "Scores", measure: str) -> Difference:
        """Paired: each bootstrap sample takes the same sequences for both."""
        names = tuple(name for name in self.tallies if name in other.tallies)
        ours, theirs = (
            each.measures(map(each.tallies.__getitem__, names)) for each in (self, other)
        )
        value = np.subtract(*np.array([ours[measure], theirs[measure]], float))
        samples = None
        if len(names) > 1:
            samples = self._samples(names)[measure] - other._samples(names)[measure]
        return Difference(_plain(value), _interval(samples), len(names))

    def _resample(self, names: tuple[str, ...]) -> dict[str, Float[np.ndarray, "samples"]]:
        """The measures of sets drawn with replacement. Every call makes the same draws."""
        if len(names) < 2:
            return {}
        chances = np.full(len(names), 1 / len(names))
        counts = np.random.default_rng(0).multinomial(len(names), chances, RESAMPLES).astype(float)
        tallies = [self.tallies[name] for name in names]
        return self.protocol.measure(
            {key: counts @ np.array([tally[key] for tally in tallies]) for key in tallies[0]}
        )


def _sum(tallies: Iterable[Tally]) -> Tally:
    tallies = list(tallies)
    return {key: np.sum([each[key] for each in tallies], axis=0) for key in next(iter(tallies), ())}


def _interval(samples: Float[np.ndarray, "samples"] | None) -> list[float] | None:
    """None if so many samples have no value that a whole tail could be among them."""
    if samples is None or np.isnan(samples).mean() > (1 - LEVEL) / 2:
        return None
    return np.nanquantile(samples, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()


def _plain(value: Any) -> float | None:
    return float(value) if np.isfinite(value) else None
