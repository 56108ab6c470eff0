"""The contract that every tracker keeps, as checks that you can run on your own."""

import itertools
from collections.abc import Callable
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree

from tcoot_jax.demo.scene import Scene
from tcoot_jax.evaluation.metrics import overlap
from tcoot_jax.ops.frames import Frame, FrameLike
from tcoot_jax.runtime.registry import resolve
from tcoot_jax.runtime.screen import regions
from tcoot_jax.trackers.protocol import Estimate, Tracker, reach_of

AWKWARD_BOXES = (
    (-12.0, -9.0, 30.0, 40.0),
    (470.0, 310.0, 40.0, 40.0),
    (0.0, 0.0, 480.0, 320.0),
    (100.3, 100.7, 1.0, 1.0),
    (-10.0, 200.0, 500.0, 10.0),
)


class Trial:
    """A tracker, its compiled methods, and a few frames of the synthetic scene."""

    def __init__(self, tracker: str | Tracker) -> None:
        self.tracker = resolve(tracker)
        scene = Scene(length=6)
        self.frames = np.stack(list(scene))
        self.boxes = scene.boxes.astype(np.float32)
        self.traces = 0
        self._init = jax.jit(lambda tracker, *arguments: tracker.init(*arguments))
        self._step = jax.jit(self._counted_step)

    def init(self, frame: FrameLike, box: Any) -> PyTree:
        return self._init(self.tracker, frame, np.asarray(box, np.float32), jax.random.key(0))

    def step(self, state: PyTree, frame: FrameLike) -> tuple[PyTree, Estimate]:
        return self._step(self.tracker, state, frame)

    @cached_property
    def start(self) -> PyTree:
        return self.init(self.frames[0], self.boxes[0])

    def _counted_step(self, tracker: Tracker, state: PyTree, frame: FrameLike) -> Any:
        self.traces += 1
        return tracker.step(state, frame)


