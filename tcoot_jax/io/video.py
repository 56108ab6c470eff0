"""Video files, in and out."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from jaxtyping import UInt8

from tcoot_jax.errors import InputError
from tcoot_jax.io.atomic import replacing
from tcoot_jax.io.images import turned
from tcoot_jax.io.pixels import check_size
from tcoot_jax.io.sources import Picture, Source

DEFAULT_RATE = 30
CLOCK = Fraction(1, 90000)
TRUNCATION_SECONDS = 0.5
"""How far a header may overstate a whole file's length."""


def open_video(path: Path) -> Source:
    """Frames come upright, as a player shows them, and keep their depth. Grey keeps one channel."""
    with _reading(path) as container:
        stream = container.streams.video[0]
        length, rate = stream.frames or None, stream.average_rate
        try:
            check_size(stream.codec_context.width, stream.codec_context.height)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    decode = functools.partial(_decode, path)
    return Source(str(path), length, decode, float(rate) if rate else None, decode)


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[av.container.InputContainer]:
    try:
        container = av.open(str(path.resolve()))  # absolute, or FFmpeg reads "a:b" as a protocol
    except av.FFmpegError as error:
        raise InputError(f"{path}: not a readable video ({error.strerror})") from error
    with container:
        if not container.streams.video:
            raise InputError(f"{path}: this file holds no video")
        yield container


def _decode(path: Path, start: int = 0) -> Iterator[Picture]:
    """Frames before `start` are decoded too: seeking cannot count them when the rate varies."""
    number, reached = 0, 0.0
    with _reading(path) as container:
        video = container.streams.video[0]
        short = _promised_bytes(path, container) > path.stat().st_size
        try:
            for packet in container.demux():
                if short and packet.is_corrupt:  # a decoder would make up the frame's missing part
                    continue
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    reached = max(
                        reached, float((stamp + (packet.duration or 0)) * packet.time_base)
                    )
                for frame in video.decode(packet) if packet.stream is video else ():
                    if number >= start:
                        yield _picture(frame)
                    number += 1
        except av.FFmpegError as error:
            raise InputError(f"{path}: frame {number} is unreadable ({error.strerror})") from error
        # A file that lacks only its index has every frame.
        slack = 0.5 / (video.average_rate or DEFAULT_RATE) if short else TRUNCATION_SECONDS
        if reached < _promised_seconds(container) - slack or (short and _is_mp4(container)):
            raise InputError(f"{path}: cut short before frame {number}, at {reached:.1f} s")


def _picture(frame: av.VideoFrame) -> Picture:
    pixels = frame.to_ndarray(format=_lossless_format(frame.format))
    if (side_data := frame.side_data.get("DISPLAYMATRIX")) is not None:
        (a, b, _), (c, d, _), _ = np.frombuffer(bytes(side_data), np.int32).reshape(3, 3).tolist()
        mirror = -1 if a * d < b * c else 1
        pixels = turned(pixels, round(math.atan2(-b, mirror * a) / (math.pi / 2)), mirror)
    return Picture(math.nan if frame.time is None else frame.time, pixels)


def _lossless_format(stored: av.VideoFormat) -> str:
    if stored.name.startswith("gray"):
        return stored.name  # any conversion would rescale 10, 12 or 14 bits
    deep = stored.components[0].bits > 8
    if stored.name.startswith("ya"):
        return "gray16le" if deep else "gray"
    return "rgb48le" if deep else "rgb24"


def _is_mp4(container: av.container.InputContainer) -> bool:
    return "mp4" in container.format.name


def _promised_bytes(path: Path, container: av.container.InputContainer) -> int:
    """The size that a file states for itself, or 0. FFmpeg just stops where the bytes do."""
    if _is_mp4(container):
        return sum(
            entry.pos + entry.size for entry in container.streams.video[0].index_entries[-1:]
        )
    with path.open("rb") as file:
        head = file.read(128)
    if container.format.name == "avi":
        return int.from_bytes(head[4:8], "little") % (2**32 - 1)  # all ones: not known
    # Matroska's one segment, with a 7-byte size. All ones stands for a size that is not known.
    size = head.partition(b"\x18\x53\x80\x67\x01")[2][:7]
    return (
        int.from_bytes(size) if "matroska" in container.format.name and size != b"\xff" * 7 else 0
    )


def _promised_seconds(container: av.container.InputContainer) -> float:
    """The length in the header, for the two formats that FFmpeg lets end early without an error."""
    video = container.streams.video[0]
    if container.format.name == "avi":
        return float(video.frames * (video.time_base or 0))
    return (container.duration or 0) / av.time_base if "matroska" in container.format.name else 0


@contextlib.contextmanager
def video_writer(path: Path, rate: float | None = None) -> Iterator[Callable[..., None]]:
    """Yield a function that adds an RGB picture to an H.264 video, at its time or at `rate`."""
    with replacing(path) as partial:
        try:
            container = av.open(str(partial.resolve()), "w")
            fps = Fraction(rate or DEFAULT_RATE).limit_denominator(1001)
            stream = container.add_stream("libx264", fps, {"preset": "veryfast", "crf": "20"})
        except ValueError as error:
            raise InputError(f"{path}: cannot hold H.264 video; use .mp4, .mkv or .mov") from error

        unit = 1 / fps if container.format.name == "avi" else CLOCK  # AVI has a constant rate
        stream.codec_context.time_base = unit
        count, origin, last = 0, math.nan, -1

        def write(picture: UInt8[np.ndarray, "height width 3"], time: float = math.nan) -> None:
            nonlocal count, origin, last
            origin = origin if count else time
            seconds = time - origin if math.isfinite(time - origin) else count / fps
            count, last = count + 1, max(round(seconds / unit), last + 1)
            # H.264's usual colour layout needs even sides.
            padding = ((0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0))
            picture = np.pad(picture, padding, mode="edge")
            if not stream.codec_context.is_open:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = last, unit
            container.mux(stream.encode(frame))

        with container:
            try:
                yield write
            finally:
                if stream.codec_context.is_open:
                    container.mux(stream.encode())
