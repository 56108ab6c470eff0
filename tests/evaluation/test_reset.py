import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tcoot_jax as tj
from tcoot_jax.evaluation.protocols.reset import typical_lengths
from tests.evaluation.helpers import ABSENT, BOX, Drifter, score_boxes, write_rows, write_sequence

HALF = [20, 20, 10, 5]
QUARTER = [20, 20, 5, 5]


def codes(report, name):
    [run] = report.results["mine"].runs[name]
    return "".join("." if np.isnan(code) else f"{code:.0f}" for code in run.regions.codes)


def test_a_failure_restarts_five_frames_later_or_when_the_target_is_back(tmp_path, no_plots):
    data, out = tmp_path / "data", tmp_path / "out"
    write_sequence(data / "still", [BOX] * 18)
    write_sequence(data / "hides", [BOX] * 3 + [ABSENT] * 4 + [BOX] * 4 + [ABSENT] * 3 + [BOX] * 3)
    # Boxes that merely touch have no overlap, so it fails on its fifth step.
    report = tj.evaluate({"mine": Drifter(2.0)}, data, protocol="reset", out=out)
    assert codes(report, "still") == "1....200001....200"
    assert codes(report, "hides") == "1......20000001.."
    assert report["mine"]["failures"] == 3
    assert report["mine"]["robustness"] == pytest.approx(np.exp(-30 * 3 / 35))
    lines = (out / "mine/reset/still/still_001.txt").read_text().splitlines()
    assert lines[4:7] + lines[10:12] == [
        *("28.000,20.000,10.000,10.000", "2", "0"),
        *("1", "22.000,20.000,10.000,10.000"),
    ]
    assert tj.score(out, data, protocol="reset").table() == report.table()
    with pytest.raises(tj.InputError, match="no results of one pass"):
        tj.score(out, data)


def test_failure_is_judged_against_the_polygon(tmp_path):
    corner = [[20, 20, 24, 20, 24, 24, 20, 24]]
    write_sequence(tmp_path / "s", [*corner, [30, 20, 40, 30, 30, 40, 20, 30], *corner])
    assert codes(tj.evaluate({"mine": Drifter(0.0)}, tmp_path, protocol="reset"), "s") == "120"


def test_accuracy_leaves_out_the_burn_in_and_pools_the_rest(tmp_path):
    found = {
        "a": [1, *[BOX] * 9, HALF, HALF, HALF, 2, 0, 0, 0, 0, 1, *[BOX] * 9, QUARTER],
        "b": [1, *[QUARTER] * 9, BOX],
    }
    truth = {name: [BOX] * len(rows) for name, rows in found.items()}
    row = score_boxes(tmp_path, truth, found, protocol="reset")
    assert row["sequences"]["a"]["accuracy"] == pytest.approx((1.5 + 0.25) / 4)
    assert row["accuracy"] == pytest.approx((1.5 + 0.25 + 1) / 5)


def test_eao_by_hand(tmp_path):
    found = {"a": [1, BOX, HALF, 2, 0, 0, 0, 0, 1, HALF, HALF], "b": [1, BOX, BOX, QUARTER]}
    truth = {name: [BOX] * len(rows) for name, rows in found.items()}
    # The segment that failed goes on with zeros. The others count up to lengths of 3 and 4.
    expected = [(1.5 / 2 + 0.5 + 1) / 3, (1.5 / 3 + 2.25 / 3) / 2, 1.5 / 4]
    row = score_boxes(tmp_path, truth, found, protocol="reset", eao_interval=(3, 5))
    assert row["eao"] == pytest.approx(np.mean(expected))


def test_repetitions_are_averaged_and_tags_pick_frames(tmp_path):
    write_sequence(tmp_path / "data/s", [BOX] * 13, frames=False)
    write_rows(tmp_path / "data/s/occlusion.label", [0] * 11 + [1, 1])
    write_rows(tmp_path / "mine/baseline/s/s_001.txt", [1, *[BOX] * 9, BOX, 2, 0])
    write_rows(tmp_path / "mine/baseline/s/s_002.txt", [1, *[BOX] * 9, HALF, HALF, QUARTER])
    row = tj.score(tmp_path / "mine", tmp_path / "data", protocol="reset")["mine"]
    assert (row["accuracy"], row["failures"]) == ((0.75 + 0.5 + 0.25) / 3, 0.5)
    assert row["attributes"]["occlusion"]["accuracy"] == (0.5 + 0.25) / 2
    assert row["spread"]["failures"]["values"] == [1, 0]


