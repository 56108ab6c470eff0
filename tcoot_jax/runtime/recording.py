"""Track targets through one source straight into files, so memory does not grow with length."""

import contextlib
import itertools
import sys
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

from tcoot_jax.errors import InputError
from tcoot_jax.io.atomic import partial_path, replacing
from tcoot_jax.io.drawing import COLOURS, Mark, annotate
from tcoot_jax.io.images import SUFFIXES
from tcoot_jax.io.sources import open_source
from tcoot_jax.io.table import BoxTable
from tcoot_jax.ops.boxes import BoxLike
from tcoot_jax.runtime import engine
from tcoot_jax.runtime.engine import Job, Result, Target
from tcoot_jax.runtime.tracking import with_progress
from tcoot_jax.trackers.protocol import Tracker


def record(
    path: Path,
    boxes: Sequence[BoxLike],
    tracker: Tracker,
    table: Path | None,
    video: Path | None,
    seed: int = 0,
    progress: bool = False,
) -> None:
    """Write the table of boxes, to standard output if it has no path, and an annotated video."""
    _check_outputs(path, [output for output in (table, video) if output])
    source = open_source(path)
    results = _results(Job(source, [Target(box) for box in boxes]), tracker, seed, progress)
    first = next(results)  # bad input fails here, before any file is made
    with contextlib.ExitStack() as stack:
        stack.callback(results.close)
        if video:
            from tcoot_jax.io.video import video_writer

            show = stack.enter_context(video_writer(video, source.rate))
        file = sys.stdout
        if table:
            file = stack.enter_context(stack.enter_context(replacing(table)).open("w", newline=""))
        rows = BoxTable(file)
        try:
            for result in itertools.chain([first], results):
                rows.add(result.number, result.time, result.estimates)
                if video:
                    show(annotate(result.pixels, _marks(result)))
        except InputError as error:
            kept = f"; the boxes so far are in {partial_path(table)}" if table else ""
            raise InputError(f"{error}{kept}") from error


def _results(job: Job, tracker: Tracker, seed: int, progress: bool) -> Generator[Result]:
    with contextlib.closing(
        with_progress(engine.run([job], [tracker], seed), [job], progress)
    ) as events:
        for event in events:
            if isinstance(event, Result):
                yield event
            elif event.error:
                raise event.error


def _marks(result: Result) -> Iterator[Mark]:
    for target, estimate in result.estimates.items():
        caption = "lost" if estimate.lost else f"{estimate.confidence:.2f}"
        if len(result.estimates) > 1:
            caption = f"{target}: {caption}"
        yield Mark(estimate.box, caption, COLOURS[target % len(COLOURS)])


def _check_outputs(source: Path, outputs: Sequence[Path]) -> None:
    files = [file.resolve() for output in outputs for file in (output, partial_path(output))]
    if source.resolve() in files:
        raise InputError(f"{source}: an output would overwrite this input")
    if len(set(files)) < len(files):
        raise InputError("the table and the video need different files")
    for output in outputs:
        if output.is_dir():
            raise InputError(f"{output}: this is a folder; name a file")
        inside = output.resolve().is_relative_to(source.resolve()) and output.exists()
        if inside and (output.suffix.lower() in SUFFIXES or output.name.startswith("groundtruth")):
            raise InputError(f"{output}: an output would overwrite this part of the sequence")
