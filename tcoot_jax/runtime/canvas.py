"""Canvases: a few fixed array shapes that frames of every size are copied into."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Shaped

from tcoot_jax.io.pixels import LARGEST_SIDE, check_size

SIZES = (
    (512, 640),
    (768, 1280),
    (1280, 2048),
    (2048, 2048),
    (2304, 4096),
    (4096, 4096),
    (4608, 8192),
    (8192, 8192),
    (LARGEST_SIDE, LARGEST_SIDE),
)
"""(rows, columns), smallest first. Each that a run meets costs one compilation."""


class Format(NamedTuple):
    """What frames must share to be tracked in one batch."""

    rows: int
    columns: int
    channels: int
    dtype: np.dtype

    @classmethod
    def of(cls, pixels: Shaped[np.ndarray, "rows columns channels"]) -> "Format":
        height, width, channels = pixels.shape
        dtype = pixels.dtype if pixels.dtype.kind == "u" else np.dtype(np.float32)
        check_size(width, height)
        rows, columns = next(size for size in SIZES if height <= size[0] and width <= size[1])
        return cls(rows, columns, channels, dtype)

    @property
    def nbytes(self) -> int:
        return self.rows * self.columns * self.channels * self.dtype.itemsize

    def allocate(self, streams: int) -> Shaped[np.ndarray, "streams rows columns channels"]:
        """Memory for a frame of each stream, aligned so that JAX on a CPU reads it in place."""
        memory = np.zeros(streams * self.nbytes + 64, np.uint8)
        aligned = memory[-memory.ctypes.data % 64 :][: streams * self.nbytes]
        return aligned.view(self.dtype).reshape(streams, self.rows, self.columns, self.channels)
