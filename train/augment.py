"""Augmentation, on the device: warp each pair, stage its search image, then change the light."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import random
from jaxtyping import Array, Float, PRNGKeyArray

from tcoot_jax.ops.boxes import Pair, Scalar
from tcoot_jax.ops.sampling import cell_centres
from tcoot_jax.trackers.box_network import BOX_HEAD
from tcoot_jax.trackers.network import EXEMPLAR_SIDE, STRIDE
from train import staging
from train.barrier import stored
from train.dice import Dice
from train.lighting import relight
from train.pairs import Pairs
from train.recipes import Recipe, View
from train.records import STORED_EXEMPLAR, STORED_SEARCH
from train.staging import Points

WRONG_ZOOM = (0.04, 0.25)
"""The range of the logarithm of the error in `Examples.wrong_size`."""


class Examples(NamedTuple):
    """What the network trains on.

    Attributes:
        exemplar: The target and its context.
        search: The same target, elsewhere in time and changed.
        offset: Where the exemplar matches the search image, as (x, y) from its middle.
        right_size: An exemplar-sized crop of the search image, at the exemplar's scale.
        wrong_size: The same crop, magnified or shrunk.
    """

    exemplar: Float[Array, "batch 127 127 3"]
    search: Float[Array, "batch side side 3"]
    offset: Float[Array, "batch 2"]
    right_size: Float[Array, "batch 127 127 3"]
    wrong_size: Float[Array, "batch 127 127 3"]


class Warp(NamedTuple):
    """Where each pixel of a view lies in the stored crop, as (x, y) from the target's centre."""

    points: Points
    shift: Pair
    magnification: Scalar


def stored_sides(recipe: Recipe) -> tuple[int, int]:
    """How much of the stored crops this recipe reads; the rest need not travel to the device."""
    if recipe.backbone == BOX_HEAD:
        return STORED_EXEMPLAR, 256
    exemplar, search = recipe.exemplar.reach(EXEMPLAR_SIDE), recipe.search.reach(recipe.search_side)
    return min(2 * math.ceil(exemplar / 2), STORED_EXEMPLAR), min(
        2 * math.ceil(search / 2), STORED_SEARCH
    )


def augment(recipe: Recipe, key: PRNGKeyArray, pairs: Pairs) -> Examples:
    """Turn stored pairs into examples. Pasted parts come from the next pairs in the batch."""
    colours = jnp.asarray(pairs.exemplar[:, 8::32, 8::32].reshape(-1, 3), jnp.float32)

    def one(key: PRNGKeyArray, pair: Pairs, donor: Pairs, rival: Pairs) -> Examples:
        dice = Dice(key)
        exemplar_warp = _warp(dice, recipe.exemplar, EXEMPLAR_SIDE)
        warp = _warp(dice, recipe.search, recipe.search_side)
        exemplar = staging.read(pair.exemplar, exemplar_warp.points)
        if recipe.scene.clutter:
            outside = staging.is_outside(exemplar_warp.points, pair.bounds[0]) & dice.chance(
                recipe.scene.clutter
            )
            exemplar = staging.paste(
                exemplar, staging.backdrop(dice, rival, exemplar_warp.points), outside
            )
        search = staging.stage(dice, recipe.scene, warp.points, pair, donor, rival)
        exemplar, search = stored((exemplar, search))
        exemplar, search = relight(dice, recipe, exemplar, search, colours)
        offset = warp.shift - exemplar_warp.shift
        exemplar, search, offset = staging.reorient(dice, recipe.scene, exemplar, search, offset)

        exemplar, search = (
            stored(jnp.moveaxis(each, 0, -1)) for each in stored((exemplar, search))
        )

        # Off-centre by up to half a stride, as the best score is in tracking.
        centre = offset + dice.within(STRIDE / 2, 2)
        right = warp.magnification / exemplar_warp.magnification
        wrong = right * jnp.exp(dice.between(*WRONG_ZOOM) * dice.sign(0.5))
        grid = np.stack(np.meshgrid(*[cell_centres(EXEMPLAR_SIDE) * EXEMPLAR_SIDE] * 2))
        sized = (
            staging.read(search, centre[:, None, None] + zoom * grid) for zoom in (right, wrong)
        )
        return Examples(exemplar, search, offset, *(jnp.moveaxis(each, 0, -1) for each in sized))

    return jax.vmap(one)(random.split(key, len(pairs.size)), pairs, *staging.donors(pairs))


def _warp(dice: Dice, view: View, side: int) -> Warp:
    shift = dice.within(view.shift, 2)
    x, y = ((cell_centres(side) * side - shift[axis]) for axis in (0, 1))
    angle = dice.within(view.rotation) * dice.between(0, 1) ** 0.5
    cos, sin = jnp.cos(angle), jnp.sin(angle)
    points = jnp.stack([cos * x - sin * y[:, None], sin * x + cos * y[:, None]])
    if view.elastic:
        knots = view.elastic * dice.normal(2, 8, 8)
        knots -= knots[:, 3:5, 3:5].mean(axis=(1, 2), keepdims=True)  # the target stays in place
        points += jax.image.resize(knots, points.shape, "cubic")
    zooms = jnp.exp(dice.within(view.scale) + dice.within(view.stretch, 2))
    factors = jnp.stack([dice.sign(view.mirror), 1]) / zooms
    return Warp(stored(points * factors[:, None, None]), shift, jnp.sqrt(zooms.prod()))
