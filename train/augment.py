"""Augmentation, on the device: warp each pair, stage its search image, then change the light."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import random
from jaxtyping import Array, Float, PRNGKeyArray

from tcoot_jax.ops.boxes import Pair, Scalar
from tcoot_jax.ops.lanes import select
from tcoot_jax.ops.sampling import cell_centres, crop, sample
from tcoot_jax.trackers.network import EXEMPLAR_SIDE, STRIDE
from train.barrier import stored
from train.dice import Dice
from train.lighting import Image, relight
from train.pairs import Pairs
from train.recipes import Recipe, Scene, View
from train.records import STORED_EXEMPLAR, STORED_SEARCH

Points = Float[Array, "2 side side"]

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
    exemplar, search = recipe.exemplar.reach(EXEMPLAR_SIDE), recipe.search.reach(recipe.search_side)
    return min(2 * math.ceil(exemplar / 2), STORED_EXEMPLAR), min(
        2 * math.ceil(search / 2), STORED_SEARCH
    )


def augment(recipe: Recipe, key: PRNGKeyArray, pairs: Pairs) -> Examples:
    """Turn stored pairs into examples. Pasted parts come from the next pairs in the batch."""
    # Not the neighbour before, whose exemplar is this image's mismatch in the loss.
    donors = [jax.tree.map(lambda leaf, by=by: jnp.roll(leaf, -by, 0), pairs) for by in (1, 2)]
    colours = jnp.asarray(pairs.exemplar[:, 8::32, 8::32].reshape(-1, 3), jnp.float32)

    def one(key: PRNGKeyArray, pair: Pairs, donor: Pairs, rival: Pairs) -> Examples:
        dice = Dice(key)
        exemplar_warp = _warp(dice, recipe.exemplar, EXEMPLAR_SIDE)
        warp = _warp(dice, recipe.search, recipe.search_side)
        exemplar = _read(pair.exemplar, exemplar_warp.points)
        if recipe.scene.clutter:
            outside = _outside(exemplar_warp.points, pair.bounds[0]) & dice.chance(
                recipe.scene.clutter
            )
            exemplar = _paste(exemplar, _surroundings(dice, rival, exemplar_warp.points), outside)
        search = _stage(dice, recipe.scene, warp.points, pair, donor, rival)
        exemplar, search = stored((exemplar, search))
        exemplar, search = relight(dice, recipe, exemplar, search, colours)
        offset = warp.shift - exemplar_warp.shift
        exemplar, search, offset = _reorient(dice, recipe.scene, exemplar, search, offset)

        exemplar, search = (
            stored(jnp.moveaxis(each, 0, -1)) for each in stored((exemplar, search))
        )

        # Off-centre by up to half a stride, as the best score is in tracking.
        centre = offset + dice.within(STRIDE / 2, 2)
        right = warp.magnification / exemplar_warp.magnification
        wrong = right * jnp.exp(dice.between(*WRONG_ZOOM) * dice.sign(0.5))
        grid = np.stack(np.meshgrid(*[cell_centres(EXEMPLAR_SIDE) * EXEMPLAR_SIDE] * 2))
        sized = (_read(search, centre[:, None, None] + zoom * grid) for zoom in (right, wrong))
        return Examples(exemplar, search, offset, *(jnp.moveaxis(each, 0, -1) for each in sized))

    return jax.vmap(one)(random.split(key, len(pairs.size)), pairs, *stored(donors))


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


def _read(image: Array | np.ndarray, points: Points) -> Image:
    x, y = stored(points) + len(image) / 2
    return stored(jnp.moveaxis(sample(image, x, y), -1, 0))


def _stage(
    dice: Dice, scene: Scene, points: Points, pair: Pairs, donor: Pairs, rival: Pairs
) -> Image:
    """Build the search image from the back: surroundings, a rival, the target, an occluder."""
    target = _read(pair.search, points)
    size = jnp.asarray(pair.size)
    if scene.clutter or scene.background:
        surroundings = _surroundings(dice, donor, points)
        outside = _outside(points, pair.bounds[1]) & dice.chance(scene.clutter)
        target = _paste(target, surroundings, outside)
    image = target
    if scene.background:
        image = select(dice.chance(scene.background), surroundings, image)
    if scene.rival:
        at = _displaced(dice, points, (size + rival.size) / 2 * dice.between(0.7, 1.6))
        mask = _blob(at, jnp.asarray(rival.size) * 1.1) * dice.chance(scene.rival)
        image = _paste(image, _in_colours_of(_read(rival.exemplar, at), rival, pair), mask)
    if scene.background or scene.rival:
        image = _paste(image, target, _blob(points, size * dice.between(1.0, 1.3)))
    if scene.occluder:
        at = _displaced(dice, points, size * dice.between(0.3, 0.65))
        mask = _blob(at, size * dice.between(0.35, 1.0, 2)) * dice.chance(scene.occluder)
        image = _paste(image, _read(donor.exemplar, at), mask)
    return image


def _paste(behind: Image, layer: Image, mask: Array) -> Image:
    return behind + (layer - behind) * mask


def _displaced(dice: Dice, points: Points, distance: Scalar | Pair) -> Points:
    """Coordinates about another centre, which lies in a random direction."""
    angle = dice.between(0, 2 * math.pi)
    return points - (distance * jnp.stack([jnp.cos(angle), jnp.sin(angle)]))[:, None, None]


def _outside(points: Points, bounds: Array | np.ndarray) -> Array:
    low, high = bounds.reshape(2, 2, 1, 1)
    return ((points < low + 1) | (points > high - 1)).any(axis=0)


def _surroundings(dice: Dice, donor: Pairs, points: Points) -> Image:
    """Another image, moved off centre and mirrored at its edges so that it has no flat margin."""
    reach = len(donor.search) / 2
    low, high = jnp.clip(donor.bounds[1], -reach, reach).reshape(2, 2, 1, 1)
    points = _displaced(dice, points, dice.between(60, 140)) * dice.between(0.6, 1.3)
    span = high - low - 2
    periods = (points - low - 1) / (2 * span)
    return _read(donor.search, low + 1 + 2 * span * jnp.abs(periods - jnp.round(periods)))


def _blob(points: Points, size: Pair) -> Float[Array, "side side"]:
    """A soft mask between a box and its inscribed ellipse, since objects seldom fill corners."""
    radius = (jnp.abs(2 * points / size[:, None, None]) ** 3).sum(axis=0) ** (1 / 3)
    return jnp.clip(0.5 + (1 - radius) * 6, 0, 1)


def _in_colours_of(image: Image, owner: Pairs, model: Pairs) -> Image:
    """Give `owner`'s image the mean colour and the contrast of `model`'s target."""

    def statistics(pair: Pairs) -> tuple[Array, Array]:
        middle = jnp.full(2, len(pair.search) / 2)
        core = crop(pair.search, middle, 0.7 * jnp.asarray(pair.size), 12)
        return core.mean(axis=(0, 1))[:, None, None], core.std(axis=(0, 1)).mean() + 8

    (old_mean, old_spread), (mean, spread) = statistics(owner), statistics(model)
    return jnp.clip((image - old_mean) * (spread / old_spread) + mean, 0, 255)


def _reorient(
    dice: Dice, scene: Scene, exemplar: Image, search: Image, offset: Pair
) -> tuple[Image, Image, Pair]:
    parts = exemplar, search, offset
    if scene.flip:
        flipped = exemplar[..., ::-1], search[..., ::-1], offset * np.array([-1, 1])
        parts = exemplar, search, offset = select(dice.chance(scene.flip), flipped, parts)
    if scene.transpose:
        swapped = exemplar.mT, search.mT, offset[::-1]
        parts = select(dice.chance(scene.transpose), swapped, parts)
    return parts
