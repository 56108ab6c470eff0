"""8-bit footage remapped to what radiometric cameras give."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from jaxtyping import Shaped, UInt8

from tcoot_jax.io.sources import Picture, Source

Pixels: TypeAlias = Shaped[np.ndarray, "height width channels"]
Remapping: TypeAlias = Callable[[UInt8[np.ndarray, "height width channels"], int], Pixels]

BAD_SHARE = 0.001
"""The share of pixels that are stuck hot, and again of those that are dead."""

DRIFT = 1.5
STEP = -600
STEP_FRAME = 40


def counts(pixels: Pixels, number: int, offset: int = 0) -> Pixels:
    """7000 + 4 × value in 16 bits, with the same bad pixels in every frame."""
    deep = 4 * pixels.astype(np.uint16) + np.uint16(7000 + offset)
    hot, dead = np.random.default_rng(0).integers(deep.size, size=(2, int(BAD_SHARE * deep.size)))
    deep.flat[hot], deep.flat[dead] = 65535, 0
    return deep


def degrees(pixels: Pixels, number: int) -> Pixels:
    """From −5 to 35.8 °C."""
    return pixels * np.float32(0.16) - 5


def drifting(pixels: Pixels, number: int) -> Pixels:
    """The counts, rising on every frame and falling at a flat-field correction."""
    return counts(pixels, number, round(DRIFT * number) + STEP * (number >= STEP_FRAME))


REMAPPINGS: dict[str, Remapping] = {
    "8-bit": lambda pixels, number: pixels,
    "counts": counts,
    "degrees": degrees,
    "drifting": drifting,
}


def remapped(source: Source, remapping: str, frames: int | None = None) -> Source:
    """The first `frames` of a source, or all of them, under one of `REMAPPINGS`."""

    def read() -> Iterator[Picture]:
        for number, (time, pixels) in enumerate(itertools.islice(source, frames)):
            yield Picture(time, REMAPPINGS[remapping](pixels, number))

    return dataclasses.replace(source, read=read)
