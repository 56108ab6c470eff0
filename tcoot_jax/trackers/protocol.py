"""What a tracker is, and what the two halves of a composed tracker add to that."""

import dataclasses
import math
from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PRNGKeyArray

from tcoot_jax.ops.boxes import Box, BoxLike, Scalar
from tcoot_jax.ops.frames import FrameLike
from tcoot_jax.ops.intensity import adapt_range, surroundings
from tcoot_jax.ops.lanes import select
from tcoot_jax.ops.peaks import Response

LOST_BELOW = 0.05
"""The confidence under which a tracker stops believing its box."""


class Estimate(NamedTuple):
    """A tracker's answer for one frame.

    Attributes:
        box: (x, y, w, h), always finite. While lost, the last box that was believed.
        confidence: The estimated chance, in [0, 1], that the box is on the target.
        lost: Whether the tracker does not believe that it has the target.
        info: The method's own diagnostics, by name.
    """

    box: Box
    confidence: Scalar
    lost: Bool[Array, ""]
    info: dict[str, Array]


@runtime_checkable
class Tracker(Protocol):
    """A pytree with two pure methods, such as a `flax.struct.dataclass`.

    Its leaves are weights and numeric options. Its state is a pytree of arrays whose shapes and
    types depend on neither the box nor the frame's size, and never change.

    It may also have `reach(state)`, the box of the image that the next step can read, so that only
    that much of a large frame need be copied.
    """

    def init(self, frame: FrameLike, box: BoxLike, key: PRNGKeyArray | None = None) -> Any:
        """Return the state for the target in `box`."""

    def step(self, state: Any, frame: FrameLike) -> tuple[Any, Estimate]:
        """Follow the target into the next frame."""


class Sighting(NamedTuple):
    """Where a half found the target, before anything is learned from it.

    Attributes:
        confidence: The half's own opinion. Below `LOST_BELOW`, it neither moves nor learns.
        info: Further evidence, by name.
    """

    box: Box
    confidence: Scalar
    response: Response
    info: dict[str, Array] | None = None


class Half(Protocol):
    """A tracker in separate moves, so that another can overrule it. Its state has a `box`."""

    def init(self, frame: FrameLike, box: BoxLike, key: PRNGKeyArray | None = None) -> Any:
        """Return the state for the target in `box`."""

    def locate(self, state: Any, frame: FrameLike) -> Sighting:
        """Search around the state's box."""

    def move(self, state: Any, box: Box) -> Any:
        """Put the target at `box`, leaving the models as they are."""

    def learn(self, state: Any, frame: FrameLike) -> Any:
        """Trust the state's box: refine it if the method does, and update the models."""


def adapted(state: Any, frame: FrameLike) -> Any:
    """Carry a state's `intensity`, if it has one, into a new frame. Do so first, on every frame."""
    if not hasattr(state, "intensity"):
        return state
    intensity = adapt_range(state.intensity, frame, state.box)
    if dataclasses.is_dataclass(state) and not isinstance(state, type):
        return dataclasses.replace(state, intensity=intensity)
    return state._replace(intensity=intensity)


def reach_of(tracker: Any, state: Any) -> Box | None:
    """What a tracker or a half can read in its next step, `adapted` included. None is anything."""
    area = tracker.reach(state) if callable(getattr(tracker, "reach", None)) else None
    probed = getattr(getattr(state, "intensity", None), "area", None)
    return area if probed is None else enclosing(area, probed, surroundings(state.box))


def enclosing(*areas: Box | None) -> Box | None:
    """The least box that holds these reaches."""
    known = [area for area in areas if area is not None]
    if len(known) < len(areas):
        return None
    corners, sizes = jnp.split(jnp.stack(known), 2, axis=1)
    near, far = corners.min(axis=0), (corners + sizes).max(axis=0)
    return jnp.concatenate([near, far - near])


def follow(half: Half, state: Any, frame: FrameLike) -> tuple[Any, Estimate]:
    """One step of a half on its own: locate, move and learn, or hold still if lost."""
    state = adapted(state, frame)
    sighting = half.locate(state, frame)
    lost = sighting.confidence < LOST_BELOW
    state = select(lost, state, half.learn(half.move(state, sighting.box), frame))
    info = {"peak": sighting.response.max(), **(sighting.info or {})}
    return state, Estimate(state.box, sighting.confidence, lost, info)


def calibrated(evidence: Scalar, lost_at: float, even_at: float) -> Scalar:
    """Turn evidence into a confidence, on the logistic curve through `LOST_BELOW` and ½."""
    slope = math.log(1 / LOST_BELOW - 1) / (even_at - lost_at)
    return jax.nn.sigmoid(slope * (evidence - even_at))
