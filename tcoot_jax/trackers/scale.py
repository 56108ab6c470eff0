"""DSST's scale filter: a correlation filter along a ladder of sizes.

Danelljan, Häger, Khan and Felsberg, "Accurate scale estimation for robust visual tracking", 2014.

As in their fast variant, 17 samples span the 33 steps, the label is wider, and the response is
interpolated. The samples are grey.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from tcoot_jax.ops import boxes, correlation, fourier
from tcoot_jax.ops.arithmetic import matmul, staged
from tcoot_jax.ops.boxes import Box, Pair, Scalar
from tcoot_jax.ops.correlation import Filter
from tcoot_jax.ops.fourier import Spectrum
from tcoot_jax.ops.frames import Frame
from tcoot_jax.ops.histograms import coverage
from tcoot_jax.ops.hog import fhog
from tcoot_jax.ops.peaks import peak_offset
from tcoot_jax.ops.sampling import Intensity, cell_centres, crop, to_grey
from tcoot_jax.options import POSITIVE, SHARE, Interval, option

STEPS = 33
SAMPLES = 17
SAMPLE_SIDE = 24
CROP_SIDE = 64
LABEL_WIDTH = SAMPLES / 16


@struct.dataclass
class ScaleFilter:
    """Options of the scale filter.

    Attributes:
        scale_step: The ratio between neighbouring sizes; 16 are tried on either side.
        scale_rate: The weight of each new frame in the filter.
        scale_regularisation: λ.
    """

    scale_step: float = option(1.02, Interval(1, 1.1))
    scale_rate: float = option(0.025, SHARE)
    scale_regularisation: float = option(1e-3, POSITIVE)

    def init(self, frame: Frame, box: Box, intensity: Intensity) -> Filter:
        label = fourier.transform(correlation.gaussian(SAMPLES, LABEL_WIDTH)[None])
        return correlation.fit(self._spectrum(frame, box, intensity), label)

    def step(
        self, model: Filter, frame: Frame, box: Box, intensity: Intensity
    ) -> tuple[Filter, Box]:
        """Resize the box to the target, and learn the target's look at that size."""
        spectrum = self._spectrum(frame, box, intensity)
        candidates = (jnp.arange(STEPS) - STEPS // 2) * (SAMPLES / STEPS)
        response = correlation.respond(model, spectrum, self.scale_regularisation)
        steps, _ = peak_offset(fourier.evaluate(response, SAMPLES, candidates)[None])
        box = boxes.rescaled(box, self.scale_step**steps, frame.size)
        # Training on the samples above, under a shifted label, would be cheaper but shrinks boxes.
        return correlation.blend(model, self.init(frame, box, intensity), self.scale_rate), box

    def extent(self, size: Pair, window: Pair) -> Pair:
        """The most that `step`, or a window that grows with the box, reads about the box."""
        ladder = self.scale_step ** (STEPS / 2) * (SAMPLE_SIDE + 4) / SAMPLE_SIDE
        return self.scale_step ** (STEPS // 2) * jnp.maximum(ladder * size, window)

    def _spectrum(self, frame: Frame, box: Box, intensity: Intensity) -> Spectrum:
        exponents = (np.arange(SAMPLES, dtype=np.float32) - SAMPLES // 2) * (STEPS / SAMPLES)
        factors = self.scale_step ** jnp.asarray(exponents)
        # One crop holds the whole ladder, so the frame is read once and not once for each size.
        reach = factors[-1] * (SAMPLE_SIDE + 4) / SAMPLE_SIDE
        patch = to_grey(crop(frame, boxes.centre(box), box[2:] * reach, CROP_SIDE, intensity))

        def features(factor: Scalar) -> jax.Array:
            pixel = factor / reach / SAMPLE_SIDE
            centres = cell_centres(SAMPLE_SIDE + 2) * (SAMPLE_SIDE + 2) * pixel
            weights = coverage(CROP_SIDE, centres, pixel) / (pixel * CROP_SIDE)
            sample = matmul(matmul(weights, patch), staged(weights.T))
            return fhog(sample[..., None], margin=True).ravel()

        ladder = jax.vmap(features)(factors)
        return correlation.windowed_spectrum(ladder.T)
