"""Conditional work that stays conditional under `jax.vmap`."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_batching import custom_vmap
from jaxtyping import Array, Bool, PyTree

Result = TypeVar("Result")


def select(flag: Bool[Array, ""], chosen: Result, otherwise: Result) -> Result:
    """`jnp.where` over two pytrees."""
    return jax.tree.map(lambda first, second: jnp.where(flag, first, second), chosen, otherwise)


def wide_group() -> int:
    """A `group` for `run_where`, for work that most lanes ask for."""
    return 1 if jax.default_backend() == "cpu" else 32


def run_where(
    flag: Bool[Array, ""],
    function: Callable[..., Result],
    *arguments: PyTree,
    otherwise: Result,
    group: int | None = None,
) -> Result:
    """Return `function(*arguments)` if `flag` is set, and `otherwise` without running it if not.

    Under `vmap`, where `lax.cond` runs both branches for every lane, this gathers the lanes whose
    flag is set and runs those alone. `vmap`s may nest. There is no gradient.

    Args:
        flag: Whether this lane asks for the function.
        function: It must not close over traced values: pass them, weights included, as arguments.
        arguments: Pytrees of arrays.
        otherwise: The result for a lane that does not ask, in the function's shapes and types.
        group: Lanes to run at a time; a short last group is filled with zeros. The default is 1 on
            a CPU, which gains nothing from batching, and 4 elsewhere.
    """
    leaves, structure = jax.tree.flatten(arguments)
    group = group or (1 if jax.default_backend() == "cpu" else 4)
    run = _over_lanes(lambda leaves: function(*jax.tree.unflatten(structure, leaves)), (), group)
    return run(jnp.asarray(flag), [jnp.asarray(leaf) for leaf in leaves], otherwise)


def _over_lanes(
    function: Callable[[list[Array]], Result], levels: tuple[list[bool], ...], group: int
) -> Callable[[Array, list[Array], Result], Result]:
    """Build `run_where` for flags with one axis for each enclosing `vmap`.

    `levels` says, outermost first, which leaves each `vmap` batches. A leaf has only the axes of
    its own levels, so weights and shared frames are never broadcast.
    """

    @custom_vmap
    def run(flags: Array, leaves: list[Array], otherwise: Result) -> Result:
        if not levels:
            return lax.cond(flags, lambda: function(leaves), lambda: otherwise)
        loop = partial(_run_flagged, function, levels, min(group, flags.size), flags, leaves)
        if flags.size == 1:  # XLA would move a lone lane's work out of the loop, and always run it
            return lax.cond(flags.any(), loop, lambda same: same, otherwise)
        return loop(otherwise)

    @run.def_vmap
    def add_level(
        lanes: int, batched: list[Any], flags: Array, leaves: list[Array], otherwise: Result
    ) -> tuple[Result, Any]:
        flags, otherwise = jax.tree.map(
            lambda leaf, has_axis: (
                leaf if has_axis else jnp.broadcast_to(leaf, (lanes, *leaf.shape))
            ),
            (flags, otherwise),
            (batched[0], batched[2]),
        )
        result = _over_lanes(function, (batched[1], *levels), group)(flags, leaves, otherwise)
        return result, jax.tree.map(lambda _: True, result)

    return run


def _run_flagged(
    function: Callable[[list[Array]], Result],
    levels: tuple[list[bool], ...],
    group: int,
    flags: Array,
    leaves: list[Array],
    otherwise: Result,
) -> Result:
    """Loop over the set flags, `group` at a time, writing each result over `otherwise`."""
    # The queue ends in lanes that are out of range, which read zeros and write nothing.
    queue = jnp.nonzero(flags, size=flags.size + group, fill_value=flags.shape)

    def run_lane(lane: tuple[Array, ...]) -> Result:
        def pick(position: int, leaf: Array) -> Array:
            index = tuple(at for at, level in zip(lane, levels, strict=True) if level[position])
            if not index:
                return leaf
            return leaf[index] if group == 1 else leaf.at[index].get(mode="fill", fill_value=0)

        return function([pick(position, leaf) for position, leaf in enumerate(leaves)])

    def run_group(number: Array, results: Result) -> Result:
        if group == 1:
            lanes = tuple(axis[number] for axis in queue)
            found = run_lane(lanes)
        else:
            lanes = tuple(lax.dynamic_slice(axis, (number * group,), (group,)) for axis in queue)
            found = jax.vmap(run_lane)(lanes)
        return jax.tree.map(lambda all_, new: all_.at[lanes].set(new, mode="drop"), results, found)

    return lax.fori_loop(0, -(-flags.sum() // group), run_group, otherwise)
