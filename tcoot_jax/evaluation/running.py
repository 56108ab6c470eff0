"""`evaluate` and `sweep`: trackers through a protocol, on the one engine."""

import itertools
import numbers
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.datasets import Dataset
from tcoot_jax.evaluation.fingerprints import code_digest, digest, sequence_digest, tracker_digest
from tcoot_jax.evaluation.protocols import protocol_for
from tcoot_jax.evaluation.protocols.base import Protocol, Run
from tcoot_jax.evaluation.protocols.reset import Supervisor
from tcoot_jax.evaluation.report import Report
from tcoot_jax.evaluation.results import Results, as_stored
from tcoot_jax.evaluation.scoring import PathLike, as_dataset, finish
from tcoot_jax.evaluation.sequences import Sequence
from tcoot_jax.evaluation.store import Store, check_report_free, file_name
from tcoot_jax.io.labels import Regions
from tcoot_jax.ops.frames import as_frame
from tcoot_jax.options import configure, describe
from tcoot_jax.runtime import hosts
from tcoot_jax.runtime.blueprint import fingerprint
from tcoot_jax.runtime.cache import enable_compilation_cache
from tcoot_jax.runtime.engine import Job, Restart, Target
from tcoot_jax.runtime.registry import make, resolve
from tcoot_jax.runtime.targets import check_seed
from tcoot_jax.runtime.tracking import Track, collect
from tcoot_jax.trackers.protocol import Estimate, Tracker

MOST_REPEATS = 25
MOST_VARIANTS = 1000
SLOTS = 256
"""The runs that share one decoding of a sequence. A larger sweep takes several."""


def evaluate(
    trackers: str | Tracker | Iterable[str] | Mapping[str, str | Tracker],
    dataset: Dataset | PathLike,
    *,
    protocol: str = "ope",
    eao_interval: tuple[int, int] | None = None,
    repeats: int = 1,
    seed: int = 0,
    out: PathLike | None = None,
    progress: bool = False,
) -> Report:
    """Run trackers on a data set, and score them.

    Trackers that differ only in numeric options or weights run in one batch. A sequence that cannot
    be read is left out with a warning, and listed in the report.

    Under `jax.distributed`, every process must make the same call. They share the sequences out.

    Args:
        trackers: Trackers or their names, by label; or one of them; or several names.
        dataset: From `load_dataset`, or its folder.
        protocol: "ope", "tre", "sre", "reset" or "longterm".
        eao_interval: The lengths of run that EAO averages over. By default, the typical ones here.
        repeats: The keys that each random tracker is run with: those of `seed` and the next seeds.
        seed: For trackers that draw random numbers.
        out: A folder for the results and the report. Results in it are reused if nothing changed.
        progress: Whether to show a progress bar.
    """
    if not 1 <= repeats <= MOST_REPEATS:
        raise InputError(f"repeats must be from 1 to {MOST_REPEATS}, not {repeats}")
    check_seed(seed)
    with hosts.together():
        if out:
            check_report_free(Path(out))
        dataset = as_dataset(dataset).with_frames()
        chosen = protocol_for(protocol, dataset, eao_interval)
        entrants = [
            _Entrant(label, tracker, chosen, seed, repeats, out)
            for label, tracker in _by_label(trackers).items()
        ]
        fingerprints = {each.name: sequence_digest(each) for each in dataset} if out else {}
        fingerprints = hosts.gather(fingerprints)[0]  # each host's copy has its own file times
        for entrant in entrants:
            entrant.resume(dataset, fingerprints)
        for batch in _batches(entrants, chosen):
            for entrant, sequence, outcome in _track(batch, dataset, chosen, seed, progress):
                entrant.keep(sequence, outcome, fingerprints)
        for gathered in hosts.gather([each.results for each in entrants]):
            for entrant, results in zip(entrants, gathered, strict=True):
                entrant.results.runs |= results.runs
                entrant.results.failed |= results.failed
        labelled = {each.label: each.results for each in entrants}
        return finish(dataset, chosen, labelled, out if hosts.is_first() else None)


