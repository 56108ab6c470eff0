"""What the studies of the two papers share."""

import argparse
import itertools
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from matplotlib.figure import Figure
from matplotlib.patches import Patch

import tcoot_jax as tj
from tcoot_jax.evaluation.report import plots, tables
from tcoot_jax.evaluation.report.strips import TILES, film_strip
from tcoot_jax.evaluation.sequences import Sequence as Labelled
from tcoot_jax.io.atomic import replacing


def parser_for(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m eval.{name}", description=description)
    parser.add_argument("dataset", type=Path, metavar="DATASET")
    parser.add_argument("--out", type=Path, default=Path(name.replace("_", "-")), metavar="DIR")
    parser.add_argument("--attributes", type=Path, metavar="PATH", help="as for `tcoot eval`")
    return parser


def complete(report: tj.Report) -> tj.Report:
    """A study stops if a sequence was left out, as its tables would not be comparable."""
    if report.failure:
        raise tj.InputError(report.failure)
    return report


def publish(out: Path, name: str, caption: str, rows: Sequence[Sequence[str]]) -> None:
    """Print a table whose first row is its heading, and write it as CSV and LaTeX."""
    print(f"{caption}\n{tables.aligned(rows)}\n")
    body = [list(map(tables.latex_text, row)) for row in rows[1:]]
    texts = {"csv": tables.csv_text(rows), "tex": tables.latex_table(rows[0], body, caption)}
    for suffix, text in texts.items():
        with replacing(out / f"{name}.{suffix}") as partial:
            partial.write_bytes(text.encode())


class Timed(NamedTuple):
    track: tj.Track
    seconds: float


def timed(
    tracker: tj.Tracker, sequence: Labelled, frames: int | None = None, seed: int = 0
) -> Timed:
    """Track frames that are decoded already, with a tracker that is compiled already."""
    pixels = [picture.pixels for picture in itertools.islice(sequence.source, frames)]
    tj.track(pixels[:2], sequence.boxes[0], tracker)
    start = time.perf_counter()
    track = tj.track(pixels, sequence.boxes[0], tracker, seed=seed)
    return Timed(track, time.perf_counter() - start)


def lead(report: tj.Report, first: str, second: str, measure: str = "success") -> str:
    """A paired difference and its interval."""
    value, interval, _ = report.difference(first, second, measure)
    return f"{tables.number(value, sign='+')} {tables.interval(interval, sign='+')}".strip()


def draw_strips(
    report: tj.Report,
    labels: Sequence[str],
    sequences: Iterable[Labelled],
    stem: Path,
    frames: dict[str, Int[np.ndarray, "tiles"]] | None = None,
) -> None:
    """A film strip of each sequence, on evenly spaced frames unless `frames` names others."""
    sequences, colours = list(sequences), dict(zip(labels, plots.COLOURS, strict=False))
    with plots.paper_style():
        figure = Figure(figsize=(9, 1.32 * len(sequences) + 0.4), layout="constrained")
        rows = figure.subplots(len(sequences), squeeze=False)[:, 0]
        for axes, sequence in zip(rows, sequences, strict=True):
            even = np.unique(np.linspace(0, len(sequence) - 1, TILES).astype(int))
            boxes = {
                colours[label]: report.results[label].runs[sequence.name][0].regions.boxes
                for label in labels
            }
            axes.imshow(film_strip(sequence, (frames or {}).get(sequence.name, even), boxes))
            axes.set_title(sequence.name, loc="left", pad=3)
            axes.set_axis_off()
        keys = [Patch(color=colours[label], label=label) for label in labels]
        keys.append(Patch(facecolor="white", edgecolor="grey", label="label"))
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
        plots.save(figure, stem)
