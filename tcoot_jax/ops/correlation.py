"""The multi-channel correlation filter of DSST and Staple, over one or two axes."""

from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tcoot_jax.ops import fourier
from tcoot_jax.ops.boxes import Scalar
from tcoot_jax.ops.fourier import Spectrum

Features: TypeAlias = Float[Array, "channels *rows columns"]


class Filter(NamedTuple):
    """Numerator (A) and denominator (Q), which are averaged over time separately."""

    numerator: Spectrum
    denominator: Float[Array, "half_columns *rows"]


def windowed_spectrum(features: Features) -> Spectrum:
    """Transform features under a Hann window, which hides the seam where they wrap around."""
    window = np.prod(np.meshgrid(*map(np.hanning, features.shape[1:]), indexing="ij"), axis=0)
    return fourier.transform(features * window.astype(np.float32))


def gaussian(count: int, width: float | Scalar) -> Float[Array, "count"]:
    """One axis of a label: a Gaussian of height 1 and σ `width` that wraps around index 0."""
    distance = np.fft.fftfreq(count, 1 / count).astype(np.float32)
    return jnp.exp(-0.5 * (distance / width) ** 2)


def fit(sample: Spectrum, label: Spectrum) -> Filter:
    """The filter that answers this one sample with the label."""
    return Filter(
        fourier.times_conjugate(sample, label), (sample.real**2 + sample.imag**2).sum(axis=1)
    )


def blend(old: Filter, new: Filter, rate: float | Scalar) -> Filter:
    return jax.tree.map(lambda old, new: old + rate * (new - old), old, new)


def respond(model: Filter, sample: Spectrum, regularisation: float | Scalar) -> Spectrum:
    """The spectrum of the filter's response, which peaks at the sample's shift."""
    product = fourier.times_conjugate(sample, model.numerator)
    return Spectrum(*(part.sum(axis=1) / (model.denominator + regularisation) for part in product))
