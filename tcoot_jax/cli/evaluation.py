"""`tcoot eval` and `tcoot score`."""

import contextlib
import re
import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tcoot_jax.cli.common import (
    TRACKER_HELP,
    Commands,
    add_host_flags,
    add_tracker_flags,
    join_hosts,
    quick_start,
    tracker_options,
)
from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.rules import RULES
from tcoot_jax.options import parse_settings

if TYPE_CHECKING:
    from tcoot_jax.evaluation.datasets import Dataset
    from tcoot_jax.evaluation.report import Report


def add_commands(commands: Commands) -> None:
    evaluate = commands.add_parser("eval", help="run trackers on a benchmark, and report on them")
    _add_shared(evaluate)
    evaluate.add_argument(
        "--tracker", action="extend", nargs="+", metavar="NAME", help=TRACKER_HELP
    )
    add_tracker_flags(evaluate)
    evaluate.add_argument(
        "--sweep",
        action="append",
        default=[],
        metavar="OPTION=A,B,C",
        help="run each value; several give every combination",
    )
    evaluate.add_argument(
        "--repeats", type=int, default=1, metavar="N", help="keys for each random tracker"
    )
    add_host_flags(evaluate)
    evaluate.set_defaults(run=_evaluate)

    score = commands.add_parser("score", help="report on anyone's result files")
    _add_shared(score)
    score.add_argument(
        "results",
        type=Path,
        nargs="+",
        metavar="RESULTS_DIR",
        help="one tracker's files, or a folder of such folders",
    )
    score.set_defaults(run=_score)


def _add_shared(command: ArgumentParser) -> None:
    command.add_argument(
        "dataset", type=Path, metavar="DATASET", help="a benchmark, or a folder of sequences"
    )
    command.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for report.html and the rest"
    )
    command.add_argument(
        "--protocol",
        choices=["ope", "tre", "sre", "reset", "longterm"],
        default="ope",
        help="by default, one pass",
    )
    command.add_argument("--rules", choices=RULES, help="by default, the benchmark's own")
    command.add_argument(
        "--sequences", action="extend", nargs="+", metavar="NAME", help="only these, or OTB-2013"
    )
    command.add_argument(
        "--attributes", type=Path, metavar="PATH", help="a table of them, or a toolkit's att folder"
    )
    command.add_argument(
        "--eao-interval",
        type=int,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="by default, the typical lengths of these sequences",
    )


def _evaluate(arguments: Namespace) -> None:
    from tcoot_jax.evaluation.running import combinations, evaluate
    from tcoot_jax.runtime.registry import make_each

    join_hosts(arguments)
    names = list(dict.fromkeys(arguments.tracker or ["tcoot"]))
    quick_start(arguments, names)
    fixed, grid = tracker_options(arguments, names), _grid(arguments.sweep)
    if both := fixed.keys() & grid.keys():
        raise InputError(f"{min(both)} is both set and swept")
    made = [
        (name, *each)
        for swept in combinations(grid)
        for name, each in zip(names, make_each(names, fixed | swept), strict=True)
    ]
    trackers = {_label(name, used, arguments.seed): tracker for name, tracker, used in made}
    with _failing_at_the_end():
        report = evaluate(
            trackers,
            _dataset(arguments),
            repeats=arguments.repeats,
            seed=arguments.seed,
            progress=sys.stderr.isatty(),
            **_shared(arguments),
        )
        if reused := sum(report.results[label].reused for label in trackers):
            total = len(trackers) * len(report.dataset)
            print(f"Reused {reused} of {total} results from {arguments.out}.")
        _show(report, arguments.out)


def _score(arguments: Namespace) -> None:
    from tcoot_jax.evaluation.scoring import score

    with _failing_at_the_end():
        _show(score(arguments.results, _dataset(arguments), **_shared(arguments)), arguments.out)


def _dataset(arguments: Namespace) -> "Dataset":
    from tcoot_jax.evaluation.datasets import load_dataset

    dataset = load_dataset(
        arguments.dataset, rules=arguments.rules, attributes=arguments.attributes, strict=False
    )
    return dataset.select(arguments.sequences) if arguments.sequences else dataset


def _shared(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("protocol", "eao_interval", "out")}


def _show(report: "Report", out: Path) -> None:
    print(f"{report}\nThe report is {out / 'report.html'}")
    if report.failure:
        raise InputError(report.failure)


def _grid(sweeps: list[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for sweep in sweeps:
        option, _, values = sweep.partition("=")
        if not (option and all(values.split(","))):
            raise InputError(f"--sweep takes OPTION=A,B,C, not {sweep!r}")
        settings = (parse_settings([f"{option}={value.strip()}"]) for value in values.split(","))
        grid.setdefault(option, []).extend(each[option] for each in settings)
    return grid


def _label(name: str, options: Mapping[str, Any], seed: int) -> str:
    """A folder name that tells variants of one tracker apart, in this command and in later ones."""
    from tcoot_jax.evaluation.fingerprints import digest

    def text(option: str, value: Any) -> str:
        if option.rpartition(".")[2] == "weights" and (file := Path(str(value))).is_file():
            return f"{file.stem}-{digest([file.read_bytes()])[:8]}"
        return str(value)

    settings = [f"{option}={text(option, value)}" for option, value in options.items()]
    settings += [f"seed={seed}"] if seed else []
    return re.sub(r"[^\w.=,+-]", "_", ",".join([name, *settings]))


@contextlib.contextmanager
def _failing_at_the_end() -> Iterator[None]:
    """What Python's callers get as a warning is the command's error, after its table."""
    from tcoot_jax.evaluation.report import LeftOutWarning

    with warnings.catch_warnings(action="ignore", category=LeftOutWarning):
        yield
