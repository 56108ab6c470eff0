"""The particle swarm tracker of TLD-PSO: a particle is a box, and its fitness a likeness.

Guo, Zhang and Miao, Optics and Precision Engineering 27(5), 2019.

A fitness sees the window about the last box, resampled to a fixed grid. Its candidates are
(x, y, w, h) as shares of that window, with x and y from the window's centre to the box's.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Float, PRNGKeyArray

from tcoot_jax.ops import boxes
from tcoot_jax.ops.boxes import Box, BoxLike, Pair, Scalar
from tcoot_jax.ops.frames import FrameLike, as_frame
from tcoot_jax.ops.intensity import intensity_range
from tcoot_jax.ops.sampling import Intensity, Patch
from tcoot_jax.ops.swarm import Fitness, Points, Swarm
from tcoot_jax.options import NON_NEGATIVE, SHARE, Interval, option
from tcoot_jax.trackers import template
from tcoot_jax.trackers.confidence import CONTEXT, Belief, Calibration, first_belief, judged
from tcoot_jax.trackers.protocol import Estimate, Sighting, follow
from tcoot_jax.trackers.pso.kernel import KernelHistogram, unmoved
from tcoot_jax.trackers.pso.parts import PartHistograms

PAPER = {
    "fitness": "kernel",
    "motion_prior": 0.0,
    "size_prior": 0.0,
    "aspect_rate": 0.4,
    "inertia": 0.9,
    "own_pull": 2.0,
    "swarm_pull": 2.0,
    "patience": 10,
    "least_gain": 1e-4,
}
"""The fitness as printed, with the textbook's swarm where the paper gives no values."""

CALIBRATION = Calibration(
    -0.24, {"match": 2.77, "pattern": 2.79, "contrast": 2.12, "edges": 1.88, "focus": 3.7}
)


class PSOState(NamedTuple):
    box: Box
    intensity: Intensity
    model: Any
    key: PRNGKeyArray
    belief: Belief


@struct.dataclass
class PSO:
    """Options of the swarm tracker.

    Attributes:
        fitness: Histograms of the box's `parts`, or the paper's one `kernel` histogram. Recompiles.
        grid: The side, in pixels, that the window is resampled to. Recompiles.
        padding: What the window adds to the box, as a multiple of its mean side.
        size_range: The share by which a particle's width and height may differ from the last.
        size_rate: How far the box's scale moves towards the best particle's.
        aspect_rate: Likewise its aspect ratio.
        motion_prior: The share of its fitness that a particle loses at the edge of the window.
        size_prior: The share that it loses at the end of the range of a side.
        histograms: Options of the `parts` fitness.
        swarm: Options of the search.
    """

    fitness: str = option("parts", ("parts", "kernel"), static=True)
    grid: int = option(96, template.GRIDS, static=True)
    padding: float = option(2.0, Interval(0.1, 10))
    size_range: float = option(0.1, Interval(0, 0.5))
    size_rate: float = option(0.4, SHARE)
    aspect_rate: float = option(0.0, SHARE)
    motion_prior: float = option(0.2, NON_NEGATIVE)
    size_prior: float = option(0.07, NON_NEGATIVE)
    histograms: PartHistograms = struct.field(default_factory=PartHistograms)
    swarm: Swarm = struct.field(
        default_factory=lambda: Swarm(inertia=0.5, speed_limit=0.2, patience=4, least_gain=1e-3)
    )

    def init(self, frame: FrameLike, box: BoxLike, key: PRNGKeyArray | None = None) -> PSOState:
        frame, box = as_frame(frame), boxes.as_box(box)
        intensity = intensity_range(frame, box)
        model = self._appearance.describe(*self._view(frame, box, intensity))
        key = jax.random.key(0) if key is None else key
        return PSOState(box, intensity, model, key, first_belief(frame, box, intensity))

    def locate(self, state: PSOState, frame: FrameLike, support: Fitness | None = None) -> Sighting:
        """`support` adds to the fitness of particles, given their (x, y) shifts in pixels."""
        frame = as_frame(frame)
        patch, size = self._view(frame, state.box, state.intensity)
        likeness = self._appearance.fitness(state.model, patch, size)
        room = (1 - size) / 2
        reach = room * self._window(state.box)

        def candidates(moves: Points) -> Points:
            """Each coordinate of a move runs from −1 to 1."""
            sizes = size[:, None] * (1 + self.size_range * moves[2:])
            return jnp.vstack([room[:, None] * moves[:2], sizes])

        def fitness(moves: Points) -> Float[Array, "particles"]:
            x, y, width, height = moves**2
            own = jnp.maximum(likeness(candidates(moves)), 1e-3)
            votes = own + support(reach[:, None] * moves[:2]) if support else own
            return votes * (1 - self.motion_prior * (x + y)) - own * self.size_prior * (
                width + height
            )

        best = self.swarm.maximise(fitness, -jnp.ones(4), jnp.ones(4), state.key, jnp.zeros(4))
        shift, growth = best.position[:2], self.size_range * best.position[2:]
        box = boxes.shifted(state.box, shift * reach, frame.size)
        box = boxes.stretched(box, jnp.exp(self.aspect_rate * (growth - growth.mean())), frame.size)
        box = boxes.rescaled(box, jnp.exp(self.size_rate * growth.mean()), frame.size)
        confidence = self._appearance.confidence(
            state.model, patch, candidates(best.position[:, None])
        )
        return Sighting(box, confidence, best.fitness[None, None], {"match": confidence})

    def match(self, state: PSOState, frame: FrameLike) -> Scalar:
        """The confidence in the state's own box, without a search."""
        patch, size = self._view(frame, state.box, state.intensity)
        return self._appearance.confidence(state.model, patch, unmoved(size))

    def move(self, state: PSOState, box: Box) -> PSOState:
        return state._replace(box=box, key=jax.random.fold_in(state.key, 0))

    def learn(self, state: PSOState, frame: FrameLike) -> PSOState:
        view = self._view(frame, state.box, state.intensity)
        return state._replace(model=self._appearance.update(state.model, *view))

    def step(self, state: PSOState, frame: FrameLike) -> tuple[PSOState, Estimate]:
        return judged(*follow(self, state, frame), frame, CALIBRATION)

    def reach(self, state: PSOState) -> Box:
        """The search may go to the window's edge, and a slightly larger window is read there."""
        window = self._window(state.box) * (1 + 2 / self.grid)
        seen = jnp.maximum(window, CONTEXT * state.box[2:]) * jnp.exp(self.size_range * 2)
        return boxes.around(boxes.centre(state.box), window - state.box[2:] + seen)

    @property
    def _appearance(self) -> Any:
        return self.histograms if self.fitness == "parts" else KernelHistogram()

    def _window(self, box: Box) -> Pair:
        return box[2:] + self.padding * jnp.sqrt(box[2:].prod())

    def _view(self, frame: FrameLike, box: Box, intensity: Intensity) -> tuple[Patch, Pair]:
        """The window about a box, and the box's share of it."""
        window = self._window(box)
        return template.read(frame, box, window, self.grid, intensity), box[2:] / window
