"""The default fitness: histograms for each part of the box, weighed against the background.

One histogram cannot tell where in the box a colour lies, or that the background shares it. Here the
box is split into parts, each with three histograms: of edge directions, of grey levels, and of
whether its colours are the target's or the background's. The parts' Bhattacharyya coefficients are
summed under an Epanechnikov kernel.

A coefficient is a dot product of square roots, so one matrix product gives each part's coefficient
at every place in the window, and a particle only looks its parts up.
"""

from typing import NamedTuple, TypeAlias

import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Float

from tcoot_jax.errors import InputError
from tcoot_jax.ops import correlation, grids, histograms, hog
from tcoot_jax.ops.arithmetic import matmul, total
from tcoot_jax.ops.boxes import Pair, Scalar
from tcoot_jax.ops.histograms import Histograms
from tcoot_jax.ops.sampling import Patch, cell_centres, to_grey
from tcoot_jax.ops.swarm import Fitness, Points
from tcoot_jax.options import SHARE, option
from tcoot_jax.trackers.protocol import calibrated
from tcoot_jax.trackers.pso.kernel import unmoved

CELL = 2
COLOUR_LEVELS = 16
TONES = 6
SPAN = 1.2
"""The parts cover this multiple of the box, so that the outer ones see the target's outline."""
FIRST_SHARE = 0.4
"""The first frame's share of the evidence behind the confidence."""
FLATNESS = 2.0
"""The weight, in grey levels a pixel, of the edge histogram's bin for having no edge."""

Roots: TypeAlias = Float[Array, "bins side side"]
"""The square roots of the three histograms about each cell of the window."""


class PartsModel(NamedTuple):
    """Roots for each part and, averaged over the window, for the background."""

    parts: Float[Array, "parts bins"]
    background: Float[Array, "bins"]
    colours: Histograms
    first_contrast: Float[Array, "parts bins"]

    @property
    def contrast(self) -> Float[Array, "parts bins"]:
        return self.parts - self.background


@struct.dataclass
class PartHistograms:
    """Options of the default fitness.

    Attributes:
        parts: Their number along each side of the box. Recompiles.
        colour_weight: The colour histograms' share of the fitness.
        tone_weight: The grey levels' share. The edges have the rest.
        background_weight: How much likeness to the background counts against a place.
        part_rate: The weight of each new frame in the parts' histograms.
        colour_rate: Its weight in the colours of the target and the background.
    """

    parts: int = option(6, range(1, 17), static=True)
    colour_weight: float = option(0.3, SHARE)
    tone_weight: float = option(0.1, SHARE)
    background_weight: float = option(1.0, SHARE)
    part_rate: float = option(0.01, SHARE)
    colour_rate: float = option(0.04, SHARE)

    def describe(self, patch: Patch, size: Pair) -> PartsModel:
        empty = jnp.zeros((COLOUR_LEVELS ** patch.shape[-1], 2))
        return self._describe(patch, unmoved(size), _learn_colours(empty, patch, size, rate=1.0))

    def update(self, model: PartsModel, patch: Patch, size: Pair) -> PartsModel:
        colours = _learn_colours(model.colours, patch, size, self.colour_rate)
        new = self._describe(patch, unmoved(size), colours)
        parts, background = correlation.blend(model[:2], new[:2], self.part_rate)
        return PartsModel(parts, background, colours, model.first_contrast)

    def fitness(self, model: PartsModel, patch: Patch, size: Pair) -> Fitness:
        """1 for the model itself, and 0 for the average background."""
        roots = _roots(patch, model.colours)
        side = roots.shape[-1]
        kernel = 1 - 2 * cell_centres(self.parts) ** 2
        kernel /= kernel.sum()
        shares = np.outer(kernel, kernel).reshape(-1, 1)
        target = shares * model.parts * self._cue_weights()
        rival = self.background_weight * model.background * self._cue_weights()
        maps = matmul(jnp.vstack([target, rival]), roots.reshape(len(roots), -1)).reshape(
            -1, side, side
        )

        # The background is judged at the last size, or a box would gain by shrinking away from it.
        across, down = (
            _pooling(places, kernel, side) for places in self._places(unmoved(size), side)
        )
        background = matmul(matmul(down, maps[-1]), across.T)
        net = target - shares * rival
        chance, best = (net * model.background).sum(), (net * model.parts).sum()
        numbers = np.arange(self.parts**2).reshape(self.parts, self.parts, 1)

        def fitness(candidates: Points) -> Float[Array, "particles"]:
            x, y = self._places(candidates, side)
            found = total(total(grids.interpolate(maps, x, y[:, None], numbers)))
            found -= grids.interpolate(background, *_in_cells(candidates[:2], side))
            return (found - chance) / jnp.maximum(best - chance, 1e-3)

        return fitness

    def confidence(self, model: PartsModel, patch: Patch, found: Points) -> Scalar:
        """From how the found box stands out from its background, against how the target does.

        The running model notices a sudden loss, and the first frame's a slow drift.
        """
        seen = self._describe(patch, found, model.colours).contrast
        now, first = (_cosine(seen, each) for each in (model.contrast, model.first_contrast))
        return calibrated(now + FIRST_SHARE * (first - now), lost_at=0.22, even_at=0.44)

    def _describe(self, patch: Patch, box: Points, colours: Histograms) -> PartsModel:
        roots = _roots(patch, colours)
        x, y = self._places(box, roots.shape[-1])
        parts = grids.interpolate(roots, x, y[:, None], np.arange(len(roots)))
        parts, background = parts.reshape(-1, len(roots)), roots.mean(axis=(1, 2))
        return PartsModel(parts, background, colours, parts - background)

    def _places(self, candidates: Points, side: int) -> list[Float[Array, "parts particles"]]:
        """The x of each column of parts, and the y of each row."""
        offsets = SPAN * cell_centres(self.parts)[:, None]
        return [
            _in_cells(candidates[axis] + offsets * candidates[axis + 2], side) for axis in (0, 1)
        ]

    def _cue_weights(self) -> Float[Array, "bins"]:
        cues = [1 - self.colour_weight - self.tone_weight, self.colour_weight, self.tone_weight]
        return jnp.array(cues)[np.repeat(range(3), [hog.ORIENTATIONS + 1, 2, TONES])]

    def check(self) -> None:
        weights = self.colour_weight, self.tone_weight
        if all(isinstance(weight, float) for weight in weights) and sum(weights) > 1:
            raise InputError("colour_weight and tone_weight may not add up to more than 1")


