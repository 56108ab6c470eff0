"""Trackers as plain data, to be saved and compared."""

import dataclasses
import hashlib
import sys
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from flax.serialization import msgpack_serialize

from tcoot_jax.errors import InputError
from tcoot_jax.trackers.protocol import Tracker

OWN_CLASSES = ("tcoot_jax.trackers.", "tcoot_jax.ops.")


def blueprint(part: Any) -> Any:
    """Describe a tracker's classes, options and weights in dicts, lists and arrays."""
    if isinstance(part, np.generic | np.ndarray | jax.Array):
        return np.asarray(part)
    if part is None or type(part) in (bool, int, float, str):
        return part
    if isinstance(part, Mapping):
        return {"dict": [[blueprint(key), blueprint(part[key])] for key in sorted(part, key=str)]}
    if type(part) in (list, tuple):
        return {type(part).__name__: [blueprint(item) for item in part]}
    name = f"{type(part).__module__}:{type(part).__qualname__}"
    if dataclasses.is_dataclass(part):
        fields = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
        return {"class": name, "fields": blueprint(fields)}
    if hasattr(part, "tree_flatten"):
        return {"class": name, "flattened": blueprint(part.tree_flatten())}
    leaves = [leaf for leaf in jax.tree.leaves(part) if leaf is not part]
    return {"class": name, "leaves": blueprint(leaves)}


def build(plan: Any) -> Any:
    """Undo `blueprint`. A file must not choose what code runs, so only our own classes are made."""
    match plan:
        case {"dict": pairs}:
            return {build(key): build(value) for key, value in pairs}
        case {"list": items}:
            return [build(item) for item in items]
        case {"tuple": items}:
            return tuple(map(build, items))
        case {"class": name, "fields": fields}:
            try:
                return _own_class(name)(**build(fields))
            except TypeError as error:
                raise InputError(f"the saved tracker does not fit this version ({error})") from None
        case {"class": name, "flattened": flattened}:
            children, static = build(flattened)
            return _own_class(name).tree_unflatten(static, children)
        case {"class": name}:
            raise _foreign(name)
    return plan


def fingerprint(tracker: Tracker) -> str:
    """Equal for trackers with the same parts, options and weights, wherever they were imported."""

    def unplaced(path: Any, leaf: Any) -> Any:
        is_class = path[-1] == jax.tree_util.DictKey("class")
        return leaf.rpartition(":")[2] if is_class else leaf

    plan = jax.tree.map_with_path(unplaced, blueprint(tracker))
    return hashlib.sha256(msgpack_serialize(plan)).hexdigest()


def _own_class(name: str) -> Any:
    module, _, attribute = name.partition(":")
    found = getattr(sys.modules.get(module), attribute, None)
    if not (isinstance(found, type) and found.__module__.startswith(OWN_CLASSES)):
        raise _foreign(name)
    return found


def _foreign(name: str) -> InputError:
    return InputError(f"the saved tracker has a part from outside, {name}; pass it as `tracker`")
