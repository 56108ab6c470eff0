"""Boxes drawn on frames, for people to watch."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Shaped, UInt8
from PIL import Image, ImageDraw, ImageFont

from tcoot_jax.ops.boxes import BoxLike

COLOURS = ("#2ee66b", "#ff9f1c", "#4cc9f0", "#f72585", "#ffe94a", "#b388ff")


class Mark(NamedTuple):
    """A box, its caption and its colour."""

    box: BoxLike
    caption: str
    colour: str
    below: bool = False


def annotate(
    pixels: Shaped[np.ndarray, "height width channels"], marks: Iterable[Mark]
) -> UInt8[np.ndarray, "height width 3"]:
    """Draw the marks on a copy of a frame. Frames deeper than 8 bits are stretched to be seen."""
    if pixels.dtype != np.uint8:
        low, high = np.nanpercentile(pixels[::4, ::4], [0.5, 99.5])
        shares = np.nan_to_num((pixels - low) / ((high - low) or 1))
        pixels = (255 * shares.clip(0, 1)).astype(np.uint8)
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).convert("RGB")
    draw = ImageDraw.Draw(image)
    unit = max(1, round(image.height / 240))
    font = ImageFont.load_default(max(11, 7 * unit))
    for box, caption, colour, below in marks:
        x, y, width, height = map(float, box)
        draw.rectangle((x, y, x + width, y + height), outline=colour, width=unit)
        top = y + height + unit if below else y - 10 * unit - 4
        left = np.clip(x, 0, max(image.width - draw.textlength(caption, font), 0))
        draw.text((left, max(top, 0)), caption, colour, font, stroke_width=1, stroke_fill="black")
    return np.asarray(image)
