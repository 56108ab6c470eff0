import csv
import json
import os

import numpy as np
import pytest
from PIL import Image

from tcoot_jax.cli.evaluation import _label
from tcoot_jax.cli.main import main
from tcoot_jax.evaluation.metrics import overlap
from tcoot_jax.io.sources import open_source
from tests.helpers import python, write_otb


@pytest.fixture
def folder(tmp_path, clip, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_otb(tmp_path / "walk", clip[0][:8], clip[1][:8])


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_track_writes_a_table_and_a_video_that_can_be_tracked_again(folder, clip, capsys):
    box = ",".join(map(str, clip[1][0]))
    outputs = "--out a/b.csv --video b.mp4"
    main(f"track walk --box {box} --box -5,-5,40,40 --tracker staple {outputs}".split())
    table = rows(folder.parent / "a/b.csv")
    assert ",".join(table[0]) == "frame,time,target,x,y,w,h,confidence,lost"
    assert [(row["frame"], row["target"]) for row in table] == [
        (str(f), t) for f in range(8) for t in "01"
    ]
    found = np.array([[row[name] for name in "xywh"] for row in table[::2]], float)
    assert overlap(found, clip[1][:8]).min() > 0.8

    x, y, width, _ = found[0].round().astype(int)
    red, green, _ = open_source("b.mp4").first().pixels[y, x + width // 2].astype(int)
    assert green > red + 30
    main(f"track b.mp4 --box {box} --tracker examples.hot_spot:HotSpot --set reach=2".split())
    assert capsys.readouterr().out.splitlines()[-1].startswith("7,0.233333,0,")


def test_an_unreadable_frame_keeps_the_boxes_so_far_and_the_older_result(folder):
    (folder / "img/0006.png").write_text("")
    (folder.parent / "boxes.csv").write_text("older")
    with pytest.raises(SystemExit, match=r"0006.png: unreadable.*boxes.partial.csv"):
        main(
            ["track", "walk", "--box", "40,160,30,70", "--tracker", "staple", "--out", "boxes.csv"]
        )
    assert len(rows(folder.parent / "boxes.partial.csv")) == 5
    assert (folder.parent / "boxes.csv").read_text() == "older"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("track nothing.mp4 --box 1,1,9,9", "nothing.mp4: no such file"),
        ("track walk/groundtruth_rect.txt --box 1,1,9,9", "groundtruth_rect.txt"),
        ("track broken --box 1,1,9,9", "1.jpg: unreadable"),
        ("track walk --box 1,1,0,9", "is empty"),
        ("track walk --box 900,1,9,9", "wholly outside"),
        ("track walk --box 1,1,9", "four numbers"),
        ("track walk --box 1,1,9,9 --tracker nano", "unknown tracker 'nano'"),
        ("track walk --box 1,1,9,9 --out walk/img/0001.png", "would overwrite"),
        ("eval broken --out results", "groundtruth"),
        ("eval walk --out results --sweep memory", "OPTION=A,B,C"),
        ("score walk broken --out results", "broken: no results"),
    ],
)
def test_bad_input_gives_one_line_and_no_files(folder, arguments, cause):
    (folder.parent / "broken").mkdir()
    (folder.parent / "broken/1.jpg").write_text("not an image")
    result = python("-m", "tcoot_jax", *arguments.split(), cwd=folder.parent)
    [line] = result.stderr.splitlines()
    assert result.returncode != 0 and cause in line and not result.stdout
    assert sorted(path.name for path in folder.parent.iterdir()) == ["broken", "walk"]


def test_eval_labels_variants(folder, capsys):
    main(
        [
            "eval",
            ".",
            "--tracker",
            "staple",
            "--tracker",
            "dsst",
            "--set",
            "window=2.5",
            "--out",
            "results",
        ]
    )
    summary = json.loads((folder.parent / "results/summary.json").read_text())["trackers"]
    assert list(summary) == ["staple", "dsst,window=2.5"]
    assert f"{summary['staple']['success']:.3f}" in capsys.readouterr().out
    assert (folder.parent / "results/dsst,window=2.5/walk.txt").exists()


