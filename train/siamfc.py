"""Train SiamFC, or the box head, on data sets from `python -m train.prepare`.

Run the same command again to go on from the last checkpoint.
"""

import argparse
import contextlib
import dataclasses
import os
from pathlib import Path

from tcoot_jax.cli.common import add_host_flags, join_hosts
from tcoot_jax.cli.failure import reporting_errors
from tcoot_jax.errors import InputError
from tcoot_jax.options import POSITIVE, configure, parse_settings

MOST_WORKERS = 24


def weighted_folder(text: str) -> tuple[Path, float]:
    """Read DIR or DIR:WEIGHT."""
    folder, _, weight = text.rpartition(":")
    if not folder or Path(text).exists():
        return Path(text), 1.0
    with contextlib.suppress(ValueError):
        if float(weight) in POSITIVE:
            return Path(folder), float(weight)
    raise argparse.ArgumentTypeError(f"the weight in {text!r} must be a positive number")


def default_workers() -> int:
    """Leave two cores to feed the device. A machine with few cores loads in a thread."""
    return min(max((os.cpu_count() or 1) - 2, 0), MOST_WORKERS)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m train.siamfc", description=__doc__)
    add = parser.add_argument
    add(
        "--data",
        type=weighted_folder,
        action="append",
        required=True,
        metavar="DIR[:WEIGHT]",
        help="repeat it to mix data sets",
    )
    add("--recipe", required=True, help="paper, shipped, shipped-light, box-head, thermal or smoke")
    add("--out", type=Path, required=True, metavar="RUN", help="the run's folder")
    add("--set", action="append", default=[], metavar="FIELD=VALUE", help="override the recipe")
    add(
        "--init-weights",
        metavar="FILE",
        help="fine-tune these, or the shipped 'alexnet', 'light' or 'box-head'",
    )
    add("--seed", type=int, default=0)
    add(
        "--workers",
        type=int,
        default=default_workers(),
        help="loading processes; default: %(default)s",
    )
    add_host_flags(parser)
    return parser


def _run(arguments: argparse.Namespace) -> None:
    # Imported here, because every loading process imports this module again.
    from tcoot_jax.runtime.cache import enable_compilation_cache
    from tcoot_jax.trackers.network import BACKBONES
    from tcoot_jax.weights import files
    from train.loop import train
    from train.recipes import RECIPES

    if arguments.recipe not in RECIPES:
        raise InputError(f"unknown recipe {arguments.recipe!r}; use {', '.join(RECIPES)}")
    if min(arguments.seed, arguments.workers) < 0:
        raise InputError("--seed and --workers cannot be negative")
    join_hosts(arguments)
    enable_compilation_cache()

    recipe, weights = RECIPES[arguments.recipe], None
    if arguments.init_weights:
        weights = files.load(arguments.init_weights)
        if {recipe.backbone, weights.backbone} <= BACKBONES.keys():
            recipe = dataclasses.replace(recipe, backbone=weights.backbone)
    recipe = configure(recipe, parse_settings(arguments.set))
    if weights and weights.backbone != recipe.backbone:
        raise InputError(f"{arguments.init_weights} is for the {weights.backbone} backbone")
    if recipe.needs_weights and not weights:
        raise InputError(f"the {arguments.recipe} recipe fine-tunes; give it --init-weights")
    exported = train(
        recipe, arguments.data, arguments.out, arguments.seed, weights, arguments.workers
    )
    print(f"Weights: {exported}")


def main() -> None:
    arguments = _parser().parse_args()
    with reporting_errors("train.siamfc"):
        _run(arguments)


if __name__ == "__main__":
    main()
