"""Where in a download its sequences lie."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from natsort import natsorted

from tcoot_jax.evaluation.sequences import (
    Sequence,
    folder_name,
    label_files,
    read_sequence,
    read_sequences,
    video_named_like,
)
from tcoot_jax.io.images import SUFFIXES
from tcoot_jax.io.labels import read_text
from tcoot_jax.io.sources import frame_folder

LABEL_FOLDERS = ("anno", "annos", "tiranno", "groundtruth")
FRAME_FOLDERS = ("sequences", "tirsequences", ".")
"""Where toolkits keep a label file for each sequence, and where they keep its frames."""

SPLITS = ("test", "test-dev", "val", "train")
LISTS = ("list.txt", "testing_set.txt")
DEPTH = 3
"""How far below the given folder a sequence may lie."""


def sequence_folders(root: Path) -> list[Path]:
    """The sequences' folders in `root`, or `root` itself if it is one."""
    if label_files(root)[0]:
        return [root]
    return [
        folder
        for folder in _folders(root)
        if label_files(folder)[0] or frame_folder(folder) != folder
    ]


class Entry(NamedTuple):
    """A sequence's folder or label file, and how to read it, given the rule on late starts."""

    name: str
    place: Path
    read: Callable[[bool], list[Sequence]]


def evaluated_split(root: Path) -> Path:
    """Of a download with several splits, the one that is evaluated on."""
    splits = [root / name for name in SPLITS if (root / name).is_dir()]
    splits = [split for split in splits if not label_files(split)[0]]  # a sequence named `train`
    labelled = [split for split in splits if not any(split.glob("GOT-10k_Test*"))]
    return next(iter(labelled or splits), root) if not sequence_folders(root) else root


def find_entries(split: Path, root: Path) -> tuple[list[Entry], tuple[str, ...]]:
    """The sequences to read, by the benchmark's own list if it has one; and those it lacks."""
    entries = list(_entries(split))
    folders = [root, *(entry.place.parent for entry in entries[:1] if entry.place != root)]
    for file in (folder / name for folder in folders for name in LISTS):
        if file.is_file():
            names = dict.fromkeys(filter(None, map(str.strip, read_text(file).splitlines())))
            if kept := [entry for entry in entries if entry.name in names]:
                here = {entry.name for entry in kept}
                return kept, tuple(name for name in names if name not in here)
    return entries, ()


def _entries(root: Path) -> Iterator[Entry]:
    folders = [root / name for name in LABEL_FOLDERS if _flat_labels(root / name)]
    if not folders:
        nested = list(_nested(root, DEPTH))
        yield from (
            Entry(folder_name(each), each, partial(read_sequences, each)) for each in nested
        )
        folders = [] if nested else [root]
    for file in _flat_labels(folders[0]) if folders else ():
        yield Entry(file.stem, file, partial(_read_flat, file))


def _nested(folder: Path, depth: int) -> Iterator[Path]:
    """Sequences lie side by side, or in a folder for each class or archive."""
    found = sequence_folders(folder)
    yield from found
    for other in [] if found == [folder] else _folders(folder):
        if other in found:
            continue
        if found and _holds_frames(other):  # its labels are missing, which is to be reported
            yield other
        elif depth > 1:
            yield from _nested(other, depth - 1)


def _holds_frames(folder: Path) -> bool:
    return any(path.stem.isdigit() and path.suffix.lower() in SUFFIXES for path in folder.glob("*"))


def _folders(root: Path) -> list[Path]:
    paths = (path for path in root.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return natsorted(path for path in paths if path.is_dir())


def _flat_labels(folder: Path) -> list[Path]:
    files = [] if label_files(folder)[0] else folder.glob("[!.]*.txt")
    return natsorted(file for file in files if file.name.lower() not in (*LISTS, "readme.txt"))


def _read_flat(file: Path, late_starts: bool) -> list[Sequence]:
    """A label file beside a video of the same name, or a toolkit's, whose frames may be near."""
    if video_named_like(file):
        return [read_sequence(file.stem, file, "plain", file.parent)]
    base = file.resolve().parent.parent
    # OTB's two targets share a folder, and LaSOT has a folder for each class.
    stem = re.sub(r"[-._]\d+$", "", file.stem)
    names = (file.stem, f"{stem}/{file.stem}", stem)
    candidates = (base / frames / name for frames in FRAME_FOLDERS for name in names)
    folder = next((each for each in candidates if each.is_dir()), None)
    return [read_sequence(file.stem, file, "labels", folder, late_starts)]
