import os
import shutil
import sys

import numpy as np
import pytest
import tensorflow_datasets as tfds

from tcoot_jax import InputError
from tests.helpers import python, write_frames, write_otb, write_vid
from train import prepare as preparing
from train.layouts import find_videos
from train.pairs import Corpus, Sampler
from train.prepare import prepare

BOX = (20, 10, 16, 16)


def squares(count, low=40, high=200, dtype=np.uint8):
    frames = np.full((count, 48, 64), low, dtype)
    frames[:, 10:26, 20:36] = high
    return frames


def records(folder, split="train"):
    return tfds.builder_from_directory(folder).as_data_source(split)


def tracks(folder):
    index, source = Corpus(folder, "train", 1).index, records(folder)
    return [
        [int(source[record]["frame"][:6]) for record in track]
        for track in np.split(index.records, index.track_starts[1:-1])
    ]


def test_vid_as_it_is_distributed(tmp_path):
    other = (2, 2, 10, 20)
    write_vid(
        tmp_path / "raw",
        "train/part0/a",
        squares(5),
        [{0: BOX, 1: other}, {}, {1: other}, {0: BOX}, {0: BOX}],
    )
    write_vid(tmp_path / "raw", "train/part1/empty", squares(2), [{}, {}])
    write_vid(tmp_path / "raw", "val/b", squares(2), [{0: BOX}] * 2)
    write_frames(tmp_path / "raw/Data/VID/test/c", squares(2))
    manifest = prepare(tmp_path / "raw", tmp_path / "out")
    assert manifest["records"] == {"train": 5, "validation": 2} and manifest["problems"] == 0
    assert tracks(tmp_path / "out") == [[0, 3, 4], [0, 2]]

    record = records(tmp_path / "out")[0]
    assert record["box"].tolist() == list(BOX) and record["size"].tolist() == [63.5, 63.5]
    np.testing.assert_allclose(record["bounds"], np.array([-28, -18, 36, 30]) * 127 / 32)
    for name, side in (("exemplar", 176), ("search", 320)):
        bright = np.argwhere(np.atleast_3d(record[name])[..., 0] > 120)
        np.testing.assert_allclose(
            [bright.min(0), bright.max(0) + 1], [[side / 2 - 32] * 2, [side / 2 + 32] * 2], atol=1
        )
    assert "tensorflow" not in sys.modules


def test_bad_files_are_named_and_counted(tmp_path):
    write_vid(tmp_path / "raw", "train/p/a", squares(7), [{0: BOX}] * 6 + [{0: (500, 5, 9, 9)}])
    images, labels = (tmp_path / "raw" / tree / "VID/train/p/a" for tree in ("Data", "Annotations"))
    (labels / "000001.xml").write_text("<annotation><obj")
    (labels / "000002.xml").unlink()
    (images / "000003.JPEG").write_text("")
    (images / "000004.JPEG").unlink()
    result = python("-m", "train.prepare", tmp_path / "raw", "--out", tmp_path / "out")
    assert result.returncode == 0 and "Skipped 5" in result.stdout
    listed = (tmp_path / "out/problems.txt").read_text()
    for name in ("000001.xml", "000002.xml", "000003.JPEG", "000004.xml", "000006.JPEG"):
        assert name in listed and name in result.stdout
    assert tracks(tmp_path / "out") == [[0, 5]]


def test_it_goes_on_after_an_interruption(tmp_path, monkeypatch):
    for name in "abcd":
        write_vid(tmp_path / "raw", f"train/p/{name}", squares(3, high=ord(name)), [{0: BOX}] * 3)
    monkeypatch.setattr(preparing, "SHARD_FRAMES", 3)
    prepare(tmp_path / "raw", tmp_path / "whole")
    real, cropped = preparing.Cropper.records, []

    def interrupted(self, frame):
        cropped.append(frame.image.parent.name)
        if len(cropped) == 8:
            raise KeyboardInterrupt
        return real(self, frame)

    monkeypatch.setattr(preparing.Cropper, "records", interrupted)
    with pytest.raises(KeyboardInterrupt):
        prepare(tmp_path / "raw", tmp_path / "out", threads=1)
    before = len(cropped)
    prepare(tmp_path / "raw", tmp_path / "out")
    assert "c" in cropped[before:] and not {"a", "b"} & set(cropped[before:])
    whole, resumed = (Corpus(tmp_path / name, "train", 1) for name in ("whole", "out"))
    assert [resumed.read(i) for i in range(12)] == [whole.read(i) for i in range(12)]

    write_vid(tmp_path / "raw", "train/p/e", squares(1), [{0: BOX}])
    with pytest.raises(InputError, match="other footage"):
        prepare(tmp_path / "raw", tmp_path / "out")


