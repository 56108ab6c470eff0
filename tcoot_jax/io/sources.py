"""Frames from videos, folders, arrays and iterables, behind one interface."""

import dataclasses
import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Shaped

from tcoot_jax.errors import InputError
from tcoot_jax.io.images import list_images, read_image
from tcoot_jax.ops.frames import Pixels, with_channel_axis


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


SourceLike: TypeAlias = str | os.PathLike[str] | Source | Iterable[Pixels]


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
    return Source(name, len(paths), lambda: (Picture(math.nan, read_image(path)) for path in paths))


def _from_frames(frames: Iterable[Pixels]) -> Source:
    if not isinstance(frames, Iterable):
        raise InputError(
            f"a source is a path or an iterable of frames, not {type(frames).__name__}"
        )
    shape = getattr(frames, "shape", ())
    if shape[2:] in ((1,), (3,)):
        raise InputError(f"an array of the shape {shape} is one frame, not a sequence of them")

    def pictures(items: Iterable[Pixels]) -> Iterator[Picture]:
        return (Picture(math.nan, np.asarray(item)) for item in items)

    if isinstance(frames, Sized):
        return Source("the frames", len(frames), lambda: pictures(frames))
    # An iterator can be read only once, so its first frame is kept; a camera may reuse the array.
    rest = iter(frames)
    head = [np.array(item) for item in itertools.islice(rest, 1)]
    return Source("the frames", None, lambda: pictures(itertools.chain(head, rest)))
