"""The chance that a box is on its target, on one scale for every tracker.

A filter that has slid onto the background learns it, and its peak recovers. So the box is also
compared with the target's first look, which nothing overwrites, and a logistic regression weighs
that against the method's own diagnostics. `python -m eval.confidence --fit` gives the weights.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tcoot_jax.ops import boxes, grids
from tcoot_jax.ops.arithmetic import total
from tcoot_jax.ops.boxes import Box
from tcoot_jax.ops.frames import FrameLike
from tcoot_jax.ops.lanes import select
from tcoot_jax.ops.sampling import Intensity, crop, to_grey
from tcoot_jax.trackers.protocol import LOST_BELOW, Estimate

CONTEXT = 1.5
"""What is looked at, as a multiple of the box."""

SIDE = 36
RIM = 6
"""The pixels of a look that lie outside the box, on each side."""


class Look(NamedTuple):
    """A box's pattern, with a norm of 1, and the logarithms of its contrast, edges and focus."""

    pattern: Float[Array, "rows columns"]
    levels: Float[Array, "3"]


class Belief(NamedTuple):
    """The target's first look, and the last box that was believed."""

    first: Look
    box: Box


class Calibration(NamedTuple):
    """The log-odds of being on target: a bias, and a weight for some entries of `info`."""

    bias: float
    weights: Mapping[str, float]

    def odds(self, info: Mapping[str, Array]) -> Array:
        return self.bias + total(weight * info[name] for name, weight in self.weights.items())


LIKENESS = Calibration(0.83, {"pattern": 4.24, "contrast": 1.69, "edges": 2.11, "focus": 2.39})
"""For a tracker that brings no evidence of its own. It was fitted on TCOOT's boxes."""


def first_belief(frame: FrameLike, box: Box, intensity: Intensity | None) -> Belief:
    return Belief(_look(frame, box, intensity), box)


def judge(
    belief: Belief,
    estimate: Estimate,
    frame: FrameLike,
    intensity: Intensity | None,
    calibration: Calibration = LIKENESS,
) -> tuple[Belief, Estimate]:
    """Give a method's estimate its calibrated confidence, and hold the box while that is low.

    What the method itself calls lost stays lost. `info` gains the method's box as `candidate`, and
    four comparisons of it with the first box:

    - `pattern`, their normalised correlation;
    - `contrast`, `edges` and `focus`, the logarithm of the share that is left, or 0 if all is, of
      the grey levels' deviation, of the mean gradient, and of that gradient against the context's.
    """
    look = _look(frame, estimate.box, intensity)
    contrast, edges, focus = jnp.minimum(look.levels - belief.first.levels, 0)
    info = estimate.info | {
        "candidate": estimate.box,
        "pattern": (look.pattern * belief.first.pattern).sum(),
        "contrast": contrast,
        "edges": edges,
        "focus": focus,
    }
    confidence = jax.nn.sigmoid(calibration.odds(info))
    confidence = jnp.where(estimate.lost, LOST_BELOW / 2 * confidence, confidence)
    lost = confidence < LOST_BELOW
    box = select(lost, belief.box, estimate.box)
    return Belief(belief.first, box), Estimate(box, confidence, lost, info)


def judged(
    state: Any, estimate: Estimate, frame: FrameLike, calibration: Calibration = LIKENESS
) -> tuple[Any, Estimate]:
    """`judge`, for a state that is a named tuple with a `belief` and an `intensity`."""
    belief, estimate = judge(state.belief, estimate, frame, state.intensity, calibration)
    return state._replace(belief=belief), estimate


def _look(frame: FrameLike, box: Box, intensity: Intensity | None) -> Look:
    grey = to_grey(crop(frame, boxes.centre(box), CONTEXT * box[2:], SIDE, intensity, margin=1))
    across, down = grey[1:-1, 2:] - grey[1:-1, :-2], grey[2:, 1:-1] - grey[:-2, 1:-1]
    gradient = jnp.sqrt(across**2 + down**2)
    coarse = grids.pool(grey[1:-1, 1:-1])
    window = np.outer(*[np.hanning(len(coarse) + 2)[1:-1]] * 2).astype(np.float32)
    window /= window.sum()
    pattern = np.sqrt(window) * (coarse - (window * coarse).sum())
    core = slice(RIM // 2, -RIM // 2)
    # One grey level is added to each, so that noise on a flat patch counts for little.
    contrast, edges = coarse[core, core].std() + 1, gradient[RIM:-RIM, RIM:-RIM].mean() + 1
    levels = jnp.log(jnp.stack([contrast, edges, edges / (gradient.mean() + 1)]))
    return Look(pattern * jax.lax.rsqrt((pattern**2).sum() + 1e-2), levels)
