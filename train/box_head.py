"""The box head's examples and loss: a rough box about the target, and the edges that are right."""

from operator import itemgetter
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import random
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from tcoot_jax.ops import boxes
from tcoot_jax.ops.boxes import Pair, Scalar
from tcoot_jax.ops.lanes import select
from tcoot_jax.trackers.box_network import CONTEXT, GIVEN, SIDE, BoxNetwork, cell_places
from tcoot_jax.trackers.network import EXEMPLAR_SIDE, Variables
from train import staging
from train.barrier import stored
from train.dice import Dice
from train.lighting import relight
from train.pairs import Pairs
from train.recipes import Recipe, Scene, View
from train.staging import Points

ABSENT = 0.1
"""The share of crops that miss the target."""
LOOSE = 0.3
"""The share of pairs whose two labels get a margin, as people give to small targets."""
FIRST_SCENE = Scene(background=0.5)
"""A seam in the first crop gives away nothing about the edges in the second."""


class Examples(NamedTuple):
    first: Float[Array, "batch 64 64 3"]
    crop: Float[Array, "batch 64 64 3"]
    edges: Float[Array, "batch 4"]
    present: Bool[Array, "batch"]


def augment(recipe: Recipe, key: PRNGKeyArray, pairs: Pairs) -> Examples:
    def one(key: PRNGKeyArray, pair: Pairs, donor: Pairs, rival: Pairs) -> Examples:
        dice, first_dice = map(Dice, random.split(key))
        loose = dice.chance(LOOSE) * dice.between(0, 0.6) * dice.between(0.5, 1.2, 2)
        margin = jnp.exp(loose + dice.within(0.12, 2))
        label = margin * GIVEN.reshape(2, 2) + margin * dice.within(0.06, 2)

        earlier = pair._replace(
            search=pair.exemplar, size=pair.first_size, bounds=pair.bounds[::-1]
        )
        points, _ = _view(first_dice, recipe.exemplar, earlier.size, label)
        first = staging.stage(first_dice, FIRST_SCENE, points, earlier, rival, donor)
        points, edges = _view(dice, recipe.search, pair.size, label)
        present = ~dice.chance(ABSENT)
        astray = staging.displaced(dice, points, pair.size * dice.between(1.0, 1.6))
        crop = staging.stage(
            dice, recipe.scene, select(present, points, astray), pair, donor, rival
        )

        zoom = SIDE / EXEMPLAR_SIDE
        first, crop = relight(dice, recipe, *stored((first, crop)), jnp.zeros((1, 3)), zoom)
        first, crop, edges = staging.reorient(dice, recipe.scene, first, crop, edges)
        first, crop = (jnp.moveaxis(each, 0, -1) for each in (first, crop))
        return Examples(first, crop, jnp.sort(edges, axis=0).ravel(), present)

    keys = random.split(key, len(pairs.size))
    if jax.default_backend() != "cpu":
        return jax.vmap(one)(keys, pairs, *staging.donors(pairs))

    def numbered(row: Array) -> Examples:
        three = (jax.tree.map(itemgetter((row + by) % len(keys)), pairs) for by in range(3))
        return one(keys[row], *three)

    return jax.lax.map(numbered, jnp.arange(len(keys)))  # a CPU gathers slowly from a batch


def measure(
    recipe: Recipe, variables: Variables, examples: Examples, training: bool
) -> tuple[Scalar, tuple[dict[str, Scalar], Variables]]:
    """As `objective.measure`. The metric `loss` is 1 − the overlap with the label."""
    edges, odds, matches = BoxNetwork().bind(variables)(examples.first, examples.crop)
    found, wanted = (
        jnp.concatenate([each[:, :2], jnp.maximum(each[:, 2:] - each[:, :2], 1e-2)], axis=1)
        for each in (edges, examples.edges)
    )
    overlap, errors = boxes.overlap(found, wanted), edges - examples.edges
    quality = jax.lax.stop_gradient(overlap) * examples.present
    loss, edge_error, centre_error = (
        each.mean(where=examples.present)
        for each in (
            1 - overlap,
            jnp.abs(errors).mean(axis=1),
            jnp.hypot(*(errors[:, :2] + errors[:, 2:]).T) * SIDE / CONTEXT / 2,
        )
    )
    total = loss + 2 * edge_error + optax.sigmoid_binary_cross_entropy(odds, quality).mean() / 2
    total += _match_loss(matches, examples).mean(where=examples.present)
    return total, ({"loss": loss, "total": total, "centre_error": centre_error}, {})


def _match_loss(
    matches: Float[Array, "batch rows columns 3"], examples: Examples
) -> Float[Array, "batch"]:
    """A cell should find its own place in the first box, mirrored or not, or else the outside."""
    near, far = jnp.split(examples.edges[:, None, None], 2, axis=-1)
    wanted = (cell_places(matches.shape[1]) - near) / (far - near) - 0.5
    inside = (jnp.abs(wanted) < 0.5).all(axis=-1)
    errors = [
        jnp.abs(matches[..., :2] - wanted * np.array(signs)).sum(axis=-1).mean((1, 2), where=inside)
        for signs in ((1, 1), (-1, 1), (1, -1))
    ]
    chance = jnp.where(inside, matches[..., 2], 1 - matches[..., 2])
    return jnp.min(jnp.stack(errors), axis=0) - jnp.log(chance + 0.05).mean(axis=(1, 2))


def _view(
    dice: Dice, view: View, size: Pair | np.ndarray, label: Float[Array, "2 2"]
) -> tuple[Points, Float[Array, "2 2"]]:
    """The points of a crop about a rough box, and the label's two corners in it.

    `label` holds those corners in the target's own sides from its centre.
    """
    roughness = dice.between(0.2, 1)
    span = label[1] - label[0]
    rough = span * jnp.exp(roughness * (dice.within(view.scale) + dice.within(view.stretch, 2)))
    centre = label.mean(axis=0) + roughness * span * dice.within(view.shift * CONTEXT / SIDE, 2)
    grid = np.moveaxis(cell_places(SIDE), -1, 0)
    points = centre[:, None, None] + rough[:, None, None] * grid
    if view.elastic:
        knots = view.elastic * CONTEXT / SIDE * dice.between(0, 1) * dice.normal(2, 5, 5)
        # The inside and the background move, but the target's four edges stay where they are.
        points += jax.image.resize(knots, points.shape, "cubic") * jnp.cos(np.pi * points)

    angle = dice.within(view.rotation) * dice.between(0, 1) ** 2
    cos, sin = jnp.cos(angle), jnp.sin(angle)
    # The box about the turned target, taken to be an ellipse.
    x, y = points * jnp.hypot(cos * size, sin * size[::-1])[:, None, None]
    points = jnp.stack([dice.sign(view.mirror) * (cos * x - sin * y), sin * x + cos * y])
    return stored(points), (label - centre) / rough
