"""Attributes of whole sequences: those that a benchmark lists, or else some that its boxes show."""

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
    listing: Listing = {}
    heading: list[str] = []
    for place, (name, *cells) in read_table(path):
        flags = [{"1": 1, "0": 0, "true": 1, "false": 0}.get(cell.lower()) for cell in cells]
        if not listing and all(flag is None for flag in flags):
            heading = cells or heading
        elif len(flags) != len(heading) or None in flags:
            raise InputError(
                f"{place}: expected a sequence's name, and a 0 or a 1 under each of the"
                f" {len(heading)} attributes in the heading"
            )
        elif canonical(name) in listing:
            raise InputError(f"{place}: {name} is listed twice")
        else:
            listing[canonical(name)] = list(compress(heading, flags))
    return listing
