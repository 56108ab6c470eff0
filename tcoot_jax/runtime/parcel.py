"""A pytree of small arrays as one buffer, which leaves the device in a single copy."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, PyTree, UInt8


@struct.dataclass
class Parcel:
    """The bytes of a pytree's leaves, with its structure and each leaf's type and shape."""

    content: UInt8[Array, "*parcels bytes"]
    structure: Any = struct.field(pytree_node=False)
    kinds: tuple[tuple[np.dtype, tuple[int, ...]], ...] = struct.field(pytree_node=False)

    @classmethod
    def of(cls, tree: PyTree) -> "Parcel":
        leaves, structure = jax.tree.flatten(jax.tree.map(jnp.asarray, tree))
        content = jnp.concatenate([leaf.ravel().view(jnp.uint8) for leaf in leaves])
        return cls(content, structure, tuple((leaf.dtype, leaf.shape) for leaf in leaves))

    def open(self) -> list[PyTree]:
        """Wait for the device, and return each parcel's pytree in NumPy."""
        rows = np.array(self.content).view(_record(self.kinds)).ravel()
        return [jax.tree.unflatten(self.structure, row) for row in rows]

    def blank(self) -> PyTree:
        """One such pytree, of zeros."""
        return jax.tree.unflatten(self.structure, np.zeros(1, _record(self.kinds))[0])


@functools.cache
def _record(kinds: tuple[tuple[np.dtype, tuple[int, ...]], ...]) -> np.dtype:
    return np.dtype([("", *kind) for kind in kinds])
