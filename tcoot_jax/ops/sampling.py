"""The one place where pixels are read."""

from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, UInt8

from tcoot_jax.ops.arithmetic import kept, staged, total
from tcoot_jax.ops.boxes import Box, Pair, Scalar
from tcoot_jax.ops.frames import Frame, FrameLike, as_frame
from tcoot_jax.ops.grids import lookup

Patch: TypeAlias = Float[Array, "rows columns channels"]


class Intensity(NamedTuple):
    """A working range; `ops.intensity` chooses it and keeps it up to date.

    Attributes:
        low: The stored value that is read as 0.
        high: The stored value that is read as 255.
        area: Where the last frame was probed, or None if the range is fixed.
        probes: The values that were found there.
    """

    low: Scalar
    high: Scalar
    area: Box | None = None
    probes: Float[Array, "probes"] | None = None


def sample(
    frame: FrameLike,
    x: Float[Array, "*#points"],
    y: Float[Array, "*#points"],
    intensity: Intensity | None = None,
    fill: Float[Array, "channels"] | None = None,
    only: int | None = None,
) -> Float[Array, "*points channels"]:
    """Read a frame bilinearly at continuous image coordinates.

    Args:
        frame: Any type of pixel.
        x: Broadcast against `y`. The centre of the first pixel is at 0.5.
        y: Likewise.
        intensity: The range to map onto 0–255, clipping the rest. In deep frames, pixels that are
            NaN or far outside it give way to their neighbours, which hides dead and hot ones.
            None gives the stored values, with 0 for those that are not finite.
        fill: The result outside the image. None repeats the image's border.
        only: Read one stored value for each point: this channel of the pixel that holds it. That
            is many times faster, but it hides no bad pixels.
    """
    frame, nearest = as_frame(frame), only is not None

    def neighbours(position: Array, axis: int) -> tuple[Array, Array, Array]:
        last = frame.size[axis] - 1
        # With 8-bit weights the blend of 8-bit pixels is exact, so flat regions stay flat.
        # They are rounded once, or a pixel and its weight could fall on either side of an edge.
        fine = staged(jnp.round(jnp.clip(position - 0.5, 0, last) * 256).astype(jnp.int32))
        before, share = fine >> 8, (fine & 255) / 256
        after = jnp.minimum(before + 1, last)
        return _offset(frame, before, axis), _offset(frame, after, axis), share

    def blend(first: Array, second: Array, share: Array) -> Array:
        return first * (1 - share) + second * share

    if nearest:
        corners = [_read(frame, [staged(_holding(frame, x, y))], only)[0]] * 4
    else:
        (left, right, across), (top, bottom, down) = staged((neighbours(x, 0), neighbours(y, 1)))
        corners = _read(frame, [row + column for row in (top, bottom) for column in (left, right)])
    deep = frame.pixels.dtype != jnp.uint8
    if deep and intensity is not None:
        corners = _mended(corners, intensity)
    elif deep:
        corners = [jnp.where(jnp.isfinite(corner), corner, 0) for corner in corners]
    values = corners[0]
    if not nearest:
        values = blend(
            blend(values, corners[1], across), blend(corners[2], corners[3], across), down
        )
    if intensity is not None:
        values = values if deep else values - intensity[0]
        values = jnp.minimum(values * (255 / (intensity[1] - intensity[0])), 255)
        # Blending again in every consumer would double Staple's time on a CPU.
        values = jnp.maximum(values, 0) if nearest else kept(values)
    values = jnp.moveaxis(values, 0, -1)
    if fill is not None:
        inside = (x >= 0) & (x <= frame.size[0]) & (y >= 0) & (y <= frame.size[1])
        values = jnp.where(inside[..., None], values, fill)
    return values


def stored(
    frame: Frame, x: Float[Array, "*#points"], y: Float[Array, "*#points"]
) -> Float[Array, "channels *points"]:
    """The values of the nearest pixels, with NaN for those that are not finite."""
    [values] = _read(frame, [_holding(frame, x, y)])
    return jnp.where(jnp.isfinite(values), values, jnp.nan)


