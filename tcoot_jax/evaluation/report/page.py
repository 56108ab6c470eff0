"""`report.html`: one file, which needs no network."""

import base64
import contextlib
import io
from collections.abc import Iterator
from importlib import resources
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
import numpy as np

from tcoot_jax import __version__
from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.attributes import SPELLED_OUT
from tcoot_jax.evaluation.metrics import PerFrame
from tcoot_jax.evaluation.report import tables
from tcoot_jax.evaluation.report.plots import COLOURS, MOST_LINES, Plot, line_styles
from tcoot_jax.evaluation.report.strips import around_the_loss, film_strip
from tcoot_jax.evaluation.sequences import Sequence

if TYPE_CHECKING:
    from tcoot_jax.evaluation.report.summary import Report

STRIPS = 6
POINTS = 150
"""The most that a line of overlap over time has."""


class Failure(NamedTuple):
    label: str
    sequence: str
    overlap: float
    frame: int
    picture: bytes


def render(report: "Report", plots: list[Plot]) -> str:
    shown = report.ranking[: len(COLOURS)]
    overlaps = {
        sequence: {
            label: report.protocol.overlaps(sequence, report.results[label].runs[sequence.name][0])
            for label in shown
            if sequence.name in report[label]["sequences"]
        }
        for sequence in report.dataset
    }
    overlaps = {sequence: each for sequence, each in overlaps.items() if each}
    colours = {label: style["color"] for label, style in line_styles(report).items()}
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "base64": lambda data: base64.b64encode(data).decode(),
        "number": tables.number,
        "interval": tables.interval,
        "spelled_out": lambda name: SPELLED_OUT.get(name, name),
        "entry": dict.get,
        "path": _path,
    }
    template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    return environment.from_string(template).render(
        report=report,
        measures=report.protocol.measures,
        attributes=sorted({name for row in report.values() for name in row["attributes"]}),
        plots=plots,
        shown=shown,
        most_columns=MOST_LINES,
        colours=colours,
        overlaps=overlaps,
        failures=list(_worst_failures(report, overlaps, colours)),
        cell=tables.cell,
        is_best=tables.is_best,
        version=__version__,
    )


def _worst_failures(
    report: "Report", overlaps: dict[Sequence, dict[str, PerFrame]], colours: dict[str, str]
) -> Iterator[Failure]:
    """The trackers take turns to show their worst sequence that has not been shown."""
    means = {
        (label, sequence): float(np.nanmean(each))
        for sequence, by_label in overlaps.items()
        for label, each in by_label.items()
        if sequence.files and np.isfinite(each).any()
    }
    turns = dict.fromkeys(report.ranking, 0)
    for _ in range(STRIPS):
        if not means:
            return
        label, sequence = min(means, key=lambda key: (turns[key[0]], means[key]))
        mean, turns[label] = means[label, sequence], turns[label] + 1
        means = {key: value for key, value in means.items() if key[1] is not sequence}
        onset, numbers = around_the_loss(_from_the_start(overlaps[sequence][label], sequence))
        runs = {
            each: report.results[each].runs[sequence.name][0]
            for each in (label, *overlaps[sequence])
        }
        boxes = {
            colours[each]: _from_the_start(run.regions.boxes, sequence)
            for each, run in runs.items()
        }
        with contextlib.suppress(InputError):  # scoring does not need readable frames
            film_strip(sequence, numbers, boxes).save(picture := io.BytesIO(), "JPEG", quality=85)
            yield Failure(
                label, sequence.name, mean, onset + sequence.skipped + 1, picture.getvalue()
            )


def _from_the_start(rows: Any, sequence: Sequence) -> Any:
    """Another toolkit's first run of TRE may begin late."""
    return np.concatenate([np.full((len(sequence) - len(rows), *rows.shape[1:]), np.nan), rows])


def _path(overlaps: PerFrame) -> str:
    """An SVG path in a box of 300 by 100, broken where a run is not judged."""
    edges = np.linspace(0, len(overlaps), min(len(overlaps), POINTS), endpoint=False).astype(int)
    sums = np.add.reduceat(np.nan_to_num(overlaps), edges)
    counts = np.add.reduceat(np.isfinite(overlaps), edges, dtype=int)
    commands, pen = [], "M"
    for x, total, count in zip(
        np.linspace(0, 300, len(edges)).tolist(), sums.tolist(), counts.tolist(), strict=True
    ):
        if count:
            commands.append(f"{pen}{x:.0f} {100 - 100 * total / count:.0f}")
        pen = "L" if count else "M"
    return "".join(commands)
