"""The argument parser. It imports nothing heavy, so that `--help` is instant."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from tcoot_jax import __version__
from tcoot_jax.cli.failure import reporting_errors

TRACKER_HELP = "tcoot (the default), staple, dsst, siamfc, or module:factory"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def _box(text: str) -> tuple[float, ...]:
    try:
        x, y, width, height = map(float, re.split(r"\s*[,\s]\s*", text.strip()))
    except ValueError:
        raise argparse.ArgumentTypeError(f"a box is four numbers X,Y,W,H, not {text!r}") from None
    return x, y, width, height


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="tcoot", description="Track one object in thermal or colour video.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    demo = commands.add_parser("demo", help="render a thermal scene and track it")
    demo.add_argument(
        "--out", type=Path, default=Path("tcoot-demo"), metavar="DIR", help="default: %(default)s"
    )

    track = commands.add_parser(
        "track", help="follow targets through a video or a folder of frames"
    )
    track.add_argument("source", type=Path, help="a video file or a folder of images")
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

    evaluate = commands.add_parser(
        "eval", help="run and score trackers on a benchmark, in one pass"
    )
    evaluate.add_argument("dataset", type=Path, help="a folder of OTB- or VOT-style sequences")
    evaluate.add_argument(
        "--tracker", action="extend", nargs="+", metavar="NAME", help=TRACKER_HELP
    )
    evaluate.add_argument("--protocol", choices=["ope"], default="ope", help="one pass")
    evaluate.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for result files and summary.json"
    )

    for command in (track, evaluate):
        command.add_argument(
            "--set", action="append", default=[], metavar="OPTION=VALUE", help="a tracker option"
        )
        command.add_argument("--weights", metavar="FILE", help="a SiamFC checkpoint, or 'light'")
        command.add_argument("--seed", type=int, default=0, help="for random trackers")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    words: list[str] = []
    for word in sys.argv[1:] if argv is None else argv:
        # Joined to its flag, or argparse would take a negative X for another flag.
        words.append(f"{words.pop()}={word}" if words[-1:] == ["--box"] else word)
    arguments = _parser().parse_args(words)
    with reporting_errors("tcoot"):
        from tcoot_jax.cli import commands

        commands.BY_NAME[arguments.command](arguments)
