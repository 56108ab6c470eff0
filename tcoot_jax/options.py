"""Typed options on frozen dataclasses, set by name however deeply they are nested."""

import ast
import dataclasses
import math
import numbers
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from tcoot_jax.errors import InputError

Configured = TypeVar("Configured")


@dataclasses.dataclass(frozen=True)
class Interval:
    """The numbers from `least` to `most`, both included."""

    least: float = -math.inf
    most: float = math.inf

    def __contains__(self, value: Any) -> bool:
        return math.isfinite(value) and self.least <= value <= self.most

    def __repr__(self) -> str:
        return f"[{self.least:g}, {self.most:g}]"


SHARE = Interval(0, 1)
POSITIVE = Interval(1e-12)
NON_NEGATIVE = Interval(0)


def option(default: Any, allowed: Container[Any], static: bool = False) -> Any:
    """Declare a dataclass field's values. A static one sets shapes, so changing it recompiles."""
    metadata = {"allowed": allowed, "pytree_node": not static}
    return dataclasses.field(default=default, metadata=metadata)


def configure(target: Configured, options: Mapping[str, Any]) -> Configured:
    """Return a copy with the options set.

    A name is a dotted path, such as `switch.amplification`, or any ending of it that is unique.
    A dataclass with a `check` method has it called on the result, to relate several options.
    """
    # Parts go first, so that the other options can refer to the new parts.
    for name, value in sorted(options.items(), key=lambda item: not _has_options(item[1])):
        matches = find(target, name)
        if len(matches) > 1:
            raise InputError(f"option {name!r} is ambiguous; use {' or '.join(matches)}")
        if not matches:
            known = dict.fromkeys(path.rpartition(".")[2] for path, _ in _walk(target))
            raise InputError(
                f"unknown option {name!r}; the options are {', '.join(known) or 'none'}"
            )
        target = _replace(target, matches[0], value)
    for part in (target, *(value for _, value in _walk(target))):
        if hasattr(part, "check"):
            part.check()
    return target


def find(target: Any, name: str) -> list[str]:
    """The dotted paths that an option's name could mean."""
    paths = [path for path, _ in _walk(target)]
    return [name] if name in paths else [path for path in paths if path.endswith(f".{name}")]


def describe(target: Any) -> dict[str, Any]:
    """Every plain option by its dotted path, ready for JSON."""
    return {path: value for path, value in _walk(target) if isinstance(value, int | float | str)}


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Read `NAME=VALUE` arguments. A value is a Python literal, or else text."""
    options = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {setting!r}")
        try:
            options[name] = ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
        except (ValueError, SyntaxError):
            options[name] = text
    return options


def _has_options(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def _walk(target: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for field in dataclasses.fields(target) if _has_options(target) else ():
        value = getattr(target, field.name)
        yield prefix + field.name, value
        yield from _walk(value, f"{prefix}{field.name}.")


def _replace(target: Any, path: str, value: Any) -> Any:
    name, _, rest = path.partition(".")
    old = getattr(target, name)
    field = next(field for field in dataclasses.fields(target) if field.name == name)
    new = _replace(old, rest, value) if rest else _checked(field, old, value)
    return dataclasses.replace(target, **{name: new})


def _checked(field: dataclasses.Field[Any], old: Any, value: Any) -> Any:
    """Convert a value to the type of the one it replaces, and check its range."""
    kinds = {float: numbers.Real, int: numbers.Integral, bool: bool, str: str}
    if hasattr(value, "aval") and field.metadata.get("pytree_node", True):
        return value  # a JAX array, perhaps traced in a sweep
    if type(old) in kinds:
        if not isinstance(value, kinds[type(old)]) or isinstance(value, bool) != (
            type(old) is bool
        ):
            raise InputError(
                f"option {field.name} takes {type(old).__name__} values, not {value!r}"
            )
        value = type(old)(value)
    elif _has_options(old) and isinstance(value, str | numbers.Number):
        raise InputError(
            f"option {field.name} takes an object like {type(old).__name__}, not {value!r}"
        )
    allowed = field.metadata.get("allowed")
    if allowed is not None and value not in allowed:
        raise InputError(f"option {field.name} must be in {allowed}, not {value!r}")
    return value
