"""Attributes of whole sequences: those that a benchmark lists, or else some that its boxes show."""

import contextlib
from collections.abc import Iterable
from itertools import compress
from pathlib import Path

import numpy as np

from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.benchmarks import canonical
from tcoot_jax.evaluation.sequences import Sequence
from tcoot_jax.io.labels import read_table, read_values

SPELLED_OUT = {
    "ARC": "aspect ratio change",
    "BC": "background clutter",
    "CM": "camera motion",
    "DEF": "deformation",
    "DIS": "distractor",
    "DM": "drone-mounted",
    "FM": "fast motion",
    "FOC": "full occlusion",
    "HH": "hand-held",
    "IPR": "in-plane rotation",
    "IV": "illumination or intensity variation",
    "LR": "low resolution",
    "MB": "motion blur",
    "OCC": "occlusion",
    "OPR": "out-of-plane rotation",
    "OV": "out of view",
    "POC": "partial occlusion",
    "ROT": "rotation",
    "SUR": "surveillance",
    "SV": "scale variation",
    "TC": "thermal crossover",
    "VC": "viewpoint change",
    "VM": "vehicle-mounted",
}

Listing = dict[str, list[str]]
"""The attributes of each sequence, by its canonical name."""


def read_listing(path: Path, columns: Iterable[str] = ()) -> Listing:
    """Read a table with a row for each sequence, or a toolkit's folder with a file for each.

    Such files have no heading. They take the `columns` if those fit, and are numbered if not.
    """
    if not path.is_dir():
        return _read_table(path)
    listing, columns = {}, list(columns)
    for file in path.glob("[!.]*.txt"):
        flags = read_values(file)
        numbered = [f"attribute {number + 1}" for number in range(len(flags))]
        names = columns if len(columns) == len(flags) else numbered
        listing[canonical(file.stem)] = list(compress(names, flags))
    return listing


def measured(sequence: Sequence) -> list[str]:
    """The attributes that OTB defines by the boxes alone."""
    boxes = sequence.boxes
    areas, steps = boxes[:, 2:].prod(axis=1), np.diff(boxes[:, :2] + boxes[:, 2:] / 2, axis=0)
    found = {
        "area halves or doubles": (areas < areas[0] / 2) | (areas > areas[0] * 2),
        "moves over 20 pixels a frame": np.linalg.norm(steps, axis=1) > 20,
        "under 400 square pixels": areas < 400,
    }
    return [name for name, frames in found.items() if frames.any()]


def _read_table(path: Path) -> Listing:
    """The first column that has no flags names the sequences. Other such columns are notes."""
    rows = list(read_table(path))
    first = next((at for at, (_, cells) in enumerate(rows) if set(map(_flag, cells)) - {None}), 0)
    if not first:
        raise InputError(f"{path}: expected a heading, and then rows of a name and 0s or 1s")
    (place, heading), rows = rows[first - 1], rows[first:]
    if len(set(heading)) < len(heading):
        raise InputError(f"{place}: the row above the flags must name each column once")
    if len(heading) == len(rows[0][1]) - 1:  # pandas leaves the names' own heading empty
        heading = ["", *heading]
    for place, cells in rows:
        if len(cells) != len(heading):
            raise InputError(f"{place}: {len(cells)} cells under {len(heading)} names")
    columns = zip(*(cells for _, cells in rows), strict=True)
    flagged = [set(map(_flag, column)) != {None} for column in columns]
    if all(flagged):
        raise InputError(f"{path}: no column holds the sequences' names")

    listing: Listing = {}
    for place, cells in rows:
        name = cells[flagged.index(False)]
        flags = dict(compress(zip(heading, cells, strict=True), flagged))
        if unclear := [cell for cell in flags.values() if _flag(cell) is None]:
            raise InputError(f"{place}: {unclear[0]!r} is neither 0 nor 1")
        if canonical(name) in listing:
            raise InputError(f"{place}: {name} is listed twice")
        listing[canonical(name)] = [attribute for attribute, cell in flags.items() if _flag(cell)]
    return listing


def _flag(cell: str) -> bool | None:
    with contextlib.suppress(ValueError):
        return {0.0: False, 1.0: True}.get(float(cell))
    return {"false": False, "no": False, "true": True, "yes": True}.get(cell.lower())
