"""Film strips: a few frames of a sequence side by side, with the label and the trackers' boxes."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from jaxtyping import Int
from PIL import Image, ImageDraw, ImageFont

from tcoot_jax.evaluation.metrics import Boxes, PerFrame
from tcoot_jax.evaluation.sequences import Sequence
from tcoot_jax.io.drawing import annotate
from tcoot_jax.io.images import read_image

TILE = (256, 192)
TILES = 6
GAP = 4
LOST_BELOW = 0.1
"""The overlap under which a tracker is taken to have lost its target."""


def around_the_loss(overlaps: PerFrame) -> tuple[int, Int[np.ndarray, "tiles"]]:
    """Where the longest loss begins, or else the worst frame; and frames that tell its story."""
    judged = np.flatnonzero(np.isfinite(overlaps))
    edges = np.flatnonzero(np.diff(overlaps[judged] < LOST_BELOW, prepend=False, append=False))
    longest = edges[::2][np.diff(edges)[::2].argmax()] if len(edges) else overlaps[judged].argmin()
    onset, last = int(judged[longest]), len(overlaps) - 1
    near = np.clip(onset + np.array([-15, -4, 0, 8, 30]), 0, last)
    wanted = dict.fromkeys([0, *near, *np.linspace(0, last, TILES + 1).astype(int)[1:]])
    return onset, np.sort(list(wanted)[:TILES])


def film_strip(
    sequence: Sequence, numbers: Int[np.ndarray, "tiles"], boxes: Mapping[str, Boxes]
) -> Image.Image:
    """Draw the boxes, which are keyed by colour, with the label in white.

    Each tile is cut from around the label and the first tracker's box, so small targets show.
    """
    strip = Image.new("RGB", (len(numbers) * (TILE[0] + GAP) - GAP, TILE[1]), "white")
    font = ImageFont.load_default(14)
    for position, (number, pixels) in enumerate(_frames(sequence, numbers)):
        marks = {"white": sequence.boxes[number]} | {
            key: each[number] for key, each in boxes.items()
        }
        image = Image.fromarray(annotate(pixels, []))
        corner, scale = _window(np.array(list(marks.values())[:2]), image.size)
        edges = np.concatenate([corner, corner + np.array(TILE) / scale])
        tile = image.crop(tuple(edges.tolist())).resize(TILE)
        draw = ImageDraw.Draw(tile)
        for colour, box in reversed(marks.items()):
            if np.isfinite(box).all():
                near = (box[:2] - corner) * scale
                width = 1 if colour == "white" else 3
                draw.rectangle((*near, *(near + box[2:] * scale)), outline=colour, width=width)
        caption = f"#{number + sequence.skipped + 1}" + " absent" * (not sequence.present[number])
        draw.text((5, 3), caption, "white", font, stroke_width=2, stroke_fill="black")
        strip.paste(tile, (position * (TILE[0] + GAP), 0))
    return strip


def _frames(sequence: Sequence, numbers: Int[np.ndarray, "tiles"]) -> Iterator[tuple[int, Any]]:
    if sequence.images:
        return ((number, read_image(sequence.images[number])) for number in numbers)
    pictures = enumerate(itertools.islice(sequence.source, numbers.max() + 1))
    return ((number, picture.pixels) for number, picture in pictures if number in numbers)


def _window(boxes: Boxes, image_size: tuple[int, int]) -> tuple[Int[np.ndarray, "2"], float]:
    """The corner of the part to show, and the factor that makes it a tile."""
    size, boxes = np.array(image_size), boxes[np.isfinite(boxes).all(axis=1)]
    whole = (TILE / size).min()
    if not len(boxes):
        boxes = np.array([[0, 0, *size]])
    near, far = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    scale = max(min((TILE / (far - near + 2 * boxes[0, 2:].prod() ** 0.5)).min(), 2.5), whole)
    spare = size - np.array(TILE) / scale
    corner = np.clip((near + far - size + spare) / 2, 0, np.maximum(spare, 0))
    return np.where(spare < 0, spare / 2, corner).round().astype(int), scale
