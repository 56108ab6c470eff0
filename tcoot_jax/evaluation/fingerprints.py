"""Digests of all that a result depends on, so that it is reused only when none has changed."""

import functools
import hashlib
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

import tcoot_jax
from tcoot_jax.evaluation.sequences import Sequence
from tcoot_jax.ops.frames import as_frame
from tcoot_jax.runtime.blueprint import fingerprint
from tcoot_jax.trackers.protocol import Tracker

TRACKING_CODE = ("*.py", "ops/*.py", "trackers/**/*.py", "runtime/*.py", "io/*.py")
PROTOCOL_CODE = ("evaluation/protocols/*.py", "evaluation/metrics.py", "evaluation/running.py")


def digest(parts: Iterable[bytes | str]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return hashed.hexdigest()[:32]


@functools.cache
def code_digest() -> str:
    """The source itself, as a version number stands still while a clone is edited."""
    root = Path(tcoot_jax.__file__).parent
    patterns = (*TRACKING_CODE, *PROTOCOL_CODE)
    return digest(file.read_bytes() for each in patterns for file in sorted(root.glob(each)))


def sequence_digest(sequence: Sequence) -> str:
    """Its labels, and the name, size and time of each file of frames."""
    stamps = list(map(_stamp, sequence.files))
    labels = [column.tobytes() for column in sequence.labels if column is not None]
    return digest([ascii((sequence.first_pixel, sequence.skipped, stamps)), *labels])


def tracker_digest(tracker: Tracker) -> str:
    """Its options and weights, the code that runs it, and JAX's version and device."""
    modules = sorted(
        {kind.__module__ for kind in _node_types(jax.tree.structure(tracker))} - {"builtins"}
    )
    own = [name for name in modules if name.partition(".")[0] != tcoot_jax.__name__]
    files = (getattr(sys.modules.get(name), "__file__", None) for name in own)
    return digest(
        [
            code_digest(),
            jax.__version__,
            jax.default_backend(),
            fingerprint(tracker),
            *(Path(file).read_bytes() for file in files if file and Path(file).is_file()),
            *([_program(tracker)] if own else []),
        ]
    )


def _stamp(file: Path) -> tuple[str, int, int] | None:
    try:
        status = file.stat()
    except OSError:  # such as a broken link, which is reported when its frame is read
        return None
    return file.name, status.st_size, status.st_mtime_ns


def _node_types(structure: Any) -> Iterator[type]:
    if node := structure.node_data():
        yield node[0]
    for child in structure.children():
        yield from _node_types(child)


def _program(tracker: Tracker) -> str:
    """What a user's tracker computes, which covers helpers in other files, and notebooks."""

    def both(tracker: Tracker, pixels: Any, box: Any) -> Any:
        frame = as_frame(pixels)
        return tracker.step(tracker.init(frame, box, jax.random.key(0)), frame)

    pixels, box = np.zeros((512, 640, 3), np.uint8), np.zeros(4, np.float32)
    return "".join(jax.jit(both).lower(tracker, pixels[..., :n], box).as_text() for n in (1, 3))
