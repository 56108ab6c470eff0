"""The training state, and the pure functions that advance and validate it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax.traverse_util import path_aware_map
from jaxtyping import Array, Int, PRNGKeyArray, PyTree

from tcoot_jax.ops.boxes import Scalar
from tcoot_jax.trackers.box_network import BOX_HEAD
from tcoot_jax.trackers.network import Variables
from train import augment, box_head, objective
from train.pairs import Pairs
from train.recipes import Recipe

SGD_STAGES = 50
WARM_UP_SHARE = 0.03


class State(NamedTuple):
    step: Int[Array, ""]
    variables: Variables
    optimiser: optax.OptState


def optimiser(recipe: Recipe) -> optax.GradientTransformation:
    def kernels(params: Variables) -> PyTree:
        return path_aware_map(lambda path, _: path[-1] == "kernel", params)

    def matrices(params: Variables) -> PyTree:
        """Muon's parameters: every kernel but those of the few final outputs."""
        return jax.tree.map(
            lambda leaf: (
                optax.contrib.MuonDimensionNumbers(tuple(range(leaf.ndim - 1)), -1)
                if leaf.ndim > 1 and leaf.shape[-1] > 8
                else None
            ),
            params,
        )

    if recipe.optimiser != "sgd":
        warm_up = int(WARM_UP_SHARE * recipe.steps)
        rate = optax.warmup_cosine_decay_schedule(0, recipe.learning_rate, warm_up, recipe.steps)
        if recipe.optimiser == "muon":
            return optax.contrib.muon(
                rate,
                weight_decay=recipe.weight_decay,
                muon_weight_dimension_numbers=matrices,
                consistent_rms=0.2,
            )
        return optax.adamw(rate, b2=0.99, weight_decay=recipe.weight_decay, mask=kernels)

    def doubled(params: Variables) -> PyTree:
        return path_aware_map(
            lambda path, _: path[-1] == "scale" or path == ("conv5", "bias"), params
        )

    stage, fall = -(-recipe.steps // SGD_STAGES), 1e-3 ** (1 / (SGD_STAGES - 1))
    return optax.chain(
        optax.add_decayed_weights(recipe.weight_decay, kernels),
        optax.masked(optax.scale(2), doubled),
        optax.sgd(optax.exponential_decay(recipe.learning_rate, stage, fall, staircase=True), 0.9),
    )


def initial_state(recipe: Recipe, variables: Variables) -> State:
    return State(jnp.zeros((), jnp.int32), variables, optimiser(recipe).init(variables["params"]))


def update(
    recipe: Recipe, key: PRNGKeyArray, state: State, pairs: Pairs
) -> tuple[State, dict[str, Scalar]]:
    """One step. Its randomness comes from the run's `key` and the step's number."""
    draw, measure = _task(recipe)
    examples = draw(recipe, jax.random.fold_in(key, state.step), pairs)
    params = state.variables["params"]
    gradients, (metrics, statistics) = jax.grad(
        lambda params: measure(recipe, state.variables | {"params": params}, examples, True),
        has_aux=True,
    )(params)
    changes, moments = optimiser(recipe).update(gradients, state.optimiser, params)
    variables = {"params": optax.apply_updates(params, changes), **statistics}
    return State(state.step + 1, variables, moments), metrics


def validate(
    recipe: Recipe, key: PRNGKeyArray, variables: Variables, pairs: Pairs
) -> dict[str, Scalar]:
    """The metrics on held-out pairs. They are augmented too, or a still would match itself."""
    draw, measure = _task(recipe)
    _, (metrics, _) = measure(recipe, variables, draw(recipe, key, pairs), False)
    return metrics


def _task(recipe: Recipe) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """How pairs become examples, and how those are scored."""
    if recipe.backbone == BOX_HEAD:
        return box_head.augment, box_head.measure
    return augment.augment, objective.measure
