"""Sums and products, in the forms that XLA runs fastest and most exactly."""

import operator
from collections.abc import Iterable
from functools import partial, reduce

import jax.numpy as jnp
from jaxtyping import Array

product = partial(jnp.einsum, precision="highest")
"""`einsum` in true float32; a GPU would otherwise round its operands to 10 bits."""

matmul = partial(jnp.matmul, precision="highest")


def total(terms: Iterable[Array]) -> Array:
    """Add a few arrays one by one. Unlike a reduction, this fuses with what makes and uses them."""
    return reduce(operator.add, terms)


def kept(values: Array) -> Array:
    """Return `max(values, 0)`, held in memory.

    XLA would compute them again in each of their readers, but it does not repeat a square root.
    """
    return jnp.sqrt(values * jnp.maximum(values, 0))
