"""Frames from videos, folders, arrays and iterables, behind one interface."""

import dataclasses
import itertools
import math
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Shaped

from tcoot_jax.errors import InputError
from tcoot_jax.io.images import TIFF_SUFFIXES, list_images, read_image, read_pages
from tcoot_jax.ops.frames import Frame, FrameLike, with_channel_axis


class Picture(NamedTuple):
    """A decoded frame, and its time in seconds, which is NaN if the source has no clock."""

    time: float
    pixels: Shaped[np.ndarray, "height width channels"]


@dataclasses.dataclass(frozen=True)
class Source:
    """Frames that are decoded as they are asked for.

    Attributes:
        name: What messages call it.
        length: The number of frames, if known. A video's may be an estimate.
        read: Starts reading at the first frame.
        rate: Frames a second, if known.
    """

    name: str
    length: int | None
    read: Callable[[], Iterator[Picture]]
    rate: float | None = None

    def first(self) -> Picture:
        return next(iter(self))

    def __iter__(self) -> Iterator[Picture]:
        """Give every frame a channel axis, and insist that it is like the first."""
        expected = None
        for number, (time, pixels) in enumerate(self.read()):
            try:
                pixels = np.asarray(with_channel_axis(pixels))
            except InputError as error:
                raise InputError(f"{self.name}, frame {number}: {error}") from None
            height, width, channels = pixels.shape
            expected = expected or (width, height, channels, pixels.dtype)
            if (width, height, pixels.dtype) != (*expected[:2], expected[3]):
                raise InputError(
                    f"{self.name}: frame {number} is {width}x{height} {pixels.dtype},"
                    f" but the first is {expected[0]}x{expected[1]} {expected[3]}"
                )
            if channels > expected[2]:  # some benchmarks store a few frames of a grey video as RGB
                pixels = pixels.mean(axis=2, keepdims=True).astype(pixels.dtype)
            yield Picture(time, pixels)
        if expected is None:
            raise InputError(f"{self.name}: no frames")


SourceLike: TypeAlias = str | os.PathLike[str] | Source | Iterable[FrameLike]


def open_source(source: SourceLike) -> Source:
    """Open a video file, a folder of images, or an array or iterable of frames."""
    if isinstance(source, Source):
        return source
    if not isinstance(source, str | os.PathLike):
        return _from_frames(source)
    path = Path(source)
    if path.is_dir():
        return from_images(str(path), list_images(frame_folder(path)))
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.suffix.lower() in TIFF_SUFFIXES:
        return Source(
            str(path), None, lambda: (Picture(math.nan, page) for page in read_pages(path))
        )
    from tcoot_jax.io.video import open_video

    return open_video(path)


def frame_folder(sequence: Path) -> Path:
    """A benchmark keeps a sequence's frames in `img` or `color`, or in the folder itself."""
    return next(
        (sequence / name for name in ("img", "color") if (sequence / name).is_dir()), sequence
    )


def from_images(name: str, paths: Sequence[Path]) -> Source:
    if not paths:
        raise InputError(f"{name}: no images in this folder")
    for path, following in itertools.pairwise(paths):
        if path.stem == following.stem:
            raise InputError(f"{name}: both {path.name} and {following.name} could be one frame")
    return Source(name, len(paths), lambda: (Picture(math.nan, read_image(path)) for path in paths))


def _pixels(frame: FrameLike) -> np.ndarray:
    if not isinstance(frame, Frame):
        return np.asarray(frame)
    (left, top), (width, height) = -np.asarray(frame.origin), np.asarray(frame.size)
    image = np.asarray(frame.pixels)[top : top + height, left : left + width]
    if min(left, top) < 0 or image.shape[:2] != (height, width):
        raise InputError("a Frame in a source must hold its whole image")
    return image


def _from_frames(frames: Iterable[FrameLike]) -> Source:
    if not isinstance(frames, Iterable):
        raise InputError(
            f"a source is a path or an iterable of frames, not {type(frames).__name__}"
        )
    shape = getattr(frames, "shape", ())
    if shape[2:] in ((1,), (3,)):
        raise InputError(f"an array of the shape {shape} is one frame, not a sequence of them")

    def pictures(items: Iterable[FrameLike]) -> Iterator[Picture]:
        return (Picture(math.nan, _pixels(item)) for item in items)

    length = operator.length_hint(frames) or None
    if shape or isinstance(frames, Sequence):
        return Source("the frames", length, lambda: pictures(frames))
    # Anything else may be readable only once, so its first frame is kept.
    rest = iter(frames)
    head = [_pixels(item).copy() for item in itertools.islice(rest, 1)]
    return Source("the frames", length, lambda: pictures(itertools.chain(head, rest)))