def test_got10k_leaves_out_absent_frames(tmp_path):
    for name in ("train/GOT-1", "val/GOT-2"):
        folder = write_frames(tmp_path / "raw" / name, squares(3), "{:06d}.jpg")
        np.savetxt(folder / "groundtruth.txt", [BOX] * 3, delimiter=",")
        (folder / "absence.label").write_text("0\n1\n0\n")
    assert prepare(tmp_path / "raw", tmp_path / "out")["records"] == {"train": 2, "validation": 2}
    assert tracks(tmp_path / "out") == [[1, 3]]


def test_lsotb_holds_out_every_tenth_video(tmp_path):
    for number in range(10):
        write_vid(tmp_path, f"TIR_training_001/v{number}", squares(1), [{0: BOX}])
    shutil.move(tmp_path / "Data/VID", tmp_path / "TrainingData")
    shutil.move(tmp_path / "Annotations/VID/TIR_training_001", tmp_path / "Annotations")
    videos = find_videos(tmp_path)
    assert [video.split for video in videos] == ["train"] * 9 + ["validation"]
    assert next(videos[0].read()).objects["0"].tolist() == list(BOX)


def test_sixteen_bits_go_through_the_trackers_range(tmp_path):
    write_otb(tmp_path / "raw/deep", squares(2, 7000, 7120, np.uint16), [BOX] * 2)
    prepare(tmp_path / "raw", tmp_path / "out")
    exemplar = np.atleast_3d(records(tmp_path / "out")[1]["exemplar"])[..., 0]
    np.testing.assert_allclose([exemplar[88, 88], exemplar[88, 20]], [255 * 2 / 3, 255 / 3], atol=2)


def test_pairs_stay_in_their_track_and_mix_by_weight(prepared):
    corpus = Corpus(prepared, "train", 3)
    rows = Sampler([corpus, Corpus(prepared, "validation", 1)], 2000, 2, (8, 8), seed=0).draw(0)
    assert np.mean(rows[:, 0] == 0) == pytest.approx(0.75, abs=0.03)
    known = list(records(prepared))
    gaps = {b"train/a/one": set(), b"train/a/two": set(), b"train/b/still": set()}
    for _, first, second in rows[rows[:, 0] == 0]:
        one, other = known[first], known[second]
        assert (one["video"], one["track"]) == (other["video"], other["track"])
        gaps[one["video"]].add(int(other["frame"][:6]) - int(one["frame"][:6]))
    assert list(gaps.values()) == [{-2, -1, 1, 2}, {-2, -1, 1, 2}, {0}]


MEASURE = """
import resource, sys
from pathlib import Path
from train.pairs import Corpus, Sampler, batches
from train.prepare import prepare
raw, out = map(Path, sys.argv[1:])
count = prepare(raw, out, threads=2)["records"]["train"]
sampler = Sampler([Corpus(out, "train", 1)], 8, 100, (176, 320), 0)
assert sum(1 for _ in batches(sampler, range(count // 8), 0, lambda pairs: pairs)) == count // 8
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)
"""


@pytest.mark.slow
def test_memory_stays_flat_when_the_data_grows_tenfold(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (10, 320, 320, 3), np.uint8)
    objects = [{track: (128 + track, 128, 64, 64) for track in range(8)}] * 10

    def peak(videos):
        raw, out = tmp_path / f"raw{videos}", tmp_path / f"out{videos}"
        for number in range(videos):
            write_vid(raw, f"train/p/{number}", noise, objects)
        # Without the compilation cache, whose hits would lower the second peak.
        result = python(
            "-c", MEASURE, raw, out, env=os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
        )
        assert result.returncode == 0, result.stderr
        return int(result.stdout), sum(path.stat().st_size for path in out.glob("*array_record*"))

    (small, small_disk), (large, large_disk) = peak(4), peak(40)
    assert large - small < (large_disk - small_disk) / 4


def test_corrected_labels_are_taken_in_and_unlabelled_folders_are_named(tmp_path):
    write_otb(tmp_path / "raw/a", squares(2), [BOX] * 2)
    write_frames(tmp_path / "raw/unlabelled", squares(2))
    before = prepare(tmp_path / "raw", tmp_path / "out")
    assert "unlabelled: no groundtruth" in (tmp_path / "out/problems.txt").read_text()
    assert prepare(tmp_path / "raw", tmp_path / "out") == before

    (tmp_path / "raw/a/groundtruth_rect.txt").write_text("2,3,20,10\n" * 2)
    assert prepare(tmp_path / "raw", tmp_path / "out")["contents"] != before["contents"]
    assert records(tmp_path / "out")[0]["box"].tolist() == [1, 2, 20, 10]
