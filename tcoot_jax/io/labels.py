"""Label and result files: a row of numbers for each frame."""

import contextlib
import csv
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Bool, Float

from tcoot_jax.errors import InputError
from tcoot_jax.io.headings import box_columns

Rows: TypeAlias = list[list[float]] | Float[np.ndarray, "frames columns"]


class Regions(NamedTuple):
    """The rows of a file, in our coordinates.

    Attributes:
        boxes: NaN where a row has no region. A polygon becomes the upright box of the same centre
            and area, in the proportions of its bounding box.
        polygons: If the file has any, with NaN for its other rows.
        codes: If any row is a single number, as in VOT's files: that number, and NaN for the rest.
    """

    boxes: Float[np.ndarray, "frames 4"]
    polygons: Float[np.ndarray, "frames 4 2"] | None = None
    codes: Float[np.ndarray, "frames"] | None = None

    def rows(self, chosen: slice) -> "Regions":
        extras = (None if column is None else column[chosen] for column in self[1:])
        return Regions(self.boxes[chosen], *extras)


def read_regions(path: Path, first_pixel: int = 0) -> Regions:
    """Read boxes or four-cornered polygons. NaN, or a size of 0 or less, is an absent target.

    Commas, semicolons, tabs or spaces separate the numbers. Blank rows, and text above the first
    row of numbers, are passed over, but a heading that names x, y, w and h picks the columns.
    JSON is read as Anti-UAV's.

    Args:
        path: The file.
        first_pixel: What the file calls the first row and column: 1 for OTB, 0 for VOT.
    """
    text = read_text(path).strip()
    rows = _anti_uav_rows(path, text) if text.startswith("{") else _rows(path, text)
    return as_regions(rows, first_pixel)


def as_regions(rows: Rows, first_pixel: int = 0) -> Regions:
    """Sort out rows of one, four or eight numbers."""

    def gather(width: int) -> Float[np.ndarray, "frames width"] | None:
        if isinstance(rows, np.ndarray):
            return rows.astype(float) if rows.shape[1] == width else None
        if all(len(row) != width for row in rows):
            return None
        return np.array([row if len(row) == width else [math.nan] * width for row in rows], float)

    boxes, polygons, codes = gather(4), gather(8), gather(1)
    boxes = np.full((len(rows), 4), np.nan) if boxes is None else boxes
    boxes[:, :2] -= first_pixel
    if polygons is not None:
        polygons = polygons.reshape(-1, 4, 2) - first_pixel
        boxes = np.where(np.isnan(boxes), _upright(polygons), boxes)
    boxes[~is_box(boxes)] = np.nan
    return Regions(boxes, polygons, None if codes is None else codes[:, 0])


def is_box(boxes: Float[np.ndarray, "frames 4"]) -> Bool[np.ndarray, "frames"]:
    return np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] > 0).all(axis=1)


def format_regions(regions: Regions, first_pixel: int = 0) -> str:
    """The text of a result file: the boxes to three decimals, and the codes in their rows."""
    rows = (regions.boxes + np.array([first_pixel, first_pixel, 0, 0])).tolist()
    lines = [f"{x:.3f},{y:.3f},{w:.3f},{h:.3f}\n" for x, y, w, h in rows]
    if regions.codes is not None:
        for number in np.flatnonzero(np.isfinite(regions.codes)):
            lines[number] = f"{regions.codes[number]:.0f}\n"
    return "".join(lines)


def read_values(path: Path) -> Float[np.ndarray, "values"]:
    """Read one number for each frame or attribute, in a row or in a column."""
    with contextlib.suppress(ValueError):  # as in `_rows`, plain files take the fast way
        plain = np.array(read_text(path).replace(",", " ").split(), float)
        if not np.isinf(plain).any():
            return plain
    values: list[float] = []
    for place, cells in read_table(path):
        if values or not _is_text(cells):
            values += _numbers(cells, place)
    return np.array(values, float)


def read_column(path: Path, name: str) -> Float[np.ndarray, "frames"]:
    """Read the numbers under one name of a table's first row."""
    (_, heading), *rows = read_table(path)
    column = heading.index(name)
    return np.array([_numbers([cells[column]], place)[0] for place, cells in rows], float)


