import numpy as np
import pytest
from got10k.experiments import ExperimentGOT10k, ExperimentOTB
from got10k.utils.metrics import center_error, poly_iou, rect_iou

import tcoot_jax as tj
from tcoot_jax.evaluation import metrics
from tcoot_jax.evaluation.protocols import protocol_for
from tcoot_jax.io.labels import as_regions
from tests.evaluation.helpers import ABSENT, BOX, Drifter, score_boxes, write_rows, write_sequence

HALF_OFF = [25, 20, 10, 10]  # an overlap of 1/3, which is above 7 of the 21 thresholds
FAR = [70, 20, 10, 10]


def random_boxes(random, count):
    truth = np.hstack([random.uniform(1, 60, (count, 2)), random.uniform(5, 60, (count, 2))])
    found = truth + random.normal(0, 8, truth.shape) * [1, 1, 0.3, 0.3]
    found[:, 2:] = np.maximum(found[:, 2:], 1)
    return found, truth


def uninitialised(experiment, **attributes):
    """The toolkit's constructors start downloads."""
    instance = object.__new__(experiment)
    vars(instance).update(attributes)
    return instance


def test_one_tracks_scores_by_hand():
    truth = np.array([BOX] * 4 + [ABSENT])
    found = np.array([BOX, HALF_OFF, [40, 20, 10, 10], [41, 20, 10, 10], FAR])
    assert metrics.scores(found, truth) == pytest.approx({"success": 27 / 84, "precision": 0.75})


@pytest.mark.parametrize(
    ("rules", "success", "precision", "ao"),
    [
        ("plain", (20 + 7 + 7 + 0) / 4, 3 / 4, 2 / 9),
        ("otb", (20 + 7 + 7 + 0 + 0) / 5, 5 / 5, 2 / 9),
        ("otb-got10k", (20 + 7 + 0 + 0 + 0) / 5, 2 / 5, 1 / 9),
        ("got10k", (7 + 0 + 0) / 3, 1 / 3, 1 / 9),
    ],
)
def test_each_toolkits_rules_by_hand(tmp_path, rules, success, precision, ao):
    truth = [BOX, BOX, BOX, [0, 0, 0, 0], [0, 20, 10, 10]]
    found = [FAR, HALF_OFF, ABSENT, FAR, FAR]
    row = score_boxes(tmp_path, {"s": truth}, {"s": found}, rules)
    assert [row["success"], row["precision"], row["ao"]] == pytest.approx(
        [success / 21, precision, ao]
    )


def test_lasots_absent_frames_are_misses_on_every_curve(tmp_path):
    write_rows(tmp_path / "data/cat-1/out_of_view.txt", [[0, 0, 0, 1]])
    found = [BOX, [22, 20, 10, 10], [23, 20, 10, 10], BOX]
    row = score_boxes(tmp_path, {"cat-1": [BOX] * 4}, {"cat-1": found})
    assert (row["precision"], row["normalised_precision"]) == (3 / 4, 2 / 4)
    assert row["normalised_precision_auc"] == pytest.approx((51 + 31 + 21) / (4 * 51))


def test_matlab_leaves_out_a_curve_that_is_all_zero(tmp_path):
    boxes = {"good": [BOX] * 2, "on_the_edge": [[0, 0, 9, 9]] * 2}
    row = score_boxes(tmp_path, boxes, boxes, "otb")
    assert row["success"] == pytest.approx(20 / 21)
    assert row["sequences"]["on_the_edge"]["success"] == 0


def test_curves_agree_with_got10k(tmp_path):
    random = np.random.default_rng(0)
    pairs = {f"s{count}": random_boxes(random, count) for count in (30, 200, 77)}
    found, truth = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
    found["s77"][40] = np.nan
    row = score_boxes(tmp_path, truth, found, "otb-got10k")

    toolkit, curves = uninitialised(ExperimentOTB, nbins_iou=21, nbins_ce=51), []
    for name in pairs:
        ours, theirs = metrics.centre_error(*pairs[name]), center_error(*pairs[name])
        np.testing.assert_allclose(ours, theirs)
        found[name][0] = truth[name][0]
        curves.append(toolkit._calc_curves(*toolkit._calc_metrics(found[name], truth[name])))
        assert row["sequences"][name]["success"] == pytest.approx(curves[-1][0].mean())
    success, precision = (np.mean(each, axis=0) for each in zip(*curves, strict=True))
    assert [row["success"], row["precision"]] == pytest.approx([success.mean(), precision[20]])


