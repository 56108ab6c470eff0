"""Success AUC on 8-bit thermal footage, and on it remapped to what radiometric cameras give."""

import argparse
import itertools
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from eval.runs import add_flags, load_clips, tracks
from tcoot_jax.cli.failure import reporting_errors
from tcoot_jax.evaluation.metrics import scores
from tcoot_jax.io.pixels import Bitmap
from tcoot_jax.io.sources import Picture, Source

Remapping: TypeAlias = Callable[[Bitmap, int], Bitmap]

BAD_SHARE = 0.001
"""The share of pixels that are stuck hot, and again of those that are dead."""

DRIFT = 1.5
STEP = -600
STEP_FRAME = 40


def counts(pixels: Bitmap, number: int, offset: int = 0) -> Bitmap:
    """7000 + 4 × value in 16 bits, with the same bad pixels in every frame."""
    deep = 4 * pixels.astype(np.uint16) + np.uint16(7000 + offset)
    hot, dead = np.random.default_rng(0).integers(deep.size, size=(2, int(BAD_SHARE * deep.size)))
    deep.flat[hot], deep.flat[dead] = 65535, 0
    return deep


def degrees(pixels: Bitmap, number: int) -> Bitmap:
    """From −5 to 35.8 °C."""
    return pixels * np.float32(0.16) - 5


def drifting(pixels: Bitmap, number: int) -> Bitmap:
    """The counts, rising on every frame and falling at a flat-field correction."""
    return counts(pixels, number, round(DRIFT * number) + STEP * (number >= STEP_FRAME))


REMAPPINGS: dict[str, Remapping] = {
    "8-bit": lambda pixels, number: pixels,
    "counts": counts,
    "degrees": degrees,
    "drifting": drifting,
}


def remapped(source: Source, remapping: str) -> Source:
    """A source under one of `REMAPPINGS`."""

    def read() -> Iterator[Picture]:
        for number, (time, pixels) in enumerate(source):
            yield Picture(time, REMAPPINGS[remapping](pixels, number))

    return Source(source.name, source.length, read)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.radiometric", description=__doc__)
    add_flags(parser)
    arguments = parser.parse_args()
    with reporting_errors("eval.radiometric"):
        clips = load_clips(arguments)
        for tracker, remapping in itertools.product(arguments.tracker, REMAPPINGS):
            changed = [
                clip._replace(
                    name=f"{remapping}-{clip.name}", source=remapped(clip.source, remapping)
                )
                for clip in clips
            ]
            found = tracks(tracker, changed, arguments.starts, arguments.keep)
            success = np.array(
                [
                    [scores(track.boxes, clip.truth)["success"] for track in own]
                    for clip, own in zip(changed, found, strict=True)
                ]
            )
            groups = np.array([clip.group for clip in clips])
            means = (f"{name} {success[groups == name].mean():.3f}" for name in arguments.sets)
            print(f"{tracker:8} {remapping:9} all {success.mean():.3f}", *means, sep="  ")


if __name__ == "__main__":
    main()
