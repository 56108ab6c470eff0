"""From labelled frames to records, through the tracker's own crop and intensity range."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import simplejpeg
from jaxtyping import Array, Float, UInt8

from tcoot_jax.errors import InputError
from tcoot_jax.io.images import read_image
from tcoot_jax.ops.boxes import Box, Pair, centre
from tcoot_jax.ops.frames import Frame
from tcoot_jax.ops.intensity import intensity_range
from tcoot_jax.ops.sampling import Intensity
from tcoot_jax.runtime.canvas import Format
from tcoot_jax.trackers.siamfc import context_crop, mean_colour, pixel_size
from train.layouts import LabelledFrame
from train.records import STORED_EXEMPLAR, STORED_SEARCH

JPEG_QUALITY = 90


class Cropper:
    """Crops the frames of one video. A track keeps its first intensity range."""

    def __init__(self, video: str) -> None:
        self._video = video
        self._intensities: dict[str, Intensity] = {}
        self._canvases: dict[Format, np.ndarray] = {}

    def records(self, labelled: LabelledFrame) -> Iterator[dict[str, Any] | InputError]:
        try:
            frame = self._load(labelled)
        except InputError as error:
            yield error
            return
        for track, box in labelled.objects.items():
            if (box[:2] >= frame.size).any() or (box[:2] + box[2:] <= 0).any():
                yield InputError(f"{labelled.image}: the box of track {track} is outside the image")
                continue
            box = box.astype(np.float32)
            if track not in self._intensities:
                self._intensities[track] = _intensity_range(frame, box)
            search, size, bounds = map(np.asarray, _crop(frame, box, self._intensities[track]))
            rim = (STORED_SEARCH - STORED_EXEMPLAR) // 2
            yield {
                "exemplar": _encode(search[rim:-rim, rim:-rim]),
                "search": _encode(search),
                "size": size,
                "bounds": bounds,
                "box": box,
                "video": self._video,
                "track": track,
                "frame": labelled.image.name,
            }

    def _load(self, labelled: LabelledFrame) -> Frame:
        pixels = read_image(labelled.image)
        form = Format.of(pixels)
        if form not in self._canvases:
            self._canvases[form] = form.allocate(1)[0]
        height, width, _ = pixels.shape
        self._canvases[form][:height, :width] = pixels
        return Frame(self._canvases[form], np.array([width, height]), np.zeros(2, int))


_intensity_range = jax.jit(intensity_range)


@jax.jit
def _crop(
    frame: Frame, box: Box, intensity: Intensity
) -> tuple[UInt8[Array, "side side channels"], Pair, Float[Array, "4"]]:
    search = context_crop(frame, box, STORED_SEARCH, intensity, mean_colour(frame, intensity))
    bounds = jnp.concatenate([-centre(box), frame.size - centre(box)])
    return jnp.round(search).astype(jnp.uint8), box[2:] / pixel_size(box), bounds / pixel_size(box)


def _encode(pixels: UInt8[np.ndarray, "side side channels"]) -> bytes:
    space, subsampling = ("GRAY", "Gray") if pixels.shape[2] == 1 else ("RGB", "420")
    return simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), JPEG_QUALITY, space, subsampling)
