"""The photometric half of augmentation: colour, grey levels, focus and noise."""

from typing import TypeAlias

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tcoot_jax.ops.arithmetic import total
from tcoot_jax.ops.boxes import Pair
from tcoot_jax.ops.lanes import select
from train.barrier import stored
from train.dice import Dice
from train.recipes import Recipe, Scene, View

Image: TypeAlias = Float[Array, "3 side side"]

TINY_BLUR = (1.5, 4.5)
"""σ in crop pixels for targets of roughly 20 down to 7 pixels."""


def relight(
    dice: Dice,
    recipe: Recipe,
    exemplar: Image,
    search: Image,
    colours: Float[Array, "samples 3"],
    zoom: float = 1.0,
) -> tuple[Image, Image]:
    """Change both images alike, and then each on its own.

    `colours` are pixels of the data, and `zoom` is the images' scale against the stored crops'.
    """
    scene = recipe.scene
    grey = dice.chance(scene.grey)
    images = stored(_shared_palette(dice, scene, grey, (exemplar, search)))
    softness = zoom * dice.between(*TINY_BLUR) * dice.chance(scene.tiny)

    def finish(image: Image, view: View) -> Image:
        if view.colour_offset:
            # A random mixture of the data's colours has their covariance.
            offset = (
                dice.normal(len(colours)) @ (colours - colours.mean(axis=0)) / len(colours) ** 0.5
            )
            image += view.colour_offset * jnp.where(grey, offset.mean(), offset)[:, None, None]
        if view.tone:
            image = _tone(dice, image, view.tone, grey)
        if view.blur or scene.tiny:
            blur = view.blur * dice.between(0, 1) ** 2 * dice.between(0, 1, 2)
            image = _blur(image, jnp.hypot(blur, softness))
        if view.noise:
            image += view.noise * dice.between(0, 1) ** 2 * dice.normal(*image.shape[1:])
        return stored(jnp.clip(image, 0, 255))

    return finish(images[0], recipe.exemplar), finish(images[1], recipe.search)


def _shared_palette(
    dice: Dice, scene: Scene, grey: Array, images: tuple[Image, ...]
) -> tuple[Image, ...]:
    if not (scene.recolour or scene.grey):
        return images
    order = jnp.where(dice.chance(scene.recolour), dice.between(0, 1, 3), np.arange(3))
    shuffle = (order[:, None] > order).sum(axis=1)[:, None] == np.arange(3)
    weights = np.array([0.3, 0.59, 0.11]) @ shuffle
    mixing = jnp.where(grey, weights[:, None], shuffle)
    images = tuple(
        total(image[channel] * mixing[channel, :, None, None] for channel in range(3))
        for image in images
    )

    # Folding the levels about a random one inverts all, part or none of them.
    fold = jnp.clip(dice.between(-100, 500), 0, 255)
    gain = jnp.exp(dice.between(-0.9, 0.1)) * 255 / jnp.maximum(fold, 255 - fold)
    floor = dice.between(0, 1) * jnp.maximum(255 - gain * jnp.maximum(fold, 255 - fold), 0)
    remapped = tuple(jnp.minimum(floor + gain * jnp.abs(image - fold), 255) for image in images)
    return select(grey & dice.chance(scene.thermal), remapped, images)


def _tone(dice: Dice, image: Image, strength: float, grey: Array) -> Image:
    gamma, contrast, gain = jnp.exp(dice.within(strength, 3))
    balance = jnp.exp(dice.within(strength / 4, 3) * ~grey)[:, None, None]
    image = 255 * jnp.exp(gamma * jnp.log(jnp.maximum(image, 1e-3) / 255))  # a power is far slower
    return jnp.clip((image + (contrast - 1) * (image - image.mean())) * gain * balance, 0, 255)


def _blur(image: Image, widths: Pair) -> Image:
    distance = np.subtract.outer(*[np.arange(image.shape[-1], dtype=np.float32)] * 2)
    weights = jnp.exp(-0.5 * (distance / jnp.maximum(widths, 0.1)[:, None, None]) ** 2)
    across, down = weights / weights.sum(axis=2, keepdims=True)
    return down @ image @ across.T
