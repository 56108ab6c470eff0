"""Benchmarks in the OTB and VOT layouts, read as they were downloaded."""

import dataclasses
from pathlib import Path

import numpy as np
from jaxtyping import Float
from natsort import natsorted

from tcoot_jax.errors import InputError
from tcoot_jax.io.images import list_images
from tcoot_jax.io.labels import read_boxes
from tcoot_jax.io.sources import Source, frame_folder, from_images

OTB_LABELLED_FRAMES = {
    "David": slice(299, 770),
    "Diving": slice(215),
    "Football1": slice(74),
    "Freeman3": slice(460),
    "Freeman4": slice(283),
}
"""OTB sequences that come with more images than labels."""

OTB_SKIPPED_FRAMES = {("Tiger1", 354): 5}
"""By name and length: labelled frames that the OTB toolkit starts after."""


@dataclasses.dataclass(frozen=True)
class Sequence:
    """One target of a benchmark.

    Attributes:
        name: The folder's name, with `-1` or `-2` where it has two targets.
        images: A file for each label.
        boxes: The labels in our convention, with NaN where the target is absent.
        first_pixel: What the benchmark's own files call the first row and column.
    """

    name: str
    images: tuple[Path, ...]
    boxes: Float[np.ndarray, "frames 4"]
    first_pixel: int

    @property
    def source(self) -> Source:
        return from_images(self.name, self.images)


def load_dataset(path: str | Path) -> list[Sequence]:
    """Read a folder of sequences, or the folder of a single one."""
    root = Path(path)
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    sequences = [each for folder in sequence_folders(root) for each in read_sequences(folder)]
    if not sequences:
        raise InputError(f"{root}: no folder here has a groundtruth_rect.txt or a groundtruth.txt")
    return sequences


def sequence_folders(root: Path) -> list[Path]:
    """The sequences' folders in `root`, or `root` itself if it is one."""
    folders = [root] if _label_files(root) else natsorted(root.iterdir())
    return [folder for folder in folders if _label_files(folder) or frame_folder(folder) != folder]


def read_sequences(folder: Path) -> list[Sequence]:
    """The targets of one folder."""
    name, files = folder.resolve().name, _label_files(folder)
    if not files:
        raise InputError(f"{folder}: no groundtruth_rect.txt or groundtruth.txt")
    first_pixel = int(files[0].name != "groundtruth.txt")
    labels = [boxes for file in files if len(boxes := read_boxes(file, first_pixel))]
    if not labels:
        raise InputError(f"{files[0]}: no boxes")
    sequences = []
    for number, boxes in enumerate(labels, 1):
        images = list_images(frame_folder(folder))
        if len(images) != len(boxes) and name in OTB_LABELLED_FRAMES:
            images = images[OTB_LABELLED_FRAMES[name]]
        if name == "Board" and len(boxes) == len(images) + 1 and np.isnan(boxes[-1]).all():
            boxes = boxes[:-1]
        if len(images) != len(boxes):
            raise InputError(f"{folder}: {len(images)} frames but {len(boxes)} labels")
        present = np.flatnonzero(np.isfinite(boxes[:, 0]))
        if not len(present):
            raise InputError(f"{folder}: the target is absent from every frame")
        start = max(present[0], OTB_SKIPPED_FRAMES.get((name, len(boxes)), 0))
        label = name if len(labels) == 1 else f"{name}-{number}"
        sequences.append(Sequence(label, tuple(images[start:]), boxes[start:], first_pixel))
    return sequences


def _label_files(folder: Path) -> list[Path]:
    patterns = ("groundtruth_rect.txt", "groundtruth_rect.[0-9].txt", "groundtruth.txt")
    return next((files for pattern in patterns if (files := sorted(folder.glob(pattern)))), [])
