import jax
import numpy as np
import pytest

import tcoot_jax as tj
from examples import detector_loop
from examples.hot_spot import HotSpot
from tcoot_jax.runtime import screen
from tcoot_jax.runtime.blueprint import blueprint, build, fingerprint
from tcoot_jax.runtime.registry import FACTORIES
from tests.helpers import python
from tests.runtime.test_tracking import BOX, Probe, counting

OTHERS = [(300, 100, 30, 30), (-20, -18, 30, 30), (200, 200, 20, 40), (455, 290, 40, 40)]


def numbers(estimates):
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(estimates)])


def test_targets_come_and_go_without_disturbing_another(clip):
    frames, boxes = clip
    alone, busy = tj.Live("staple"), tj.Live("staple")
    alone.add(frames[0], boxes[0])
    first, walker = busy.add_many(frames[0], [OTHERS[0], boxes[0]])
    for number, frame in enumerate(frames[1:12], 1):
        found = busy.update(frame)
        assert list(found) == busy.targets
        np.testing.assert_array_equal(numbers(found[walker]), numbers(alone.update(frame)))
        if number == 2:
            busy.remove(first)
        elif number == 4:
            busy.add_many(frame, OTHERS)
        elif number == 6:
            busy.reset(3, frame, boxes[6])
    assert busy.targets == [1, 2, 3, 4, 5] and busy.capacity == 8
    np.testing.assert_allclose(found[3].box, boxes[11], atol=4)


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_only_the_growth_of_a_batch_compiles(backend, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    compiled = []

    def listen(event, *_, **__):
        compiled.append(event == "/jax/core/compile/jaxpr_to_mlir_module_duration")

    [frame] = counting(1)
    live = tj.Live(Probe(), capacity=5)
    live.add(frame, BOX)
    live.update(frame)
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        live.add_many(frame, [BOX, BOX])
        live.remove(0)
        live.update(frame)
        live.reset(live.add(frame, BOX), frame, (2, 2, 3, 3))
        steps = {target: found.info["steps"] for target, found in live.update(frame).items()}
        assert steps == {1: 2, 2: 2, 3: 1} and not any(compiled)
        live.add_many(frame, [BOX] * 60)
        assert live.update(frame)[1].info["steps"] == 3
        assert any(compiled) == (backend == "gpu")
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_copying_regions_gives_the_same_track_as_whole_frames(clip, backend, monkeypatch):
    frames, boxes = clip[0][:12], [clip[1][0], OTHERS[1]]
    wanted = [tj.track(frames, box, "staple").boxes[1:] for box in boxes]
    monkeypatch.setattr(screen, "SMALL_BYTES", 0)
    live = tj.Live("staple")
    live.add_many(frames[0], boxes)
    live.update(frames[1])
    # Patched once the step has been compiled, so that only the way of copying changes.
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    marked = frames[2:].copy()
    marked[:, -1, -1] = ~frames[0, -1, -1]
    found = np.array([[each.box for each in live.update(frame).values()] for frame in marked])
    np.testing.assert_allclose(found.swapaxes(0, 1), np.array(wanted)[:, 1:], atol=0.01)
    assert live._screen.frames(1).pixels[319, 479] == frames[0, -1, -1]


def test_every_tracker_goes_on_exactly_in_a_new_process(clip, tmp_path):
    frames, boxes = clip
    np.save(tmp_path / "rest.npy", frames[3:6])
    wanted = {}
    for name in FACTORIES:
        live = tj.Live(name, capacity=1, seed=3)
        live.add(frames[0], boxes[0])
        for frame in frames[1:3]:
            live.update(frame)
        live.save(tmp_path / f"{name}.live")
        wanted[name] = numbers([live.update(frame) for frame in frames[3:6]])
    script = """
import pathlib, sys, numpy as np, tcoot_jax as tj
from tests.runtime.test_live import numbers
for path in pathlib.Path(sys.argv[1]).glob("*.live"):
    live = tj.Live.load(path)
    found = [live.update(frame) for frame in np.load(path.with_name("rest.npy"))]
    np.save(path.with_suffix(".npy"), numbers(found))
"""
    result = python("-c", script, tmp_path)
    assert result.returncode == 0, result.stderr
    for name, values in wanted.items():
        np.testing.assert_array_equal(np.load(tmp_path / f"{name}.npy"), values, err_msg=name)


def test_numbers_keys_and_the_working_range_are_saved(clip, tmp_path):
    frames = 7000 + 4 * clip[0][:4].astype(np.uint16) + np.uint16([0, 0, 900, 900])[:, None, None]
    for tracker in (Probe(), HotSpot()):
        live = tj.Live(tracker, seed=5)
        live.add_many(frames[0], [BOX, clip[1][0]])
        live.update(frames[1])
        live.remove(0)
        live.save(tmp_path / "saved")
        outcomes = []
        for each in (live, tj.Live.load(tmp_path / "saved", tracker)):
            assert each.add(frames[1], OTHERS[0]) == 2
            outcomes.append(numbers([each.update(frame) for frame in frames[2:]]))
        np.testing.assert_array_equal(*outcomes)


def test_options_and_weights_are_rebuilt():
    tracker = tj.make("tcoot", online=tj.make("dsst", grid=64), weights="light", memory=0.95)
    rebuilt = build(blueprint(tracker))
    assert rebuilt.online == tracker.online and rebuilt.offline.weights.backbone == "light"
    assert fingerprint(rebuilt) == fingerprint(tracker) != fingerprint(tj.make("tcoot"))


@pytest.mark.parametrize("name", ["pathlib:Path", "tcoot_jax.trackers.siamfc:NamedTuple"])
def test_a_file_cannot_name_other_code(name):
    with pytest.raises(tj.InputError, match="from outside"):
        build({"class": name, "fields": {"dict": []}})


@pytest.mark.parametrize(
    ("change", "tracker", "message"),
    [
        (lambda data: data, None, "HotSpot; pass it"),
        (lambda data: data, HotSpot(reach=3.0), "another tracker"),
        (lambda data: data[:-9], HotSpot(), "damaged"),
        (lambda data: data.replace(b"live 2", b"live 3"), HotSpot(), "format 3"),
        (lambda data: b"\x80\x04", HotSpot(), "not a live file"),
    ],
)
def test_a_file_that_cannot_be_loaded_says_why(tmp_path, change, tracker, message):
    tj.Live(HotSpot()).save(path := tmp_path / "saved")
    assert tj.Live.load(path, HotSpot()).targets == []
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(tj.InputError, match=message):
        tj.Live.load(path, tracker)


def test_a_refused_call_changes_nothing():
    frames, live = counting(3), tj.Live(Probe())
    assert live.update(frames[0]) == {}
    live.add(frames[0], BOX)
    for call, message in [
        (lambda: live.update(np.zeros((9, 8), np.uint8)), "frame 2 is 8x9"),
        (lambda: live.update(None), "shape"),
        (lambda: live.add(frames[1] * 1.0, BOX), "float64"),
        (lambda: live.add_many(frames[1], [BOX, (9, 9, 1, 1)]), "outside"),
        (lambda: live.add_many(frames[1], [BOX] * 4096), "limit of 4096"),
        (lambda: live.add(np.broadcast_to(np.uint8(0), (10**5, 10**5)), BOX), "limit of 16384"),
        (lambda: live.reset(0, frames[1], (1, 1, 0, 0)), "empty"),
        (lambda: live.remove(7), "no target 7"),
    ]:
        with pytest.raises(tj.InputError, match=message):
            call()
    [(target, found)] = live.update(frames[2]).items()
    assert (target, found.info["steps"], found.info["corner"], live.capacity) == (0, 1, 2, 4)


def test_frames_may_change_once_no_target_is_left():
    live = tj.Live(Probe())
    live.remove(live.add(counting(1)[0], BOX))
    first, second = counting(2, (20, 30), np.uint16, first=9000)
    target = live.add(first, BOX)
    assert live.update(second)[target].info["corner"] == 9001


def test_the_detector_example_adds_corrects_and_removes():
    events = list(detector_loop.run())
    assert events[:3] == [(0, 0, "added"), (20, 1, "added"), (40, 0, "corrected")]
    assert events[-1] == (60, 1, "removed")
