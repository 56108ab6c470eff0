"""What the heading of a label file says about its columns."""

import functools
import re

from tcoot_jax.errors import InputError

_PLAIN_NAMES = {"left": "x", "top": "y", "width": "w", "height": "h"}
_FILLER = r"\(.*\)|\[\D*\]|bounding|b?box|pixels?|position|coord(inate)?"
_NEAR = "(0|1|min|tl|ul|start|left|top|topleft|upperleft)?"
_FAR = "(2|max|br|lr|end|right|bottom|bottomright|c|mid|middle|cent(er|re|roid))"
_AXIS = "(x|y|row|col|column)"
_ROLES = {
    "x": re.compile(f"left|{_NEAR}(x|col|column){_NEAR}"),
    "y": re.compile(f"top|{_NEAR}(y|row){_NEAR}"),
    "w": re.compile("w|width|dx|sizex|xsize"),
    "h": re.compile("h|height|dy|sizey|ysize"),
    "corner or centre": re.compile(f"right|bottom|cent(er|re)|{_FAR}{_AXIS}|{_AXIS}{_FAR}"),
}


@functools.lru_cache(maxsize=16)  # it is asked for every row
def box_columns(heading: tuple[str, ...], count: int) -> tuple[int, ...] | None:
    """Where x, y, w and h are in a row of `count` cells, or None to take the row as it is."""
    if len(heading) == count + 1 and heading[0] in ("#", "%", "//"):
        heading = heading[1:]
    roles = [_role(cell) for cell in heading]
    named = [role for role in roles if role]
    plain = [_PLAIN_NAMES.get(cell.lower(), cell.lower()) for cell in heading]
    is_plain, is_box = set("xywh") <= set(plain), sorted(named) == sorted("xywh")
    if len(heading) == count and (is_plain or is_box):
        return tuple(map((plain if is_plain else roles).index, "xywh"))
    if is_box and count == 4 and "frame" not in plain:  # among other words
        return tuple(map(named.index, "xywh"))
    if is_plain:
        raise InputError(f"{count} cells under {len(heading)} names")

    if count == 8:
        wrong = len(heading) == 8 and not _alternate(heading, "xy")
    elif len(heading) == 4:
        misplaced = any(role not in ("", due) for role, due in zip(roles, "xywh", strict=True))
        wrong = (len(named) > 2 and misplaced) or any(_alternate(heading, a) for a in ("xy", "yx"))
    else:
        wrong = len(named) >= 4 and not (len(heading) == 8 and _alternate(heading, "xy"))
    if wrong and count >= 4:
        raise InputError(f"the columns must be x, y, w, h, not {', '.join(heading)}")
    return None


def _role(cell: str) -> str:
    """What a name such as `bbox_xmin` or `Width (px)` stands for, if anything."""
    words = re.findall("[a-z0-9]+", re.sub(_FILLER, " ", cell.lower()))
    words = [word for word in words if word not in ("px", "pos")]
    for first in range(len(words)):
        for role, pattern in _ROLES.items():
            if pattern.fullmatch("".join(words[first:])):
                return role
    return ""


def _alternate(heading: tuple[str, ...], axes: str) -> bool:
    """Whether the names are those of points."""
    return all(axes[index % 2] in name.lower() for index, name in enumerate(heading))
