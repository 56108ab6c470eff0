"""SiamFC's embedding network and its correlation head, shared by tracking and training."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from tcoot_jax.ops.arithmetic import total
from tcoot_jax.ops.convolution import Images, convolve
from tcoot_jax.ops.pooling import max_pool

STRIDE = 8
EXEMPLAR_SIDE = 127
SEARCH_SIDE = 255
SCORE_GAIN = 1e-3
NORM_EPSILON = 1e-6
NORM_RATE = 0.05


class Layer(NamedTuple):
    channels: int
    kernel: int
    stride: int = 1
    groups: int = 1
    pool: bool = False


BACKBONES = {
    "alexnet": (
        Layer(96, 11, stride=2, pool=True),
        Layer(256, 5, groups=2, pool=True),
        Layer(384, 3),
        Layer(384, 3, groups=2),
        Layer(256, 3, groups=2),
    ),
    "light": (
        Layer(48, 8, stride=4, pool=True),
        Layer(96, 3),
        Layer(96, 3),
        Layer(128, 3),
        Layer(128, 3),
    ),
}
"""Unpadded, with a total stride of 8: 127 pixels become 6 features, and 255 become 22."""

Variables = dict[str, Any]


@jax.tree_util.register_pytree_node_class
class Weights:
    """A backbone's name, and its Flax variables: `params` and `batch_stats`."""

    def __init__(self, backbone: str, variables: Variables) -> None:
        self.backbone, self.variables = backbone, variables

    def __repr__(self) -> str:
        return f"Weights({self.backbone!r})"

    def tree_flatten(self) -> tuple[tuple[Variables], str]:
        return (self.variables,), self.backbone

    @classmethod
    def tree_unflatten(cls, backbone: str, children: tuple[Variables]) -> "Weights":
        return cls(backbone, *children)


class Convolution(nn.Module):
    """An unpadded convolution, rearranged into the dense stride-1 form that is fastest."""

    layer: Layer
    last: bool = False

    @nn.compact
    def __call__(self, images: Images) -> Images:
        channels, side, stride, groups, _ = self.layer
        # The last layer starts small, so that the first scores are near 0 and the loss near ln 2.
        he_normal = nn.initializers.variance_scaling(0.2 if self.last else 2, "fan_out", "normal")
        shape = (side, side, images.shape[-1] // groups, channels)
        kernel = self.param("kernel", he_normal, shape, jnp.float32).astype(images.dtype)
        rows, columns = ((length - side) // stride + 1 for length in images.shape[1:3])
        if stride > 1:
            images = space_to_depth(images, stride)
            kernel = jnp.moveaxis(space_to_depth(jnp.moveaxis(kernel, -1, 0), stride), 0, -1)
        pairs = zip(jnp.split(images, groups, -1), jnp.split(kernel, groups, -1), strict=True)
        parts = [convolve(*pair) for pair in pairs]
        result = jnp.concatenate(parts, axis=-1)[:, :rows, :columns]
        if self.last:
            bias = self.param("bias", nn.initializers.zeros, (channels,), jnp.float32)
            result += bias.astype(result.dtype)
        return result


class Normalisation(nn.Module):
    """Batch norm, then an optional max-pool, then ReLU.

    Pooling commutes with a rising map, so it goes first and leaves a quarter of the work, above
    all in the backward pass. The statistics are still those of the whole input.
    """

    pool: bool

    @nn.compact
    def __call__(self, images: Images, training: bool) -> Images:
        shape = images.shape[-1:]
        scale = self.param("scale", nn.initializers.ones, shape, jnp.float32)
        bias = self.param("bias", nn.initializers.zeros, shape, jnp.float32)
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, shape)
        running_variance = self.variable("batch_stats", "var", jnp.ones, shape)
        mean, variance = running_mean.value, running_variance.value
        if training:
            exact = images.astype(jnp.float32)
            mean = exact.mean(axis=(0, 1, 2))
            variance = jnp.maximum((exact**2).mean(axis=(0, 1, 2)) - mean**2, 0)
            for running, batch in ((running_mean, mean), (running_variance, variance)):
                running.value = (1 - NORM_RATE) * running.value + NORM_RATE * batch
        if self.pool:
            rising = jnp.where(scale < 0, -1, 1).astype(images.dtype)
            images = max_pool(images * rising) * rising
        normal = (images - mean) * (scale * lax.rsqrt(variance + NORM_EPSILON)) + bias
        return nn.relu(normal).astype(images.dtype)


class Network(nn.Module):
    """Maps RGB or grey images, 0–255, to features. `score` compares two sets of them."""

    backbone: str = "alexnet"
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, images: Images, training: bool = False) -> Images:
        self.param("score_bias", nn.initializers.zeros, (), jnp.float32)
        features = jnp.broadcast_to(images, (*images.shape[:-1], 3)).astype(self.dtype)
        *hidden, last = BACKBONES[self.backbone]
        for number, layer in enumerate(hidden, 1):
            features = Convolution(layer, name=f"conv{number}")(features)
            features = Normalisation(layer.pool, name=f"bn{number}")(features, training)
        return Convolution(last, last=True, name=f"conv{len(hidden) + 1}")(features)


def score(
    variables: Variables,
    exemplar: Float[Array, "*#batch side side channels"],
    search: Float[Array, "*#batch rows columns channels"],
) -> Float[Array, "*batch score_rows score_columns"]:
    """Slide the exemplar's features over the search image's."""
    side = exemplar.shape[-2]
    rows, columns = (length - side + 1 for length in search.shape[-3:-1])
    # One product and a few sums: a convolution with a kernel for each pair is far slower.
    products = jnp.einsum(
        "...ijc,...yxc->...ijyx", exemplar, search, preferred_element_type=jnp.float32
    )
    by_column = total(products[..., i, :, i : i + rows, :] for i in range(side))
    scores = total(by_column[..., j, :, j : j + columns] for j in range(side))
    return SCORE_GAIN * scores + variables["params"]["score_bias"]


def space_to_depth(images: Images, block: int) -> Images:
    """Fold each block × block square into the channels, padding the far edges with zeros."""
    batch, rows, columns, _ = images.shape
    images = jnp.pad(images, ((0, 0), (0, -rows % block), (0, -columns % block), (0, 0)))
    rows, columns = images.shape[1] // block, images.shape[2] // block
    blocks = images.reshape(batch, rows, block, columns, -1)
    return blocks.swapaxes(2, 3).reshape(batch, rows, columns, -1)
