import json

import av
import numpy as np
import pytest

import tcoot_jax as tj
from tcoot_jax.evaluation.benchmarks import OTB_100, OTB_2013, VOT_TIR_2015, VOT_TIR_2016
from tests.evaluation.helpers import ABSENT, BOX, Drifter, blank, write_rows, write_sequence
from tests.helpers import write_frames, write_otb

DIAMOND = [30, 10, 40, 20, 30, 30, 20, 20]


def names(dataset):
    return [sequence.name for sequence in dataset]


def write_video(path, count):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as video:
        stream = video.add_stream("mpeg4", 25, width=80, height=60)
        for frame in blank(count):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        video.mux(stream.encode())


@pytest.mark.parametrize(
    ("name", "images", "labels", "rules", "first", "length"),
    [
        ("David", 770, 471, None, 300, 471),
        ("David", 471, 471, None, 1, 471),
        ("Diving", 231, 215, None, 1, 215),
        ("Tiger1", 354, 354, None, 6, 349),
        ("Tiger1", 354, 354, "otb-got10k", 1, 354),
    ],
)
def test_otb_frame_ranges(tmp_path, name, images, labels, rules, first, length):
    write_otb(tmp_path / name, np.zeros((images, 2, 2), np.uint8), [[0, 0, 1, 1]] * labels)
    [sequence] = tj.load_dataset(tmp_path, rules=rules)
    assert int(sequence.images[0].stem) == first
    assert len(sequence.images) == len(sequence.boxes) == length


def test_otb_folders_with_two_label_files(tmp_path):
    for name, first in (("Jogging", [BOX] * 2), ("Human4", [])):
        write_frames(tmp_path / name / "img", blank(2))
        write_rows(tmp_path / name / "groundtruth_rect.1.txt", first)
        write_rows(tmp_path / name / "groundtruth_rect.2.txt", [BOX] * 2)
    (tmp_path / "attributes.csv").write_text("name;OCC;FM\njogging_1;1;0\nHuman4;1;1\n")
    dataset = tj.load_dataset(tmp_path)
    assert {each.name: list(each.attributes) for each in dataset} == {
        "Human4-2": ["OCC", "FM"],
        "Jogging-1": ["OCC"],
        "Jogging-2": [],
    }
    assert (dataset.title, dataset.rules.name) == ("OTB-100 (partial: 3 of 100 sequences)", "otb")
    assert dataset["Jogging-1"].boxes[0].tolist() == [19, 19, 10, 10]
    assert dataset.select("OTB-2013").title == "OTB-2013 (partial: 2 of 51 sequences)"


@pytest.mark.parametrize(
    ("listed", "file", "title"),
    [
        (OTB_100, "groundtruth_rect.txt", "OTB-100 (100 sequences)"),
        (OTB_2013, "groundtruth_rect.txt", "OTB-2013 (51 sequences)"),
        (VOT_TIR_2015, "groundtruth.txt", "VOT-TIR2015 (20 sequences)"),
        (VOT_TIR_2016, "groundtruth.txt", "VOT-TIR2016 (25 sequences)"),
        ("birds crowd", "groundtruth.txt", "VOT-TIR2015 (partial: 2 of 20 sequences)"),
        ("panda", "groundtruth_rect.txt", "mine (1 sequence)"),
        ("Box porch lane", "groundtruth_rect.txt", "mine (3 sequences)"),
    ],
    ids=lambda value: value[:12].strip(),
)
def test_benchmarks_are_known_by_their_sequences(tmp_path, listed, file, title):
    for name in listed.split():
        write_rows(tmp_path / "mine" / name / file, [BOX])
    assert tj.load_dataset(tmp_path / "mine").title == title


def test_a_vot_workspace(tmp_path):
    for name in ("ball", "unlisted"):
        folder = write_sequence(tmp_path / "sequences" / name, [DIAMOND] * 3, frames=False)
        write_frames(folder / "color", blank(3))
        write_rows(folder / "occlusion.tag", [0, 1])
    (tmp_path / "sequences/list.txt").write_text("ball\r\nbook\r\n")
    dataset = tj.load_dataset(tmp_path)
    [ball] = dataset
    assert (dataset.name, dataset.missing, dataset.partial) == ("VOT", ("book",), True)
    assert ball.attributes["occlusion"].tolist() == [False, True, False]
    assert ball.labels.polygons[0].ravel().tolist() == DIAMOND
    assert ball.boxes[0, 2:].prod() == pytest.approx(200)


