import json

import numpy as np
import pytest

import tcoot_jax as tj
from examples.hot_spot import HotSpot
from tcoot_jax.evaluation import one_pass
from tcoot_jax.evaluation.datasets import load_dataset
from tcoot_jax.evaluation.metrics import scores
from tests.helpers import write_frames, write_otb


def test_scores_by_hand():
    truth = np.array([[0, 0, 10, 10]] * 4 + [[np.nan] * 4])
    found = np.array(
        [[0, 0, 10, 10], [5, 0, 10, 10], [20, 0, 10, 10], [21, 0, 10, 10], [0, 0, 1, 1]]
    )
    assert scores(found, truth) == pytest.approx(
        {"success": (20 + 7) / (4 * 21), "precision": 0.75}
    )


@pytest.mark.parametrize(
    ("name", "images", "labels", "first", "length"),
    [
        ("David", 770, 471, 300, 471),
        ("David", 471, 471, 1, 471),
        ("Diving", 231, 215, 1, 215),
        ("Tiger1", 354, 354, 6, 349),
    ],
)
def test_otb_frame_ranges(tmp_path, name, images, labels, first, length):
    write_otb(tmp_path / name, np.zeros((images, 2, 2), np.uint8), [[0, 0, 1, 1]] * labels)
    [sequence] = load_dataset(tmp_path)
    assert (int(sequence.images[0].stem), len(sequence.images), len(sequence.boxes)) == (
        first,
        length,
        length,
    )


def test_any_other_mismatch_is_an_error(tmp_path, clip):
    write_otb(tmp_path / "Walk", clip[0][:3], clip[1][:2])
    with pytest.raises(tj.InputError, match="Walk: 3 frames but 2 labels"):
        load_dataset(tmp_path)


def test_results_use_each_benchmarks_convention_and_survive_a_bad_sequence(tmp_path, clip):
    frames, boxes = clip[0][:6], clip[1][:6]
    pair = write_otb(tmp_path / "data/Pair", frames, boxes)
    labels = (pair / "groundtruth_rect.txt").rename(pair / "groundtruth_rect.1.txt")
    (pair / "groundtruth_rect.2.txt").write_text(labels.read_text())
    write_frames(tmp_path / "data/vot/color", frames)
    np.savetxt(tmp_path / "data/vot/groundtruth.txt", boxes, "%.3f", ",")
    (write_otb(tmp_path / "data/Broken", frames, boxes) / "img/0004.png").write_text("")

    one_pass.evaluate({"mine": HotSpot()}, load_dataset(tmp_path / "data"), tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())["trackers"]["mine"]
    assert list(summary["sequences"]) == ["Pair-1", "Pair-2", "vot"]
    assert "0004.png" in summary["failed"]["Broken"]
    assert summary["success"] > 0.6 and summary["precision"] == 1
    otb, vot = (
        np.loadtxt(tmp_path / f"out/mine/{name}.txt", delimiter=",") for name in ("Pair-2", "vot")
    )
    np.testing.assert_allclose(otb - vot, [[1, 1, 0, 0]] * 6, atol=0.01)
    np.testing.assert_allclose(vot[0], boxes[0], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "sequence", "least"),
    [
        ("staple", "vot-tir/birds", 0.7),
        ("tcoot", "vot-tir/birds", 0.7),
        ("dsst", "otb/Crossing", 0.65),
        ("siamfc", "otb/Deer", 0.6),
        ("tcoot", "otb/Jumping", 0.5),
    ],
)
def test_real_sequences(real_data, name, sequence, least):
    [(labelled, track)] = one_pass.run(tj.make(name), load_dataset(real_data(sequence) / sequence))
    assert scores(track.boxes, labelled.boxes)["success"] > least


def test_a_second_run_adds_to_the_summary_or_is_refused(tmp_path, clip):
    dataset = load_dataset(write_otb(tmp_path / "Walk", clip[0][:2], clip[1][:2]))
    for label in ("first", "second"):
        summary = one_pass.evaluate({label: HotSpot()}, dataset, tmp_path / "out")
    assert list(summary["trackers"]) == ["first", "second"]
    with pytest.raises(tj.InputError, match="another seed"):
        one_pass.evaluate({"first": HotSpot()}, dataset, tmp_path / "out", seed=1)