def _holding(frame: Frame, x: Array, y: Array) -> Int[Array, "*points"]:
    """Where the pixels that hold these points are stored."""
    return total(
        _offset(frame, jnp.clip(position, 0, frame.size[axis] - 1).astype(jnp.int32), axis)
        for axis, position in enumerate((x, y))
    )


def _offset(frame: Frame, index: Int[Array, "*points"], axis: int) -> Int[Array, "*points"]:
    """What a column (axis 0) or a row adds to a place in the flat array."""
    rows, columns, channels = frame.pixels.shape
    index = jnp.clip(index - frame.origin[axis], 0, (columns, rows)[axis] - 1)
    return index * (channels, columns * channels)[axis]


def _read(
    frame: Frame, places: list[Int[Array, "*points"]], only: int | None = None
) -> list[Float[Array, "channels *points"]]:
    pixels, channels = jnp.asarray(frame.pixels), frame.pixels.shape[-1]
    wanted = np.arange(channels) if only is None else np.array([only % channels])
    wanted = wanted.reshape(-1, *[1] * places[0].ndim).astype(np.int32)
    if len(wanted) == 3 and pixels.dtype == jnp.uint8 and jax.default_backend() == "cpu":
        words = staged([_word(pixels, each) for each in places])
        return [(word >> 8 * wanted & 255).astype(jnp.float32) for word in words]
    return [lookup(pixels, each + wanted).astype(jnp.float32) for each in places]


def _word(pixels: UInt8[Array, "rows columns 3"], place: Array) -> Int[Array, "*points"]:
    """Each pixel's bytes in one number, which a CPU loads together."""
    layout = lax.GatherDimensionNumbers((0,), (), (0,))
    found = lax.gather(pixels.ravel(), place[..., None], layout, (3,), mode="promise_in_bounds")
    return total(found[channel].astype(jnp.int32) << 8 * channel for channel in range(3))


def _mended(corners: list[Array], intensity: Intensity) -> list[Array]:
    """Heights above the low end, clipped to the range. Bad pixels become the mean of the rest.

    A bad pixel is a whole span outside the range. Where all are, something is really there.
    """
    span = intensity[1] - intensity[0]
    heights = [corner - intensity[0] for corner in corners]
    sound = [(height >= -span) & (height <= 2 * span) for height in heights]
    clipped = [jnp.clip(height, 0, span) for height in heights]
    count = total(flag.astype(jnp.float32) for flag in sound)
    mean = total(jnp.where(*pair, 0) for pair in zip(sound, clipped, strict=True)) / count
    hot = total((height > span).astype(jnp.float32) for height in heights) > 2
    spare = jnp.where(count > 0, mean, hot * span)
    return [jnp.where(*pair, spare) for pair in zip(sound, clipped, strict=True)]


def cell_centres(count: int) -> Float[np.ndarray, "count"]:
    """The centres of `count` equal parts of the interval from −½ to ½."""
    return ((np.arange(count) + 0.5) / count - 0.5).astype(np.float32)


def crop(
    frame: FrameLike,
    centre: Pair,
    extent: Pair,
    side: int,
    intensity: Intensity | None = None,
    fill: Float[Array, "channels"] | None = None,
    margin: int = 0,
) -> Patch:
    """Resample the `extent` (w, h) about `centre` to a square, whatever its aspect ratio.

    `margin` adds that many pixels all round, beyond the extent. The rest is as for `sample`.
    """
    offsets = cell_centres(side + 2 * margin) * (1 + 2 * margin / side)
    x, y = (centre[axis] + extent[axis] * offsets for axis in (0, 1))
    return sample(frame, x[None, :], y[:, None], intensity, fill)


def to_grey(patch: Float[Array, "*points channels"]) -> Float[Array, "*points"]:
    """Luminance. Three equal channels give exactly their common value."""
    if patch.shape[-1] == 1:
        return patch[..., 0]
    red, green, blue = (patch[..., channel] for channel in range(3))
    return green + 0.299 * (red - green) + 0.114 * (blue - green)