def follows_the_target(trial: Trial) -> None:
    """In grey and colour, as uint8, as a narrow band of uint16, and as float."""
    frames = trial.frames
    colour = np.stack([frames, frames // 2, 255 - frames], axis=-1)
    for video in (frames, colour, 7000 + 4 * frames.astype(np.uint16), frames / np.float32(255)):
        _require_follows(trial, video)


def follows_through_a_step(trial: Trial) -> None:
    """In 16-bit frames with hot and dead pixels, whose level drifts and then jumps."""
    offsets = np.array([7000, 7010, 7020, 4000, 4010, 4020], np.uint16)[:, None, None]
    video = offsets + 4 * trial.frames.astype(np.uint16)
    video[:, 5::23, 3::19], video[:, 9::17, 7::29] = 65535, 0
    _require_follows(trial, video)


def keeps_its_types(trial: Trial) -> None:
    def types(tree: PyTree) -> PyTree:
        return jax.tree.map(
            lambda leaf: (leaf.shape, str(leaf.dtype), jax.typeof(leaf).weak_type), tree
        )

    state, estimate = trial.step(trial.start, trial.frames[1])
    _require(types(state) == types(trial.start), "a step changed the state's shapes or types")
    found = [(leaf.shape, str(leaf.dtype)) for leaf in estimate[:3]]
    wanted = [((4,), "float32"), ((), "float32"), ((), "bool")]
    _require(found == wanted, f"box, confidence and lost are {found}, not {wanted}")


def traces_once_for_any_box(trial: Trial) -> None:
    trial.step(trial.start, trial.frames[1])
    before = trial.traces
    for box in AWKWARD_BOXES:
        _run(trial, trial.init(trial.frames[0], box), trial.frames[1:3])
    _require(trial.traces == before, "another box, or a second step, was traced again")


def stays_finite(trial: Trial) -> None:
    """On blank frames, and with boxes that are tiny, huge, thin or over the edge."""
    blank = np.zeros_like(trial.frames[0])
    videos = ([blank, blank, blank + 255], [trial.frames[0], blank, trial.frames[1]])
    for box, (first, *rest) in itertools.product((trial.boxes[0], *AWKWARD_BOXES), videos):
        for estimate in _run(trial, trial.init(first, box), rest):
            finite = all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(estimate))
            sound = finite and estimate.box[2:].min() > 0 and 0 <= estimate.confidence <= 1
            _require(sound, f"from the box {box} came {estimate}")


def vmap_agrees_with_single_runs(trial: Trial) -> None:
    boxes = np.array([trial.boxes[0], trial.boxes[2], AWKWARD_BOXES[0]], np.float32)
    firsts, seconds = trial.frames[0:6:2], trial.frames[1:6:2]
    singles = [trial.init(*lane) for lane in zip(firsts, boxes, strict=True)]
    init = jax.jit(jax.vmap(trial.tracker.init, (0, 0, None)))
    _require_close(init(firsts, boxes, jax.random.key(0)), _stack(singles), "vmapped init")
    stepped = [trial.step(*lane) for lane in zip(singles, seconds, strict=True)]
    batched = jax.jit(jax.vmap(trial.tracker.step))(_stack(singles), seconds)
    _require_close(batched, _stack(stepped), "vmapped step")


def scan_agrees_with_a_loop(trial: Trial) -> None:
    _, scanned = jax.lax.scan(trial.tracker.step, trial.start, trial.frames[1:3])
    _require_close(scanned, _stack(_run(trial, trial.start, trial.frames[1:3])), "scan")


def padding_changes_nothing(trial: Trial) -> None:
    """The runtime sets each image among others in a larger array, and this must not show."""
    height, width = trial.frames.shape[1:]
    pixels = np.pad(trial.frames[:2], ((0, 0), (40, 60), (24, 70)), constant_values=255)
    first, second = (
        Frame(each, np.array([width, height]), np.array([-24, -40])) for each in pixels
    )
    for box in (trial.boxes[0], *AWKWARD_BOXES[:2]):
        plain = trial.init(trial.frames[0], box)
        _require_close(trial.init(first, box), plain, "init on a padded frame")
        _require_close(
            trial.step(plain, second), trial.step(plain, trial.frames[1]), "a padded step"
        )


def reads_only_its_reach(trial: Trial) -> None:
    """If the tracker says what it reads, `Live` copies no more, and this must not show."""
    size = trial.frames.shape[:0:-1]
    boxes = (trial.boxes[0], (200.0, 150.0, 12.0, 9.0), (-30.0, -28.0, 34.0, 30.0))
    for video, box in itertools.product((trial.frames, 9 * trial.frames.astype(np.uint16)), boxes):
        state = trial.init(video[0], box)
        for frame in video[1::2]:
            if (reach := reach_of(trial.tracker, state)) is None:
                return
            [(left, top, right, bottom)] = regions(np.asarray(reach)[None], size)
            part = ~frame
            part[top:bottom, left:right] = frame[top:bottom, left:right]
            wanted = trial.step(state, frame)
            _require_close(trial.step(state, part), wanted, "a step within its reach", share=0)
            state = wanted[0]


CHECKS: tuple[Callable[[Trial], None], ...] = (
    keeps_its_types,
    traces_once_for_any_box,
    stays_finite,
    follows_the_target,
    follows_through_a_step,
    vmap_agrees_with_single_runs,
    scan_agrees_with_a_loop,
    padding_changes_nothing,
    reads_only_its_reach,
)


def check_tracker(tracker: str | Tracker) -> None:
    """Run every check, and raise an `AssertionError` that describes the first to fail."""
    trial = Trial(tracker)
    for check in CHECKS:
        check(trial)


def _run(trial: Trial, state: PyTree, frames: Any) -> list[Estimate]:
    estimates = []
    for frame in frames:
        state, estimate = trial.step(state, frame)
        estimates.append(estimate)
    return estimates


def _stack(trees: list[Any]) -> PyTree:
    return jax.tree.map(lambda *leaves: jnp.stack(leaves), *trees)


def _require(condition: Any, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def _require_follows(trial: Trial, video: np.ndarray) -> None:
    *_, last = _run(trial, trial.init(video[0], trial.boxes[0]), video[1:])
    found = overlap(np.asarray(last.box)[None], trial.boxes[-1:])[0]
    _require(found > 0.6 and not last.lost, f"overlap {found:.2f} on {video.dtype} {video.shape}")


def _require_close(found: PyTree, wanted: PyTree, what: str, share: float = 1e-2) -> None:
    """Boxes to a twentieth of a pixel, and the rest to 1 %: rounding can flip a histogram's bin."""
    for (path, one), other in zip(
        jax.tree.leaves_with_path(found), jax.tree.leaves(wanted), strict=True
    ):
        if jnp.issubdtype(one.dtype, jax.dtypes.prng_key):
            one, other = jax.random.key_data(one), jax.random.key_data(other)
        name = jax.tree_util.keystr(path)
        error = np.linalg.norm(np.asarray(one, float) - np.asarray(other, float))
        allowed = (
            0.05
            if name.endswith(".box")
            else share * np.linalg.norm(np.asarray(other, float)) + 1e-5
        )
        _require(error <= allowed, f"{what} differs by {error:.3g} in {name}")
