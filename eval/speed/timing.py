"""Clocks that the benchmarks share."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

import jax

Item = TypeVar("Item")


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    jax.block_until_ready(work())
    return time.perf_counter() - began


def latencies(step: Callable[[Item], object], items: Iterable[Item]) -> list[float]:
    """The seconds of each call. `step` must wait for its own result."""
    spent = []
    for item in items:
        began = time.perf_counter()
        step(item)
        spent.append(time.perf_counter() - began)
    return spent


def hardware() -> str:
    return f"JAX {jax.__version__} on {jax.local_device_count()} × {jax.devices()[0].device_kind}"
