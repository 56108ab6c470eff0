"""The translation filter that Staple and DSST share: fHOG and grey level, on one square grid."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from tcoot_jax.ops import boxes, correlation, fourier, grids
from tcoot_jax.ops.arithmetic import staged
from tcoot_jax.ops.boxes import Box, Pair, Scalar
from tcoot_jax.ops.correlation import Filter
from tcoot_jax.ops.frames import FrameLike
from tcoot_jax.ops.hog import fhog
from tcoot_jax.ops.peaks import Response
from tcoot_jax.ops.sampling import Intensity, Patch, crop, to_grey

CELL = 4
GRIDS = range(32, 513, CELL)
LABEL_WIDTH = 1 / 16
"""The label's σ, as a share of the target's mean side."""


def read(frame: FrameLike, box: Box, window: Pair, grid: int, intensity: Intensity) -> Patch:
    """The window about a box, with the one-pixel margin that its gradients need."""
    return crop(frame, boxes.centre(box), window, grid, intensity, margin=1)


def fit(patch: Patch, size: Pair, window: Pair) -> Filter:
    """Fit a filter to the target of `size` in the middle of a patch that spans `window`."""
    cells = len(patch) // CELL
    width = LABEL_WIDTH * jnp.sqrt(size.prod()) * cells / window
    return correlation.fit(_spectrum(patch), correlation.label(cells, width))


def respond(
    model: Filter, patch: Patch, shifts: Float[Array, "steps 2"], regularisation: float | Scalar
) -> Response:
    """The response at each pairing of an x and a y shift, given as shares of the window."""
    cells = len(patch) // CELL
    spectrum = correlation.respond(model, _spectrum(patch), regularisation)
    return fourier.evaluate(spectrum, cells, *(shifts * cells).T[::-1])


def _spectrum(patch: Patch) -> fourier.Spectrum:
    grey = grids.pool(to_grey(patch[1:-1, 1:-1]), CELL) / 255 - 0.5
    features = staged([fhog(patch, CELL, texture=False, margin=True), grey[None]])
    return correlation.windowed_spectrum(jnp.concatenate(features))
