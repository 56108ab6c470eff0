"""Output files that appear under their name only when they are whole."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path


def partial_path(path: Path) -> Path:
    """Where a file is written; it keeps its suffix, from which writers take the format."""
    return path.with_name(f"{path.stem}.partial{path.suffix}")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` on success and is left as it is otherwise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    yield partial_path(path)
    partial_path(path).replace(path)


def write_json(path: Path, content: object, indent: int | None = 2) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=indent) + "\n")
