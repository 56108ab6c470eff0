"""Writing footage in the layouts that the product reads."""

import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

ROOT = Path(__file__).parent.parent


def write_frames(folder, frames, pattern="{:04d}.png", first=1):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames, first):
        Image.fromarray(frame).save(folder / pattern.format(number))
    return folder


def write_video(path, frames, codec="ffv1", stored="gray", times=None, prepare=None, **options):
    """Frames at 25 a second, or at `times` in milliseconds. `options` are the container's."""
    given = "rgb24" if frames[0].ndim == 3 else stored if stored.startswith("gray") else "gray"
    with av.open(str(path), "w", options=options) as container:
        height, width = frames[0].shape[:2]
        stream = container.add_stream(codec, 25, width=width, height=height, pix_fmt=stored)
        stream.codec_context.time_base = Fraction(1, 1000 if times else 25)
        if prepare:
            prepare(stream)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format=given)
            frame.pts = times[number] if times else number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_otb(folder, frames, boxes):
    write_frames(folder / "img", frames)
    np.savetxt(folder / "groundtruth_rect.txt", np.add(boxes, [1, 1, 0, 0]), "%.3f", ",")
    return folder


def write_vid(root, name, frames, objects):
    """One ILSVRC VID snippet; `objects` holds a {track: box} for each frame."""
    write_frames(root / "Data/VID" / name, frames, "{:06d}.JPEG", first=0)
    labels = root / "Annotations/VID" / name
    labels.mkdir(parents=True)
    for number, boxes in enumerate(objects):
        elements = "".join(
            f"<object><trackid>{track}</trackid><bndbox><xmax>{x + w - 1}</xmax><xmin>{x}</xmin>"
            f"<ymax>{y + h - 1}</ymax><ymin>{y}</ymin></bndbox></object>"
            for track, (x, y, w, h) in boxes.items()
        )
        (labels / f"{number:06d}.xml").write_text(f"<annotation>{elements}</annotation>")


def command(*arguments):
    return [sys.executable, *map(str, arguments)]


def python(*arguments, **options):
    """Run Python in the project's root, and return the finished process."""
    return subprocess.run(
        command(*arguments), **{"cwd": ROOT, "capture_output": True, "text": True, **options}
    )
