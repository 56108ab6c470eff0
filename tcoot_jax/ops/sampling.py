"""The one place where pixels are read, and the intensity range that they are read through."""

from typing import TypeAlias

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tcoot_jax.ops import boxes
from tcoot_jax.ops.boxes import Box, Pair
from tcoot_jax.ops.frames import FrameLike, as_frame

Intensity: TypeAlias = Float[Array, "2"]
"""The stored values (low, high) that are read as 0 and 255."""

Patch: TypeAlias = Float[Array, "rows columns channels"]


def sample(
    frame: FrameLike,
    x: Float[Array, "*#points"],
    y: Float[Array, "*#points"],
    intensity: Intensity | None = None,
    fill: Float[Array, "channels"] | None = None,
) -> Float[Array, "*points channels"]:
    """Read a frame bilinearly at continuous image coordinates.

    Args:
        frame: Any type of pixel. NaN and infinite ones are read as the low end of the range.
        x: Broadcast against `y`. The centre of the first pixel is at 0.5.
        y: Likewise.
        intensity: The range to map onto 0–255, clipping the rest. None gives the stored values.
        fill: The result outside the image. None repeats the image's border.
    """
    pixels, size, origin = as_frame(frame)
    _, columns, channels = pixels.shape

    def neighbours(position: Array, axis: int) -> tuple[Array, Array, Array]:
        last = size[axis] - 1
        position = jnp.clip(position - 0.5, 0, last)
        before = position.astype(jnp.int32)
        first, second = (
            jnp.clip(index - origin[axis], 0, pixels.shape[1 - axis] - 1)
            for index in (before, jnp.minimum(before + 1, last))
        )
        # With 8-bit weights the blend of 8-bit pixels is exact, so flat regions stay flat.
        return first, second, jnp.round((position - before) * 256) / 256

    def read(row: Array, column: Array) -> Array:
        first = (row * columns + column) * channels
        index = first + np.arange(channels).reshape(-1, *[1] * first.ndim)
        found = (
            jnp.ravel(pixels).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
        )
        if jnp.issubdtype(found.dtype, jnp.floating):
            found = jnp.where(jnp.isfinite(found), found, 0 if intensity is None else intensity[0])
        return found.astype(jnp.float32)

    def blend(first: Array, second: Array, share: Array) -> Array:
        return first * (1 - share) + second * share

    left, right, across = neighbours(x, 0)
    top, bottom, down = neighbours(y, 1)
    values = blend(
        blend(read(top, left), read(top, right), across),
        blend(read(bottom, left), read(bottom, right), across),
        down,
    )
    if intensity is not None:
        values = jnp.minimum((values - intensity[0]) * (255 / (intensity[1] - intensity[0])), 255)
        # This is max(values, 0). XLA will not repeat a square root, so it stores the result and
        # does not blend again in every consumer, which doubles Staple's time on a CPU.
        values = jnp.sqrt(values * jnp.maximum(values, 0))
    values = jnp.moveaxis(values, 0, -1)
    if fill is not None:
        inside = (x >= 0) & (x <= size[0]) & (y >= 0) & (y <= size[1])
        values = jnp.where(inside[..., None], values, fill)
    return values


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


def intensity_range(frame: FrameLike, box: Box) -> Intensity:
    """Choose the working range for a target: all of uint8, or what surrounds the box.

    Radiometric frames use a narrow band of their type. Percentiles keep dead and hot pixels out of
    the estimate, and the margin leaves room for the scene to change.
    """
    frame = as_frame(frame)
    if frame.pixels.dtype == jnp.uint8:
        return jnp.array([0.0, 255.0])
    points = boxes.centre(box) + (box[2:] + 3 * box[2:].mean()) * cell_centres(48)[:, None]
    x, y = (jnp.floor(points) + 0.5).T  # on pixel centres, so that outliers do not spread
    values = sample(frame, x[None, :], y[:, None])
    # `sample` gives 0 for missing pixels, which is far from the band of most radiometric frames.
    values = jnp.where((values == 0) & (values != 0).any(), jnp.nan, values)
    low, high = jnp.nanpercentile(values, jnp.array([1.0, 99.0]))
    span = jnp.where(high > low, high - low, jnp.maximum(jnp.abs(high), 1))
    return jnp.stack([low - span, high + span])


def to_grey(patch: Float[Array, "*points channels"]) -> Float[Array, "*points"]:
    """Luminance. Three equal channels give exactly their common value."""
    if patch.shape[-1] == 1:
        return patch[..., 0]
    red, green, blue = (patch[..., channel] for channel in range(3))
    return green + 0.299 * (red - green) + 0.114 * (blue - green)
