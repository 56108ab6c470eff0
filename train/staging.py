"""Composing a training image from a target, other pairs' surroundings and an occluder."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tcoot_jax.ops.arithmetic import kept, total
from tcoot_jax.ops.boxes import Pair, Scalar
from tcoot_jax.ops.lanes import select
from tcoot_jax.ops.sampling import crop, sample
from train.barrier import stored
from train.dice import Dice
from train.lighting import Image
from train.pairs import Pairs
from train.recipes import Scene

Points = Float[Array, "2 side side"]


def donors(pairs: Pairs) -> list[Pairs]:
    """The next two pairs in the batch. The one before is SiamFC's mismatch, so it gives nothing."""
    return stored(
        [jax.tree.map(lambda leaf, by=by: jnp.roll(leaf, -by, 0), pairs) for by in (1, 2)]
    )


def read(image: Array | np.ndarray, points: Points) -> Image:
    x, y = stored(points) + len(image) / 2
    return stored(jnp.moveaxis(kept(sample(image, x, y)), -1, 0))


def stage(
    dice: Dice, scene: Scene, points: Points, pair: Pairs, donor: Pairs, rival: Pairs
) -> Image:
    """Build the search image from the back: surroundings, a rival, the target, an occluder."""
    target = read(pair.search, points)
    size = jnp.asarray(pair.size)
    if scene.clutter or scene.background:
        surroundings = backdrop(dice, donor, points)
        outside = is_outside(points, pair.bounds[1]) & dice.chance(scene.clutter)
        target = paste(target, surroundings, outside)
    image = target
    if scene.background:
        image = select(dice.chance(scene.background), surroundings, image)
    if scene.rival:
        at = displaced(dice, points, (size + rival.size) / 2 * dice.between(0.7, 1.6))
        mask = _blob(at, jnp.asarray(rival.size) * 1.1) * dice.chance(scene.rival)
        image = paste(image, _in_colours_of(read(rival.exemplar, at), rival, pair), mask)
    if scene.background or scene.rival:
        image = paste(image, target, _blob(points, size * dice.between(1.0, 1.3)))
    if scene.occluder:
        at = displaced(dice, points, size * dice.between(0.3, 0.65))
        mask = _blob(at, size * dice.between(0.35, 1.0, 2)) * dice.chance(scene.occluder)
        image = paste(image, read(donor.exemplar, at), mask)
    return kept(image)


def paste(behind: Image, layer: Image, mask: Array) -> Image:
    return behind + (layer - behind) * mask


def displaced(dice: Dice, points: Points, distance: Scalar | Pair) -> Points:
    """Coordinates about another centre, which lies in a random direction."""
    angle = dice.between(0, 2 * math.pi)
    return points - (distance * jnp.stack([jnp.cos(angle), jnp.sin(angle)]))[:, None, None]


def is_outside(points: Points, bounds: Array | np.ndarray) -> Array:
    low, high = bounds.reshape(2, 2, 1, 1)
    return ((points < low + 1) | (points > high - 1)).any(axis=0)


def backdrop(dice: Dice, donor: Pairs, points: Points) -> Image:
    """Another image, moved off centre and mirrored at its edges so that it has no flat margin."""
    reach = len(donor.search) / 2
    low, high = jnp.clip(donor.bounds[1], -reach, reach).reshape(2, 2, 1, 1)
    points = displaced(dice, points, dice.between(60, 140)) * dice.between(0.6, 1.3)
    span = high - low - 2
    periods = (points - low - 1) / (2 * span)
    return read(donor.search, low + 1 + 2 * span * jnp.abs(periods - jnp.round(periods)))


def _blob(points: Points, size: Pair) -> Float[Array, "side side"]:
    """A soft mask between a box and its inscribed ellipse, since objects seldom fill corners."""
    cubed_radius = total(jnp.abs(2 * points / size[:, None, None]) ** 3)
    return kept(jnp.minimum(0.5 + (1 - cubed_radius) * 2, 1))


def _in_colours_of(image: Image, owner: Pairs, model: Pairs) -> Image:
    """Give `owner`'s image the mean colour and the contrast of `model`'s target."""

    def statistics(pair: Pairs) -> tuple[Array, Array]:
        middle = jnp.full(2, len(pair.search) / 2)
        core = crop(pair.search, middle, 0.7 * jnp.asarray(pair.size), 12)
        return core.mean(axis=(0, 1))[:, None, None], core.std(axis=(0, 1)).mean() + 8

    (old_mean, old_spread), (mean, spread) = statistics(owner), statistics(model)
    return jnp.clip((image - old_mean) * (spread / old_spread) + mean, 0, 255)


def reorient(
    dice: Dice, scene: Scene, exemplar: Image, search: Image, offset: Float[Array, "*points 2"]
) -> tuple[Image, Image, Float[Array, "*points 2"]]:
    parts = exemplar, search, offset
    if scene.flip:
        flipped = exemplar[..., ::-1], search[..., ::-1], offset * np.array([-1, 1])
        parts = exemplar, search, offset = select(dice.chance(scene.flip), flipped, parts)
    if scene.transpose:
        swapped = exemplar.mT, search.mT, offset[..., ::-1]
        parts = select(dice.chance(scene.transpose), swapped, parts)
    return parts