def test_eval_sweeps_resumes_and_fails_at_the_end_for_a_bad_sequence(folder, clip, capsys):
    write_otb(folder.parent / "short", clip[0][:2], clip[1][:3])
    words = "eval . --tracker examples.hot_spot:HotSpot --sweep reach=1.5,2 --out results"
    for _ in range(2):
        with pytest.raises(SystemExit, match=r"1 of 2 sequences .* short: 2 frames but 3 labels"):
            main(words.split())
    assert capsys.readouterr().out.count("Reused 2 of 2 results") == 1
    ours = json.loads((folder.parent / "results/summary.json").read_text())["trackers"]
    assert list(ours) == [f"examples.hot_spot_HotSpot,reach={reach}" for reach in (1.5, 2)]

    (folder.parent / "theirs").mkdir()
    (folder.parent / "theirs/walk.txt").write_bytes((folder / "groundtruth_rect.txt").read_bytes())
    main(["score", ".", "results", "theirs", "--sequences", "walk", "--out", "both"])
    both = json.loads((folder.parent / "both/summary.json").read_text())
    assert both["ranking"][0] == "theirs" and both["partial"]
    for label, row in ours.items():
        assert both["trackers"][label]["sequences"] == row["sequences"]


def test_compilations_are_kept_for_the_next_run(folder):
    cache = folder.parent / "cache"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    environment |= {"XDG_CACHE_HOME": str(cache), "HOME": str(cache), "JAX_LOG_COMPILES": "1"}
    arguments = (
        "-m",
        "tcoot_jax",
        "track",
        folder,
        "--box",
        "1,1,9,9",
        "--tracker",
        "examples.hot_spot:HotSpot",
    )
    logs = [python(*arguments, env=environment).stderr for _ in range(2)]
    assert ["cache hit for 'jit__step'" in log for log in logs] == [False, True]


def test_whole_programs_are_reused_without_tracing_and_replaced_if_damaged(folder):
    cache = folder.parent / "cache"
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache), "JAX_LOG_COMPILES": "1"}
    environment["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"

    def track(*options):
        words = "track", folder, "--box", "40,160,30,70", "--tracker", "kcf", *options
        result = python("-m", "tcoot_jax", *words, env=environment)
        assert result.returncode == 0, result.stderr
        return result.stdout, "Compiling jit(_step)" in result.stderr

    # This fills JAX's own cache, whose programs are not fit to be stored again.
    script = "import sys, tcoot_jax as tj; tj.track(sys.argv[1], (40, 160, 30, 70), 'kcf')"
    assert python("-c", script, folder, env=environment).returncode == 0
    first, traced = track()
    assert traced and track() == (first, False)
    assert track("--set", "window=3")[0] != first
    for path in cache.glob("tcoot-*"):
        path.write_bytes(path.read_bytes()[:500])
    assert [track(), track()] == [(first, True), (first, False)]


def test_the_demo_shows_tcoot_holding_what_staple_loses(tmp_path, capsys):
    main(["demo", "--out", str(tmp_path)])
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    success = {name: float(value) for name, value, _ in lines[1:3]}
    assert success["tcoot"] > 0.85 > success["staple"]
    assert open_source(tmp_path / "demo.mp4").length == 200
    assert Image.open(tmp_path / "dispersion.png").width > 800


def test_checkpoints_of_one_name_and_seeds_get_labels_of_their_own(tmp_path):
    labels = []
    for run, content in enumerate(["one", "two", "one"]):
        (file := tmp_path / str(run) / "best.safetensors").parent.mkdir()
        file.write_text(content)
        labels.append(_label("siamfc", {"weights": str(file)}, 0))
    assert labels[0] == labels[2] != labels[1] and labels[0].startswith("siamfc,weights=best-")
    assert _label("tcoot", {"weights": "light"}, 3) == "tcoot,weights=light,seed=3"
