"""Output files that appear under their name only when they are whole."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path


def partial_path(path: Path) -> Path:
    """Where a file is written; it keeps its suffix, from which writers take the format."""
    path = path.resolve() if path.is_symlink() else path
    return path.parent / f"{path.stem}.partial{path.suffix}"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` on success and is left as it is otherwise."""
    if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
        yield path
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    yield partial_path(path)
    partial_path(path).replace(path.resolve())


def write_json(path: Path, content: object, indent: int | None = 2) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=indent) + "\n")
