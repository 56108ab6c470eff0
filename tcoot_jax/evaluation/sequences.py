"""One labelled sequence, read from a folder in any benchmark's layout."""

import dataclasses
import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float

from tcoot_jax.errors import InputError
from tcoot_jax.io.images import MOST_STRAYS, list_images
from tcoot_jax.io.labels import Regions, read_regions, read_text, read_values
from tcoot_jax.io.sources import Picture, Source, frame_folder, from_images, open_source

LABEL_FILES = {
    "groundtruth_rect.txt": "otb",
    "groundtruth_rect.[0-9].txt": "otb",
    "groundtruth.txt": "plain",
    "groundtruth.csv": "plain",
    "IR_label.json": "anti-uav",
    "infrared.json": "anti-uav",
}
MARKER_FILES = {
    "meta_info.ini cover.label absence.label": "got10k",
    "full_occlusion.txt out_of_view.txt": "lasot",
    "sequence *.label *.tag": "vot",
}
"""What tells apart the benchmarks that all call their labels `groundtruth.txt`."""

ONE_BASED = ("otb", "lasot", "labels")
VIDEO_SUFFIXES = (".mp4", ".avi", ".mkv", ".mov", ".webm")

OTB_LABELLED_FRAMES = {
    "david": slice(299, 770),
    "diving": slice(215),
    "football1": slice(74),
    "freeman3": slice(460),
    "freeman4": slice(283),
}
"""OTB sequences that come with more images than labels."""

OTB_LATE_STARTS = {("tiger1", 354): 5}
"""By name and length: labelled frames that the OTB toolkit starts after."""


@dataclasses.dataclass(frozen=True, eq=False)
class Sequence:
    """One target of a benchmark, from the first frame that it is scored on.

    Attributes:
        name: The folder's name, with `-1` or `-2` where it has two targets.
        layout: A value of `LABEL_FILES` or `MARKER_FILES`, or "labels" for a toolkit's label file.
        labels: In our convention, with NaN where the target is absent.
        hidden: The frames that a file of flags marks as without the target.
        images: A file for each label, unless there is a video or there are only labels.
        skipped: The rows of the label file, and the frames of a video, before the first.
        attributes: For each that applies, the frames that have it.
        stated_size: The image's width and height, if a file gives them.
        withheld: Whether the benchmark keeps all labels but the first to itself.
    """

    name: str
    layout: str
    labels: Regions
    hidden: Bool[np.ndarray, "frames"]
    images: tuple[Path, ...] = ()
    video: Path | None = None
    skipped: int = 0
    attributes: Mapping[str, Bool[np.ndarray, "frames"]] = dataclasses.field(default_factory=dict)
    stated_size: tuple[int, int] | None = None
    withheld: bool = False

    def __len__(self) -> int:
        return len(self.boxes)

    def __repr__(self) -> str:
        return f"<Sequence {self.name}: {len(self)} frames>"

    @property
    def boxes(self) -> Float[np.ndarray, "frames 4"]:
        return self.labels.boxes

    @property
    def present(self) -> Bool[np.ndarray, "frames"]:
        return np.isfinite(self.boxes[:, 0])

    @property
    def first_pixel(self) -> int:
        """What the benchmark's own files call the first row and column."""
        return int(self.layout in ONE_BASED)

    @property
    def files(self) -> tuple[Path, ...]:
        """Those that hold the frames."""
        return (self.video,) if self.video else self.images

    @property
    def source(self) -> Source:
        if not self.files:
            raise InputError(f"{self.name}: there are labels, but no frames")
        if not self.video:
            return from_images(self.name, self.images)
        video, labelled = open_source(self.video), self.skipped + len(self)

        def read() -> Iterator[Picture]:
            """Only decoding a video tells its length for certain."""
            count = 0
            for count, picture in enumerate(video.read(), 1):
                if self.skipped < count <= labelled:
                    yield picture
            if count != labelled:
                raise InputError(f"{self.name}: {count} frames but {labelled} labels")

        return Source(self.name, len(self), read, video.rate)

    @functools.cached_property
    def image_size(self) -> tuple[int, int] | None:
        """Width and height, if anything tells them."""
        if self.stated_size or not self.files:
            return self.stated_size
        height, width, _ = self.source.first().pixels.shape
        return width, height


def label_files(folder: Path) -> tuple[list[Path], str]:
    """A folder's label files, if it has any, and its layout."""
    for pattern, layout in LABEL_FILES.items():
        if files := _matching(folder, pattern):
            if layout == "plain":
                marked = (kind for names, kind in MARKER_FILES.items() if _matching(folder, names))
                layout = next(marked, layout)
            return files, layout
    return [], "plain"


def read_sequences(folder: Path, late_starts: bool = True) -> list[Sequence]:
    """The targets of one folder."""
    name, (files, layout) = folder_name(folder), label_files(folder)
    if not files:
        raise InputError(f"{folder}: no groundtruth_rect.txt or groundtruth.txt")
    # One of Human4's two files is empty.
    names = {f"{name}-{file.suffixes[0][1:]}" if len(files) > 1 else name: file for file in files}
    filled = {name: file for name, file in names.items() if read_text(file).strip()} or names
    return [read_sequence(name, file, layout, folder, late_starts) for name, file in filled.items()]