def test_ao_and_sr_agree_with_got10k(tmp_path):
    random, found, truth, overlaps = np.random.default_rng(1), {}, {}, []
    for count in (40, 300):
        name = f"GOT-10k_Val_{count:06d}"
        found[name], truth[name] = random_boxes(random, count)
        cover = np.r_[8, random.integers(0, 9, count - 1)]
        folder = write_rows(tmp_path / "data" / name / "cover.label", cover).parent
        (folder / "meta_info.ini").write_text("resolution: (90, 70)")
        overlap = rect_iou(found[name][1:].copy(), truth[name][1:].copy(), bound=(90, 70))
        overlaps += list(overlap[cover[1:] > 0])
    row = score_boxes(tmp_path, truth, found)
    toolkit = uninitialised(ExperimentGOT10k, nbins_iou=101)
    ao, sr, _, curve = toolkit._evaluate(np.array(overlaps), np.ones(1))
    assert [row["ao"], row["sr50"], row["sr75"]] == pytest.approx([ao, sr, curve[75]])


def test_polygon_overlaps_agree_with_got10k():
    random = np.random.default_rng(2)
    found, truth = random_boxes(random, 50)
    x, y, w, h = truth.T
    polygons = np.stack([x + w / 3, y, x + w, y + h / 4, x + w / 2, y + h, x, y + h / 2], axis=1)
    ours = metrics.region_overlap(as_regions(found), as_regions(polygons), (90, 70))
    np.testing.assert_allclose(ours, poly_iou(found, polygons, bound=(90, 70)), atol=1e-9)


def test_the_published_boxes_score_as_published(labels):
    report = tj.score(labels / "otb100/results", labels / "otb100")
    published = {
        "SiamFC": (0.582, 0.771),
        "Staple": (0.581, 0.784),
        "DSST": (0.513, 0.680),
        "KCF": (0.477, 0.696),
        "TLD": (0.406, 0.546),
    }
    assert report.ranking == list(published)
    for label, wanted in published.items():
        assert (report[label]["success"], report[label]["precision"]) == pytest.approx(
            wanted, abs=1e-3
        )
    assert (report.summary["rules"]["name"], report.summary["partial"]) == ("otb", False)


def starts(folder, protocol, boxes):
    dataset = tj.load_dataset(write_sequence(folder, boxes))
    return protocol_for(protocol, dataset).starts(dataset[0])


def test_tre_starts_evenly_among_the_frames_with_a_target(tmp_path):
    # Frames 0–4 and 15–47 leave 20 or more, so m = 38 and every second one starts a run.
    found = starts(tmp_path / "long", "tre", [BOX] * 5 + [ABSENT] * 10 + [BOX] * 52)
    assert [start.frame for start in found] == [0, 2, 4, *range(16, 47, 2), 47]
    assert {start.frame for start in starts(tmp_path / "short", "tre", [BOX] * 7)} == {0}


def test_sre_boxes_by_hand(tmp_path):
    assert [start.box.tolist() for start in starts(tmp_path, "sre", [[2, 20, 32, 20]])] == [
        *([0, 20, 30, 20], [6, 20, 32, 20], [2, 18, 32, 20], [2, 22, 32, 20]),
        *([0, 18, 34, 22], [2, 18, 35, 22], [0, 20, 34, 22], [2, 20, 35, 22]),
        *([5, 22, 26, 16], [4, 21, 29, 18], [0, 19, 35, 22], [0, 18, 37, 24]),
    ]


@pytest.mark.parametrize(("protocol", "runs"), [("tre", 20), ("sre", 12)])
def test_many_runs_pool_their_frames_and_decode_each_once(tmp_path, decoded, protocol, runs):
    dataset = tj.load_dataset(write_sequence(tmp_path, [BOX] * 50))
    trackers = {"slow": Drifter(0.5), "fast": Drifter(2.0)}
    report = tj.evaluate(trackers, dataset, protocol=protocol)
    assert [path for path in sorted(decoded) if path != dataset[0].images[0]] == list(
        dataset[0].images[1:]
    )

    found = []
    for box, frame in protocol_for(protocol, dataset).starts(dataset[0]):
        found += [BOX, *(np.add(box, [0.5 * step, 0, 0, 0]) for step in range(1, 50 - frame))]
    wanted = metrics.scores(np.array(found), np.array([BOX] * len(found)))
    assert len(report.results["slow"].runs[dataset[0].name]) == runs
    assert {name: report["slow"][name] for name in wanted} == pytest.approx(wanted)
    assert report.ranking == ["slow", "fast"]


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
    assert tj.evaluate(name, real_data(sequence) / sequence)[name]["success"] > least
