"""The output folder: results that are kept as they finish, with a record of what made them."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.fingerprints import digest
from tcoot_jax.evaluation.protocols.base import Protocol, Run
from tcoot_jax.evaluation.results import confidence_file, numbered_files, read_runs, result_texts
from tcoot_jax.evaluation.sequences import Sequence
from tcoot_jax.io.atomic import replacing, write_json

FORMAT_VERSION = 1
RECORDS = ".records"
RESERVED = ("plots", "summary.json", "report.html", "table.csv", "table.tex", "sequences.csv")


def file_name(text: str) -> str:
    """Escape what a file system would refuse or take for a path."""
    unsafe = r"[^\w.=,+ -]|^\.|[. ]$" + "|^." * (text.casefold() in RESERVED)
    return re.sub(unsafe, lambda found: f"%{ord(found[0]):02X}", text)


def check_report_free(out: Path) -> None:
    """Refuse to replace a user's files. Our summary, which is written first, marks the rest."""
    paths = (out / name for name in RESERVED)
    taken = [path for path in paths if path.is_file() or any(path.glob("*"))]
    if taken and "tcoot_jax" not in read_record(out / "summary.json", version=None):
        raise InputError(
            f"{taken[0]}: was not written by an evaluation, and the report needs its name;"
            " choose another folder"
        )


class Store:
    """One tracker's folder, under one protocol.

    A record is written after a sequence's files. It holds the digests of the tracker, the sequence
    and those files, so a result that is unfinished, edited or out of date is never reused.
    """

    def __init__(self, folder: Path, protocol: Protocol) -> None:
        self.folder, self._protocol = folder, protocol
        self._manifest = folder / RECORDS / f"{protocol.kept_as}.json"
        self.about = read_record(self._manifest)

    @classmethod
    def all_in(cls, out: Path, protocol: Protocol) -> Iterator["Store"]:
        stores = (cls(records.parent, protocol) for records in sorted(out.glob(f"*/{RECORDS}")))
        return (store for store in stores if store.about)

    def check_free(self) -> None:
        if any(self.folder.glob("*")) and not (self.folder / RECORDS).is_dir():
            raise InputError(
                f"{self.folder}: holds files that were not written here by an evaluation;"
                " choose another folder"
            )

    def claim(self, about: Mapping[str, Any], write: bool = True) -> None:
        """Say which tracker the folder is for. `about` has its `label` and its `digest`.

        Of several processes that share the folder, one is to `write` this.
        """
        self.about = {"format_version": FORMAT_VERSION, **about}
        if write:
            write_json(self._manifest, self.about)

    def load(self, sequence: Sequence, fingerprint: str) -> list[Run] | None:
        """The stored runs, if this tracker made them from this sequence."""
        record = read_record(self._record(sequence))
        with contextlib.suppress(OSError, InputError, KeyError):
            if (record["tracker"], record["sequence"]) == (self.about["digest"], fingerprint):
                files = [self.folder / name for name in record["files"]]
                if digest(file.read_bytes() for file in files) == record["content"]:
                    boxes = [file for file in files if file.suffix == ".txt"]
                    return read_runs(boxes, sequence, self._protocol)
        return None

    def is_outdated(self, sequence: Sequence) -> bool:
        """Whether an interrupted run has left an earlier tracker's result among its own."""
        record = read_record(self._record(sequence))
        return bool(record) and record.get("tracker") != self.about.get("digest")

    def save(self, sequence: Sequence, fingerprint: str, runs: list[Run]) -> None:
        for older in numbered_files(self.folder / self._protocol.kept_as / sequence.name):
            older.unlink()
            confidence_file(older).unlink(missing_ok=True)
        texts = dict(result_texts(sequence, runs, self._protocol))
        for path, text in texts.items():
            with replacing(self.folder / path) as partial:
                partial.write_bytes(text.encode())
        record = {
            "format_version": FORMAT_VERSION,
            "tracker": self.about["digest"],
            "sequence": fingerprint,
            "files": [path.as_posix() for path in texts],
            "content": digest(texts.values()),
        }
        write_json(self._record(sequence), record)

    def _record(self, sequence: Sequence) -> Path:
        return self._manifest.with_suffix("") / f"{sequence.name}.json"


def read_record(path: Path, version: int | None = FORMAT_VERSION) -> dict[str, Any]:
    """A record that is missing, damaged or of another version vouches for nothing."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        content = json.loads(path.read_bytes())
        if content["format_version"] == version or version is None:
            return content
    return {}