def test_ltir_keeps_its_sixteen_bits(tmp_path):
    for name, dtype in (("8_birds", np.uint8), ("16_birds", np.uint16)):
        write_frames(write_sequence(tmp_path / name, [BOX] * 2, frames=False), blank(2, dtype))
    dataset = tj.load_dataset(tmp_path)
    assert dataset.name == "LTIR"
    assert [each.source.first().pixels.dtype for each in dataset] == [np.uint8, np.uint16]


def test_got10k_is_read_from_its_validation_split(tmp_path, no_plots):
    folder = write_sequence(tmp_path / "val/GOT-10k_Val_000001", [BOX] * 3)
    write_rows(folder / "cover.label", [8, 0, 3])
    write_rows(folder / "absence.label", [0, 1, 0])
    (folder / "meta_info.ini").write_text("[METAINFO]\nresolution: (1920, 1080)\n")
    withheld = write_sequence(tmp_path / "test/GOT-10k_Test_000001", [BOX] * 4)
    write_rows(withheld / "groundtruth.txt", [BOX])

    dataset = tj.load_dataset(tmp_path)
    assert dataset.title == "GOT-10k val (partial: 1 of 180 sequences)"
    assert dataset[0].present.tolist() == [True, False, True]
    assert (dataset.rules.name, dataset[0].image_size) == ("got10k", (1920, 1080))

    report = tj.evaluate({"mine": Drifter()}, tmp_path / "test", out=tmp_path / "out")
    assert report["mine"]["ao"] is None and "withholds" in str(report)
    assert np.loadtxt(tmp_path / "out/mine/GOT-10k_Test_000001.txt", delimiter=",")[3, 0] == 23


def test_lasot_keeps_to_its_testing_set(tmp_path):
    for name in ("cat/cat-1", "cat/cat-2", "dog/dog-1"):
        folder = write_sequence(tmp_path / name, [BOX] * 3, frames=False)
        write_frames(folder / "img", blank(3))
        (folder / "full_occlusion.txt").write_text("0,1,0")
        (folder / "out_of_view.txt").write_text("0,0,1")
    assert names(tj.load_dataset(tmp_path)) == ["cat-1", "cat-2", "dog-1"]
    (tmp_path / "testing_set.txt").write_text("cat-2\ndog-1\n")
    dataset = tj.load_dataset(tmp_path)
    assert (names(dataset), dataset.rules.name) == (["cat-2", "dog-1"], "lasot")
    assert dataset[0].hidden.tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("labels", "frames", "here", "elsewhere", "flags", "attributes", "benchmark"),
    [
        ("tiranno", "tirsequences", "park1", "road2", [0, 1] + [0] * 8, ["OCC"], "PTB-TIR"),
        ("anno", "sequences", "cat_H_001", "cat_D_001", [0] * 15 + [1], ["HH"], "LSOTB-TIR"),
        ("anno", "sequences", "porch", "lane", [0, 1], ["attribute 2"], "toolkit"),
    ],
)
def test_a_toolkits_labels_find_their_frames(
    tmp_path, labels, frames, here, elsewhere, flags, attributes, benchmark
):
    root = tmp_path / "toolkit"
    for name in (here, elsewhere):
        write_rows(root / labels / f"{name}.txt", [BOX] * 2)
        write_rows(root / labels / "att" / f"{name}.txt", [flags])
    write_frames(root / frames / here / "img", blank(2))
    dataset = tj.load_dataset(root)
    assert (dataset.name, list(dataset[here].attributes)) == (benchmark, attributes)
    report = tj.evaluate({"mine": Drifter()}, dataset)
    assert list(report["mine"]["sequences"]) == [here]
    assert "partial: 1 of" in report.title and not report.failed


def test_anti_uav_as_frames_and_as_video(tmp_path):
    labels = json.dumps({"exist": [0, 1, 0, 1, 1], "gt_rect": [[], BOX, [0] * 4, BOX, BOX]})
    (write_frames(tmp_path / "test/frames", blank(5)) / "IR_label.json").write_text(labels)
    for name, count in (("video", 5), ("short", 4), ("long", 6)):
        write_video(tmp_path / "test" / name / "infrared.mp4", count)
        write_video(tmp_path / "test" / name / "visible.mp4", 1)
        (tmp_path / "test" / name / "infrared.json").write_text(labels)
    dataset = tj.load_dataset(tmp_path)
    assert dataset.name == "Anti-UAV test"
    assert dataset["video"].present.tolist() == [True, False, True, True]
    with pytest.warns(UserWarning, match="long: 6 frames but 5 labels; short: 4 frames but 5"):
        scores = tj.evaluate({"mine": Drifter()}, dataset)["mine"]["sequences"]
    assert scores["video"] == scores["frames"]


