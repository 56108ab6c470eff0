"""The prepared data set's format: one record for each box, and an index of the tracks."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow_datasets as tfds
from jaxtyping import Int

from tcoot_jax.errors import InputError

FORMAT_VERSION = 1
NAME = "siamfc_crops"
MANIFEST = "manifest.json"

STORED_EXEMPLAR = 176
STORED_SEARCH = 320
"""Sides of the two crops. At the scale where the exemplar is 127, they leave room to warp."""


def features() -> tfds.features.FeaturesDict:
    """Both crops are centred on the target.

    In their pixels, `size` is the target's (w, h), and `bounds` are the source image's top-left and
    bottom-right corners, measured from the centre. Beyond those lies the image's mean colour.
    """
    return tfds.features.FeaturesDict(
        {
            "exemplar": tfds.features.Image(encoding_format="jpeg"),
            "search": tfds.features.Image(encoding_format="jpeg"),
            "size": tfds.features.Tensor(shape=(2,), dtype=np.float32),
            "bounds": tfds.features.Tensor(shape=(4,), dtype=np.float32),
            "box": tfds.features.Tensor(shape=(4,), dtype=np.float32, doc="in the source frame"),
            "video": tfds.features.Text(),
            "track": tfds.features.Text(),
            "frame": tfds.features.Text(),
        }
    )


class Index(NamedTuple):
    """Which records form a track, and which tracks a video, as nested ranges.

    Attributes:
        records: Record numbers, track after track, each in the order of its frames.
        track_starts: Where each track begins in `records`, and where the last ends.
        video_starts: Where each video's tracks begin in `track_starts`, and where the last end.
    """

    records: Int[np.ndarray, "records"]
    track_starts: Int[np.ndarray, "tracks+1"]
    video_starts: Int[np.ndarray, "videos+1"]

    @staticmethod
    def path(folder: Path, split: str) -> Path:
        return folder / f"tracks-{split}.npz"

    @classmethod
    def load(cls, folder: Path, split: str) -> "Index":
        with np.load(cls.path(folder, split)) as arrays:
            return cls(**arrays)


def read_manifest(folder: Path) -> dict[str, Any]:
    """The description of a finished data set."""
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder}: not a prepared data set; make one with `python -m train.prepare`"
        )
    manifest = json.loads((folder / MANIFEST).read_text())
    if manifest["format_version"] != FORMAT_VERSION:
        raise InputError(
            f"{folder}: data format {manifest['format_version']} needs a newer tcoot-jax"
        )
    if "records" not in manifest:
        raise InputError(f"{folder}: unfinished; run the same `python -m train.prepare` again")
    return manifest
