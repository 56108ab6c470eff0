"""The flags and the printing that several commands share."""

import sys
from argparse import ArgumentParser, Namespace, _SubParsersAction
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from tcoot_jax.errors import InputError
from tcoot_jax.options import parse_settings

Commands: TypeAlias = "_SubParsersAction[Any]"

TRACKER_HELP = (
    "tcoot (the default), tcoot-lt, staple, dsst, kcf, siamfc, tld, pso, tld-pso, or module:factory"
)


def add_tracker_flags(command: ArgumentParser) -> None:
    command.add_argument(
        "--set", action="append", default=[], metavar="OPTION=VALUE", help="a tracker option"
    )
    command.add_argument("--weights", metavar="FILE", help="a SiamFC checkpoint, or 'light'")
    command.add_argument("--seed", type=int, default=0, help="for random trackers")


def tracker_options(arguments: Namespace, names: list[str]) -> dict[str, Any]:
    if any(":" in name for name in names):
        sys.path.append(str(Path.cwd()))  # as `python -m` would, so that a local module is found
    weights = {"weights": arguments.weights} if arguments.weights else {}
    return parse_settings(arguments.set) | weights


def add_host_flags(command: ArgumentParser) -> None:
    add = command.add_argument_group("several hosts, which share the output folder").add_argument
    add("--distributed", action="store_true", help="take the rest from SLURM, MPI or Kubernetes")
    add("--coordinator", metavar="HOST:PORT", help="where process 0 listens")
    add("--processes", type=int)
    add("--process-id", type=int)


def join_hosts(arguments: Namespace) -> None:
    """Start `jax.distributed` if the flags ask for it. JAX must not have been used yet."""
    import jax

    given = arguments.coordinator, arguments.processes, arguments.process_id
    if not arguments.distributed and given.count(None) in (1, 2):
        raise InputError("--coordinator, --processes and --process-id go together")
    if arguments.distributed or arguments.coordinator:
        jax.distributed.initialize(*given, coordinator_bind_address=arguments.coordinator)


def quick_start(arguments: Namespace, names: list[str]) -> None:
    """Reuse whole programs, unless a caller or a tracker brings code of its own."""
    from tcoot_jax.runtime.cache import skip_traces

    if arguments.own_process and not any(":" in name for name in names):
        skip_traces()


def print_scores(rows: Mapping[str, Mapping[str, Any]]) -> None:
    width = max(map(len, ["tracker", *rows]))
    print(f"{'tracker':{width}}  success AUC  precision")
    for label, row in rows.items():
        print(f"{label:{width}}  {row['success']:11.3f}  {row['precision']:9.3f}")