def sweep(
    tracker: str | Tracker,
    grid: Mapping[str, Iterable[Any]],
    dataset: Dataset | PathLike,
    **arguments: Any,
) -> Report:
    """Evaluate every combination of some options' values, on frames that are decoded once.

    The variants are labelled like `memory=0.9,amplification=1.2`, and `Report.table` has a column
    for each option. Other arguments go to `evaluate`.
    """
    settings = {label_of(options): options for options in combinations(grid)}
    variants = {
        label: make(tracker, **options) if isinstance(tracker, str) else configure(tracker, options)
        for label, options in settings.items()
    }
    report = evaluate(variants, dataset, **arguments)
    report.settings |= settings
    return report


def combinations(grid: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    columns = {}
    for option, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"the values of {option} must be a list, not {values!r}")
        columns[option] = [
            each.item() if isinstance(each, np.generic | jax.Array) else each for each in values
        ]
    count = np.prod([len(values) for values in columns.values()], dtype=float)
    if not 1 <= count <= MOST_VARIANTS:
        raise InputError(f"a sweep has from 1 to {MOST_VARIANTS} combinations, not {count:.0f}")
    return [dict(zip(columns, row, strict=True)) for row in itertools.product(*columns.values())]


def label_of(options: Mapping[str, Any]) -> str:
    def text(value: Any) -> str:
        if isinstance(value, float):
            return str(float(f"{value:.12g}"))
        if isinstance(value, numbers.Number | str | Path):
            return str(value)
        return f"{type(value).__name__}-{fingerprint(value)[:6]}"

    return ",".join(f"{option}={text(value)}" for option, value in options.items())


class _Entrant:
    """A tracker under evaluation, and its results so far."""

    def __init__(
        self,
        label: str,
        tracker: Tracker,
        protocol: Protocol,
        seed: int,
        repeats: int,
        out: PathLike | None,
    ) -> None:
        self.label, self.tracker = label, tracker
        self.repeats = repeats if repeats > 1 and is_random(tracker) else 1
        self.results = Results(about={"options": describe(tracker), "seed": int(seed)})
        self._store = Store(Path(out, file_name(label)), protocol) if out else None
        if self._store:
            self._store.check_free()
            identity = digest([tracker_digest(tracker), f"{seed} {self.repeats}"])
            self.results.about |= {"digest": identity, "code": code_digest()}

    def resume(self, dataset: Dataset, fingerprints: Mapping[str, str]) -> None:
        if self._store:
            self._store.claim({"label": self.label, **self.results.about}, hosts.is_first())
            for sequence in dataset:
                if runs := self._store.load(sequence, fingerprints[sequence.name]):
                    self.results.runs[sequence.name] = runs
            self.results.reused = len(self.results.runs)

    def keep(
        self, sequence: Sequence, outcome: list[Run] | InputError, fingerprints: Mapping[str, str]
    ) -> None:
        if isinstance(outcome, InputError):
            self.results.failed[sequence.name] = str(outcome)
            return
        self.results.runs[sequence.name] = outcome
        if self._store:
            self._store.save(sequence, fingerprints[sequence.name], outcome)


class _Attempt(NamedTuple):
    """One run that is yet to be made."""

    entrant: _Entrant
    sequence: Sequence
    target: Target
    supervisor: Supervisor | None

    def run(self, track: Track) -> Run:
        run = Run(Regions(track.boxes), track.confidence, self.target.repeat)
        if self.supervisor:
            run = Run(self.supervisor.regions, None, self.target.repeat)
        return as_stored(run, self.sequence.first_pixel)


