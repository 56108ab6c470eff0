"""Track targets through one source straight into files, so memory does not grow with length."""

import contextlib
import itertools
import os
import sys
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from tcoot_jax.errors import InputError
from tcoot_jax.io.atomic import partial_path, replacing
from tcoot_jax.io.drawing import COLOURS, Mark, annotate
from tcoot_jax.io.images import SUFFIXES
from tcoot_jax.io.sources import Picture, open_source
from tcoot_jax.io.table import BoxTable, read_table
from tcoot_jax.ops.boxes import BoxLike
from tcoot_jax.runtime import engine
from tcoot_jax.runtime.checkpoints import Checkpoint, Checkpoints, checkpoint_path
from tcoot_jax.runtime.engine import Job, Result, Target
from tcoot_jax.runtime.targets import check_count
from tcoot_jax.runtime.tracking import with_progress
from tcoot_jax.trackers.protocol import Estimate, Tracker


def record(
    path: Path,
    boxes: Sequence[BoxLike],
    tracker: Tracker,
    table: Path | None,
    video: Path | None,
    seed: int = 0,
    progress: bool = False,
    *,
    start: int = 0,
    end: int | None = None,
    resume: bool = False,
    inputs: Sequence[Path] = (),
) -> None:
    """Write the table of boxes, to standard output if it has no path, and an annotated video.

    `resume` goes on from an interrupted run's last checkpoint, if there is one. `inputs` are other
    files that no output may replace.
    """
    check_count(len(boxes))
    _check_outputs([path, *inputs], table, video)
    in_file = table is not None and (table.is_file() or not table.exists())
    if resume and not in_file:
        raise InputError("resuming needs a file for the table: give --out")
    whole = open_source(path)
    source = whole.between(start, end)
    checkpoints = Checkpoints(table, boxes, tracker, seed, start) if table and in_file else None
    earlier = checkpoints.read() if checkpoints and resume else None
    job = Job(source, [Target(box) for box in boxes], checkpoints.due if checkpoints else None)
    if earlier:
        job = job._replace(
            source=earlier.remainder(whole, end, source.first().pixels),
            targets=[
                Target(box, saved=state) for box, state in zip(boxes, earlier.states, strict=True)
            ],
        )

    with contextlib.ExitStack() as stack:
        results = stack.enter_context(contextlib.closing(_results(job, tracker, seed, progress)))
        first = next(results)  # bad input fails here, before any file is made or changed
        if earlier:
            earlier.check_frame(first.pixels, source.name)
        show = stack.enter_context(_annotated_video(video, source.rate)) if video else None
        if checkpoints and not earlier:
            checkpoints.discard()
        file = stack.enter_context(_table_file(table, earlier)) if table else sys.stdout
        rows = BoxTable(file, earlier.written if earlier else None)
        if show and table and earlier:  # a video that was cut off cannot be added to
            for estimates, picture in zip(read_table(partial_path(table)), source, strict=False):
                show(picture, estimates)
        try:
            for result in itertools.chain([first], results):
                number = job.source.start + result.number
                if not (earlier and result is first):
                    rows.add(number, result.time, result.estimates)
                    if show:
                        show(Picture(result.time, result.pixels), result.estimates)
                if checkpoints and result.states:
                    checkpoints.write(number, result, file, rows.written)
        except InputError as error:
            kept = f"; the boxes so far are in {partial_path(table)}" if table and in_file else ""
            raise InputError(f"{error}{kept}") from error
    if checkpoints:
        checkpoints.discard()


def _results(job: Job, tracker: Tracker, seed: int, progress: bool) -> Generator[Result]:
    with contextlib.closing(
        with_progress(engine.run([job], [tracker], seed), [job], progress)
    ) as events:
        for event in events:
            if isinstance(event, Result):
                yield event
            elif event.error:
                raise event.error


@contextlib.contextmanager
def _table_file(table: Path, earlier: Checkpoint | None) -> Iterator[TextIO]:
    with replacing(table) as partial:
        if earlier:
            os.truncate(partial, earlier.written.length)
        with partial.open("a" if earlier else "w", newline="") as file:
            yield file


@contextlib.contextmanager
def _annotated_video(
    path: Path, rate: float | None
) -> Iterator[Callable[[Picture, Mapping[int, Estimate]], None]]:
    from tcoot_jax.io.video import video_writer

    with video_writer(path, rate) as write:
        yield lambda picture, found: write(annotate(picture.pixels, _marks(found)), picture.time)


def _marks(estimates: Mapping[int, Estimate]) -> Iterator[Mark]:
    for target, estimate in estimates.items():
        caption = "lost" if estimate.lost else f"{estimate.confidence:.2f}"
        if len(estimates) > 1:
            caption = f"{target}: {caption}"
        yield Mark(estimate.box, caption, COLOURS[target % len(COLOURS)])


def _check_outputs(inputs: Sequence[Path], table: Path | None, video: Path | None) -> None:
    outputs = [output for output in (table, video) if output]
    files = [file.resolve() for output in outputs for file in (output, partial_path(output))]
    if len(set(files)) < len(files):
        raise InputError("the table and the video need different files")
    files += [checkpoint_path(table)] if table else []
    for path, file in itertools.product(inputs, files):
        if path.exists() and file.exists() and path.samefile(file):
            raise InputError(f"{path}: an output would overwrite this input")
    for output in outputs:
        if output.is_dir():
            raise InputError(f"{output}: this is a folder; name a file")
        # Both, because the frames of a folder are often links to files elsewhere.
        places = output.resolve(), output.parent.resolve()
        inside = output.exists() and any(at.is_relative_to(inputs[0].resolve()) for at in places)
        if inside and (output.suffix.lower() in SUFFIXES or output.name.startswith("groundtruth")):
            raise InputError(f"{output}: an output would overwrite this part of the sequence")