def _roots(patch: Patch, colours: Histograms) -> Roots:
    grey = grids.pool(to_grey(patch[1:-1, 1:-1]), CELL) * ((TONES - 1) / 255)
    votes = [
        hog.orientation_histograms(patch, CELL),
        histograms.likelihood(colours, _colour_bins(patch))[None],
        jnp.maximum(1 - jnp.abs(grey - np.arange(TONES)[:, None, None]), 0),
    ]
    smoothed = grids.smooth(jnp.concatenate(votes))
    edges, own, tones = jnp.split(smoothed, [hog.ORIENTATIONS, hog.ORIENTATIONS + 1])
    mass = total(edges) + FLATNESS
    shares = jnp.concatenate([edges / mass, FLATNESS / mass[None], own, 1 - own, tones])
    return jnp.sqrt(jnp.maximum(shares, 0))


def _cosine(first: Array, second: Array) -> Scalar:
    return (first * second).sum() / jnp.sqrt((first**2).sum() * (second**2).sum() + 1e-3)


def _in_cells(offsets: Array, side: int) -> Array:
    """Indices into roots, from shares of the window. Smoothing dropped a cell at each end."""
    return (side - 1) / 2 + (side + 2) * offsets


def _pooling(
    places: Float[Array, "parts 1"], kernel: Float[np.ndarray, "parts"], side: int
) -> Float[Array, "side side"]:
    """Row i sums a map over the parts of a box that is centred on cell i."""
    cells = np.arange(side)
    moved = jnp.clip(places - (side - 1) / 2 + cells, 0, side - 1)
    return total(kernel[:, None, None] * jnp.maximum(1 - jnp.abs(moved[..., None] - cells), 0))


def _colour_bins(patch: Patch) -> Array:
    return histograms.colour_bins(patch[1:-1:CELL, 1:-1:CELL], COLOUR_LEVELS)


def _learn_colours(old: Histograms, patch: Patch, size: Pair, rate: float | Scalar) -> Histograms:
    bins = _colour_bins(patch)
    core, whole = (histograms.centred_mask(len(bins), share * size) for share in (0.8, 1))
    return histograms.accumulate(old, bins, jnp.stack([core, 1 - whole], axis=-1), rate)
