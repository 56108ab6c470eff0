"""Sums and products, in the forms that XLA runs fastest and most exactly."""

import operator
from collections.abc import Iterable
from functools import partial, reduce
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array

Arrays = TypeVar("Arrays")

product = partial(jnp.einsum, precision="highest")
"""`einsum` in true float32; a GPU would otherwise round its operands to 10 bits."""

matmul = partial(jnp.matmul, precision="highest")


def total(terms: Iterable[Array]) -> Array:
    """Add a few arrays one by one. Unlike a reduction, this fuses with what makes and uses them."""
    return reduce(operator.add, terms)


def staged(arrays: Arrays) -> Arrays:
    """On a CPU, finish these before anything reads them.

    XLA joins a gather with the arithmetic on both sides of it, and then vectorises neither. It
    ignores barriers there, but not a call that it may not inline.
    """
    if jax.default_backend() != "cpu":
        return arrays
    with set_xla_metadata(inlineable="false"):
        return _copied(arrays)


@jax.jit
def _copied(arrays: Arrays) -> Arrays:
    return jax.tree.map(jnp.copy, arrays)


def kept(values: Array) -> Array:
    """Return `max(values, 0)`, held in memory.

    XLA would compute them again in each of their readers. On a GPU it does not repeat a root.
    """
    if jax.default_backend() == "cpu":
        return staged(jnp.maximum(values, 0))
    return jnp.sqrt(values * jnp.maximum(values, 0))
