"""P-N learning: windows on the trusted box are positives, and detections elsewhere negatives."""

from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from tcoot_jax.ops import boxes
from tcoot_jax.ops.arithmetic import staged
from tcoot_jax.ops.boxes import Box, Pair
from tcoot_jax.ops.frames import Frame
from tcoot_jax.ops.lanes import run_where
from tcoot_jax.ops.sampling import Intensity, cell_centres
from tcoot_jax.trackers.tld import pyramid
from tcoot_jax.trackers.tld.deletion import Deletion
from tcoot_jax.trackers.tld.detector import CANDIDATES, Detector, Model, Scan
from tcoot_jax.trackers.tld.ferns import Ferns
from tcoot_jax.trackers.tld.library import Library, Patches, Samples, read_patches
from tcoot_jax.trackers.tld.mistakes import correct_in_turn
from tcoot_jax.trackers.tld.pyramid import WINDOW

FAR = 0.2
"""A window that overlaps the target less than this is a negative."""
WARPS = 100
FIRST_WARPS = 200
FIRST_NEGATIVES = 1000
NOISE = 5.0

Boxes: TypeAlias = Float[Array, "boxes 4"]


class Lesson(NamedTuple):
    """A frame on which the target's box is trusted, and whether sample deletion is active."""

    frame: Frame
    intensity: Intensity
    box: Box
    patch: Float[Array, "225"]
    scan: Scan
    deleting: Bool[Array, ""]
    key: PRNGKeyArray


def first_model(
    detector: Detector, frame: Frame, box: Box, intensity: Intensity, key: PRNGKeyArray
) -> Model:
    """Learn from the given box, and from windows drawn at random from the rest of the frame."""
    warp_key, window_key = jax.random.split(key)
    others = _random_windows(window_key, box, frame)
    warped, angles = _warps(warp_key, box, box[2:], FIRST_WARPS, degrees=10)
    windows = _read_windows(frame, warped, angles, others, intensity)
    variance = windows.var(axis=(0, 1))
    least_variance = detector.variance_share * variance[0]
    far = boxes.overlap(others, box) < FAR
    negative = far & (variance[FIRST_WARPS:] >= least_variance / 2)

    chosen = jnp.argsort(~negative)[:CANDIDATES]
    patches, _ = read_patches(frame, jnp.concatenate([box[None], others[chosen]]), intensity)
    empty = Samples.empty(detector.capacity)
    library = Library(empty.add(patches[0]), empty)
    library = _add_negatives(detector, library, patches[1:], far[chosen])
    return Model(
        box[2:], least_variance, _train_ferns(detector, Ferns.empty(), windows, negative), library
    )


def update(
    detector: Detector, deletion: Deletion, model: Model, lesson: Lesson
) -> tuple[Model, Int[Array, ""]]:
    """Learn from one frame, and say how many samples were deleted."""
    frame, intensity, box, patch, scan, deleting, key = lesson
    warped, angles = _warps(key, box, model.size, WARPS, degrees=5)
    windows = _read_windows(frame, warped, angles, scan.boxes, intensity)
    negative = scan.passed & (boxes.overlap(scan.boxes, box) < FAR)
    trained = _train_ferns(detector, model.ferns, windows, negative)

    positives, negatives = model.library
    relative = model.library.judge(patch[None], detector.ratio).relative[0]
    novel = (relative <= detector.neighbour_threshold) & (~deleting | deletion.admits(relative)[0])
    library = Library(
        run_where(novel, Samples.add, positives, patch, otherwise=positives), negatives
    )
    relative = scan.likeness.relative
    negative &= (relative > 0.5) & (~deleting | deletion.admits(relative)[1])
    library = run_where(
        negative.any(), _add_negatives, detector, library, scan.patches, negative, otherwise=library
    )
    pruned = run_where(deleting, Deletion.prune, deletion, library, patch, otherwise=library)
    return model._replace(ferns=trained, library=pruned), library.size - pruned.size


def _add_negatives(
    detector: Detector, library: Library, patches: Patches, negative: Bool[Array, "patches"]
) -> Library:
    def mistakes(negatives: Samples) -> Array:
        return negative & (
            Library(library.positives, negatives).judge(patches, detector.ratio).relative > 0.5
        )

    negatives = correct_in_turn(
        library.negatives, mistakes, lambda samples, index: samples.add(patches[index])
    )
    return Library(library.positives, negatives)


def _train_ferns(
    detector: Detector,
    old: Ferns,
    windows: Float[Array, "10 10 samples"],
    negative: Bool[Array, "others"],
) -> Ferns:
    """The windows are the positives followed by the others, of which some are `negative`."""
    count = windows.shape[-1]
    positive = np.arange(count) < count - len(negative)
    # Noise keeps comparisons between equal pixels from counting as evidence.
    noise = np.random.RandomState(0).normal(0, NOISE, windows.shape).astype(np.float32) * positive
    negative = jnp.concatenate([jnp.zeros(positive.sum(), bool), negative])
    order = np.random.RandomState(0).permutation(count)
    return old.train(
        windows + noise, jnp.asarray(positive), negative, detector.fern_threshold, order
    )


def _warps(
    key: PRNGKeyArray, box: Box, shape: Pair, count: int, degrees: float
) -> tuple[Boxes, Float[Array, "count"]]:
    """Boxes of the grid's `shape`, as far off the target as its nearest windows, and angles."""
    chances = jax.random.uniform(key, (count, 4), minval=-1).at[0].set(0)
    size = shape * jnp.sqrt(box[2:].prod() / shape.prod()) * pyramid.STEP ** (0.6 * chances[:, 2:3])
    centres = boxes.centre(box) + 0.08 * size * chances[:, :2]
    return jnp.concatenate([centres - size / 2, size], axis=1), np.radians(degrees) * chances[:, 3]


def _random_windows(key: PRNGKeyArray, box: Box, frame: Frame) -> Boxes:
    chances = jax.random.uniform(key, (FIRST_NEGATIVES, 3))
    size = box[2:] * pyramid.STEP ** (7 * chances[:, 2:] - 4)
    return jnp.concatenate([chances[:, :2] * (frame.size - size), size], axis=1)


def _read_windows(
    frame: Frame,
    turned: Boxes,
    angles: Float[Array, "turned"],
    upright: Boxes,
    intensity: Intensity,
) -> Float[Array, "10 10 samples"]:
    """Boxes as the pyramid would show them, the first lot turned about their centres."""
    left, top, width, height = jnp.concatenate([turned, upright]).T
    angles = jnp.pad(angles, (0, len(upright)))
    x, y = cell_centres(WINDOW)[:, None] * width, cell_centres(WINDOW)[:, None, None] * height
    cos, sin = staged((jnp.cos(angles), jnp.sin(angles)))
    x, y = left + width / 2 + cos * x - sin * y, top + height / 2 + sin * x + cos * y
    return pyramid.read_cells(frame, x, y, width / WINDOW, height / WINDOW, intensity)
