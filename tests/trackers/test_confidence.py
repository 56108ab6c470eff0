import numpy as np
import pytest
from scipy import special

import tcoot_jax as tj
from eval import confidence as study
from eval import radiometric
from tcoot_jax.runtime.registry import FACTORIES
from tcoot_jax.trackers.confidence import first_belief, judge
from tests.helpers import write_otb


def verdict(frames, first, box, lost=False):
    belief = first_belief(frames[0], np.float32(first), None)
    estimate = tj.Estimate(np.float32(box), np.float32(1), np.bool_(lost), {})
    return judge(belief, estimate, frames[8], None)[1]


def test_a_box_on_the_background_is_lost_and_held(clip):
    frames, boxes = clip
    on, off = (verdict(frames, boxes[0], box) for box in (boxes[8], (200, 10, 29, 72)))
    assert on.confidence > 0.9 and not on.lost and np.allclose(on.box, boxes[8])
    assert off.confidence < 0.05 and off.lost and np.allclose(off.box, boxes[0])
    assert off.info["candidate"].tolist() == [200, 10, 29, 72]


def test_what_a_method_calls_lost_stays_lost(clip):
    found = verdict(clip[0], clip[1][0], clip[1][8], lost=True)
    assert found.lost and found.confidence < 0.05


@pytest.mark.parametrize("name", ["staple", "dsst", "tcoot"])
def test_a_target_that_fades_away_is_reported_lost(clip, name):
    """So slowly that a filter learns what is left, and keeps a high peak."""
    frame, box = clip[0][0], clip[1][0]
    x, y = box[:2].astype(int) - 6
    empty = frame.copy()
    empty[y : y + 84, x : x + 42] = frame[y : y + 84, x + 60 : x + 102]
    shares = np.linspace(0, 1, 60)[:, None, None]
    track = tj.track((frame * (1 - shares) + empty * shares).astype(np.uint8), box, name)
    assert track.confidence[1] > 0.8 and track.confidence[-1] < 0.3


@pytest.mark.parametrize("name", FACTORIES)
def test_lost_means_low_confidence_and_a_box_that_stands_still(clip, name):
    frames, boxes = clip
    track = tj.track([*frames[:3], 0 * frames[0], 0 * frames[0], frames[3]], boxes[0], name)
    assert track.lost.tolist() == (track.confidence < 0.05).tolist()
    assert track.lost[3:5].all() and (track.boxes[3:5] == track.boxes[2]).all()


def test_the_roc_area_counts_pairs_and_halves_ties():
    on = np.array([True, True, False, False])
    assert study.roc_area(np.array([0.9, 0.4, 0.4, 0.1]), on) == 3.5 / 4
    assert np.isnan(study.roc_area(np.ones(2), on[:2]))
    assert study.calibration_error(np.array([0.9, 0.9, 0.9, 0.0]), on) == pytest.approx(0.7 / 4)


def test_the_fit_finds_the_evidence_that_matters():
    random = np.random.default_rng(0)
    useful, misleading = random.normal(3, 2, (2, 20000))
    on = random.random(20000) < special.expit(0.5 * useful - 0.1 * misleading - 1)
    bias, weights = study.fit({"useful": useful, "misleading": misleading}, on)
    assert weights == {"useful": pytest.approx(0.5, abs=0.06), "misleading": 0}
    assert bias == pytest.approx(-1.3, abs=0.2)


def test_the_studies_run_and_reuse_their_tracks(clip, tmp_path, monkeypatch, capsys):
    frames, boxes = clip[0][:8], clip[1][:8].copy()
    boxes[6:] = np.nan
    folder = write_otb(tmp_path / "set/walk", frames, boxes)
    flags = ["--tracker", "examples.hot_spot:HotSpot", "--keep", str(tmp_path / "kept")]
    monkeypatch.setattr("sys.argv", ["study", str(tmp_path), "set", *flags])
    radiometric.main()
    assert [float(line.split()[3]) > 0.5 for line in capsys.readouterr().out.splitlines()] == [
        True
    ] * 4
    study.main()
    table = capsys.readouterr().out
    assert table.splitlines()[-1].split()[:3] == ["pooled", "7", "0.29"]
    (folder / "img/0003.png").write_text("not read again")
    study.main()
    assert capsys.readouterr().out == table
