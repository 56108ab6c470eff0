"""Pure array functions that trackers are built from. They all work under `jit` and `vmap`."""

from tcoot_jax.ops import boxes, correlation, fourier, histograms
from tcoot_jax.ops.frames import as_frame
from tcoot_jax.ops.hog import fhog
from tcoot_jax.ops.intensity import adapt_range, intensity_range
from tcoot_jax.ops.lanes import run_where, select
from tcoot_jax.ops.peaks import dispersion, peak_offset
from tcoot_jax.ops.sampling import Intensity, crop, sample, to_grey
from tcoot_jax.ops.swarm import Swarm

__all__ = [
    "Intensity",
    "Swarm",
    "adapt_range",
    "as_frame",
    "boxes",
    "correlation",
    "crop",
    "dispersion",
    "fhog",
    "fourier",
    "histograms",
    "intensity_range",
    "peak_offset",
    "run_where",
    "sample",
    "select",
    "to_grey",
]
