"""A tracker's folder of result files, in our layout or another toolkit's."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.benchmarks import canonical
from tcoot_jax.evaluation.metrics import Boxes
from tcoot_jax.evaluation.protocols.base import Protocol, Run
from tcoot_jax.evaluation.sequences import Sequence
from tcoot_jax.io.labels import (
    as_regions,
    format_regions,
    is_box,
    read_column,
    read_regions,
    read_text,
    read_values,
)
from tcoot_jax.io.table import HEADER

EXPERIMENTS = {"ope": ("unsupervised", "longterm"), "reset": ("baseline",)}
"""What VOT's toolkit calls the folders that we name after the protocol."""


@dataclasses.dataclass
class Results:
    """One tracker's runs on a data set.

    Attributes:
        runs: By sequence.
        failed: Why a sequence has none, if something went wrong.
        about: What `summary.json` should say of where they came from.
        reused: How many sequences were not tracked again.
    """

    runs: dict[str, list[Run]] = dataclasses.field(default_factory=dict)
    failed: dict[str, str] = dataclasses.field(default_factory=dict)
    about: dict[str, Any] = dataclasses.field(default_factory=dict)
    reused: int = 0


class ResultFolder:
    """Finds the files of each sequence, whichever way a toolkit spells its name."""

    def __init__(self, path: Path, protocol: Protocol, sequences: Iterable[Sequence]) -> None:
        self._protocol = protocol
        names = {canonical(sequence.name) for sequence in sequences}
        self._single: defaultdict[str, list[Path]] = defaultdict(list)
        self._numbered: dict[str, Path] = {}
        for entry in sorted(path.glob("[!.]*")):
            if entry.suffix == ".mat":  # OTB's toolkit adds the tracker's name
                stem = entry.stem.removesuffix(f"_{path.name}")
                stem = stem if stem != entry.stem else stem.rpartition("_")[0] or stem
                self._single[canonical(stem)].append(entry)
            elif entry.suffix in (".txt", ".csv") and protocol.runs_per_key == 1:
                self._single[canonical(entry.stem)].append(entry)
        for stem in self._single.keys() - names:
            if stem.endswith("_ir"):  # Anti-UAV's toolkit adds this
                self._single.setdefault(canonical(stem.removesuffix("_ir")), self._single[stem])
        for name in (".", *EXPERIMENTS.get(protocol.kept_as, ()), protocol.kept_as):
            folders = (each for each in (path / name).glob("[!.]*") if each.is_dir())
            self._numbered |= {canonical(folder.name): folder for folder in folders}

    def files(self, sequence: Sequence) -> list[Path]:
        single = self._single.get(canonical(sequence.name), [])
        folder = self._numbered.get(canonical(sequence.name))
        numbered = numbered_files(folder) if folder else []
        # Only our one-pass runs begin outside their folder.
        if numbered and int(numbered[0].stem.rpartition("_")[2]) <= 1:
            return numbered
        if len(single) > 1:
            raise InputError(f"both {single[0]} and {single[1].name} could be the result")
        return single + numbered

    def read(self, sequence: Sequence) -> list[Run]:
        """A sequence's runs, or none if it has no files."""
        return read_runs(self.files(sequence), sequence, self._protocol)


def numbered_files(folder: Path) -> list[Path]:
    pattern = rf"{re.escape(folder.name)}_\d+\.txt"
    return natsorted(file for file in folder.glob("*.txt") if re.fullmatch(pattern, file.name))


def read_runs(files: list[Path], sequence: Sequence, protocol: Protocol) -> list[Run]:
    runs: list[Run] = []
    for file in files:
        for run in _read(file, sequence.first_pixel, protocol):
            if -run.start(sequence) == sequence.skipped:  # it covers every row of the labels
                rows = slice(sequence.skipped, None)
                confidence = None if run.confidence is None else run.confidence[rows]
                run = Run(run.regions.rows(rows), confidence)
            try:
                protocol.check(sequence, run)
            except InputError as error:
                raise InputError(f"{file}: {error}") from None
            runs.append(run._replace(repeat=len(runs) // protocol.runs_per_key))
    if len(runs) % protocol.runs_per_key:
        raise InputError(
            f"{files[0]}: {len(runs)} runs, but {protocol.title} has {protocol.runs_per_key}"
        )
    return runs


def result_texts(
    sequence: Sequence, runs: list[Run], protocol: Protocol
) -> Iterator[tuple[Path, str]]:
    """Each of our files for a sequence, relative to the tracker's folder, and its text."""
    for number, run in enumerate(runs, 1):
        path = Path(protocol.kept_as, sequence.name, f"{sequence.name}_{number:03d}.txt")
        if (protocol.kept_as, number) == ("ope", 1):
            path = Path(f"{sequence.name}.txt")
        yield path, format_regions(run.regions, sequence.first_pixel)
        if run.confidence is not None:
            yield (
                confidence_file(path),
                "".join(f"{each:.6f}\n" for each in run.confidence.tolist()),
            )


def as_stored(run: Run, first_pixel: int) -> Run:
    """Round as the files do, so that a run scores the same before and after it is written."""
    offset = np.array([first_pixel, first_pixel, 0, 0])
    boxes = np.round(run.regions.boxes.astype(float) + offset, 3) - offset
    boxes[~is_box(boxes)] = np.nan
    confidence = None if run.confidence is None else np.round(run.confidence.astype(float), 6)
    return Run(run.regions._replace(boxes=boxes), confidence, run.repeat)


def confidence_file(boxes: Path) -> Path:
    return boxes.with_name(f"{boxes.stem}_confidence.value")


def _read(file: Path, first_pixel: int, protocol: Protocol) -> list[Run]:
    if file.suffix == ".mat":
        runs = [Run(as_regions(rows, first_pixel)) for rows in _matlab_runs(file)]
        # The first run of TRE is the one-pass run, and the toolkit scores it as that.
        runs = runs[:1] if protocol.kept_as == "ope" and len(runs) == 20 else runs
        if len(runs) > protocol.runs_per_key:
            raise InputError(f"{file}: {len(runs)} runs, so it is not a result of {protocol.title}")
        return runs
    # A table from `tcoot track` knows of no benchmark's first pixel.
    is_table = file.suffix == ".csv" and read_text(file).startswith(",".join(HEADER))
    regions = read_regions(file, 0 if is_table else first_pixel)
    if not (path := confidence_file(file)).exists():
        return [Run(regions, read_column(file, "confidence") if is_table else None)]
    confidence, count = read_values(path), len(regions.boxes)
    if len(confidence) == count - 1:  # VOT's toolkit leaves the first row blank
        confidence = np.insert(confidence, 0, np.nan)
    if len(confidence) != count:
        raise InputError(f"{path}: {len(confidence)} confidences but {count} results")
    return [Run(regions, confidence)]


def _matlab_runs(file: Path) -> list[Boxes]:
    import scipy.io

    try:
        results = scipy.io.loadmat(file, simplify_cells=True)["results"]
        results = [results] if isinstance(results, dict) else list(results)
        if kinds := {result.get("type", "rect") for result in results} - {"rect"}:
            raise ValueError(f"its type is {kinds.pop()}")
        return [np.array(result["res"], float).reshape(-1, 4) for result in results]
    except Exception as error:  # SciPy has no one error for a damaged file
        raise InputError(
            f"{file}: expected OTB's `results`, of the type `rect` ({error!r})"
        ) from error
