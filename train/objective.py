"""The loss of a batch of examples."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import softplus
from jaxtyping import Array, Float

from tcoot_jax.ops.boxes import Scalar
from tcoot_jax.trackers.network import STRIDE, Network, Variables, score
from train.augment import Examples
from train.recipes import Recipe

Maps = Float[Array, "batch side side"]


def measure(
    recipe: Recipe, variables: Variables, examples: Examples, training: bool
) -> tuple[Scalar, tuple[dict[str, Scalar], Variables]]:
    """Return the loss to descend, with the metrics and the new batch statistics.

    The metric `loss` is the paper's logistic loss alone, so it compares between recipes.
    `centre_error` is the distance in pixels from the best score to the target.
    """
    objective, network = recipe.objective, Network(recipe.backbone, recipe.precision)

    def embed(images: Array, variables: Variables) -> tuple[Array, Variables]:
        features, changed = network.apply(variables, images, training, mutable="batch_stats")
        return features, variables | dict(changed)

    small = [examples.exemplar]
    if objective.zoom_weight:
        small += [examples.right_size, examples.wrong_size]
    # Interleaved, so that each device keeps its own rows.
    stacked = jnp.stack(small, axis=1)
    features, variables = embed(stacked.reshape(-1, *stacked.shape[2:]), variables)
    exemplar, *sized = jnp.unstack(
        features.reshape(*stacked.shape[:2], *features.shape[1:]), axis=1
    )
    search, variables = embed(examples.search, variables)
    scores = score(variables, exemplar, search)

    distance = _distance(examples.offset, scores.shape[-1])
    labelled = (
        distance if objective.follow_shift else _distance(0 * examples.offset, scores.shape[-1])
    )
    total = loss = logistic_loss(scores, labelled <= objective.radius)
    if objective.mismatch_weight:
        mismatched = score(variables, jnp.roll(exemplar, 1, axis=0), search)
        total += objective.mismatch_weight * softplus(mismatched).mean()
    if objective.position_weight:
        wanted = jax.nn.softmax(-0.5 * (labelled / (STRIDE / 2)) ** 2, axis=(1, 2))
        entropy = -(wanted * jax.nn.log_softmax(scores, axis=(1, 2))).sum(axis=(1, 2))
        total += objective.position_weight * entropy.mean()
    if objective.zoom_weight:
        right, wrong = (score(variables, exemplar, each) for each in sized)
        total += objective.zoom_weight * softplus(2 * (wrong - right)).mean()

    best = scores.reshape(len(scores), -1).argmax(axis=1, keepdims=True)
    error = jnp.take_along_axis(distance.reshape(len(scores), -1), best, axis=1).mean()
    metrics = {"loss": loss, "total": total, "centre_error": error}
    return total, (metrics, {"batch_stats": variables["batch_stats"]})


def logistic_loss(scores: Maps, positive: Array) -> Scalar:
    """Positives and negatives each share half of a map's weight, so zero scores give ln 2."""
    hits = softplus(-scores).mean(axis=(1, 2), where=positive)
    misses = softplus(scores).mean(axis=(1, 2), where=~positive)
    return (hits + misses).mean() / 2


def _distance(offset: Float[Array, "batch 2"], side: int) -> Maps:
    """From each score's position to the target, in pixels."""
    x, y = STRIDE * (np.arange(side) - side // 2) - offset.T[..., None]
    return jnp.hypot(x[:, None, :], y[:, :, None])
