"""Unpadded convolution at a stride of 1, in the form that each kind of device runs fastest."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from tcoot_jax.ops.arithmetic import product

Images = Float[Array, "batch rows columns channels"]
Kernel = Float[Array, "height width inputs outputs"]

POINTS = np.array([0, 1, -1, 2, -2, 0.5, -0.5])
"""With infinity, they keep the rounding error near one part in 100,000."""
TILE = len(POINTS) + 1
LEAST_WORK = 1e8
"""Below this many multiplications, Winograd's transforms cost more than they save."""


def convolve(images: Images, kernel: Kernel) -> Images:
    if jax.default_backend() == "gpu":  # cuDNN is slow for 12 or 48 input channels
        inputs = images.shape[-1]
        spare = -inputs % (64 if 32 < inputs < 64 else 16)
        images = jnp.pad(images, ((0, 0), (0, 0), (0, 0), (0, spare)))
        kernel = jnp.pad(kernel, ((0, 0), (0, 0), (0, spare), (0, 0)))
    worthwhile = 3 <= len(kernel) <= 5 and np.prod(images.shape[1:3]) * kernel.size > LEAST_WORK
    if worthwhile and jax.default_backend() == "cpu" and images.dtype == jnp.float32:
        return winograd(images, kernel)
    return _direct(images, kernel)


def winograd(images: Images, kernel: Kernel) -> Images:
    """Minimal filtering down the rows (Lavin and Gray, 2016): under half the multiplications.

    A tile of 8 rows and the kernel's rows are each mixed into 8 rows. Those are convolved in
    pairs, and mixed again into the rows of the result.
    """
    batch, rows = images.shape[:2]
    spread, weigh, collect = _transforms(len(kernel))
    wanted, stride = rows - len(kernel) + 1, len(collect)
    tiles = [spread @ np.eye(TILE, rows, top, np.float32) for top in range(0, wanted, stride)]
    mixed = product("ptr,brwc->pbtwc", np.stack(tiles, axis=1), images)
    pairs = mixed.reshape(TILE, -1, *images.shape[2:]), product("ph,hwio->pwio", weigh, kernel)
    found = lax.map(lambda pair: _direct(pair[0][None], pair[1][None])[0], pairs)
    result = product("sp,ptwo->tswo", collect, found)
    return result.reshape(batch, -1, *result.shape[2:])[:, :wanted]


@functools.cache
def _transforms(height: int) -> tuple[np.ndarray, ...]:
    """Toom–Cook's matrices for the tile, the kernel and the result: Bᵀ, G and Aᵀ."""

    def values(terms: int) -> np.ndarray:
        """A polynomial's values at the points, from its coefficients."""
        return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])

    matrices = np.linalg.inv(values(TILE)).T, values(height), values(TILE - height + 1).T
    return tuple(each.astype(np.float32) for each in matrices)


def _direct(images: Images, kernel: Kernel) -> Images:
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(images, kernel, (1, 1), "VALID", dimension_numbers=layout)
