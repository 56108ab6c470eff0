import importlib
import json
import sys

import jax
import numpy as np
import pytest

import tcoot_jax as tj
from tcoot_jax.evaluation import fingerprints, running
from tcoot_jax.evaluation.store import Store
from tests.evaluation.helpers import BOX, Drifter, Stumbler, blank, write_rows, write_sequence
from tests.helpers import write_frames, write_otb

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def tracked(data, decoded, tmp_path):
    """Evaluates into one folder, and says which sequences had to be tracked."""

    def run(tracker=None, **options):
        decoded.clear()
        tj.evaluate({"mine": tracker or Drifter()}, data, out=tmp_path / "out", **options)
        return "".join(sorted({path.parent.name for path in decoded if int(path.stem) == 2}))

    return run


def test_results_use_each_benchmarks_convention_and_survive_a_bad_sequence(data, tmp_path):
    pair = write_otb(data / "Pair", blank(3), [BOX] * 3)
    labels = (pair / "groundtruth_rect.txt").rename(pair / "groundtruth_rect.1.txt")
    (pair / "groundtruth_rect.2.txt").write_text(labels.read_text())
    (data / "b/00000004.png").unlink()
    (data / "b/00000004.png").symlink_to("gone.png")
    (data / "c/00000004.png").unlink()
    with pytest.warns(UserWarning, match="2 of 5 sequences were left out"):
        tj.evaluate({"mine": Drifter()}, data, out=tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    row = summary["trackers"]["mine"]
    assert list(row["sequences"]) == ["Pair-1", "Pair-2", "a"]
    assert "00000004.png" in row["failed"]["b"] and "11 frames but 12" in row["failed"]["c"]
    assert summary["partial"] and "partial: 3 of 5" in summary["title"]
    for name, x in (("Pair-2", 22), ("a", 21)):
        assert np.loadtxt(tmp_path / f"out/mine/{name}.txt", delimiter=",")[1, 0] == x


def test_only_what_has_changed_is_tracked_again(tracked, data, tmp_path, monkeypatch):
    assert [tracked(), tracked(), tracked(protocol="longterm")] == ["abc", "", ""]
    write_rows(data / "a/groundtruth.txt", [[21, 20, 10, 10]] * 6)
    assert tracked() == "a"
    write_frames(data / "b", blank(1) + 9, "{:08d}.png", first=5)
    assert tracked() == "b"
    write_rows(tmp_path / "out/mine/c.txt", [BOX] * 12)
    (tmp_path / "out/mine/a_confidence.value").unlink()
    assert tracked() == "ac"
    (tmp_path / "out/mine/.records/ope/b.json").write_text("{")
    write_sequence(data / "d", [BOX] * 2)
    assert tracked() == "bd"
    assert [tracked(protocol="sre"), tracked(protocol="sre"), tracked()] == ["abcd", "", ""]
    assert tracked(Drifter(2.0)) == tracked(Drifter(2.0), seed=1) == "abcd"
    monkeypatch.setattr(fingerprints, "code_digest", lambda: "edited")
    assert tracked(Drifter(2.0), seed=1) == "abcd"


def test_an_edit_to_a_helper_of_a_users_tracker_is_noticed(tracked, tmp_path, monkeypatch):
    (tmp_path / "own_tracker.py").write_text(
        "import flax, own_helper\nfrom tests.evaluation.helpers import Drifter\n"
        "@flax.struct.dataclass\nclass Own(Drifter):\n"
        "    def init(self, frame, box, key): return super().init(frame, box + own_helper.SHIFT)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    outcomes = []
    for shift in (1, 1, 2):
        (tmp_path / "own_helper.py").write_text(f"SHIFT = {shift}")
        for name in ("own_helper", "own_tracker"):
            sys.modules.pop(name, None)
        outcomes.append(tracked(importlib.import_module("own_tracker").Own()))
    assert outcomes == ["abc", "", "abc"]


def test_weights_and_static_options_are_part_of_a_trackers_digest():
    tracker = tj.make("siamfc", weights="light")
    nudged = jax.tree.map(lambda leaf: leaf + 1 if np.ndim(leaf) == 4 else leaf, tracker)
    others = nudged, tj.make("siamfc", weights="light", scales=5)
    digests = [fingerprints.tracker_digest(each) for each in (tracker, *others)]
    assert len(set(digests)) == 3
    assert digests[0] == fingerprints.tracker_digest(tj.make("siamfc", weights="light"))


def test_an_interrupted_run_goes_on_and_ends_as_an_unbroken_one(tracked, data, tmp_path):
    tracked(Drifter(3.0))
    save, saved = Store.save, []

    def save_one(store, sequence, *rest):
        if saved:
            raise KeyboardInterrupt
        saved.append(sequence.name)
        save(store, sequence, *rest)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "save", save_one)
        tracked(Drifter(0.37))
    with pytest.warns(UserWarning, match="left from an earlier tracker"):
        assert list(tj.score(tmp_path / "out/mine", data)["mine"]["sequences"]) == saved
    assert tracked(Drifter(0.37)) == "abc".replace(saved[0], "")
    tj.evaluate({"mine": Drifter(0.37)}, data, out=tmp_path / "unbroken")
    resumed, unbroken = (tmp_path / name / "summary.json" for name in ("out", "unbroken"))
    assert resumed.read_text() == unbroken.read_text()


def test_a_folder_gathers_the_trackers_that_ran_on_the_same_sequences(data, tmp_path):
    out = tmp_path / "out"
    tj.evaluate({"first": Drifter()}, data, out=out)
    assert list(tj.evaluate({"second": Drifter(2.0)}, data, out=out)) == ["first", "second"]
    write_sequence(data / "d", [BOX] * 2)
    report = tj.evaluate({"second": Drifter(2.0)}, data, out=out)
    assert list(report) == ["second"] and "first is in this folder but not" in str(report)


def test_other_peoples_results_are_never_overwritten(data, tmp_path):
    theirs = write_rows(tmp_path / "out/mine/a.txt", [BOX])
    with pytest.raises(tj.InputError, match="choose another folder"):
        tj.evaluate({"mine": Drifter()}, data, out=tmp_path / "out")
    assert theirs.read_text() == "20,20,10,10\n"


def test_a_sweep_is_one_pass_over_the_frames(data, decoded, monkeypatch):
    grid = {"speed": np.linspace(0.1, 0.3, 3), "doubt": [0, 0.5]}
    report = tj.sweep(Drifter(), grid, data)
    assert sum(int(path.stem) == 2 for path in decoded) == 3
    assert list(report)[-2:] == ["speed=0.3,doubt=0", "speed=0.3,doubt=0.5"]
    assert [row["speed"] for row in report.table()] == pytest.approx([0.1, 0.1, 0.2, 0.2, 0.3, 0.3])
    alone = tj.evaluate({"alone": Drifter(0.2)}, data)["alone"]
    assert report["speed=0.2,doubt=0"]["sequences"] == alone["sequences"]
    monkeypatch.setattr(running, "SLOTS", 4)
    assert tj.sweep(Drifter(), grid, data).table() == report.table()


def test_only_random_trackers_are_repeated(data, tmp_path):
    out, trackers = tmp_path / "out", {"steady": Drifter(), "random": Stumbler()}
    report = tj.evaluate(trackers, data, repeats=3, seed=7, out=out)
    assert [report[label]["keys"] for label in trackers] == [1, 3]
    alone = [tj.evaluate(trackers, data, seed=seed)["random"]["success"] for seed in (7, 8, 9)]
    spread = report["random"]["spread"]["success"]
    assert spread["values"] == alone and spread["deviation"] == np.std(alone, ddof=1) > 0
    assert report["random"]["success"] == pytest.approx(np.mean(alone))
    assert tj.score(out, data).table() == report.table()
    tj.evaluate(trackers, data, repeats=2, out=out)
    assert tj.score(out, data)["random"]["keys"] == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: tj.evaluate(Drifter(), data, protocol="vot"), "unknown protocol"),
        (lambda data: tj.evaluate(Drifter(), data, repeats=0), "repeats must be"),
        (lambda data: tj.evaluate(Drifter(), data, eao_interval=(2, 9)), "belongs to the reset"),
        (lambda data: tj.evaluate(Drifter(), data, protocol="reset", eao_interval=(9, 2)), "9–2"),
        (lambda data: tj.evaluate([Drifter(), Drifter()], data), "a label of its own"),
        (lambda data: tj.evaluate({}, data), "no trackers"),
        (lambda data: tj.sweep(Drifter(), {"pace": [1]}, data), "unknown option 'pace'"),
        (lambda data: tj.sweep(Drifter(), {"speed": 1}, data), "must be a list"),
        (lambda data: tj.sweep(Drifter(), {"speed": []}, data), "combinations"),
        (lambda data: tj.load_dataset(data, rules="mine"), "unknown rules"),
    ],
)
def test_bad_arguments_are_named(data, call, message):
    with pytest.raises(tj.InputError, match=message):
        call(data)
