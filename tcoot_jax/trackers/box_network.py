"""The box head's network: where does the first frame's box lie in a crop about a rough one?

Both crops are twice their box on each axis. Each cell of the new crop looks up the cells of the
first that resemble it, and so learns which part of the target it shows, if any. The cells then vote
on each edge. Because it is shown the first box, it keeps that box's margin, tight or loose.
"""

from typing import NamedTuple, TypeVar

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tcoot_jax.ops.convolution import Images
from tcoot_jax.ops.sampling import cell_centres
from tcoot_jax.trackers.network import space_to_depth

BOX_HEAD = "box-head"
"""What stands for the backbone in its weights and its recipe."""

SIDE = 64
CONTEXT = 2.0
CELL = 4
RIM = 2
"""The cells on each side of the first crop that are not kept."""
FEATURES = 32
VOTERS = 64
SHARPNESS = 10.0
NEARNESS = 4.0
"""What a look-up's logit gains with the cosine of two keys, and loses with their distance²."""

GIVEN = np.array([-0.5, -0.5, 0.5, 0.5], np.float32)
"""The rough box's own edges."""


Cells = TypeVar("Cells", Array, np.ndarray)
SMALL = nn.initializers.variance_scaling(0.25, "fan_in", "normal")


class Memory(NamedTuple):
    """What each cell of the first crop looks like, and what it tells a cell that is like it."""

    keys: Float[Array, "*batch cells features"]
    values: Float[Array, "*batch cells values"]


class Outline(NamedTuple):
    """The network's answer.

    Attributes:
        edges: Left, top, right and bottom, in the rough box's sides from its centre.
        odds: The logit of their expected overlap with the target.
        matches: For each cell, the (x, y) of its like in the first box, and the chance that this
            lies inside. Training teaches these too.
    """

    edges: Float[Array, "*batch 4"]
    odds: Float[Array, "*batch"]
    matches: Float[Array, "*batch rows columns 3"]


class Residual(nn.Module):
    @nn.compact
    def __call__(self, features: Images) -> Images:
        return features + nn.Conv(features.shape[-1], (3, 3), kernel_init=SMALL)(nn.relu(features))


class Embedding(nn.Module):
    """RGB or grey, 0–255, to features. It takes out brightness and contrast."""

    @nn.compact
    def __call__(self, crops: Images) -> Images:
        crops = crops - crops.mean(axis=(1, 2, 3), keepdims=True)
        crops /= jnp.sqrt((crops**2).mean(axis=(1, 2, 3), keepdims=True) + 4**2)
        crops = jnp.broadcast_to(crops, (*crops.shape[:-1], 3))
        features = nn.Conv(FEATURES, (3, 3))(space_to_depth(crops, CELL))
        return nn.LayerNorm()(Residual()(Residual()(features)))


class Vote(nn.Module):
    @nn.compact
    def __call__(self, evidence: Images) -> tuple[Float[Array, "batch 4"], Float[Array, "batch"]]:
        features = nn.Dense(VOTERS)(space_to_depth(evidence, 2))
        places = cell_places(features.shape[1])
        features += nn.Dense(VOTERS)(np.concatenate([places, np.abs(places) - 0.5], axis=-1))
        for _ in range(2):
            features = Residual()(Residual()(nn.LayerNorm()(features)))
            features += nn.Dense(VOTERS, kernel_init=SMALL)(
                nn.relu(features).mean(axis=(1, 2), keepdims=True)
            )
        features = nn.relu(nn.LayerNorm()(features))
        votes = nn.Dense(8, kernel_init=nn.initializers.zeros, name="votes")(features)
        distances = (np.tile(places, 2) - GIVEN) ** 2 + np.tile(places[..., ::-1], 2) ** 2
        weights = nn.softmax(votes[..., 4:] - NEARNESS * distances, axis=(1, 2))
        odds = nn.Dense(1, name="odds")(features.mean(axis=(1, 2)))
        return (weights * votes[..., :4]).sum(axis=(1, 2)) / 4 + GIVEN, odds[:, 0]


class BoxNetwork(nn.Module):
    def setup(self) -> None:
        self.embed, self.vote = Embedding(), Vote()
        self.key, self.value = nn.Dense(FEATURES), nn.Dense(12)

    def __call__(self, first: Images, crops: Images) -> Outline:
        return self.outline(self.remember(first), crops)

    def remember(self, first: Images) -> Memory:
        features = self.embed(first)
        keys, values = (_kept_cells(each) for each in (self._keys(features), self.value(features)))
        return Memory(keys, values)

    def outline(self, memory: Memory, crops: Images) -> Outline:
        features = self.embed(crops)
        places = cell_places(features.shape[1])
        sources = _kept_cells(places[None])
        inside = (np.abs(sources) < 0.5).all(axis=-1, keepdims=True)
        layout = np.concatenate([sources, inside, np.ones_like(inside)], axis=-1, dtype=np.float32)
        values = jnp.concatenate([layout.repeat(len(crops), axis=0), memory.values], axis=-1)

        keys = self._keys(features).reshape(len(crops), -1, FEATURES)
        distances = ((places.reshape(-1, 1, 2) - sources) ** 2).sum(axis=-1)
        # Keys have a length of 1, so this softmax needs no pass for its maximum.
        weights = jnp.exp(SHARPNESS * keys @ memory.keys.mT - NEARNESS * distances)
        found = weights @ values
        matches, mass, told = jnp.split(found.reshape(*features.shape[:-1], -1), [3, 4], axis=-1)
        matches /= mass
        moves = 8 * (matches[..., :2] - places)
        evidence = features, moves, 4 * matches[..., 2:] - 2, jnp.log(mass) / 2 - 4, told / mass
        return Outline(*self.vote(jnp.concatenate(evidence, axis=-1)), matches)

    def _keys(self, features: Images) -> Images:
        keys = self.key(features)
        return keys / jnp.sqrt((keys**2).sum(axis=-1, keepdims=True) + 1e-3)


def cell_places(side: int) -> Float[np.ndarray, "side side 2"]:
    """Each cell's (x, y), in the box's sides from its centre."""
    return np.stack(np.meshgrid(*[CONTEXT * cell_centres(side)] * 2), axis=-1)


def _kept_cells(cells: Cells) -> Cells:
    return cells[:, RIM:-RIM, RIM:-RIM].reshape(len(cells), -1, cells.shape[-1])
