"""One canvas for a stream of frames, refreshed only where it will be read."""

from functools import partial

import jax
import numpy as np
from jaxtyping import Array, Float, Int, Shaped

from tcoot_jax.io.pixels import Bitmap, Layout
from tcoot_jax.ops.frames import Frame, Pixels
from tcoot_jax.runtime.canvas import Format

MARGIN = 3
"""Pixels beyond a reach that blending, probing and rounding may touch."""

BAND = 128
"""The rows that go to an accelerator at a time. Every canvas has a whole number of bands."""

REGION_PIXELS = 4096
"""About as many pixels as could be copied in the time that it takes to set up one region."""

SMALL_BYTES = 2**20
"""So small a frame is copied sooner than its regions are worked out."""


class Screen:
    """Outside the regions last shown, it holds whatever earlier frames left there."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        shape = layout.height, layout.width, layout.channels
        form = Format.of(np.broadcast_to(np.zeros((), layout.dtype), shape))
        self._host = form.allocate(1)[0]
        self._pixels: Pixels = self._host

    def show(self, pixels: Bitmap, reaches: Float[np.ndarray, "targets 4"] | None = None) -> None:
        """Copy in a frame, or those parts of it. The device must have finished with the last."""
        width, height = self.layout[:2]
        whole = np.array([[0, 0, width, height]])
        parts = whole
        if reaches is not None and pixels.nbytes > SMALL_BYTES:
            found = regions(reaches, (width, height))
            cost = ((found[:, 2:] - found[:, :2]).prod(axis=1) + REGION_PIXELS).sum()
            parts = whole if cost > width * height / 2 else found
        bands: set[int] = set()
        for left, top, right, bottom in parts.tolist():
            self._host[top:bottom, left:right] = self.layout.conform(pixels[top:bottom, left:right])
            bands.update(range(top - top % BAND, bottom, BAND))
        if jax.default_backend() == "cpu":  # it reads the host's canvas in place
            return
        if parts is whole or self._pixels is self._host:
            self._pixels = jax.device_put(self._host, may_alias=False)
            return
        for top in bands:
            self._pixels = _paste(self._pixels, self._host[top : top + BAND], top)

    def frames(self, slots: int) -> Frame:
        sizes = np.full((slots, 2), self.layout[:2], np.int32)
        return Frame(self._pixels, sizes, np.zeros_like(sizes))


def regions(
    reaches: Float[np.ndarray, "targets 4"], image_size: tuple[int, ...]
) -> Int[np.ndarray, "targets 4"]:
    """The pixels (left, top, right, bottom) that lie behind each reach."""
    size = np.array(image_size)
    near, far = reaches[:, :2], reaches[:, :2] + reaches[:, 2:]
    # A box whose centre is off the image is pulled onto it, and its window goes along.
    centre = (near + far) / 2
    pull = np.minimum(np.maximum(centre, 0), size) - centre
    near = np.fmin(np.fmax(near + np.minimum(pull, 0) - MARGIN, 0), size - 1)
    far = np.fmax(np.fmin(far + np.maximum(pull, 0) + MARGIN + 1, size), 1)
    return np.concatenate([near, far], axis=1).astype(int)


@partial(jax.jit, donate_argnames="canvas")
def _paste(
    canvas: Shaped[Array, "rows columns channels"],
    band: Shaped[Array, "band columns channels"],
    top: Int[Array, ""],
) -> Shaped[Array, "rows columns channels"]:
    return jax.lax.dynamic_update_slice_in_dim(canvas, band, top, axis=0)
