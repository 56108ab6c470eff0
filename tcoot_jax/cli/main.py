"""The entry point. Commands import what they need when they run, so that `--help` is instant."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from tcoot_jax import __version__
from tcoot_jax.cli import demo, evaluation, tracking
from tcoot_jax.cli.failure import reporting_errors


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def main(argv: Sequence[str] | None = None) -> None:
    parser = _Parser(prog="tcoot", description="Track one object in thermal or colour video.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for module in (demo, tracking, evaluation):
        module.add_commands(commands)

    words: list[str] = []
    for word in sys.argv[1:] if argv is None else argv:
        # Joined to its flag, or argparse would take a negative X for another flag.
        words.append(f"{words.pop()}={word}" if words[-1:] == ["--box"] else word)
    arguments = parser.parse_args(words, argparse.Namespace(own_process=argv is None))
    with reporting_errors("tcoot"):
        arguments.run(arguments)
