"""The folder layouts that training footage comes in, each reduced to videos of labelled frames."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from jaxtyping import Float

from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.discovery import sequence_folders
from tcoot_jax.evaluation.sequences import read_sequences
from tcoot_jax.io.images import list_images
from tcoot_jax.io.sources import frame_folder

HOLD_OUT_EVERY = 10
"""Footage without a validation split of its own gives one video in this many to it."""

Objects = dict[str, Float[np.ndarray, "4"]]
"""The boxes in a frame, by track."""


class LabelledFrame(NamedTuple):
    image: Path
    objects: Objects


Reader = Callable[[], Iterator[LabelledFrame | InputError]]


class Video(NamedTuple):
    """Labels are read only when `read` is called. It yields errors, so that it can carry on."""

    name: str
    split: str
    length: int
    folders: tuple[Path, ...]
    read: Reader


def find_videos(root: Path) -> list[Video]:
    """Recognise ILSVRC VID, LSOTB-TIR, GOT-10k, or OTB- or VOT-style folders."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    if (root / "Data/VID").is_dir():
        videos = _vid_tree(root / "Data/VID", root / "Annotations/VID")
    elif (root / "TrainingData").is_dir():
        videos = _vid_tree(root / "TrainingData", root / "Annotations")
    else:
        splits = [root / name for name in ("train", "val") if (root / name).is_dir()]
        folders = [folder for split in splits for folder in _sequences(split)] or _sequences(root)
        videos = [
            _video(
                folder.relative_to(root),
                frame_folder(folder),
                folder,
                partial(_read_sequence, folder),
            )
            for folder in folders
        ]
    if not videos:
        raise InputError(f"{root}: no videos in the VID, LSOTB-TIR, GOT-10k, OTB or VOT layout")
    if all(video.split == "train" for video in videos):
        held_out = slice(HOLD_OUT_EVERY - 1, None, HOLD_OUT_EVERY)
        videos[held_out] = [video._replace(split="validation") for video in videos[held_out]]
    return videos


def _video(name: Path, images: Path, labels: Path, read: Reader) -> Video:
    split = "validation" if name.parts[:1] == ("val",) else "train"
    length = len(list_images(images)) if images.is_dir() else 0
    return Video(name.as_posix(), split, length, (images, labels), read)


def _sequences(root: Path) -> list[Path]:
    """Folders of images without labels are among them, so that they are reported."""
    labelled = sequence_folders(root)
    others = (path for path in root.iterdir() if path.is_dir() and list_images(path))
    return labelled if labelled in ([], [root]) else sorted({*labelled, *others})


def _vid_tree(images: Path, labels: Path) -> list[Video]:
    """A video is a folder with no folders in it, in either tree. VID's test split has no labels."""
    names = {
        Path(folder).relative_to(tree)
        for tree in (images, labels)
        for folder, children, files in os.walk(tree, followlinks=True)
        if files and not children
    }
    return [
        _video(name, images / name, labels / name, partial(_read_vid, images / name, labels / name))
        for name in sorted(names)
        if name.parts[:1] != ("test",)
    ]


def _read_vid(images: Path, labels: Path) -> Iterator[LabelledFrame | InputError]:
    paths = list_images(images) if images.is_dir() else []
    for orphan in sorted(
        {path.stem for path in labels.glob("[!.]*.xml")} - {path.stem for path in paths}
    ):
        yield InputError(f"{labels / orphan}.xml: its image is missing")
    for image in paths:
        annotation = labels / f"{image.stem}.xml"
        try:
            yield LabelledFrame(image, _read_annotation(annotation))
        except (OSError, ElementTree.ParseError, ValueError) as error:
            yield InputError(f"{annotation}: bad annotation ({error})")


def _read_annotation(path: Path) -> Objects:
    objects = {}
    for position, element in enumerate(ElementTree.parse(path).iterfind("object")):
        left, top, right, bottom = (
            float(element.findtext(f"bndbox/{corner}", f"no {corner}"))
            for corner in ("xmin", "ymin", "xmax", "ymax")
        )
        box = np.array([left, top, right - left + 1, bottom - top + 1])
        if not (np.isfinite(box).all() and box[2:].min() > 0):
            raise ValueError(f"object {position} has an empty box")
        objects[element.findtext("trackid", str(position))] = box
    return objects


def _read_sequence(folder: Path) -> Iterator[LabelledFrame | InputError]:
    frames: defaultdict[Path, Objects] = defaultdict(dict)
    try:
        for sequence in read_sequences(folder):
            present = np.isfinite(sequence.boxes[:, 0])
            if (absence := folder / "absence.label").exists():  # GOT-10k labels hidden targets too
                present &= np.loadtxt(absence, ndmin=1)[-len(present) :] == 0
            for number in np.flatnonzero(present):
                frames[sequence.images[number]][sequence.name] = sequence.boxes[number]
    except ValueError as error:
        yield error if isinstance(error, InputError) else InputError(f"{absence}: {error}")
    yield from (LabelledFrame(*item) for item in frames.items())
