"""Trackers by name."""

import importlib
import numbers
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import jax
import numpy as np

from tcoot_jax.errors import InputError
from tcoot_jax.options import configure, find
from tcoot_jax.trackers.dsst import DSST
from tcoot_jax.trackers.fixed_range import FixedRange
from tcoot_jax.trackers.kcf import KCF
from tcoot_jax.trackers.long_term.tracker import LongTerm
from tcoot_jax.trackers.network import Weights
from tcoot_jax.trackers.protocol import Tracker
from tcoot_jax.trackers.pso import tracker as pso
from tcoot_jax.trackers.siamfc import FIVE_SCALES, PAPER, SiamFC
from tcoot_jax.trackers.staple import Staple
from tcoot_jax.trackers.switch import DispersionSwitch
from tcoot_jax.trackers.tcoot import TCOOT
from tcoot_jax.trackers.tld import tracker as tld
from tcoot_jax.weights import files

FACTORIES: dict[str, Callable[[], Tracker]] = {
    "tcoot": lambda: TCOOT(Staple(), SiamFC(files.load("alexnet")), DispersionSwitch()),
    "staple": Staple,
    "dsst": DSST,
    "kcf": KCF,
    "siamfc": lambda: SiamFC(files.load("alexnet")),
    "tld": tld.TLD,
    "pso": pso.PSO,
    "tld-pso": tld.TLD.with_swarm,
    "tcoot-lt": lambda: LongTerm.with_weights(files.load("light"), files.load("box-head")),
}

PAPER_PRESETS: dict[str, dict[str, Any]] = {
    "tcoot": PAPER,
    "siamfc": PAPER,
    "tld": tld.PAPER | {"spread": 0.85},
    "pso": pso.PAPER,
    "tld-pso": tld.PAPER | tld.PSO_PAPER | pso.PAPER,
}
"""The options that give a method as printed, for the trackers whose defaults depart from it."""


def make(
    name: str = "tcoot",
    /,
    *,
    preset: str | None = None,
    intensity_range: Sequence[float] | None = None,
    **options: Any,
) -> Tracker:
    """Build a tracker.

    Args:
        name: One of `FACTORIES`, or `module:factory` for a function or class of your own.
        preset: "paper" gives the method as printed.
        intensity_range: The stored values to read as 0 and 255, in place of an adaptive range.
        options: Any field of the tracker or of its parts. `weights` also takes a file, or the name
            of a shipped backbone.
    """
    if preset not in (None, "paper"):
        raise InputError(f"unknown preset {preset!r}; the only one is 'paper'")
    tracker = _factory(name)()
    for option, value in options.items():
        defaults = [attrgetter(path)(tracker) for path in find(tracker, option)]
        if any(isinstance(each, Weights) for each in defaults) and not isinstance(value, Weights):
            options[option] = files.load(str(value))
    if options.get("scales", options.get("offline.scales")) == 5:
        options = FIVE_SCALES | options
    if preset:
        options = PAPER_PRESETS.get(name, {}) | options
    tracker = resolve(configure(tracker, options))
    return tracker if intensity_range is None else FixedRange.of(tracker, intensity_range)


def make_each(
    names: Sequence[str], options: Mapping[str, Any]
) -> list[tuple[Tracker, dict[str, Any]]]:
    """Build several trackers, each with those of the options that it has, and say which.

    An option that none of them has is an error.
    """
    defaults = [make(name) for name in names]
    common = {option for option in options if not any(find(each, option) for each in defaults)}
    chosen = [
        {
            option: value
            for option, value in options.items()
            if option in common or find(default, option)
        }
        for default in defaults
    ]
    return [(make(name, **own), own) for name, own in zip(names, chosen, strict=True)]


def resolve(tracker: str | Tracker) -> Tracker:
    """Accept a name or a tracker."""
    if isinstance(tracker, str):
        return make(tracker)
    if isinstance(tracker, type) or not isinstance(tracker, Tracker):
        raise InputError(f"{tracker!r} is not a tracker: an object with `init` and `step` methods")
    for leaf in jax.tree.leaves(tracker):
        if not isinstance(leaf, numbers.Number | np.generic | np.ndarray | jax.Array):
            raise InputError(
                f"a tracker is a pytree of numbers and arrays, but holds a {type(leaf).__name__};"
                " use flax.struct.dataclass, and mark other fields pytree_node=False"
            )
    return tracker


def _factory(name: str) -> Callable[[], Tracker]:
    if name in FACTORIES:
        return FACTORIES[name]
    module, _, attribute = name.partition(":")
    if not (module and attribute):
        known = ", ".join(FACTORIES)
        raise InputError(f"unknown tracker {name!r}; use {known} or module:factory")
    try:
        factory = getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot load the tracker {name!r}: {error}") from error
    if not callable(factory):
        raise InputError(f"{name} must be a class, or a function that returns a tracker")
    return factory
