import threading
import tracemalloc

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import struct

import tcoot_jax as tj
from examples.hot_spot import HotSpot
from tcoot_jax.io.sources import open_source
from tcoot_jax.runtime.engine import Job, Restart, Target
from tcoot_jax.runtime.tracking import collect

TRACES = []
BOX = (1, 1, 4, 4)


@struct.dataclass
class Probe:
    """Reports the last pixel of each frame, the frame's size, its own step count and its key."""

    gain: float = 1.0

    def init(self, frame, box, key=None):
        return jnp.asarray(box), jnp.zeros((), int), jax.random.uniform(key)

    def step(self, state, frame):
        TRACES.append(frame.pixels.shape)
        box, steps, draw = state
        corner = tj.ops.sample(frame, jnp.array(1e5), jnp.array(1e5))[0]
        info = {"corner": self.gain * corner, "size": frame.size, "steps": steps + 1, "draw": draw}
        return (box, steps + 1, draw), tj.Estimate(box, jnp.ones(()), jnp.array(False), info)


def counting(length, shape=(8, 8), dtype=np.uint8, first=0):
    return [np.full(shape, first + number, dtype) for number in range(length)]


@pytest.mark.parametrize("lanes", [1, 2, None])
@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_mixed_sequences_come_back_in_order(lanes, backend, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)  # chooses threads or one batch
    videos = [
        counting(5, (30, 40), first=10),
        counting(1),
        counting(17, (9, 700, 3), first=20),
        counting(3, (12, 10), np.uint16, first=9000),
        counting(9, (500, 20), first=100),
        counting(4, (7, 7), np.float64, first=-2.5),
        counting(12, (20, 20), first=200),
    ]
    tracks = tj.track_many([(iter(video), BOX) for video in videos], Probe(), lanes=lanes)
    for video, track in zip(videos, tracks, strict=True):
        assert track.info["corner"][1:].tolist() == [frame.max() for frame in video[1:]]
        assert (track.info["size"][1:] == video[0].shape[1::-1]).all()
        assert track.info["steps"].tolist() == list(range(len(video)))
        assert track.boxes[0].tolist() == list(BOX) and track.confidence[0] == 1


def test_track_many_agrees_with_a_plain_loop(clip):
    frames, boxes = clip
    videos = [frames[:8], frames[:5, :300, :333], frames[:3]]
    tracker = tj.make("staple")
    for video, track in zip(
        videos, tj.track_many([(v, boxes[0]) for v in videos], tracker, lanes=2), strict=True
    ):
        _, estimates = jax.lax.scan(
            tracker.step, jax.jit(tracker.init)(video[0], boxes[0]), video[1:]
        )
        np.testing.assert_allclose(track.boxes[1:], estimates.box, atol=0.1)


def test_an_accelerators_groups_give_the_same_tracks(clip, monkeypatch):
    frames, boxes = clip
    sequences = [(frames[:length], boxes[0]) for length in (9, 3, 6, 2, 7)]
    wanted = tj.track_many(sequences, HotSpot(), lanes=3)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    for found, track in zip(tj.track_many(sequences, HotSpot(), lanes=4), wanted, strict=True):
        np.testing.assert_allclose(found.boxes, track.boxes, atol=0.01)


def test_frame_sizes_and_option_values_share_a_compilation():
    tj.track(counting(2, (100, 100)), BOX, Probe())
    TRACES.clear()
    for side in (50, 240, 480):
        track = tj.track(counting(2, (side, side + 7)), BOX, Probe(gain=float(side)))
        assert track.info["corner"][1] == side
    assert not TRACES


def test_trackers_of_the_same_form_do_not_share_a_compilation():
    tracks = [tj.track(counting(2), BOX, tracker) for tracker in (Probe(), HotSpot())]
    assert ["heat" in track.info for track in tracks] == [False, True]


