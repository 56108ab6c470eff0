"""The working range: which stored values of a deep frame are read as 0 and 255.

Radiometric frames use a narrow band of their type, and the band moves: slowly as the camera warms,
and at once after a flat-field correction. The range starts from the target and its surroundings.
It follows any offset that the surroundings share, and otherwise changes slowly enough for a
tracker's models to keep up.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tcoot_jax.ops import boxes
from tcoot_jax.ops.boxes import Box, Pair
from tcoot_jax.ops.frames import Frame, FrameLike, as_frame
from tcoot_jax.ops.lanes import select
from tcoot_jax.ops.sampling import Intensity, cell_centres, stored

PROBES = 16
"""The points along each side of the target, and of its surroundings, that are read."""

HEADROOM = 1.0
"""What is added at each end of the range, as a share of the span that was seen."""

RATE = 0.01
"""How far the ends move each frame towards those of a fresh range."""

LARGEST_MOVE = 0.005
"""The limit on that move as a share of the range, so that a passing fire does not flatten it."""

NEAR = 3
"""The spans by which a lone pixel of the target may stand out, and not be a bad one."""

TAIL = 0.1
"""The share of the surroundings that is left out at each end."""


def intensity_range(frame: FrameLike, box: Box) -> Intensity:
    """Choose a target's working range: the frame's `limits`, all of uint8, or what is about it."""
    frame = as_frame(frame)
    if frame.limits is not None:
        return Intensity(*jnp.asarray(frame.limits, jnp.float32))
    if frame.pixels.dtype == jnp.uint8:
        return Intensity(jnp.float32(0), jnp.float32(255))
    area = surroundings(box)
    around = _probe(frame, area)
    low, high = jnp.nan_to_num(_fresh_range(frame, box, around))
    spare = jnp.where(high > low, 0, jnp.maximum(jnp.abs(high), 1))
    return Intensity(low - spare, high + spare, area, around)


def adapt_range(intensity: Intensity, frame: FrameLike, box: Box) -> Intensity:
    """Carry a range into the next frame, before searching it. A fixed range costs nothing."""
    if intensity.area is None or intensity.probes is None:
        return intensity
    frame = as_frame(frame)
    ends = jnp.stack(intensity[:2]) + _common(_probe(frame, intensity.area) - intensity.probes)
    area = surroundings(box)
    around = _probe(frame, area)
    fresh = _fresh_range(frame, box, around)
    limit = LARGEST_MOVE * (ends[1] - ends[0])
    ends += jnp.where(fresh[1] > fresh[0], jnp.clip(RATE * (fresh - ends), -limit, limit), 0)
    # A frame with nothing in it is passed over, or an offset across it would be missed.
    usable = jnp.isfinite(around).any() & (ends[1] > ends[0])
    return select(usable, Intensity(ends[0], ends[1], area, around), intensity)


def surroundings(box: Box) -> Box:
    """The part of the image that the range is taken from."""
    return boxes.around(boxes.centre(box), box[2:] + 2 * box[2:].mean())


def _grid(area: Box) -> tuple[Float[Array, "1 side"], Float[Array, "side 1"]]:
    x, y = (boxes.centre(area) + area[2:] * cell_centres(PROBES)[:, None]).T
    return x[None, :], y[:, None]


def _probe(frame: Frame, area: Box) -> Float[Array, "probes"]:
    """Values on a grid. Each is a median along a diagonal, which no bad pixel or line decides."""
    x, y = _grid(area)
    stride = area[2:].max() > 3  # a target of a pixel or two would be taken for a bad one
    before, middle, after = (
        stored(frame, x + stride * step, y + stride * step) for step in (-1, 0, 1)
    )
    return jnp.clip(middle, jnp.minimum(before, after), jnp.maximum(before, after)).ravel()


def _fresh_range(frame: Frame, box: Box, around: Float[Array, "probes"]) -> Pair:
    """Nearly all of the target, and the bulk of its surroundings. NaN if every pixel is missing."""
    values = jnp.stack([_probe(frame, box), around])
    # Zero stands for "no data" at the rim of a warped frame, far from the band of the rest.
    known = jnp.where(values == 0, jnp.nan, values)
    apart = 2 * jnp.nanmin(known) > jnp.nanmax(known)
    varied = jnp.nanmin(known) < jnp.nanmax(known)
    shares = np.array([0.01, TAIL, 1 - TAIL, 0.99], np.float32)
    found = jnp.nanquantile(jnp.where(apart & varied, known, values), shares, axis=1)
    low, high = jnp.fmin(found[0, 0], found[1, 1]), jnp.fmax(found[3, 0], found[2, 1])
    # The probes' medians wear down a thin target, so its own pixels count too, if they are near.
    raw = stored(frame, *_grid(box))
    near = (raw >= low - NEAR * (high - low)) & (raw <= high + NEAR * (high - low))
    low, high = (
        jnp.where(near, raw, low).min(initial=low),
        jnp.where(near, raw, high).max(initial=high),
    )
    return jnp.stack([low, high]) + HEADROOM * (high - low) * np.array([-1, 1], np.float32)


def _common(changes: Float[Array, "probes"]) -> Array:
    """The mean of the middle half, which unlike a median sees a drift of under one count."""
    low, high = jnp.nanquantile(changes, np.array([0.25, 0.75], np.float32))
    middle = (changes >= low) & (changes <= high)
    return jnp.where(middle, changes, 0).sum() / jnp.maximum(middle.sum(), 1)
