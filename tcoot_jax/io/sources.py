"""Frames from videos, folders, arrays and iterables, behind one interface."""

import dataclasses
import itertools
import math
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from tcoot_jax.errors import InputError
from tcoot_jax.io.images import (
    SUFFIXES,
    TIFF_SUFFIXES,
    list_images,
    read_image,
    read_pages,
    read_stack,
    stack_shape,
)
from tcoot_jax.io.pixels import Bitmap, Layout, as_bitmap
from tcoot_jax.ops.frames import FrameLike


class Picture(NamedTuple):
    """A decoded frame, and its time in seconds, which is NaN if the source has no clock."""

    time: float
    pixels: Bitmap


@dataclasses.dataclass(frozen=True)
class Source:
    """Frames that are decoded as they are asked for.

    Attributes:
        name: What messages call it.
        length: The number of frames, if known. A video's may be an estimate.
        read: Starts reading at the first frame.
        rate: Frames a second, if known.
        seek: Starts reading at a later frame, if there is a faster way than to read up to it.
        start: The number that the first frame has in its file.
        layout: What the frames must be like; by default, like the first.
    """

    name: str
    length: int | None
    read: Callable[[], Iterator[Picture]]
    rate: float | None = None
    seek: Callable[[int], Iterator[Picture]] | None = None
    start: int = 0
    layout: Layout | None = None

    def first(self) -> Picture:
        return next(iter(self))

    def between(self, start: int = 0, end: int | None = None) -> "Source":
        """The frames from `start` up to, but not including, `end`."""
        if start < 0 or (end is not None and end <= start):
            raise InputError(f"start must be at least 0 and less than end, not {start} and {end}")
        if start == 0 and end is None:
            return self
        count = None if end is None else end - start

        def read() -> Iterator[Picture]:
            rest = self.seek(start) if self.seek else itertools.islice(self.read(), start, None)
            return itertools.islice(rest, count)

        length = self.length and max(min(self.length, end or self.length) - start, 0)
        return Source(self.name, length, read, self.rate, None, self.start + start, self.layout)

    def __iter__(self) -> Iterator[Picture]:
        """Give every frame a channel axis, and insist that it is like the first."""
        layout, number = self.layout, None
        for number, (time, pixels) in enumerate(self.read(), self.start):
            try:
                pixels = as_bitmap(pixels)
            except InputError as error:
                raise InputError(f"{self.name}, frame {number}: {error}") from None
            layout = layout or Layout.of(pixels)
            layout.check(pixels, f"{self.name}: frame {number}")
            yield Picture(time, layout.conform(pixels))
        if number is None:
            rest = f" from {self.start} on" if self.start else ""
            raise InputError(f"{self.name}: no frames{rest}")


SourceLike: TypeAlias = str | os.PathLike[str] | Source | Iterable[FrameLike]


def open_source(source: SourceLike) -> Source:
    """Open a video, a TIFF or .npy stack, a folder of images, or an array or iterable of frames."""
    if isinstance(source, Source):
        return source
    if not isinstance(source, str | os.PathLike):
        return _from_frames(source)
    path = Path(source)
    if path.is_dir():
        return from_images(str(path), list_images(frame_folder(path)))
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    suffix = path.suffix.lower()
    if suffix in TIFF_SUFFIXES:
        return _untimed(str(path), None, lambda start: read_pages(path, start))
    if suffix == ".npy":
        length = _stack_length(stack_shape(path), f"{path}: ")
        return _untimed(str(path), length, lambda start: read_stack(path, start))
    if suffix in SUFFIXES:
        raise InputError(f"{path}: this is one image; name the folder that holds the frames")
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

    def images(start: int) -> Iterator[Bitmap]:
        for number, path in enumerate(paths[start:], start):
            try:
                yield read_image(path)
            except InputError as error:
                raise InputError(f"{error}, at frame {number}") from error

    return _untimed(name, len(paths), images)


def _untimed(name: str, length: int | None, frames: Callable[[int], Iterable[Any]]) -> Source:
    def seek(start: int) -> Iterator[Picture]:
        return (Picture(math.nan, frame) for frame in frames(start))

    return Source(name, length, lambda: seek(0), seek=seek)


def _stack_length(shape: tuple[int, ...], place: str = "") -> int:
    if len(shape) < 3 or shape[2:] in ((1,), (3,), (4,)):
        raise InputError(f"{place}an array of the shape {shape} is one frame, not a sequence")
    return shape[0]


def _from_frames(frames: Iterable[FrameLike]) -> Source:
    if not isinstance(frames, Iterable):
        raise InputError(
            f"a source is a path or an iterable of frames, not {type(frames).__name__}"
        )
    shape = getattr(frames, "shape", ())
    length = _stack_length(shape) if shape else operator.length_hint(frames) or None
    if shape or isinstance(frames, Sequence):
        return _untimed("the frames", length, lambda start: itertools.islice(frames, start, None))
    # Anything else may be readable only once, so the first frame that is asked for is kept.
    rest = iter(frames)
    head: list[Bitmap] = []

    def once(start: int) -> Iterator[Any]:
        if not head:
            head.extend(as_bitmap(item).copy() for item in itertools.islice(rest, start, start + 1))
        return itertools.chain(head, rest)

    return _untimed("the frames", length, once)
