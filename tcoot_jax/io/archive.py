"""Files of saved state: MessagePack with arrays, a version and a checksum. Nothing is pickled."""

import os
import zlib
from pathlib import Path
from typing import Any

from flax.serialization import msgpack_restore, msgpack_serialize

from tcoot_jax.errors import InputError
from tcoot_jax.io.atomic import replacing

VERSION = 2


def write_archive(path: Path, kind: str, content: dict[str, Any]) -> None:
    """Write a heading line, then `content`: dicts, lists, numbers, text and arrays."""
    body = msgpack_serialize(content)
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(f"tcoot-jax {kind} {VERSION} {zlib.crc32(body):08x}\n".encode())
        file.write(body)
        file.flush()
        if partial.is_file():
            os.fsync(file.fileno())


def read_archive(path: Path, kind: str) -> dict[str, Any]:
    if not path.exists():
        raise InputError(f"{path}: no such file")
    with path.open("rb") as file:
        heading = file.readline(100).decode("ascii", "replace").split()
        if len(heading) < 3 or heading[:2] != ["tcoot-jax", kind]:
            raise InputError(f"{path}: not a {kind} file of tcoot-jax")
        if heading[2] != str(VERSION):
            raise InputError(f"{path}: format {heading[2]}, but this version reads only {VERSION}")
        body = file.read()
    if heading[3:] != [f"{zlib.crc32(body):08x}"]:
        raise InputError(f"{path}: damaged or cut short")
    return msgpack_restore(body)