def _by_label(trackers: Any) -> dict[str, Tracker]:
    if not isinstance(trackers, Mapping):
        several = isinstance(trackers, Iterable) and not isinstance(trackers, str | Tracker)
        pairs = [
            (each if isinstance(each, str) else type(each).__name__, each)
            for each in (trackers if several else [trackers])
        ]
    else:
        pairs = [(str(label), each) for label, each in trackers.items()]
    labels = [label.casefold() for label, _ in pairs]  # as some file systems ignore case
    if "" in labels or len(set(labels)) < len(labels):
        raise InputError("each tracker needs a label of its own; pass {label: tracker}")
    return {label: resolve(tracker) for label, tracker in pairs}


def is_random(tracker: Tracker) -> bool:
    """A tracker's only source of chance is the key, so its first state tells."""
    enable_compilation_cache()
    frame = as_frame(np.random.default_rng(0).integers(0, 256, (96, 96, 1), np.uint8))
    box = np.array([32, 32, 32, 32], np.float32)

    @jax.jit
    def differs(tracker: Tracker, frame: Any, seeds: jax.Array) -> list[jax.Array]:
        states = jax.lax.map(lambda seed: tracker.init(frame, box, jax.random.key(seed)), seeds)
        return [(leaf[0] != leaf[1]).any() for leaf in jax.tree.leaves(states)]

    return any(differs(tracker, frame, np.arange(2)))


def _batches(entrants: list[_Entrant], protocol: Protocol) -> Iterator[list[_Entrant]]:
    alike = defaultdict(list)
    for entrant in entrants:
        leaves, structure = jax.tree.flatten(entrant.tracker)
        types = tuple((np.shape(each), np.result_type(each)) for each in leaves)
        alike[structure, types].append(entrant)
    for group in alike.values():
        size = max(SLOTS // (protocol.runs_per_key * max(each.repeats for each in group)), 1)
        yield from (group[first : first + size] for first in range(0, len(group), size))


def _track(
    batch: list[_Entrant], dataset: Dataset, protocol: Protocol, seed: int, progress: bool
) -> Iterator[tuple[_Entrant, Sequence, list[Run] | InputError]]:
    """Yield what is still to do, as it finishes. Runs in the same footage share its decoding."""
    sources = {}
    attempts: defaultdict[object, list[_Attempt]] = defaultdict(list)
    for sequence in dataset:
        waiting = [each for each in batch if sequence.name not in each.results.runs]
        if not waiting:
            continue
        try:
            footage: object = sequence.files, sequence.skipped
            sources[footage], starts = sequence.source, protocol.starts(sequence)
            attempts[footage] += [
                _attempt(each, sequence, protocol, Target(*start, batch.index(each), repeat))
                for each in waiting
                for repeat in range(each.repeats)
                for start in starts
            ]
        except InputError as error:
            yield from ((each, sequence, error) for each in waiting)

    groups = [(sources[footage], group) for footage, group in attempts.items() if group]
    jobs = [Job(source, [attempt.target for attempt in group]) for source, group in groups]
    trackers = [each.tracker for each in batch]
    share = hosts.share(jobs, trackers, seed)
    groups, jobs = [groups[index] for index in share], [jobs[index] for index in share]
    for index, tracks in collect(jobs, trackers, seed, progress=progress) if jobs else ():
        numbered = enumerate(groups[index][1])
        for (entrant, sequence), own in itertools.groupby(numbered, lambda pair: pair[1][:2]):
            if isinstance(tracks, InputError):
                yield entrant, sequence, tracks
            else:
                yield entrant, sequence, [attempt.run(tracks[slot]) for slot, attempt in own]


def _attempt(entrant: _Entrant, sequence: Sequence, protocol: Protocol, target: Target) -> _Attempt:
    if not protocol.supervised:
        return _Attempt(entrant, sequence, target, None)
    supervisor = Supervisor(sequence)

    def supervise(number: int, estimate: Estimate) -> Restart | None:
        if (start := supervisor.judge(number, np.asarray(estimate.box, float))) is None:
            return None
        return Restart(sequence.boxes[min(start, len(sequence) - 1)], start)

    return _Attempt(entrant, sequence, target._replace(supervisor=supervise), supervisor)
