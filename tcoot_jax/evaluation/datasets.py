"""Benchmarks and users' folders of sequences, read as they were downloaded."""

import collections
import collections.abc
import dataclasses
import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.attributes import measured, read_listing
from tcoot_jax.evaluation.benchmarks import BENCHMARKS, Benchmark, canonical, recognise
from tcoot_jax.evaluation.discovery import SPLITS, evaluated_split, find_entries
from tcoot_jax.evaluation.rules import Rules, rules_named
from tcoot_jax.evaluation.sequences import (
    Sequence,
    folder_name,
)


@dataclasses.dataclass(frozen=True)
class Dataset(collections.abc.Sequence[Sequence]):
    """A list of sequences, and what is known about them as a whole.

    Attributes:
        name: The benchmark's, or else the folder's.
        failed: Why each sequence that could not be read was left out.
        missing: Those that the benchmark lists, and that are not here or were not chosen.
    """

    name: str
    sequences: tuple[Sequence, ...]
    rules: Rules
    benchmark: Benchmark | None = None
    failed: Mapping[str, str] = dataclasses.field(default_factory=dict)
    missing: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.sequences)

    def __getitem__(self, key: Any) -> Any:
        """A sequence by its position or name, or a slice as a data set."""
        if isinstance(key, str):
            return {sequence.name: sequence for sequence in self.sequences}[key]
        if isinstance(key, slice):
            return self.select(sequence.name for sequence in self.sequences[key])
        return self.sequences[key]

    def __repr__(self) -> str:
        return f"<Dataset {self.title}>"

    @property
    def whole_size(self) -> int:
        """The number of targets that the whole would have."""
        listed = len(self) + len(self.failed) + len(self.missing)
        sizes = self.benchmark.sizes if self.benchmark else ()
        return listed if listed in sizes else max([listed, *sizes[:1]])

    @property
    def partial(self) -> bool:
        return len(self) - len(self.strangers) < self.whole_size

    @property
    def strangers(self) -> list[str]:
        """The sequences that are not the benchmark's own."""
        return [each.name for each in self if self.benchmark and not self.benchmark.has(each.name)]

    @property
    def title(self) -> str:
        others = len(self.strangers)
        count = f"partial: {len(self) - others} of {self.whole_size}" if self.partial else len(self)
        plural = "s" * (self.whole_size != 1)
        return f"{self.name} ({count} sequence{plural}{f', and {others} not in it' * bool(others)})"

    def with_frames(self) -> "Dataset":
        """A toolkit has all the labels, however few of the sequences were downloaded beside it."""
        absent = {each.name for each in self if each.layout == "labels" and not each.files}
        if len(absent) == len(self) > 0:
            raise InputError(
                f"{self.name}: there are labels, but no frames; in a folder of frames, call the"
                " labels groundtruth.txt"
            )
        return self._keeping(lambda name: name not in absent)

    def select(self, names: str | Iterable[str]) -> "Dataset":
        """Keep the named sequences, or those of a benchmark within this one, such as OTB-2013."""
        names = [names] if isinstance(names, str) else list(names)
        inner = {each.name.casefold(): each for each in BENCHMARKS}
        if len(names) == 1 and (benchmark := inner.get(names[0].casefold())):
            chosen = self._keeping(benchmark.has)
            return dataclasses.replace(chosen, name=benchmark.name, benchmark=benchmark, missing=())
        known, wanted = set(map(canonical, self._names)), set(map(canonical, names))
        if unknown := [name for name in names if canonical(name) not in known]:
            raise InputError(f"{self.name} has no sequence named {', '.join(unknown)}")
        return self._keeping(lambda name: canonical(name) in wanted)

    @property
    def _names(self) -> list[str]:
        return [*(sequence.name for sequence in self), *self.failed]

    def _keeping(self, wanted: Callable[[str], bool]) -> "Dataset":
        return dataclasses.replace(
            self,
            sequences=tuple(sequence for sequence in self if wanted(sequence.name)),
            failed={name: why for name, why in self.failed.items() if wanted(name)},
            missing=(*self.missing, *itertools.filterfalse(wanted, self._names)),
        )


def load_dataset(
    path: str | os.PathLike[str],
    *,
    rules: str | None = None,
    attributes: str | os.PathLike[str] | None = None,
    strict: bool = True,
) -> Dataset:
    """Read a benchmark, a folder of your own sequences, or the folder of a single one.

    Args:
        path: The folder. Frames are listed but not read, and scoring needs none.
        rules: A name in `RULES`. By default, those of the benchmark's own toolkit.
        attributes: A table of each sequence's attributes, or a toolkit's `att` folder.
        strict: Whether a bad sequence is an error. If not, it is listed in `Dataset.failed`.
    """
    root = Path(path)
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    chosen = rules_named(rules) if rules else None
    split = evaluated_split(root)
    entries, missing = find_entries(split, root)
    if not entries:
        raise InputError(f"{root}: no folder here has a groundtruth_rect.txt or a groundtruth.txt")

    sequences, failed = [], {}
    for entry in entries:
        try:
            sequences += entry.read(not chosen or chosen.late_starts)
        except (InputError, OSError) as error:
            failed[entry.name] = str(error)
    if failed and (strict or not sequences):
        raise InputError("; ".join(failed.values()))
    names = collections.Counter(canonical(sequence.name) for sequence in sequences)
    if twice := [sequence.name for sequence in sequences if names[canonical(sequence.name)] > 1]:
        raise InputError(f"{root}: holds two sequences named {twice[0]}; name a folder within it")

    benchmark = recognise([(sequence.name, sequence.layout) for sequence in sequences])
    name = benchmark.name if benchmark else folder_name(root)
    if folder_name(split) in SPLITS and name != folder_name(split):
        name = f"{name} {folder_name(split)}"
    listing = Path(attributes) if attributes else _attribute_listing(root, entries[0].place)
    sequences = _with_attributes(sequences, listing, benchmark)
    chosen = chosen or rules_named(benchmark.rules if benchmark else "plain")
    return Dataset(name, tuple(sequences), chosen, benchmark, failed, missing)


def _attribute_listing(root: Path, first: Path) -> Path | None:
    folders = [root, *first.resolve().parents[: 2 if first.is_file() else 1]]
    paths = [folder / "attributes.csv" for folder in folders]
    return next((path for path in [*paths, first.parent / "att"] if path.exists()), None)


def _with_attributes(
    sequences: list[Sequence], path: Path | None, benchmark: Benchmark | None
) -> list[Sequence]:
    if path:
        listing = read_listing(path, benchmark.attributes.split() if benchmark else ())
        if not any(canonical(sequence.name) in listing for sequence in sequences):
            raise InputError(f"{path}: gives the attributes of none of these sequences")
    elif any(sequence.attributes for sequence in sequences):
        return sequences
    else:
        listing = {canonical(each.name): measured(each) for each in sequences if not each.withheld}

    def listed(sequence: Sequence) -> Sequence:
        names = listing.get(canonical(sequence.name), ())
        whole = dict.fromkeys(names, np.ones(len(sequence), bool))
        return dataclasses.replace(sequence, attributes={**sequence.attributes, **whole})

    return list(map(listed, sequences))
