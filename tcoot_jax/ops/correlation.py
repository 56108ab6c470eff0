"""Multi-channel correlation filters over one or two axes: DSST's and Staple's, and KCF's."""

from typing import NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tcoot_jax.ops import fourier
from tcoot_jax.ops.arithmetic import staged
from tcoot_jax.ops.boxes import Pair, Scalar
from tcoot_jax.ops.fourier import Spectrum

Features: TypeAlias = Float[Array, "channels rows *columns"]
Model = TypeVar("Model")


class Filter(NamedTuple):
    """Numerator (A) and denominator (Q), which are averaged over time separately."""

    numerator: Spectrum
    denominator: Float[Array, "half_rows *columns"]


def windowed_spectrum(features: Features) -> Spectrum:
    """Transform features under a Hann window, which hides the seam where they wrap around."""
    return fourier.transform(features, np.hanning)


def gaussian(count: int, width: float | Scalar) -> Float[Array, "count"]:
    """One axis of a label: a Gaussian of height 1 and σ `width` that wraps around index 0."""
    distance = np.fft.fftfreq(count, 1 / count).astype(np.float32)
    return jnp.exp(-0.5 * (distance / width) ** 2)


def label(side: int, width: Pair) -> Spectrum:
    """The spectrum of a square label: a Gaussian whose σ on x and y is `width`."""
    return fourier.transform(jnp.outer(gaussian(side, width[1]), gaussian(side, width[0]))[None])


def fit(sample: Spectrum, label: Spectrum) -> Filter:
    """The filter that answers this one sample with the label."""
    return Filter(
        fourier.times_conjugate(sample, label), staged(sample.real**2 + sample.imag**2).sum(axis=1)
    )


def blend(old: Model, new: Model, rate: float | Scalar) -> Model:
    """Move each array of a model towards the new one's."""
    return jax.tree.map(lambda old, new: old + rate * (new - old), old, new)


def respond(model: Filter, sample: Spectrum, regularisation: float | Scalar) -> Spectrum:
    """The spectrum of the filter's response, which peaks at the sample's shift."""
    product = staged(fourier.times_conjugate(sample, model.numerator))
    return Spectrum(*(part.sum(axis=1) / (model.denominator + regularisation) for part in product))


def gaussian_kernel(first: Spectrum, second: Spectrum, width: float | Scalar) -> Spectrum:
    """The spectrum of a Gaussian kernel of σ `width`, between all shifts of two square samples."""
    _, channels, side = first.real.shape

    def correlate(one: Spectrum, other: Spectrum, shifts: int) -> Float[Array, "shifts shifts"]:
        summed = Spectrum(*(part.sum(axis=1) for part in fourier.times_conjugate(one, other)))
        return fourier.evaluate(summed, side, *[jnp.arange(shifts, dtype=jnp.float32)] * 2)

    cross = correlate(first, second, side)
    energy = (
        2 * cross[0, 0]
        if first is second
        else correlate(first, first, 1) + correlate(second, second, 1)
    )
    distance = jnp.maximum(energy - 2 * cross, 0) / (channels * side**2)
    # The kernel stays near 1, so its variation is transformed apart, clear of the rounding error.
    real, imag = fourier.transform(jnp.expm1(-distance / width**2)[None])
    return Spectrum(real[:, 0].at[0, 0].add(side**2), imag[:, 0])