def test_a_users_videos_with_their_labels_beside_them(tmp_path):
    for name, count in (("porch.mp4", 3), ("lane.MOV", 4)):
        write_video(tmp_path / name, count)
        write_rows((tmp_path / name).with_suffix(".txt"), [BOX] * count)
    dataset = tj.load_dataset(tmp_path)
    assert [len(list(sequence.source)) for sequence in dataset] == [4, 3]
    assert dataset[0].boxes[0].tolist() == BOX


@pytest.mark.parametrize(
    "text",
    [
        "Our attributes\r\nname;OCC;FM\r\n\r\na;1,0;0\r\nb;0;1\r\n",
        ",OCC,FM\na,True,False\nb,False,True\n",
        "OCC,sequence,FM,note\n1,a,0,dusk\n0,b,1,rain\n",
    ],
)
def test_tables_of_attributes_as_people_save_them(data, text):
    (data / "attributes.csv").write_text(text)
    assert [list(each.attributes) for each in tj.load_dataset(data)] == [["OCC"], ["FM"], []]


def test_a_users_sequences_get_attributes_from_their_boxes(tmp_path):
    write_sequence(tmp_path / "grows", [[0, 0, 30, 30], ABSENT, [0, 0, 50, 50]])
    write_sequence(tmp_path / "jumps", [[0, 0, 30, 30], [21, 0, 30, 30]])
    assert [list(each.attributes) for each in tj.load_dataset(tmp_path)] == [
        ["area halves or doubles"],
        ["moves over 20 pixels a frame"],
    ]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "00000002.png").unlink(), "b: 8 frames but 9 labels"),
        (lambda folder: (folder / "groundtruth.txt").unlink(), "b: no groundtruth"),
        (lambda folder: (folder / "groundtruth.txt").write_text(""), "b/groundtruth.txt: no boxes"),
        (lambda folder: write_rows(folder / "groundtruth.txt", [ABSENT] * 9), "absent from every"),
        (lambda folder: write_rows(folder / "groundtruth.txt", [BOX] * 8 + [2]), "single number"),
        (lambda folder: write_rows(folder / "absence.label", [0]), "1 flags but 9 labels"),
    ],
)
def test_a_bad_sequence_is_an_error_that_names_it(data, spoil, message):
    spoil(data / "b")
    with pytest.raises(tj.InputError, match=message):
        tj.load_dataset(data)
    dataset = tj.load_dataset(data, strict=False)
    assert (names(dataset), list(dataset.failed), dataset.partial) == (["a", "c"], ["b"], True)


def test_choosing_sequences(data):
    dataset = tj.load_dataset(data)
    assert names(dataset.select(["c", "A"])) == ["a", "c"]
    assert dataset[1:].title == "data (partial: 2 of 3 sequences)"
    assert tj.load_dataset(data / "a").title == "a (1 sequence)"
    with pytest.raises(tj.InputError, match="no sequence named d"):
        dataset.select("d")


def test_sequences_may_lie_at_several_depths(data):
    write_sequence(data / "night/rain/d", [BOX])
    assert names(tj.load_dataset(data)) == ["a", "b", "c", "d"]


def test_two_sequences_of_one_name_are_refused(tmp_path):
    for group in ("day", "night"):
        write_sequence(tmp_path / group / "walk", [BOX])
    with pytest.raises(tj.InputError, match="two sequences named walk"):
        tj.load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,OCC,FM\na,1,1\nb,1\n", "line 3"),
        ("a,1,1\n", "expected a heading"),
        ("name,OCC\na,1\nb,some\n", "line 3: 'some' is neither"),
        ("name,OCC\na,1\nA,0\n", "listed twice"),
        ("name,OCC\nz,1\n", "none of these"),
    ],
)
def test_an_unclear_table_of_attributes_is_refused(data, text, message):
    (data / "attributes.csv").write_text(text)
    with pytest.raises(tj.InputError, match=message):
        tj.load_dataset(data)


@pytest.mark.parametrize(
    ("folder", "title", "attributes"),
    [
        ("otb100", "OTB-100 (100 sequences)", 11),
        ("otb100/groundtruth", "OTB-100 (100 sequences)", 11),
        ("ptb-tir", "PTB-TIR (60 sequences)", 10),
        ("lsotb-tir", "LSOTB-TIR (120 sequences)", 16),
    ],
)
def test_the_real_toolkits(labels, folder, title, attributes):
    dataset = tj.load_dataset(labels / folder)
    assert dataset.title == title
    assert len({name for sequence in dataset for name in sequence.attributes}) == attributes


def test_lsotb_tirs_columns_agree_with_its_names(labels):
    cameras = {"V": "VM", "D": "DM", "S": "SUR", "H": "HH"}
    for sequence in tj.load_dataset(labels / "lsotb-tir"):
        assert cameras[sequence.name.split("_")[1]] in sequence.attributes