def test_the_interval_holds_half_the_mass_around_the_mode(data):
    lengths = np.random.default_rng(0).normal(400, 50, 2000).astype(int).tolist()
    assert typical_lengths(lengths) == pytest.approx((366, 434), abs=6)  # ± 0.674 deviations
    assert typical_lengths([70, 70]) == (70, 70)
    report = tj.evaluate({"mine": Drifter()}, data, protocol="reset")
    low, high = report.summary["rules"]["eao_interval"]
    assert low <= 9 <= high and f"{low}–{high} frames, derived" in str(report)


def test_long_term_measures_by_hand(tmp_path):
    truth = {"a": [BOX, BOX, BOX, ABSENT, ABSENT], "b": [BOX] * 3}
    found = {"a": [1, BOX, [20, 20, 10, 7.5], BOX, BOX], "b": [BOX, HALF, ABSENT]}
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/a_confidence.value").write_text("\n0.9\n0.6\n0.7\n0.1\n")
    row = score_boxes(tmp_path, truth, found, protocol="longterm")
    # At 0.6, a reports 3 boxes for its 2 frames with a target, and b reports 1 for its 2.
    precision, recall = (1.75 / 3 + 0.5) / 2, (1.75 / 2 + 0.5 / 2) / 2
    assert (row["threshold"], row["precision"], row["recall"]) == pytest.approx(
        (0.6, precision, recall)
    )
    assert row["f_score"] == pytest.approx(2 * precision * recall / (precision + recall))


@pytest.mark.skipif(
    "VOT_PYTHON" not in os.environ, reason="VOT_PYTHON names a Python with vot-toolkit"
)
def test_against_vot_toolkit(tmp_path):
    data, random = tmp_path / "data", np.random.default_rng(3)
    for name, length in (("a", 90), ("b", 50), ("c", 35)):
        # Whole pixels, on which the toolkit's rasterised overlaps are exact.
        path = np.cumsum(random.integers(-1, 2, (length, 4)), axis=0) * [1, 1, 0, 1]
        folder = write_sequence(data / name, path + np.array([20, 20, 18, 20]))
        (folder / "sequence").write_text("channels.color=%08d.png\nformat=default\nfps=30\n")
    script = Path(__file__).with_name("vot_reference.py")
    printed = subprocess.check_output(
        [os.environ["VOT_PYTHON"], script, data, tmp_path / "theirs", "1"],
        env=os.environ | {"VOT_RESULTS_BINARY": "false"},
    )
    theirs = json.loads(printed.splitlines()[-1])

    # The toolkit's curve begins at a length of 1, and stops at that of its longest segment.
    options = {"protocol": "reset", "eao_interval": (5, len(theirs["expected"]))}
    ours = tj.evaluate({"mine": Drifter()}, data, **options)
    assert ours["mine"]["failures"] >= 4
    for name, figures in theirs["sequences"].items():
        for measure in ("accuracy", "failures"):
            assert ours["mine"]["sequences"][name][measure] == pytest.approx(figures[measure])
    assert ours["mine"]["eao"] == pytest.approx(np.mean(theirs["expected"][4:]), abs=1e-6)
    assert tj.score({"mine": tmp_path / "theirs"}, data, **options).table() == ours.table()

    scores = tj.evaluate({"mine": Drifter(doubt=1 / 128)}, data, protocol="longterm").scores["mine"]
    at = scores.protocol.thresholds.index(1 - 8 / 128)
    for sequence in scores.sequences:
        tally, figures = scores.tallies[sequence.name], theirs["sequences"][sequence.name]
        assert tally["precision"][at] == pytest.approx(figures["precision"])
        # The toolkit counts the first frame among those that have the target.
        share = (len(sequence) - 1) / len(sequence)
        assert tally["recall"][at] * share == pytest.approx(figures["recall"])
