"""The protocols, by name."""

from collections.abc import Sequence

from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.datasets import Dataset
from tcoot_jax.evaluation.protocols.base import Protocol
from tcoot_jax.evaluation.protocols.long_term import LongTerm
from tcoot_jax.evaluation.protocols.passes import OnePass, SpatialRobustness, TemporalRobustness
from tcoot_jax.evaluation.protocols.reset import Reset, typical_lengths

PROTOCOLS: dict[str, type[Protocol]] = {
    each.name: each for each in (OnePass, TemporalRobustness, SpatialRobustness, Reset, LongTerm)
}
LONGEST_INTERVAL = 100_000


def protocol_for(
    name: str, dataset: Dataset, eao_interval: Sequence[int] | None = None
) -> Protocol:
    if name not in PROTOCOLS:
        raise InputError(f"unknown protocol {name!r}; use {', '.join(PROTOCOLS)}")
    if not len(dataset):
        raise InputError("; ".join(dataset.failed.values()) or f"{dataset.name}: no sequences")
    if name != "ope" and any(sequence.withheld for sequence in dataset):
        raise InputError(f"{dataset.name} withholds its labels, so it can only be run in one pass")
    if name != "reset":
        if eao_interval:
            raise InputError("an interval for EAO belongs to the reset protocol")
        return PROTOCOLS[name](dataset.rules)
    low, high = eao_interval or typical_lengths([len(sequence) for sequence in dataset])
    if not 2 <= low <= high <= LONGEST_INTERVAL:
        raise InputError(f"EAO's interval must lie in 2–{LONGEST_INTERVAL}, not {low}–{high}")
    return Reset(dataset.rules, (low, high), derived=not eao_interval)
