import json

import numpy as np
import pytest
import scipy.io
import scipy.stats

import tcoot_jax as tj
from tcoot_jax.io.table import HEADER
from tests.evaluation.helpers import ABSENT, BOX, Drifter, write_rows, write_sequence

FOUND = [BOX, [25, 20, 10, 10], BOX]


def write_matlab(path, runs, kind="rect"):
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = np.array([{"res": np.array(run, float), "type": kind} for run in runs], object)
    scipy.io.savemat(path, {"results": cells})


@pytest.fixture
def jogging(tmp_path):
    return write_rows(tmp_path / "anno/Jogging-1.txt", [BOX] * 3).parent


@pytest.mark.parametrize(
    "name",
    [
        "jogging_1.txt",
        "Jogging.1.txt",
        "Jogging-1.csv",
        "Jogging-1/Jogging-1_001.txt",
        "unsupervised/Jogging-1/Jogging-1_001.txt",
        "jogging-1_their_tracker.mat",
        "Jogging-1_ECO.mat",
        "Jogging-1_IR.txt",
    ],
)
def test_each_toolkits_result_files(tmp_path, jogging, name):
    path = write_rows(tmp_path / "their_tracker" / name, FOUND)
    if path.suffix == ".mat":
        write_matlab(path, [FOUND])
    elif "_IR" in name:
        path.write_text(json.dumps({"res": FOUND}))
    row = tj.score(tmp_path / "their_tracker", jogging)["their_tracker"]
    assert row["success"] == pytest.approx(47 / 63)


def test_a_table_from_tcoot_track_counts_pixels_from_zero(tmp_path, jogging):
    rows = [[frame, "nan", 0, 19, 19, 10, 10, 1, 0] for frame in range(3)]
    write_rows(tmp_path / "T/Jogging-1.csv", [HEADER, *rows])
    assert tj.score(tmp_path / "T", jogging)["T"]["ao"] == 1


def test_the_otb_toolkits_tre_file_also_holds_the_one_pass_run(tmp_path, jogging):
    write_matlab(tmp_path / "T/Jogging-1_T.mat", [FOUND] + [FOUND[1:]] * 19)
    for protocol, success in (("ope", 47 / 3), ("tre", (47 + 19 * 40) / 41)):
        row = tj.score(tmp_path / "T", jogging, protocol=protocol)["T"]
        assert row["success"] == pytest.approx(success / 21)


def test_results_may_cover_the_frames_that_a_benchmark_skips(tmp_path):
    write_rows(tmp_path / "anno/Tiger1.txt", [BOX] * 354)
    write_rows(tmp_path / "T/Tiger1.txt", [[0, 0, 1, 1]] * 5 + [BOX] * 349)
    row = tj.score(tmp_path / "T", tmp_path / "anno")["T"]["sequences"]["Tiger1"]
    assert (row["frames"], row["ao"]) == (349, 1)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda t: write_rows(t / "b.txt", [BOX] * 8), "b.txt: 8 results but 9 labels"),
        (lambda t: write_rows(t / "b.txt", [BOX] * 10), "b.txt: 10 results but 9 labels"),
        (lambda t: write_rows(t / "b.txt", [BOX, [1, 2, "x", 4]]), "b.txt, line 2"),
        (lambda t: write_rows(t / "b.txt", [1, 2] + [0] * 7), "by the reset protocol"),
        (lambda t: write_rows(t / "b_T.mat", [BOX]), "b_T.mat: expected OTB's"),
        (lambda t: write_matlab(t / "b_T.mat", [[BOX] * 9], "ivtAff"), "ivtAff"),
        (lambda t: write_matlab(t / "b_T.mat", [[BOX] * 9] * 12), "12 runs"),
        (lambda t: [write_rows(t / name, [BOX] * 9) for name in ("b.txt", "b.csv")], "both"),
        (
            lambda t: [
                write_rows(t / n, [1] * k) for n, k in (("b.txt", 9), ("b_confidence.value", 3))
            ],
            "3 confidences",
        ),
    ],
)
def test_a_bad_result_is_named_and_the_rest_are_scored(tmp_path, data, write, message):
    write_rows(tmp_path / "T/a.txt", [BOX] * 6)
    write(tmp_path / "T")
    with pytest.warns(UserWarning, match=message):
        row = tj.score(tmp_path / "T", data)["T"]
    assert (list(row["sequences"]), list(row["failed"]), row["missing"]) == (["a"], ["b"], ["c"])


def test_a_tracker_cannot_lead_by_leaving_sequences_out(tmp_path, data):
    for name, length in (("a", 6), ("b", 9), ("c", 12)):
        write_rows(tmp_path / f"one/T/{name}.txt", [FOUND[1]] * length)
    write_rows(tmp_path / "two/T/a.txt", [BOX] * 6)
    report = tj.score([tmp_path / "two", tmp_path / "one/T"], data)
    whole, partial = report.ranking
    assert whole.endswith("one/T") and [report[each]["partial"] for each in (whole, partial)] == [
        False,
        True,
    ]
    assert "two/T is partial, with 1 of 3" in str(report)
    assert report.difference(partial, whole, "ao") == (pytest.approx(2 / 3), None, 1)


