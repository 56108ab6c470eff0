"""`tcoot demo`."""

import sys
from argparse import Namespace
from pathlib import Path

from tcoot_jax.cli.common import Commands, print_scores


def add_commands(commands: Commands) -> None:
    command = commands.add_parser("demo", help="render a thermal scene and track it")
    command.add_argument(
        "--out", type=Path, default=Path("tcoot-demo"), metavar="DIR", help="default: %(default)s"
    )
    command.set_defaults(run=_demo)


def _demo(arguments: Namespace) -> None:
    from tcoot_jax.demo.showcase import run_demo

    outcome = run_demo(arguments.out, progress=sys.stderr.isatty())
    print_scores(outcome.scores)
    print(f"\nSiamFC led TCOOT on {outcome.handed_over} of {outcome.frames} frames.")
    print(f"Video: {outcome.video}\nPlot of D and T: {outcome.plot}")
