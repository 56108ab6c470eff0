"""Time every tracker through every interface, beside the peers and the decoding alone.

Each tracker, format and lane count runs in a process of its own, which gives its peak memory.
"warm-up" is what the first call takes beyond a later one: tracing, and compiling unless the cache
holds the program. Set JAX_COMPILATION_CACHE_DIR to an empty folder to include all compiling.
"""

import argparse
import csv
import itertools
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from eval.peers import NEEDS, PEERS
from eval.speed import footage, interfaces
from eval.speed.cases import Row, measure
from eval.speed.footage import FORMATS, TARGETS
from eval.speed.interfaces import INTERFACES
from eval.speed.timing import hardware
from tcoot_jax.runtime.registry import FACTORIES

NAMES = [*FACTORIES, *PEERS, "decoding"]
QUICK = {
    "tracker": ["staple", "tcoot", "dlib", "csrt", "decoding"],
    "format": ["grey"],
    "lanes": [1, 16],
}
WHOLE = {"tracker": NAMES, "format": list(FORMATS), "lanes": [1, 16, 256]}


def _rows(arguments: argparse.Namespace, root: Path) -> Iterator[Row]:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        print(pool.submit(hardware).result())  # this process leaves the device's memory alone
        for form in arguments.format:
            footage.write(form, root / form)
            for lanes, name in itertools.product(arguments.lanes, arguments.tracker):
                if name in NEEDS and not find_spec(NEEDS[name]):
                    print(f"{name} is left out: it needs {NEEDS[name]}", file=sys.stderr)
                elif any(interfaces.applies(each, name, lanes) for each in arguments.interface):
                    yield from pool.submit(measure, name, root / form, lanes, arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.speed", description=__doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help=f"only {QUICK}, unless the next three say otherwise")
    add("--tracker", nargs="+", choices=NAMES)
    add("--format", nargs="+", choices=FORMATS)
    add("--lanes", nargs="+", type=int)
    add("--interface", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    add("--target", nargs="+", choices=TARGETS, default=TARGETS)
    add("--seconds", type=float, default=1.0, help="about how long each case runs")
    add("--out", type=Path, metavar="CSV", default=Path(os.devnull), help="for eval.speed.report")
    arguments = parser.parse_args()
    for name, values in (QUICK if arguments.quick else WHOLE).items():
        setattr(arguments, name, getattr(arguments, name) or values)

    with tempfile.TemporaryDirectory() as root, arguments.out.open("w", 1, newline="") as file:
        table = csv.writer(file)
        for row in itertools.chain([Row._fields], _rows(arguments, Path(root))):
            cells = [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row]
            table.writerow(cells)
            print(
                *(
                    cell.rjust(max(len(name), 10))
                    for cell, name in zip(cells, Row._fields, strict=True)
                ),
                flush=True,
            )


if __name__ == "__main__":
    main()