def test_intervals_match_scipys_and_pairing_narrows_them(tmp_path):
    random = np.random.default_rng(0)
    shares = random.uniform(0.2, 0.9, 40)
    gains = random.uniform(0, 0.04, 40)
    for number, (share, gain) in enumerate(zip(shares, gains, strict=True)):
        write_sequence(tmp_path / f"data/s{number}", [BOX] * 2, frames=False)
        for label, overlap in (("worse", share), ("better", share + gain)):
            write_rows(
                tmp_path / f"results/{label}/s{number}.txt", [BOX, [20, 20, 10, 10 * overlap]]
            )
    report = tj.score(tmp_path / "results", tmp_path / "data")

    def reference(values):
        return scipy.stats.bootstrap(
            [values], np.mean, method="percentile", random_state=0
        ).confidence_interval

    assert report["worse"]["intervals"]["ao"] == pytest.approx(reference(shares), abs=0.01)
    value, interval, count = report.difference("better", "worse", "ao")
    assert (value, count) == (pytest.approx(gains.mean()), 40)
    assert interval == pytest.approx(reference(gains), abs=0.001)
    assert report["better"]["intervals"]["ao"][0] < report["worse"]["ao"] and interval[0] > 0
    assert report.summary["differences"]["worse"]["ao"]["value"] == pytest.approx(-value)


def test_longterm_uses_the_confidence_in_a_table_from_tcoot_track(tmp_path):
    write_sequence(tmp_path / "data/a", [BOX, BOX, ABSENT], frames=False)
    rows = [[frame, "nan", 0, *BOX, sure, 0] for frame, sure in enumerate([1, 0.9, 0.1])]
    write_rows(tmp_path / "T/a.csv", [HEADER, *rows])
    row = tj.score(tmp_path / "T", tmp_path / "data", protocol="longterm")["T"]
    assert (row["f_score"], row["threshold"]) == (1, 0.9)


def test_a_sequence_named_like_an_anti_uav_result_keeps_its_file(tmp_path):
    for name in ("walk", "walk_IR"):
        write_sequence(tmp_path / "data" / name, [BOX] * 3, frames=False)
    write_rows(tmp_path / "T/walk_IR.txt", FOUND)
    row = tj.score(tmp_path / "T", tmp_path / "data")["T"]
    assert (list(row["sequences"]), row["missing"]) == (["walk_IR"], ["walk"])


@pytest.mark.parametrize("protocol", ["longterm", "reset"])
def test_an_unreadable_first_frame_fails_only_its_sequence(tmp_path, data, no_plots, protocol):
    for name, length in (("a", 6), ("b", 9)):
        write_rows(tmp_path / f"T/{name}.txt", [1] + [BOX] * (length - 1))
    min(data.glob("b/*.png")).write_text("")
    with pytest.warns(UserWarning, match="unreadable"):
        row = tj.score(tmp_path / "T", data, protocol=protocol, out=tmp_path / "out")["T"]
    assert (list(row["sequences"]), list(row["failed"])) == (["a"], ["b"])


def test_a_preview_beside_a_video_is_not_its_footage(tmp_path):
    folder = write_sequence(tmp_path / "a", [BOX] * 6, frames=False)
    for name in ("clip.mp4", "preview.png"):
        (folder / name).touch()
    assert tj.load_dataset(folder)[0].files == (folder / "clip.mp4",)


@pytest.mark.parametrize("name", ["table.tex", "summary.json", "plots/success.png"])
def test_a_users_file_is_not_replaced_by_the_report(tmp_path, data, decoded, name):
    write_rows(tmp_path / "T/a.txt", [BOX] * 6)
    own = write_rows(tmp_path / "out" / name, ["mine"])
    for run, what in ((tj.evaluate, Drifter()), (tj.score, tmp_path / "T")):
        with pytest.raises(tj.InputError, match="was not written by an evaluation"):
            run(what, data, out=tmp_path / "out")
        assert not decoded and own.read_text() == "mine\n"


def test_only_our_own_earlier_plots_are_removed(tmp_path):
    data = write_sequence(tmp_path / "data/a", [BOX] * 3, frames=False)
    results, out = write_rows(tmp_path / "T/a.txt", FOUND).parent, tmp_path / "out"
    tj.score(results, data, protocol="longterm", out=out)
    (out / "plots/mine.png").touch()
    assert (out / "plots/f_score.pdf").exists()
    tj.score(results, data, out=out)
    stems = {path.stem.partition("-")[0] for path in (out / "plots").iterdir()}
    assert {"mine", "success"} <= stems and not stems & {"f_score", "precision_recall"}