def read_table(path: Path) -> Iterator[tuple[str, list[str]]]:
    """The cells of each row that has any, after the file and line for a message about them."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if cells := _cells(line):
            yield f"{path}, line {number}", cells


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not readable as UTF-8 text ({error})") from error


def _rows(path: Path, text: str) -> Rows:
    # Benchmarks have up to a million plain rows, which NumPy reads ten times as fast.
    if text:
        with contextlib.suppress(ValueError):
            delimiter = "," if "," in text else None
            table = np.loadtxt(text.splitlines(), delimiter=delimiter, comments=None, ndmin=2)
            if table.shape[1] in (4, 8) and not np.isinf(table).any():
                return table

    rows: list[list[float]] = []
    heading: tuple[str, ...] = ()
    last_frame = -math.inf
    for place, cells in read_table(path):
        if not rows and _is_text(cells):
            heading = tuple(cells)
            names = [cell.lower().lstrip("# ") for cell in heading]
            continue
        try:
            columns = box_columns(heading, len(cells))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if columns:
            by_name = dict(zip(reversed(names), reversed(cells), strict=False))
            if (frame := _number(by_name.get("frame", ""))) is not None:
                if frame <= last_frame:
                    raise InputError(f"{place}: frame {frame:g} comes after frame {last_frame:g}")
                last_frame = frame
            cells = [cells[column] for column in columns]
        row = _numbers(cells, place)
        is_code = len(row) == 1 and (row[0] in (-1, 0, 1, 2) or math.isnan(row[0]))
        if len(row) not in (4, 8) and not is_code:
            raise InputError(f"{place}: {len(row)} numbers; expected x, y, w, h or four corners")
        rows.append(row)
    return rows


def _anti_uav_rows(path: Path, text: str) -> Rows:
    """Labels are `gt_rect` and `exist`, and results are `res`. An absent target has no box."""
    try:
        content = json.loads(text)
        boxes = content["res" if "res" in content else "gt_rect"]
        pairs = zip(boxes, content.get("exist", [1] * len(boxes)), strict=True)
        rows = [box if seen and np.any(box) else [math.nan] * 4 for box, seen in pairs]
        return np.array(rows, float).reshape(len(rows), 4)
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path}: expected JSON with a `gt_rect` and an `exist` for each frame ({error})"
        ) from error


def _numbers(cells: list[str], place: str) -> list[float]:
    row = []
    for cell in cells:
        if (value := _number(cell)) is None or math.isinf(value):
            raise InputError(f"{place}: {cell!r} is not a number")
        row.append(value)
    return row


def _is_text(cells: list[str]) -> bool:
    """Whether a row is a title or a heading, and not a row of numbers with a fault in it."""
    words = sum(_number(cell) is None for cell in cells)
    return 2 * words >= len(cells) and not cells[0][0].isdigit() and _number(cells[0]) is None


def _cells(line: str) -> list[str]:
    if ";" in line or (line.count("\t") >= 3 and not re.search(r",\s", line)):
        reader = csv.reader([line], delimiter=";" if ";" in line else "\t")
    elif "," in line:
        reader = csv.reader([line], skipinitialspace=True)
    else:
        return [cell.strip('"') for cell in line.split()]
    # A comma that is left inside a cell can only be a decimal mark.
    return [cell.strip().replace(",", ".") for cell in next(reader) if cell.strip()]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace("−", "-"))
    except ValueError:
        return None


def _upright(polygons: Float[np.ndarray, "frames 4 2"]) -> Float[np.ndarray, "frames 4"]:
    x, y = polygons.T
    area = abs((x * np.roll(y, 1, axis=0) - y * np.roll(x, 1, axis=0)).sum(axis=0)) / 2
    extent = np.ptp(polygons, axis=1)
    with np.errstate(all="ignore"):  # an absent target has no extent
        size = extent * np.sqrt(area / extent.prod(axis=1))[:, None]
    return np.hstack([polygons.mean(axis=1) - size / 2, size])
