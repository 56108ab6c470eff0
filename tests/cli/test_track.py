"""`tcoot track` on real kinds of footage, and after interruptions."""

import subprocess
import time

import numpy as np
import pytest

import tcoot_jax as tj
from examples.hot_spot import HotSpot
from tcoot_jax.cli.main import main
from tcoot_jax.io.sources import open_source
from tcoot_jax.runtime import checkpoints
from tcoot_jax.runtime.registry import FACTORIES
from tests.helpers import ROOT, command, write_frames, write_video

BOX = "40,160,30,70"
HOT_SPOT = "--tracker examples.hot_spot:HotSpot"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkpoints, "INTERVAL_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "TIME_SHARE", 1e9)


def track(arguments):
    main(["track", *arguments.split()])


def table(path):
    return np.genfromtxt(path, delimiter=",", skip_header=1)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def interrupt(folder, arguments, frame=5):
    """Run into a broken frame, and then mend it."""
    path = folder / f"{frame:04d}.png"
    whole = path.read_bytes()
    path.write_bytes(whole[:99])
    with pytest.raises(SystemExit, match=rf"frame {frame}; the boxes so far are in"):
        track(arguments)
    path.write_bytes(whole)


@pytest.fixture
def walk(tmp_path, clip):
    return write_frames(tmp_path / "walk", clip[0][:8], first=0)


