"""Video files, in and out."""

import contextlib
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from jaxtyping import UInt8

from tcoot_jax.errors import InputError
from tcoot_jax.io.atomic import replacing
from tcoot_jax.io.sources import Picture, Source

DEFAULT_RATE = 30
TRUNCATION_SECONDS = 0.5
"""How far a header may overstate a whole file's length."""


def open_video(path: Path) -> Source:
    """Frames come upright, as a player shows them. Grey video keeps one channel and its depth."""
    with _reading(path) as container:
        stream = container.streams.video[0]
        length, rate = stream.frames or None, stream.average_rate
    return Source(str(path), length, lambda: _decode(path), float(rate) if rate else None)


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


def _decode(path: Path) -> Iterator[Picture]:
    number, reached = 0, 0.0
    with _reading(path) as container:
        video = container.streams.video[0]
        try:
            for packet in container.demux():
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    reached = max(
                        reached, float((stamp + (packet.duration or 0)) * packet.time_base)
                    )
                for frame in video.decode(packet) if packet.stream is video else ():
                    yield _picture(frame)
                    number += 1
        except av.FFmpegError as error:
            raise InputError(f"{path}: frame {number} is unreadable ({error.strerror})") from error
        if reached < (promised := _promised_seconds(container)) - TRUNCATION_SECONDS:
            raise InputError(
                f"{path}: cut short before frame {number}, at {reached:.1f} s of {promised:.1f} s"
            )


def _picture(frame: av.VideoFrame) -> Picture:
    components = frame.format.components
    grey = len(components) == 1 and not frame.format.has_palette
    layout = "rgb24" if not grey else "gray16le" if components[0].bits > 8 else "gray"
    pixels = np.rot90(frame.to_ndarray(format=layout), round(frame.rotation / 90))
    return Picture(math.nan if frame.time is None else frame.time, pixels)


def _promised_seconds(container: av.container.InputContainer) -> float:
    """The length in the header, for the two formats that FFmpeg lets end early without an error."""
    video = container.streams.video[0]
    if container.format.name == "avi":
        return float(video.frames * (video.time_base or 0))
    return (container.duration or 0) / av.time_base if "matroska" in container.format.name else 0


@contextlib.contextmanager
def video_writer(
    path: Path, rate: float | None = None
) -> Iterator[Callable[[UInt8[np.ndarray, "height width 3"]], None]]:
    """Yield a function that appends an RGB picture to an H.264 video."""
    with replacing(path) as partial:
        try:
            container = av.open(str(partial.resolve()), "w")
            fps = Fraction(rate or DEFAULT_RATE).limit_denominator(1001)
            stream = container.add_stream("libx264", fps, {"preset": "veryfast", "crf": "20"})
        except ValueError as error:
            raise InputError(f"{path}: cannot hold H.264 video; use .mp4, .mkv or .mov") from error

        def write(picture: np.ndarray) -> None:
            # H.264's usual colour layout needs even sides.
            padding = ((0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0))
            picture = np.pad(picture, padding, mode="edge")
            if not stream.codec_context.is_open:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))

        with container:
            try:
                yield write
            finally:
                if stream.codec_context.is_open:
                    container.mux(stream.encode())
