"""`tcoot eval`."""

import re
import sys
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tcoot_jax.cli.common import (
    TRACKER_HELP,
    Commands,
    add_tracker_flags,
    print_scores,
    tracker_options,
)
from tcoot_jax.errors import InputError


def add_commands(commands: Commands) -> None:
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
    add_tracker_flags(evaluate)
    evaluate.set_defaults(run=_evaluate)


def _evaluate(arguments: Namespace) -> None:
    from tcoot_jax.evaluation import one_pass
    from tcoot_jax.evaluation.datasets import load_dataset
    from tcoot_jax.runtime.registry import make_each

    names = list(dict.fromkeys(arguments.tracker or ["tcoot"]))
    made = make_each(names, tracker_options(arguments, names))
    trackers = {
        _label(name, used): tracker for name, (tracker, used) in zip(names, made, strict=True)
    }
    dataset = load_dataset(arguments.dataset)
    summary = one_pass.evaluate(
        trackers, dataset, arguments.out, arguments.seed, sys.stderr.isatty()
    )
    rows = {label: summary["trackers"][label] for label in trackers}
    print_scores({label: row for label, row in rows.items() if row["sequences"]})
    failed = {name: why for row in rows.values() for name, why in row["failed"].items()}
    if failed:
        reasons = "; ".join(dict.fromkeys(failed.values()))
        raise InputError(f"{len(failed)} of {len(dataset)} sequences were left out: {reasons}")


def _label(name: str, options: Mapping[str, Any]) -> str:
    """A folder name that tells variants of one tracker apart."""
    settings = (
        f"{option}={Path(value).stem if option == 'weights' else value}"
        for option, value in options.items()
    )
    return re.sub(r"[^\w.=,+-]", "_", ",".join([name, *settings]))
