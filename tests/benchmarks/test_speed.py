"""The benchmarks run and report every case. Nothing here asserts a speed."""

import csv

from PIL import Image

from tests.helpers import python


def test_every_interface_gets_a_row_and_a_place_in_the_report(tmp_path):
    table, plot = tmp_path / "speed.csv", tmp_path / "lanes.png"
    words = "--tracker kcf --format grey --target small --lanes 1 2 --seconds 0.01 --out"
    finished = python("-m", "eval.speed", *words.split(), table)
    assert finished.returncode == 0, finished.stderr
    rows = list(csv.DictReader(table.read_text().splitlines()))
    batched = ["live", "track_many", "eval", "vmap"]
    assert {(row["interface"], row["lanes"]) for row in rows} == {
        *((name, "1") for name in ["loop", "track", *batched]),
        *((name, "2") for name in batched),
    }
    assert all(float(row["frames_per_second"]) > 0 for row in rows)

    report = python("-m", "eval.speed.report", table, "--plot", plot)
    assert report.stdout.count("| kcf | grey |") == 2 and Image.open(plot).width > 500
