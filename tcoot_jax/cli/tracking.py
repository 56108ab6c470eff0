"""`tcoot track`."""

import argparse
import re
import sys
from argparse import Namespace
from pathlib import Path

from tcoot_jax.cli.common import (
    TRACKER_HELP,
    Commands,
    add_tracker_flags,
    quick_start,
    tracker_options,
)


def add_commands(commands: Commands) -> None:
    track = commands.add_parser(
        "track", help="follow targets through a video or a folder of frames"
    )
    track.add_argument(
        "source", type=Path, help="a video, a TIFF or .npy stack, or a folder of images"
    )
    track.add_argument(
        "--box",
        type=_box,
        action="append",
        required=True,
        metavar="X,Y,W,H",
        help="a target in the first frame, in pixels from 0; repeat it for several",
    )
    track.add_argument("--tracker", default="tcoot", metavar="NAME", help=TRACKER_HELP)
    track.add_argument("--out", type=Path, metavar="CSV", help="default: standard output")
    track.add_argument("--video", type=Path, metavar="MP4", help="also write an annotated video")
    track.add_argument(
        "--start", type=int, default=0, metavar="FRAME", help="the boxes' frame, counting from 0"
    )
    track.add_argument("--end", type=int, metavar="FRAME", help="stop before this frame")
    track.add_argument(
        "--resume", action="store_true", help="go on from where the same command was interrupted"
    )
    add_tracker_flags(track)
    track.set_defaults(run=_track)


def _box(text: str) -> tuple[float, ...]:
    try:
        x, y, width, height = map(float, re.split(r"\s*[,\s]\s*", text.strip()))
    except ValueError:
        raise argparse.ArgumentTypeError(f"a box is four numbers X,Y,W,H, not {text!r}") from None
    return x, y, width, height


def _track(arguments: Namespace) -> None:
    from tcoot_jax.runtime.recording import record
    from tcoot_jax.runtime.registry import make

    quick_start(arguments, [arguments.tracker])
    options = tracker_options(arguments, [arguments.tracker])
    tracker = make(arguments.tracker, **options)
    progress = arguments.out is not None or not sys.stdout.isatty()  # rows would break up the bar
    record(
        arguments.source,
        arguments.box,
        tracker,
        arguments.out,
        arguments.video,
        arguments.seed,
        progress and sys.stderr.isatty(),
        start=arguments.start,
        end=arguments.end,
        resume=arguments.resume,
        inputs=[Path(str(value)) for name, value in options.items() if name.endswith("weights")],
    )
