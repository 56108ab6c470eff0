"""Several settings of one tracker, as one argument of a compiled program."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from flax import struct
from jaxtyping import Array, Int

from tcoot_jax.errors import InputError
from tcoot_jax.trackers.protocol import Tracker


def usable_devices() -> list[Any]:
    """Every local device, unless the caller has chosen one with `jax.default_device`."""
    chosen = jax.config.values["jax_default_device"]
    if isinstance(chosen, jax.Device):
        return [chosen]
    return jax.local_devices(backend=chosen)


@struct.dataclass
class Variants:
    """Trackers that differ only in their leaves. What they have in common is stored once.

    Programs that take them run on the `device` that they were put on.
    """

    stacked: Tracker
    differs: tuple[bool, ...] = struct.field(pytree_node=False)

    @classmethod
    def of(cls, trackers: Sequence[Tracker], device: Any) -> "Variants":
        rows, structures = zip(*map(jax.tree.flatten, trackers), strict=True)
        if len(set(structures)) > 1:
            raise InputError("trackers in one batch may differ only in numeric options and weights")
        columns = list(zip(*rows, strict=True))
        differs = [
            any(not np.array_equal(first, leaf) for leaf in rest) for first, *rest in columns
        ]
        leaves = [
            np.stack(column) if own else column[0]
            for column, own in zip(columns, differs, strict=True)
        ]
        return cls(
            jax.tree.unflatten(structures[0], jax.device_put(leaves, device)), tuple(differs)
        )

    def pick(self, index: Int[Array, ""]) -> Tracker:
        leaves, structure = jax.tree.flatten(self.stacked)
        pairs = zip(leaves, self.differs, strict=True)
        return jax.tree.unflatten(structure, [leaf[index] if own else leaf for leaf, own in pairs])
