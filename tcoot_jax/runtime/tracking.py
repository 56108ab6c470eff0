"""`track` and `track_many`: whole sequences in, NumPy arrays out."""

import contextlib
import dataclasses
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Bool, Float, Shaped
from tqdm import tqdm

from tcoot_jax.errors import InputError
from tcoot_jax.io.sources import SourceLike, open_source
from tcoot_jax.ops.boxes import BoxLike
from tcoot_jax.runtime import engine, hosts
from tcoot_jax.runtime.engine import Job, Result, Target
from tcoot_jax.runtime.registry import resolve
from tcoot_jax.runtime.streams import Ending
from tcoot_jax.trackers.protocol import Estimate, Tracker


@dataclasses.dataclass(frozen=True)
class Track:
    """One target's estimates, a row for each frame.

    The first row is the given box, with a confidence of 1 and zeros as its diagnostics. `times`
    are a video's own timestamps in seconds, and NaN for sources that have none.
    """

    boxes: Float[np.ndarray, "frames 4"]
    confidence: Float[np.ndarray, "frames"]
    lost: Bool[np.ndarray, "frames"]
    info: dict[str, Shaped[np.ndarray, "frames ..."]]
    times: Float[np.ndarray, "frames"]


def track(
    source: SourceLike,
    box: BoxLike,
    tracker: str | Tracker = "tcoot",
    *,
    start: int = 0,
    end: int | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Track:
    """Follow one target through a sequence.

    Args:
        source: A video file, a folder of images, or an array or iterable of frames.
        box: The target in frame `start`, as (x, y, w, h).
        tracker: A name, or a tracker from `make` or of your own.
        start: The first frame to read, counting from 0.
        end: The frame to stop before.
        seed: For trackers that draw random numbers.
        progress: Whether to show a progress bar.
    """
    part = open_source(source).between(start, end)
    return track_many([(part, box)], tracker, seed=seed, progress=progress, shared=False)[0]


def track_many(
    sequences: Iterable[tuple[SourceLike, BoxLike]],
    tracker: str | Tracker = "tcoot",
    *,
    seed: int = 0,
    lanes: int | None = None,
    progress: bool = False,
    shared: bool = True,
) -> list[Track]:
    """Follow a target through each of many sequences at once, and return the tracks in order.

    The sequences may have any lengths, frame sizes and pixel types. At most `lanes` are open at a
    time; the other arguments are those of `track`.

    Every local device is used. Under `jax.distributed`, every process must make the same call: they
    share the sequences out, and each gets all the tracks. With `shared` off, each works alone.
    """
    with hosts.together() if shared else contextlib.nullcontext():
        tracker, jobs = resolve(tracker), _jobs(list(sequences))
        own = hosts.share(jobs, [tracker], seed) if shared else range(len(jobs))
        outcomes: dict[int, list[Track] | InputError] = {}
        for at, outcome in collect([jobs[at] for at in own], [tracker], seed, lanes, progress):
            outcomes[own[at]] = outcome
            if isinstance(outcome, InputError):
                break
        for others in hosts.gather(outcomes) if shared else ():
            outcomes |= others
    tracks = {index: each[0] for index, each in outcomes.items() if isinstance(each, list)}
    for _, outcome in sorted(outcomes.items()):
        if isinstance(outcome, InputError):
            outcome.finished = tracks
            raise outcome
    return [tracks[index] for index in range(len(jobs))]


def _jobs(sequences: list[tuple[SourceLike, BoxLike]]) -> list[Job]:
    iterators = [id(source) for source, _ in sequences if isinstance(source, Iterator)]
    if len(set(iterators)) < len(iterators):
        raise InputError("an iterator can be read only once, but is the source of two sequences")
    return [Job(open_source(source), [Target(box)]) for source, box in sequences]


def collect(
    jobs: Sequence[Job],
    trackers: Sequence[Tracker],
    seed: int = 0,
    lanes: int | None = None,
    progress: bool = False,
) -> Iterator[tuple[int, list[Track] | InputError]]:
    """Run the engine, and yield each job's index as it ends, with its tracks or its error."""
    recorders = [[_Recorder() for _ in job.targets] for job in jobs]
    for event in with_progress(engine.run(jobs, trackers, seed, lanes), jobs, progress):
        if isinstance(event, Result):
            for position, estimate in event.estimates.items():
                recorders[event.job][position].add(estimate, event.time)
        else:
            if event.error and recorders[event.job] and recorders[event.job][0].started:
                event.error.track = recorders[event.job][0].finish()
            yield event.job, event.error or [each.finish() for each in recorders[event.job]]
            recorders[event.job].clear()


def with_progress(
    events: Iterator[Result | Ending], jobs: Sequence[Job], shown: bool
) -> Generator[Result | Ending]:
    """Count the frames on a bar that is cleared at the end, so an error stands alone."""
    lengths = [job.source.length or 0 for job in jobs]
    total = sum(lengths) if all(lengths) else None
    with tqdm(total=total, unit="frame", disable=not shown, leave=False) as bar:
        for event in events:
            bar.update(isinstance(event, Result))
            yield event


class _Recorder:
    """Gathers estimates as bytes: an array for each would take thirty times the memory."""

    def __init__(self) -> None:
        self._first: Any = None
        self._columns: list[bytearray] = []

    @property
    def started(self) -> bool:
        return self._first is not None

    def add(self, estimate: Estimate, time: float) -> None:
        row = (*estimate, np.float64(time))
        leaves = jax.tree.leaves(row)
        if self._first is None:
            self._first, self._columns = row, [bytearray() for _ in leaves]
        for column, leaf in zip(self._columns, leaves, strict=True):
            column += leaf.tobytes()

    def finish(self) -> Track:
        leaves, structure = jax.tree.flatten(self._first)
        arrays = [
            np.frombuffer(column, leaf.dtype).reshape(-1, *leaf.shape)
            for column, leaf in zip(self._columns, leaves, strict=True)
        ]
        return Track(*jax.tree.unflatten(structure, arrays))
