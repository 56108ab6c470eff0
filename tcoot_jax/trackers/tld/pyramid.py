"""The detector's scanning grid, as an image pyramid that is read a band at a time.

Each level shrinks the frame until its size of box is 10 × 10 pixels, so that the windows are all
the 10 × 10 blocks of the level, a tenth of a box apart. The levels are cut into strips of one
width, which are joined end to end. A band is a fixed number of rows of that ribbon, so the same
arrays serve any box in any frame.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from tcoot_jax.ops.arithmetic import kept, total
from tcoot_jax.ops.boxes import Pair
from tcoot_jax.ops.frames import Frame
from tcoot_jax.ops.sampling import Intensity, sample, to_grey

WINDOW = 10
STEP = 1.2
FACTORS = (STEP ** np.arange(10, -11, -1)).astype(np.float32)
SMALLEST_SIDE = 24.0
COLUMNS = 64
ROWS = 384
"""A band has `ROWS` × `COLUMNS` windows."""
MOSAIC = ((-0.25, -0.25, 0), (0.25, -0.25, 1), (-0.25, 0.25, 1), (0.25, 0.25, 2))
"""The x, the y and the channel of each quarter of a cell."""


class Levels(NamedTuple):
    """For each level: a pixel's size in the frame, its (columns, rows), and its rows of ribbon."""

    pitch: Float[Array, "levels 2"]
    shape: Int[Array, "levels 2"]
    length: Int[Array, "levels"]

    @property
    def bands(self) -> Int[Array, ""]:
        return -(-self.length.sum() // ROWS)


class Band(NamedTuple):
    """Grey pixels and, for each row of windows, the box of the first and how many are real."""

    pixels: Float[Array, "rows+9 columns+9"]
    first_box: Float[Array, "rows 4"]
    widths: Int[Array, "rows"]

    @property
    def real(self) -> Bool[Array, "rows columns"]:
        return jnp.arange(COLUMNS) < self.widths[:, None]

    def boxes(self, windows: Int[Array, "chosen"]) -> Float[Array, "chosen 4"]:
        """The boxes of windows that are numbered row by row."""
        first = self.first_box[windows // COLUMNS]
        return first.at[:, 0].add(windows % COLUMNS * first[:, 2] / WINDOW)


def plan(size: Pair, image_size: Int[Array | np.ndarray, "2"]) -> Levels:
    """The levels for a first box of `size`: those that fit the image and are not too small."""
    sizes = size * FACTORS[:, None]
    pitch = sizes / WINDOW
    shape = jnp.floor(image_size / pitch + 1e-3).astype(jnp.int32)
    # A small target gets two levels below its own size, down to windows of a few pixels.
    smallest = jnp.clip(0.99 * size.min() / STEP**2, 4, SMALLEST_SIDE)
    usable = (sizes.min(axis=1) >= smallest) & (shape.min(axis=1) >= WINDOW)
    strips = -(-(shape[:, 0] - WINDOW + 1) // COLUMNS)
    return Levels(pitch, shape, jnp.where(usable, strips * shape[:, 1], 0))


def read_band(frame: Frame, levels: Levels, number: Int[Array, ""], intensity: Intensity) -> Band:
    along = number * ROWS + np.arange(ROWS + WINDOW - 1)
    ends = jnp.cumsum(levels.length)
    level = jnp.minimum((along >= ends[:, None]).sum(axis=0), len(ends) - 1)
    pitch, (columns, rows) = levels.pitch[level], levels.shape[level].T
    strip, row = jnp.divmod(along - (ends - levels.length)[level], jnp.maximum(rows, 1))
    corner = jnp.stack([strip * COLUMNS, row], axis=1) * pitch
    x = corner[:, :1] + pitch[:, :1] * (np.arange(COLUMNS + WINDOW - 1) + 0.5)
    y = corner[:, 1:] + pitch[:, 1:] / 2
    pixels = read_cells(frame, x, y, pitch[:, :1], pitch[:, 1:], intensity)
    count = jnp.where(
        (along < ends[-1]) & (row + WINDOW <= rows), columns - WINDOW + 1 - strip * COLUMNS, 0
    )
    return Band(pixels, jnp.concatenate([corner, pitch * WINDOW], axis=1)[:ROWS], count[:ROWS])


def read_cells(
    frame: Frame,
    x: Float[Array, "*#cells"],
    y: Float[Array, "*#cells"],
    width: Float[Array, "*#cells"],
    height: Float[Array, "*#cells"],
    intensity: Intensity,
    nearest: bool = True,
) -> Float[Array, "*cells"]:
    """The grey level of cells about (x, y), as the mean of a pixel in each of their quarters.

    With `nearest`, each quarter gives one colour, as in a camera's mosaic: a third of the reads.
    """
    quarters = (
        sample(
            frame,
            x + across * width,
            y + down * height,
            intensity,
            only=colour if nearest else None,
        )
        for across, down, colour in MOSAIC
    )
    return kept(total(map(to_grey, quarters)) / 4)