def read_sequence(
    name: str, file: Path, layout: str, folder: Path | None, late_starts: bool = True
) -> Sequence:
    """Join a label file to the frames and flags in `folder`, and insist that they match."""
    labels = read_regions(file, int(layout in ONE_BASED))
    count = len(labels.boxes)
    if not count:
        raise InputError(f"{file}: no boxes")
    if labels.codes is not None and (labels.codes > 0).any():
        raise InputError(f"{file}: a row has a single number; expected x, y, w, h or four corners")
    images, video = _footage(folder, file, count) if folder else ([], None)
    if len(images) != count and layout in ("otb", "labels"):
        images = images[OTB_LABELLED_FRAMES.get(name.casefold(), slice(None))] or images
    if name == "Board" and count == len(images) + 1 and np.isnan(labels.boxes[-1]).all():
        labels, count = Regions(labels.boxes[:-1]), count - 1
    if withheld := name.startswith("GOT-10k_Test") and count == 1:
        layout, count = "got10k", len(images) or 1
        labels = Regions(np.vstack([labels.boxes, np.full((count - 1, 4), np.nan)]))
    if images and len(images) != count:
        raise InputError(f"{name}: {len(images)} frames but {count} labels in {file}")

    hidden = _hidden(file, count)
    labels.boxes[hidden] = np.nan
    present = np.flatnonzero(np.isfinite(labels.boxes[:, 0]))
    if not len(present):
        raise InputError(f"{file}: the target is absent from every frame")
    late = OTB_LATE_STARTS.get((name.casefold(), count), 0) if late_starts else 0
    start = int(present[present >= min(late, present[-1])][0])
    tags = _matching(file.parent, "*.label *.tag") if layout == "vot" else []
    return Sequence(
        name,
        layout,
        labels.rows(slice(start, None)),
        hidden[start:],
        tuple(images[start:]),
        video,
        start,
        {tag.stem: _flags(tag, count, padded=True)[start:] for tag in tags},
        _stated_size(file.parent),
        withheld,
    )


def folder_name(folder: Path) -> str:
    """The name that the user sees, even of `.` or of a link."""
    return folder.name if folder.name not in ("", "..") else folder.resolve().name


def video_named_like(labels: Path) -> Path | None:
    stem = labels.stem.removesuffix("_label")  # Anti-UAV's IR_label.json is of IR.mp4
    names = (stem + case(suffix) for suffix in VIDEO_SUFFIXES for case in (str.lower, str.upper))
    return next(filter(Path.is_file, map(labels.with_name, names)), None)


def _matching(folder: Path, patterns: str) -> list[Path]:
    """Plain names are looked up directly, as a folder may hold thousands of frames."""
    paths = (
        path
        for pattern in patterns.split()
        for path in (
            sorted(folder.glob(pattern)) if set("*[") & set(pattern) else [folder / pattern]
        )
    )
    return [path for path in paths if path.is_file() and not path.name.startswith(".")]


def _footage(folder: Path, labels: Path, count: int) -> tuple[list[Path], Path | None]:
    """A video named like the labels, or else the folder's images, or else its only video."""
    if video := video_named_like(labels):
        return [], video
    images = list_images(frame_folder(folder))
    if len(images) >= min(count, MOST_STRAYS + 1):
        return images, None
    # So few images, beside a video, are previews of it.
    videos = [path for path in folder.glob("[!.]*") if path.suffix.lower() in VIDEO_SUFFIXES]
    if len(videos) > 1:
        raise InputError(f"{folder}: {labels.name} could be of any of {len(videos)} videos")
    return ([], videos[0]) if videos else (images, None)


def _hidden(labels: Path, count: int) -> Bool[np.ndarray, "frames"]:
    folder, hidden = labels.parent, np.zeros(count, bool)
    if (cover := folder / "cover.label").exists():  # it grades what is visible, from 0 to 8
        return ~_flags(cover, count)
    names = ("absence.label", "full_occlusion.txt", "out_of_view.txt", f"absent/{labels.name}")
    for path in (folder / name for name in names):
        if path.exists():
            hidden |= _flags(path, count)
    return hidden


def _flags(path: Path, count: int, padded: bool = False) -> Bool[np.ndarray, "frames"]:
    """VOT's tag files are `padded`: they may stop after their last 1."""
    flags = read_values(path) > 0
    if len(flags) > count or (len(flags) < count and not padded):
        raise InputError(f"{path}: {len(flags)} flags but {count} labels")
    return np.pad(flags, (0, count - len(flags)))


def _stated_size(folder: Path) -> tuple[int, int] | None:
    for path in _matching(folder, "meta_info.ini"):
        if found := re.search(r"resolution:\s*\((\d+),\s*(\d+)\)", read_text(path)):
            return int(found[1]), int(found[2])
    return None
