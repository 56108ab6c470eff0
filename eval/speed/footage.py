"""Made-up footage that no tracker was tuned on: two textured targets over a panning landscape."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from jaxtyping import Float, Shaped
from PIL import Image

FORMATS = {"grey": (256, 320), "16-bit": (512, 640), "colour": (1080, 1920)}
"""Their rows and columns."""
TARGETS = ("small", "large")
DISTINCT = 24
LENGTH = 600
"""The files play the distinct frames there and back, until there are this many."""


class Footage(NamedTuple):
    """One format's files, with one of its two targets."""

    folder: Path
    target: str

    @property
    def frames(self) -> Shaped[np.ndarray, "distinct rows columns *channels"]:
        return np.load(self.folder / "frames.npy")

    @property
    def boxes(self) -> Float[np.ndarray, "distinct 4"]:
        return np.load(self.folder / "boxes.npy")[:, TARGETS.index(self.target)]

    @property
    def video(self) -> Path:
        return self.folder / "video.mkv"

    def as_dataset(self, root: Path, sequences: int, length: int) -> list[Path]:
        """Lay out so many copies as a benchmark, in links to the image files."""
        images = sorted((self.folder / "images").iterdir())
        folders = [root / f"copy{number}" for number in range(sequences)]
        order = list(there_and_back(length))
        for folder in folders:
            folder.mkdir(parents=True)
            np.savetxt(folder / "groundtruth.txt", self.boxes[order], "%.1f", ",")
            for number, index in enumerate(order):
                (folder / f"{number:04}{images[index].suffix}").hardlink_to(images[index])
        return folders


def there_and_back(length: int, distinct: int = DISTINCT) -> Iterator[int]:
    return itertools.islice(
        itertools.cycle([*range(distinct), *range(distinct - 2, 0, -1)]), length
    )


def write(name: str, folder: Path) -> None:
    """Store a format as an array, as JPEG or 16-bit PNG images, and as H.264 or FFV1 video."""
    frames, boxes = _render(*FORMATS[name], channels=3 if name == "colour" else 1)
    frames = (
        (7000 + 2000 * frames).astype(np.uint16)
        if name == "16-bit"
        else (255 * frames).astype(np.uint8)
    )
    (folder / "images").mkdir(parents=True)
    np.save(folder / "frames.npy", frames)
    np.save(folder / "boxes.npy", boxes)
    suffix = "png" if name == "16-bit" else "jpg"
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / "images" / f"{number:04}.{suffix}", quality=90)

    given = {"grey": "gray", "16-bit": "gray16le", "colour": "rgb24"}[name]
    codec, stored = ("libx264", "yuv420p") if name == "colour" else ("ffv1", given)
    pictures = [av.VideoFrame.from_ndarray(each, given).reformat(format=stored) for each in frames]
    with av.open(str(folder / "video.mkv"), "w") as container:
        rows, columns = FORMATS[name]
        options = {"preset": "veryfast"} if name == "colour" else {}
        stream = container.add_stream(
            codec, 25, options, width=columns, height=rows, pix_fmt=stored
        )
        assert isinstance(stream, av.VideoStream)
        for number, index in enumerate(there_and_back(LENGTH)):
            pictures[index].pts = number
            container.mux(stream.encode(pictures[index]))
        container.mux(stream.encode())


def _render(rows: int, columns: int, channels: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)

    def texture(height: int, width: int) -> Float[np.ndarray, "height width channels"]:
        """Noise whose spectrum falls as a photograph's does."""
        frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) + 2 / width
        spectra = np.fft.rfft2(random.normal(size=(channels + 1, height, width))) / frequency**1.3
        shared, *own = np.fft.irfft2(spectra, (height, width))
        mixed = np.stack([shared + each / 2 for each in own], axis=-1)
        return np.clip(0.5 + 0.18 * mixed / mixed.std(), 0, 1).astype(np.float32)

    landscape = 0.7 * texture(rows, columns + DISTINCT)
    sprites = [0.3 + 0.7 * texture(*size) for size in ((16, 20), (rows // 3, rows // 4))]
    frames = np.stack([landscape[:, step : step + columns] for step in range(DISTINCT)])
    boxes = np.zeros((DISTINCT, len(sprites), 4), np.float32)
    for step, (number, sprite) in itertools.product(range(DISTINCT), enumerate(sprites)):
        height, width, _ = sprite.shape
        left = round(columns * (0.1 + 0.3 * number) + step * width / 20)
        top = round(rows * 0.3 + height / 4 * np.sin(step / 5))
        frames[step, top : top + height, left : left + width] = sprite
        boxes[step, number] = left, top, width, height
    return frames.squeeze(), boxes
