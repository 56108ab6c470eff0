"""Learning from mistakes alone, as both of the detector's classifiers do."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int

Model = TypeVar("Model")


def correct_in_turn(
    model: Model,
    mistakes: Callable[[Model], Bool[Array, "samples"]],
    correct: Callable[[Model, Int[Array, ""]], Model],
    passes: int = 1,
) -> Model:
    """Show the samples to the model one at a time, and correct it whenever it is wrong.

    All samples are judged at once and the loop jumps to the next mistake, so it runs once for each
    mistake and not once for each sample.
    """

    def next_mistake(model: Model, start: Array) -> Array:
        wrong = jnp.tile(mistakes(model), passes)
        turns = jnp.arange(len(wrong))
        return jnp.where(wrong & (turns >= start), turns, len(wrong)).min()

    def advance(carry: tuple[Model, Array]) -> tuple[Model, Array]:
        model, turn = carry
        model = correct(model, turn % count)
        return model, next_mistake(model, turn + 1)

    count = jax.eval_shape(mistakes, model).size
    first = model, next_mistake(model, jnp.int32(0))
    return lax.while_loop(lambda carry: carry[1] < passes * count, advance, first)[0]
