"""Small Fourier transforms over one or two axes, as real matrix products.

On grids of a few dozen cells this beats an FFT, and the inverse can be evaluated between the
cells for free. Real and imaginary parts stay apart because XLA does not vectorise complex numbers.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tcoot_jax.ops.arithmetic import matmul, product

Window = Callable[[int], np.ndarray]


class Spectrum(NamedTuple):
    """The half spectrum of a real signal. Its first axis is the one that is halved."""

    real: Float[Array, "half_rows ..."]
    imag: Float[Array, "half_rows ..."]


def transform(signal: Float[Array, "channels rows *columns"], window: Window = np.ones) -> Spectrum:
    """Transform each channel; the result's axes are (half_rows, channels, *columns).

    `window` gives the weights along an axis of some length, which cost nothing here.
    """
    down = np.fft.rfft(np.diag(window(signal.shape[1])), axis=0).astype(np.complex64)
    half = product("kh,ch...->kc...", np.concatenate([down.real, down.imag]), signal)
    if signal.ndim == 2:
        return Spectrum(*jnp.split(half, 2))
    count, columns = len(down), signal.shape[2]
    across = np.fft.fft(np.diag(window(columns))).astype(np.complex64)
    full = product("kcw,wf->kcf", half, np.concatenate([across.real, across.imag], axis=1))
    return Spectrum(
        full[:count, :, :columns] - full[count:, :, columns:],
        full[:count, :, columns:] + full[count:, :, :columns],
    )


def times_conjugate(first: Spectrum, second: Spectrum) -> Spectrum:
    return Spectrum(
        first.real * second.real + first.imag * second.imag,
        first.imag * second.real - first.real * second.imag,
    )


def evaluate(
    spectrum: Spectrum,
    rows: int,
    y: Float[Array, "down"],
    x: Float[Array, "across"] | None = None,
) -> Float[Array, "down *across"]:
    """Invert a spectrum without a channel axis at positions in cells, which may be fractional."""
    real, imag = spectrum
    if x is not None:
        columns = real.shape[1]
        cos, sin = (wave / columns for wave in _waves(np.fft.fftfreq(columns), x))
        real, imag = matmul(real, cos) - matmul(imag, sin), matmul(real, sin) + matmul(imag, cos)
    frequencies = np.fft.rfftfreq(rows)
    # Every frequency but 0 and the Nyquist also stands for its mirror image.
    weights = np.where(frequencies % 0.5 == 0, 1, 2).astype(np.float32) / rows
    cos, sin = (wave.T * weights for wave in _waves(frequencies, y))
    return matmul(cos, real) - matmul(sin, imag)


def _waves(frequencies: np.ndarray, positions: Array) -> tuple[Array, Array]:
    phases = jnp.outer((2 * np.pi * frequencies).astype(np.float32), positions)
    return jnp.cos(phases), jnp.sin(phases)
