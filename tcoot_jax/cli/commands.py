"""What each subcommand calls, and what it prints."""

import re
import sys
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tcoot_jax.errors import InputError
from tcoot_jax.options import parse_settings
from tcoot_jax.runtime.registry import make, make_each


def demo(arguments: Namespace) -> None:
    from tcoot_jax.demo.showcase import run_demo

    outcome = run_demo(arguments.out, progress=sys.stderr.isatty())
    _print_scores(outcome.scores)
    print(f"\nSiamFC led TCOOT on {outcome.handed_over} of {outcome.frames} frames.")
    print(f"Video: {outcome.video}\nPlot of D and T: {outcome.plot}")


def track(arguments: Namespace) -> None:
    from tcoot_jax.runtime.recording import record

    tracker = make(arguments.tracker, **_options(arguments, [arguments.tracker]))
    progress = arguments.out is not None or not sys.stdout.isatty()  # rows would break up the bar
    record(
        arguments.source,
        arguments.box,
        tracker,
        arguments.out,
        arguments.video,
        arguments.seed,
        progress and sys.stderr.isatty(),
    )


def evaluate(arguments: Namespace) -> None:
    from tcoot_jax.evaluation import one_pass
    from tcoot_jax.evaluation.datasets import load_dataset

    names = list(dict.fromkeys(arguments.tracker or ["tcoot"]))
    made = make_each(names, _options(arguments, names))
    trackers = {
        _label(name, used): tracker for name, (tracker, used) in zip(names, made, strict=True)
    }
    dataset = load_dataset(arguments.dataset)
    summary = one_pass.evaluate(
        trackers, dataset, arguments.out, arguments.seed, sys.stderr.isatty()
    )
    rows = {label: summary["trackers"][label] for label in trackers}
    _print_scores({label: row for label, row in rows.items() if row["sequences"]})
    failed = {name: why for row in rows.values() for name, why in row["failed"].items()}
    if failed:
        reasons = "; ".join(dict.fromkeys(failed.values()))
        raise InputError(f"{len(failed)} of {len(dataset)} sequences were left out: {reasons}")


BY_NAME = {"demo": demo, "track": track, "eval": evaluate}


def _options(arguments: Namespace, names: list[str]) -> dict[str, Any]:
    if any(":" in name for name in names):
        sys.path.append(str(Path.cwd()))  # as `python -m` would, so that a local module is found
    weights = {"weights": arguments.weights} if arguments.weights else {}
    return parse_settings(arguments.set) | weights


def _label(name: str, options: Mapping[str, Any]) -> str:
    """A folder name that tells variants of one tracker apart."""
    settings = (
        f"{option}={Path(value).stem if option == 'weights' else value}"
        for option, value in options.items()
    )
    return re.sub(r"[^\w.=,+-]", "_", ",".join([name, *settings]))


def _print_scores(rows: Mapping[str, Mapping[str, Any]]) -> None:
    width = max(map(len, ["tracker", *rows]))
    print(f"{'tracker':{width}}  success AUC  precision")
    for label, row in rows.items():
        print(f"{label:{width}}  {row['success']:11.3f}  {row['precision']:9.3f}")