def test_slots_share_a_stream_with_their_own_starts_and_options():
    decoded = []
    frames = (decoded.append(frame) or frame for frame in counting(5))
    job = Job(
        open_source(frames), [Target(BOX), Target(BOX, start=2, variant=1), Target(BOX, variant=1)]
    )
    [(_, tracks)] = collect([job], [Probe(), Probe(gain=10.0)])
    corners = [track.info["corner"][1:].tolist() for track in tracks]
    assert corners == [[1, 2, 3, 4], [30, 40], [10, 20, 30, 40]]
    assert len(decoded) == 5


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_a_supervisor_restarts_its_own_target_alone(backend, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    seen = []

    def supervise(number, estimate):
        seen.append(number)
        return Restart((number, 0, 2, 2), number + 3) if estimate.info["steps"] == 2 else None

    jobs = [
        Job(open_source(counting(9)), [Target(BOX), Target(BOX, supervisor=supervise)]),
        Job(open_source(counting(4)), [Target(BOX)]),
    ]
    free, supervised = dict(collect(jobs, [Probe()], lanes=2))[0]
    assert seen == [0, 1, 2, 5, 6, 7]
    assert supervised.info["steps"].tolist() == [0, 1, 2] * 2
    assert supervised.boxes[:, 0].tolist() == [1, 1, 1, 2, 2, 2]
    assert free.info["steps"].tolist() == list(range(9))

    hasty = Target(BOX, supervisor=lambda number, _: Restart(BOX, number + 1))
    with pytest.raises(ValueError, match="two frames ahead"):
        list(collect([Job(open_source(counting(4)), [hasty])], [Probe()]))


def test_a_repeat_draws_what_the_next_seed_would():
    job = Job(open_source(counting(2)), [Target(BOX), Target(BOX, repeat=1)])
    [(_, tracks)] = collect([job], [Probe()], seed=4)
    alone = [tj.track(counting(2), BOX, Probe(), seed=seed) for seed in (4, 5)]
    assert [each.info["draw"][1] for each in tracks] == [each.info["draw"][1] for each in alone]


def test_keys_follow_the_seed_and_the_sequence_but_not_the_lane():
    def draws(boxes, seed):
        return [
            each.info["draw"][1]
            for each in tj.track_many([(counting(2), box) for box in boxes], Probe(), seed=seed)
        ]

    boxes = [BOX, (2, 2, 3, 3)]
    assert draws(boxes, 0) == draws(boxes[::-1], 0)[::-1]
    assert len({*draws(boxes, 0), *draws(boxes, 1)}) == 4


def test_memory_does_not_grow_with_length():
    def peak(length):
        tracemalloc.start()
        tj.track((np.zeros((240, 320), np.uint8) for _ in range(length)), BOX, Probe())
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(3)
    assert peak(2000) - peak(200) < 1800 * 200  # the results alone; a frame is 76,800 bytes


def test_a_slow_start_sees_its_own_frame():
    @struct.dataclass
    class Slow(Probe):
        def init(self, frame, box, key=None):
            square = jnp.full((300, 300), box[0])
            late = jax.lax.fori_loop(0, 200, lambda _, x: jnp.tanh(x @ x), square)[0, 0]
            return box, jnp.zeros((), int), tj.ops.sample(frame, late, late)[0]

    for _ in range(2):  # the first is held up by compiling
        assert tj.track(counting(9, first=50), BOX, Slow()).info["draw"][-1] == 50


def test_a_camera_may_reuse_its_array():
    def camera():
        frame = np.zeros((8, 8), np.uint8)
        for number in range(30):
            frame[:] = number
            yield frame

    assert tj.track(camera(), BOX, Probe()).info["corner"].tolist() == list(range(30))


def test_a_bad_sequence_does_not_disturb_the_others():
    videos = [counting(6), [*counting(3), np.zeros((9, 8), np.uint8)], counting(6)]
    outcomes = dict(
        collect([Job(open_source(video), [Target(BOX)]) for video in videos], [Probe()], lanes=2)
    )
    assert "frame 3 is 8x9" in str(outcomes[1])
    assert [len(outcomes[index][0].boxes) for index in (0, 2)] == [6, 6]


def test_an_iterators_own_error_reaches_the_caller_and_no_thread_is_left():
    def failing():
        yield from counting(3)
        raise RuntimeError("unplugged")

    before = threading.active_count()
    with pytest.raises(RuntimeError, match="unplugged"):
        tj.track(failing(), BOX, Probe())
    assert threading.active_count() == before


@pytest.mark.parametrize(
    ("source", "box", "message"),
    [
        ([], BOX, "no frames"),
        (counting(2), (1, 1, 0, 4), "empty"),
        (counting(2), (8, 1, 4, 4), "outside the 8x8 frame"),
        (counting(2), (1, 1, np.nan, 4), "not finite"),
        (counting(2), (1, 2, 3), "four numbers"),
        (np.zeros((8, 8, 3), np.uint8), BOX, "one frame"),
        (counting(2, (2, 17000)), BOX, "limit"),
    ],
)
def test_bad_input_is_named(source, box, message):
    with pytest.raises(tj.InputError, match=message):
        tj.track(source, box, Probe())


def test_one_iterator_cannot_feed_two_sequences():
    with pytest.raises(tj.InputError, match="only once"):
        tj.track_many([(iter(counting(4)), BOX)] * 2, Probe())


def test_stopping_does_not_wait_for_a_blocked_source():
    blocked, released, outcome = threading.Event(), threading.Event(), []

    def stalling():
        yield from counting(2)
        blocked.set()
        outcome.append(released.wait(60))

    def failing():
        yield from counting(2)
        blocked.wait(60)
        raise RuntimeError("unplugged")

    with pytest.raises(RuntimeError, match="unplugged"):
        tj.track_many([(stalling(), BOX), (failing(), BOX)], Probe(), lanes=2)
    assert not outcome
    released.set()
