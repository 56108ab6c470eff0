"""Small Fourier transforms over one or two axes, as real matrix products.

On grids of a few dozen cells this beats an FFT, and the inverse can be evaluated between the
cells for free. Real and imaginary parts stay apart because XLA does not vectorise complex numbers.
"""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tcoot_jax.ops.arithmetic import product


class Spectrum(NamedTuple):
    """The half spectrum of a real signal: `numpy.fft.rfftn` with its last axis moved first."""

    real: Float[Array, "half_columns ..."]
    imag: Float[Array, "half_columns ..."]


def transform(signal: Float[Array, "channels *rows columns"]) -> Spectrum:
    """Transform each channel; the result's axes are (half_columns, channels, *rows)."""
    across = np.fft.rfft(np.eye(signal.shape[-1]), axis=0).astype(np.complex64)
    half = product("kw,...w->k...", np.concatenate([across.real, across.imag]), signal)
    if signal.ndim == 2:
        return Spectrum(*jnp.split(half, 2))
    count, rows = len(across), signal.shape[1]
    down = np.fft.fft(np.eye(rows)).astype(np.complex64)
    full = product("kch,hf->kcf", half, np.concatenate([down.real, down.imag], axis=1))
    return Spectrum(
        full[:count, :, :rows] - full[count:, :, rows:],
        full[:count, :, rows:] + full[count:, :, :rows],
    )


def times_conjugate(first: Spectrum, second: Spectrum) -> Spectrum:
    return Spectrum(
        first.real * second.real + first.imag * second.imag,
        first.imag * second.real - first.real * second.imag,
    )


def evaluate(
    spectrum: Spectrum,
    columns: int,
    x: Float[Array, "across"],
    y: Float[Array, "down"] | None = None,
) -> Float[Array, "*down across"]:
    """Invert a spectrum without a channel axis at positions in cells, which may be fractional."""
    real, imag = spectrum
    if y is not None:
        rows = real.shape[1]
        cos, sin = (wave / rows for wave in _waves(np.fft.fftfreq(rows), y))
        over_rows = partial(product, "kf,fy->ky")
        real, imag = (
            over_rows(real, cos) - over_rows(imag, sin),
            over_rows(real, sin) + over_rows(imag, cos),
        )
    frequencies = np.fft.rfftfreq(columns)
    # Every frequency but 0 and the Nyquist also stands for its mirror image.
    weights = np.where(frequencies % 0.5 == 0, 1, 2).astype(np.float32)[:, None] / columns
    cos, sin = (wave * weights for wave in _waves(frequencies, x))
    return product("k...,kx->...x", real, cos) - product("k...,kx->...x", imag, sin)


def _waves(frequencies: np.ndarray, positions: Array) -> tuple[Array, Array]:
    phases = jnp.outer((2 * np.pi * frequencies).astype(np.float32), positions)
    return jnp.cos(phases), jnp.sin(phases)
