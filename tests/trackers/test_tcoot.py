import jax
import numpy as np
import pytest
from flax import struct

import tcoot_jax as tj
from examples.falling_peak import FallingPeak
from tcoot_jax.evaluation.metrics import overlap
from tcoot_jax.trackers.siamfc import SiamFC

SEARCHES = []


@struct.dataclass
class Watched(SiamFC):
    """The real SiamFC, which notes each time that it runs."""

    def locate(self, state, frame):
        jax.debug.callback(lambda box: box.any() and SEARCHES.append(box), state.box)
        return SiamFC.locate(self, state, frame)


@pytest.fixture(scope="module")
def tracker():
    return tj.make("tcoot", offline=Watched(tj.make("siamfc").weights))


@pytest.fixture(scope="module")
def settled(tracker, clip):
    """The state after the warm-up, a next frame, and that frame after a jolt."""
    frames, boxes = clip
    state, _ = jax.lax.scan(tracker.step, jax.jit(tracker.init)(frames[0], boxes[0]), frames[1:12])
    return state, frames[12], jolt(frames[12])


def jolt(frames):
    return np.roll(frames, (22, 24), axis=(-2, -1))


def searches(run):
    SEARCHES.clear()
    result = jax.block_until_ready(run())
    jax.effects_barrier()
    return len(SEARCHES), result


def test_no_online_model_changes_while_siamfc_leads(tracker, settled, clip):
    state, calm, jolted = settled

    def changed(frame):
        new, estimate = jax.jit(tracker.step)(state, frame)
        models = [
            (each.template, each.histograms, each.scale) for each in (state.online, new.online)
        ]
        return estimate, [
            (a != b).any() for a, b in zip(*map(jax.tree.leaves, models), strict=True)
        ]

    estimate, changes = changed(calm)
    assert not estimate.info["offline_led"] and all(changes)
    estimate, changes = changed(jolted)
    assert estimate.info["offline_led"] and not any(changes)
    assert estimate.info["dispersion"] >= estimate.info["threshold"]
    assert overlap(np.array([estimate.box]), clip[1][12:13] + np.array([24, 22, 0, 0])) > 0.7


@pytest.mark.parametrize(
    "fired", [[0, 0, 0], [0, 1, 0], [[0, 0], [0, 0]], [[1, 0], [1, 1]]], ids=str
)
def test_vmap_runs_the_network_only_for_the_lanes_that_fire(tracker, settled, fired):
    state, *frames = settled
    fired, step = np.array(fired), tracker.step
    for _ in fired.shape:
        step = jax.vmap(step)
    states = jax.tree.map(lambda leaf: np.broadcast_to(leaf, fired.shape + leaf.shape), state)
    count, (_, estimates) = searches(lambda: jax.jit(step)(states, np.array(frames)[fired]))
    assert count == fired.sum()
    assert (estimates.info["offline_led"] == fired).all()
    singles = np.array([jax.jit(tracker.step)(state, frame)[1].box for frame in frames])
    np.testing.assert_allclose(estimates.box, singles[fired], atol=0.05)


def test_track_many_runs_the_network_only_for_the_lanes_that_fire(tracker, clip):
    frames, boxes = clip
    jolted = np.concatenate([frames[:12], jolt(frames[12:13])])
    videos = [frames, jolted, frames[:5]]
    count, tracks = searches(lambda: tj.track_many([(each, boxes[0]) for each in videos], tracker))
    assert [each.info["offline_led"].sum() for each in tracks] == [0, 1, 0]
    assert count == 1


def test_it_is_staple_until_the_switch_fires(clip):
    frames, boxes = clip
    tcoot, staple = (tj.track(frames, boxes[0], name) for name in ("tcoot", "staple"))
    np.testing.assert_allclose(tcoot.boxes, staple.boxes, atol=0.1)


def test_an_outside_switch_takes_over(clip):
    frames, boxes = clip
    video = np.concatenate([frames[:4], np.roll(frames[4:7], 48, axis=2)])
    track = tj.track(video, boxes[0], tj.make("tcoot", switch=FallingPeak(), share=0.7))
    assert track.info["offline_led"][:5].tolist() == [False] * 4 + [True]
    assert set(track.info) >= {"peak", "offline_led"} and "dispersion" not in track.info
    assert overlap(track.boxes[-1:], boxes[6:7] + np.array([48, 0, 0, 0])) > 0.7
