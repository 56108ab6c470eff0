"""`score`: anyone's result files, beside ours."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.datasets import Dataset, load_dataset
from tcoot_jax.evaluation.fingerprints import code_digest, sequence_digest
from tcoot_jax.evaluation.protocols import protocol_for
from tcoot_jax.evaluation.protocols.base import Protocol
from tcoot_jax.evaluation.report import LeftOutWarning, Report
from tcoot_jax.evaluation.results import ResultFolder, Results
from tcoot_jax.evaluation.sequences import folder_name
from tcoot_jax.evaluation.store import Store

PathLike: TypeAlias = str | os.PathLike[str]


def score(
    results: PathLike | Iterable[PathLike] | Mapping[str, PathLike],
    dataset: Dataset | PathLike,
    *,
    protocol: str = "ope",
    eao_interval: tuple[int, int] | None = None,
    out: PathLike | None = None,
) -> Report:
    """Score result files. This needs the labels, but no frames.

    Args:
        results: Folders, each of one tracker's files or of such folders; or folders by label.
        dataset: From `load_dataset`, or its folder.
        protocol: The one that the results were made under. The rest is as for `evaluate`.
    """
    dataset = as_dataset(dataset)
    chosen = protocol_for(protocol, dataset, eao_interval)
    if isinstance(results, Mapping):
        folders = {label: Path(path) for label, path in results.items()}
    else:
        paths = [results] if isinstance(results, str | os.PathLike) else results
        found = [each for path in paths for each in _tracker_folders(Path(path), dataset, chosen)]
        folders = _labelled(found)
    scored = {label: _read(folder, dataset, chosen) for label, folder in folders.items()}
    return finish(dataset, chosen, scored, out)


def as_dataset(dataset: Dataset | PathLike) -> Dataset:
    if isinstance(dataset, str | os.PathLike):
        return load_dataset(dataset, strict=False)
    if not isinstance(dataset, Dataset):
        raise InputError(f"a data set is a folder or comes from load_dataset, not {dataset!r}")
    return dataset


def finish(
    dataset: Dataset, protocol: Protocol, results: dict[str, Results], out: PathLike | None
) -> Report:
    """Report on the results. With a folder, add the trackers that it already holds, and write."""
    if not results:
        raise InputError("there are no trackers to score")
    notes = []
    stores = list(Store.all_in(Path(out), protocol)) if out else []
    stores = [store for store in stores if store.about["label"] not in results]
    scored = [each for each in dataset if any(each.name in one.runs for one in results.values())]
    fingerprints = {each.name: sequence_digest(each) for each in scored} if stores else {}
    earlier = {}
    for store in stores:
        runs = {each.name: store.load(each, fingerprints[each.name]) for each in scored}
        kept = {name: each for name, each in runs.items() if each}
        if kept and len(kept) == len(scored) and store.about["code"] == code_digest():
            earlier[store.about["label"]] = Results(kept, about=_about(store), reused=len(kept))
        else:
            notes.append(
                f"{store.about['label']} is in this folder but not in the table, as it was run on"
                " other sequences or by other code."
            )
    report = Report(dataset, protocol, earlier | results, notes)
    if out:
        report.write(out)
    if report.failure:
        warnings.warn(report.failure, LeftOutWarning, stacklevel=3)
    return report


def _tracker_folders(path: Path, dataset: Dataset, protocol: Protocol) -> Iterator[Path]:
    def has_results(folder: Path) -> bool:
        return any(map(ResultFolder(folder, protocol, dataset).files, dataset))

    if not path.is_dir():
        raise InputError(f"{path}: no such folder")
    folders = [path] if has_results(path) else list(filter(has_results, sorted(path.glob("[!.]*"))))
    if not folders:
        raise InputError(
            f"{path}: no results of {protocol.title} for these sequences, such as {dataset[0].name}"
        )
    yield from folders


def _labelled(folders: list[Path]) -> dict[str, Path]:
    """By their names, or by their paths where two have one name."""
    folders = list({folder.resolve(): folder for folder in folders}.values())
    names = Counter(map(folder_name, folders))
    return {
        folder_name(each) if names[folder_name(each)] == 1 else each.as_posix(): each
        for each in folders
    }


def _read(path: Path, dataset: Dataset, protocol: Protocol) -> Results:
    if not path.is_dir():
        raise InputError(f"{path}: no such folder")
    folder, store = ResultFolder(path, protocol, dataset), Store(path, protocol)
    results = Results(about=_about(store))
    for sequence in dataset:
        try:
            if store.is_outdated(sequence):
                raise InputError(f"{path}: {sequence.name} is left from an earlier tracker")
            if runs := folder.read(sequence):
                if protocol.cuts_to_image:
                    _ = sequence.image_size  # an unreadable frame fails here, and alone
                results.runs[sequence.name] = runs
        except InputError as error:
            results.failed[sequence.name] = str(error)
    return results


def _about(store: Store) -> dict[str, object]:
    return {
        key: value for key, value in store.about.items() if key not in ("format_version", "label")
    }
