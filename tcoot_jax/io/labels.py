"""Label and result files: a row of numbers for each frame."""

import csv
import math
import re
from pathlib import Path

import numpy as np
from jaxtyping import Float

from tcoot_jax.errors import InputError
from tcoot_jax.io.atomic import replacing

_CORNER_COLUMN = re.compile(r"\b([xy]_?max|[xy]2|right|bottom)\b", re.IGNORECASE)
_COLUMN_NAMES = {"x": "x", "y": "y", "w": "w", "h": "h", "width": "w", "height": "h"}


def read_boxes(path: Path, first_pixel: int = 0) -> Float[np.ndarray, "frames 4"]:
    """Read boxes or four-cornered polygons as our boxes, with NaN where the target is absent.

    Commas, semicolons, tabs or spaces separate the numbers. Blank rows, and text above the first
    row of numbers, are passed over, but a heading that names x, y, w and h picks the columns.
    A polygon becomes the upright box of the same centre and area, in the proportions of its
    bounding box.

    Args:
        path: The file.
        first_pixel: What the file calls the first row and column: 1 for OTB, 0 for VOT.
    """
    rows = _read_rows(path)
    boxes = np.array([_upright(row) if len(row) == 8 else row for row in rows]).reshape(-1, 4)
    absent = ~np.isfinite(boxes).all(axis=1) | (boxes[:, 2:] <= 0).any(axis=1)
    boxes[absent] = np.nan
    return boxes - [first_pixel, first_pixel, 0, 0]


def write_boxes(path: Path, boxes: Float[np.ndarray, "frames 4"], first_pixel: int = 0) -> None:
    with replacing(path) as partial:
        np.savetxt(partial, boxes + np.array([first_pixel, first_pixel, 0, 0]), "%.3f", ",")


def _read_rows(path: Path) -> list[list[float]]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not readable as UTF-8 text ({error})") from error
    rows: list[list[float]] = []
    heading = ""
    names: list[str | None] = []
    for number, line in enumerate(lines, 1):
        if not (cells := _cells(line)):
            continue
        if not rows and _is_text(cells):
            heading, names = line, [_COLUMN_NAMES.get(cell.lower()) for cell in cells]
            continue
        if set("xywh") <= set(names):
            if len(cells) != len(names):
                raise InputError(
                    f"{path}, line {number}: {len(cells)} cells under {len(names)} names"
                )
            cells = [cells[names.index(name)] for name in "xywh"]
        elif len(cells) == 4 and _CORNER_COLUMN.search(heading):
            raise InputError(f"{path}: the columns must be x, y, w, h, not {heading.strip()!r}")
        rows.append(_numbers(cells, f"{path}, line {number}"))
    return rows


def _is_text(cells: list[str]) -> bool:
    """Whether a row is a title or a heading, and not a row of numbers with a fault in it."""
    words = sum(_number(cell) is None for cell in cells)
    return 2 * words >= len(cells) and not cells[0][0].isdigit() and _number(cells[0]) is None


def _numbers(cells: list[str], place: str) -> list[float]:
    row = []
    for cell in cells:
        if (value := _number(cell)) is None or math.isinf(value):
            raise InputError(f"{place}: {cell!r} is not a number")
        row.append(value)
    if len(row) not in (4, 8):
        raise InputError(f"{place}: {len(row)} numbers; expected x, y, w, h or four corners")
    return row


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


def _upright(polygon: list[float]) -> list[float]:
    x, y = np.array(polygon).reshape(4, 2).T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    if not area > 0:
        return [math.nan] * 4
    shrink = math.sqrt(area / (np.ptp(x) * np.ptp(y)))
    width, height = shrink * np.ptp(x), shrink * np.ptp(y)
    return [x.mean() - width / 2, y.mean() - height / 2, width, height]