@pytest.mark.optimised
def test_a_killed_run_resumes_to_the_same_table(tmp_path, clip):
    np.save(
        "long.npy", np.tile(np.concatenate([clip[0], clip[0][::-1]])[:, 140:250, :130], (30, 1, 1))
    )
    arguments = f"{tmp_path}/long.npy --box 40,20,30,70 --tracker staple --out {tmp_path}/"
    track(arguments + "whole.csv")
    script = (
        "import sys; from tcoot_jax.runtime import checkpoints; checkpoints.INTERVAL_SECONDS = 0;"
        "from tcoot_jax.cli.main import main; main(['track', *sys.argv[1:]])"
    )
    partial = tmp_path / "killed.partial.csv"
    words = f"{arguments}killed.csv --resume".split()
    for size in (10_000, 25_000):
        with subprocess.Popen(command("-c", script, *words), cwd=ROOT) as process:
            while process.poll() is None and not (
                partial.exists() and partial.stat().st_size > size
            ):
                time.sleep(0.005)
            process.kill()
        assert process.returncode == -9 and not (tmp_path / "killed.csv").exists()
    track(" ".join(words))
    assert (tmp_path / "killed.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert names(tmp_path) == ["killed.csv", "long.npy", "whole.csv"]


@pytest.mark.parametrize("name", FACTORIES)
def test_every_tracker_resumes_without_going_back(walk, tmp_path, name):
    arguments = f"walk --box {BOX} --tracker {name} --start 1 --out "
    track(arguments + "whole.csv")
    interrupt(walk, arguments + "boxes.csv")
    (walk / "0002.png").write_text("no longer needed")
    with (tmp_path / "boxes.partial.csv").open("a") as file:
        file.write("5,nan,0,41.")
    track(arguments + "boxes.csv --resume")
    assert (tmp_path / "boxes.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_a_resumed_video_has_every_frame_and_target(walk, tmp_path):
    arguments = f"walk --box {BOX} --box 9,9,20,20 {HOT_SPOT} --out {{0}}.csv --video {{0}}.mp4"
    track(arguments.format("whole"))
    interrupt(walk, arguments.format("cut"))
    track(arguments.format("cut") + " --resume")
    found, wanted = ([each.pixels for each in open_source(f"{n}.mp4")] for n in ("cut", "whole"))
    assert np.mean(np.abs(np.subtract(found, wanted, dtype=int)) > 60) < 1e-4
    assert (tmp_path / "cut.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("walk --box 1,1,9,9", "different boxes"),
        ("walk --set reach=2", "different tracker"),
        ("walk --seed 1", "different seed"),
        ("walk --start 1", "different start"),
        ("walk --end 2", "past the end"),
        ("other", "differs from the interrupted"),
        ("edited", "has been changed"),
    ],
)
def test_another_run_is_not_resumed_and_nothing_is_lost(walk, tmp_path, clip, change, message):
    write_frames(tmp_path / "other", clip[0][8:16])
    shared = f"--box {BOX} {HOT_SPOT} --out boxes.csv"
    interrupt(walk, f"walk {shared}")
    partial = tmp_path / "boxes.partial.csv"
    if change == "edited":
        partial.write_text(partial.read_text().replace("40.000", "41.000"))
    before = {path: path.read_bytes() for path in tmp_path.glob("boxes*")}
    with pytest.raises(SystemExit, match=message):
        track(f"{change.replace('edited', 'walk')} {shared} --resume")
    assert {path: path.read_bytes() for path in tmp_path.glob("boxes*")} == before


def test_a_span_of_deep_video_gives_true_numbers_and_times(tmp_path, clip):
    frames, times = 7000 + 4 * clip[0][:6].astype(np.uint16), [0, 40, 90, 300, 310, 500]
    path = write_video(tmp_path / "wärme.MKV", frames, stored="gray16le", times=times)
    track(f"wärme.MKV --box {BOX} {HOT_SPOT} --start 2 --end 5 --out ü.csv --video ü.mp4")
    found = table("ü.csv")
    assert found[:, :2].tolist() == [[2, 0.09], [3, 0.3], [4, 0.31]]
    for source in (path, frames):
        wanted = tj.track(source, (40, 160, 30, 70), HotSpot(), start=2, end=5)
        np.testing.assert_allclose(found[:, 3:7], wanted.boxes, atol=1e-3)
    assert open_source("ü.mp4").first().pixels.std() > 10


def test_a_given_range_replaces_the_chosen_one(clip):
    np.save("deep.npy", 7000 + 4 * clip[0][:6].astype(np.uint16))
    for limits, lost in (("7000,8020", False), ("100,200", True)):
        track(f"deep.npy --box {BOX} {HOT_SPOT} --set intensity_range={limits} --out boxes.csv")
        assert (table("boxes.csv")[1:, -1] == lost).all()


def test_a_change_of_size_keeps_the_boxes_so_far(walk, clip):
    write_frames(walk, clip[0][:1, :300], first=6)
    with pytest.raises(SystemExit, match="frame 6 is 480x300"):
        track(f"walk --box {BOX} {HOT_SPOT} --start 2 --out boxes.csv")
    assert table("boxes.partial.csv")[:, 0].tolist() == [2, 3, 4, 5]
    with pytest.raises(tj.InputError, match="frame 6") as caught:
        tj.track_many([(clip[0][:2], (1, 1, 9, 9)), (walk, (1, 1, 9, 9))], HotSpot(), lanes=1)
    assert len(caught.value.track.boxes) == 6 and caught.value.finished == {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("walk --set intensity_range=9,1", "two rising numbers"),
        ("walk --resume", "needs a file"),
        ("walk --start 8 --out b.csv", "no frames from 8 on"),
        ("walk/0000.png --out b.csv", "name the folder"),
        ("a.partial.npy --out a.npy", "overwrite this input"),
        ("a.partial.npy --video link.mp4", "overwrite this input"),
        ("walk --tracker siamfc --weights w.safetensors --out w.safetensors", "overwrite"),
        pytest.param("walk --out b.csv" + " --box 1,1,2,2" * 4096, "limit of 4096", id="targets"),
    ],
)
def test_bad_requests_write_nothing(walk, tmp_path, clip, arguments, message):
    np.save("a.partial.npy", clip[0][:2])
    (tmp_path / "link.mp4").symlink_to("a.partial.npy")
    weights = ROOT / "tcoot_jax/weights/siamfc-light.safetensors"
    (tmp_path / "w.safetensors").write_bytes(weights.read_bytes())
    before = names(tmp_path)
    with pytest.raises(SystemExit, match=message):
        track(f"{HOT_SPOT} --box {BOX} {arguments}")
    assert names(tmp_path) == before
