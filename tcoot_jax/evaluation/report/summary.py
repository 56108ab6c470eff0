"""`Report`: every figure of an evaluation."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tcoot_jax import __version__
from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.datasets import Dataset
from tcoot_jax.evaluation.protocols.base import Protocol
from tcoot_jax.evaluation.report import tables
from tcoot_jax.evaluation.results import Results
from tcoot_jax.evaluation.statistics import LEVEL, RESAMPLES, Difference, Scores
from tcoot_jax.evaluation.store import check_report_free
from tcoot_jax.io.atomic import replacing, write_json

FORMAT_VERSION = 2


class LeftOutWarning(UserWarning):
    """A sequence could not be read or tracked, so the scores are of the others."""


class Report(Mapping[str, dict[str, Any]]):
    """Each tracker's entry in `summary.json`, by its label. Printing it gives the ranked table.

    Attributes:
        results: By label, the runs themselves.
        settings: By label, the options that a sweep set.
    """

    def __init__(
        self,
        dataset: Dataset,
        protocol: Protocol,
        results: Mapping[str, Results],
        notes: Iterable[str] = (),
    ) -> None:
        self.dataset, self.protocol, self.results = dataset, protocol, results
        self.settings: dict[str, dict[str, Any]] = {}
        self.scores = {label: Scores(dataset, protocol, one.runs) for label, one in results.items()}
        self._notes = list(notes)
        self._rows = {label: self._row(label) for label in results}

    def __getitem__(self, label: str) -> dict[str, Any]:
        return self._rows[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return tables.as_text(self)

    @property
    def title(self) -> str:
        """It counts the sequences that were scored, and not those that were merely found."""
        failed = {
            name
            for name in self.failed
            if not any(name in row["sequences"] for row in self.values())
        }
        kept = tuple(each for each in self.dataset if each.name not in failed)
        dataset = dataclasses.replace(
            self.dataset, sequences=kept, failed=dict.fromkeys(failed, "")
        )
        return f"{dataset.title}, {self.protocol.title}"

    @functools.cached_property
    def ranking(self) -> list[str]:
        """The labels, best first. One that lacks sequences comes after those that have them."""
        measure = self.protocol.measures[0].name
        return sorted(
            self, key=lambda label: (-len(self[label]["sequences"]), -(self[label][measure] or 0))
        )

    @property
    def failed(self) -> dict[str, str]:
        """Why each sequence is left out for any tracker."""
        reasons: dict[str, dict[str, None]] = {}
        for row in self.values():
            for name, why in row["failed"].items():
                reasons.setdefault(name, {})[why] = None
        return {name: "; ".join(whys) for name, whys in reasons.items()}

    @property
    def failure(self) -> str | None:
        """One line on the sequences that were left out, if any were."""
        total = len(self.dataset) + len(self.dataset.failed)
        reasons = "; ".join(dict.fromkeys(self.failed.values()))
        return (
            f"{len(self.failed)} of {total} sequences were left out: {reasons}" if reasons else None
        )

    @property
    def notes(self) -> list[str]:
        """What a reader of the table must know."""
        notes = list(self._notes)
        if any(each.withheld for each in self.dataset):
            notes.append("This benchmark withholds its labels, so there are results but no scores.")
        counts = {label: len(self[label]["sequences"]) for label in self.ranking}
        for label, count in counts.items():
            if count < max(counts.values()) or self[label]["missing"]:
                notes.append(
                    f"{label} is partial, with {count} of {len(self.dataset)} sequences,"
                    " and ranks below any tracker that has more."
                )
        return notes

    def table(self) -> list[dict[str, Any]]:
        """A flat row for each tracker, best first, as `pandas.DataFrame` takes them."""
        names = [measure.name for measure in self.protocol.measures]
        return [
            {"tracker": label, **self.settings.get(label, {})}
            | {name: self[label][name] for name in names}
            | {"sequences": len(self[label]["sequences"])}
            for label in self.ranking
        ]

    def difference(self, first: str, second: str, measure: str | None = None) -> Difference:
        """The first tracker's lead in a measure, by default the ranking one, and its interval."""
        names = [each.name for each in self.protocol.measures]
        if measure not in (None, *names):
            raise InputError(f"unknown measure {measure!r}; use {', '.join(names)}")
        return self.scores[first].minus(self.scores[second], measure or names[0])

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        best, *others = self.ranking
        return {
            "format_version": FORMAT_VERSION,
            "tcoot_jax": __version__,
            "title": self.title,
            "protocol": self.protocol.name,
            "rules": self.protocol.method,
            "dataset": {
                "name": self.dataset.name,
                "whole_size": self.dataset.whole_size,
                "sequences": [sequence.name for sequence in self.dataset],
                "not_in_benchmark": self.dataset.strangers,
                "missing": list(self.dataset.missing),
            },
            "partial": any(row["partial"] for row in self.values()),
            "failed": self.failed,
            "notes": self.notes,
            "bootstrap": {"resamples": RESAMPLES, "level": LEVEL},
            "ranking": self.ranking,
            "differences": {
                label: {"from": best}
                | {
                    measure.name: self.difference(label, best, measure.name)._asdict()
                    for measure in self.protocol.measures
                }
                for label in others
            },
            "trackers": self._rows,
        }

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write `summary.json`, `report.html`, the tables and the plots."""
        from tcoot_jax.evaluation.report import page, plots

        def write_text(name: str, text: str) -> None:
            with replacing(Path(folder, name)) as partial:
                partial.write_bytes(text.encode(errors="replace"))

        check_report_free(Path(folder))
        write_json(Path(folder, "summary.json"), self.summary)
        write_text("table.csv", tables.as_csv(self))
        write_text("sequences.csv", tables.sequences_as_csv(self))
        write_text("table.tex", tables.as_latex(self))
        write_text("report.html", page.render(self, plots.write_all(self, Path(folder, "plots"))))

    def _row(self, label: str) -> dict[str, Any]:
        scores, results = self.scores[label], self.results[label]
        absent = [each.name for each in self.dataset if each.name not in results.runs]
        return {
            **scores.measures(scores.tallies.values()),
            "intervals": scores.intervals(),
            "keys": scores.keys,
            "spread": scores.spread(),
            "partial": self.dataset.partial or bool(absent),
            "failed": {**self.dataset.failed, **dict(sorted(results.failed.items()))},
            "missing": [name for name in absent if name not in results.failed],
            **results.about,
            "attributes": {
                name: {**scores.measures(tallies), "sequences": len(tallies)}
                for name, tallies in scores.by_attribute.items()
            },
            "sequences": {
                each.name: {**scores.measures([scores.tallies[each.name]]), "frames": len(each)}
                for each in scores.sequences
            },
        }
