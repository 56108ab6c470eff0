"""The manual's examples and the papers' scripts, on the demo's scene."""

import csv
import json
import re

import pytest

import tcoot_jax as tj
from eval import tcoot_paper, tld_pso_paper
from tests.helpers import ROOT, write_otb


@pytest.fixture
def folder(tmp_path, clip, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_otb(tmp_path / "sequences/Coke", clip[0][:12], clip[1][:12])
    return tmp_path


def table(path):
    return {first: rest for first, *rest in csv.reader(path.read_text("utf-8").splitlines())}


def test_the_manuals_examples_run(folder, no_plots):
    page, names = (ROOT / "docs/evaluation.md").read_text("utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    report, swept = names["report"], names["swept"]
    assert report["default"]["success"] > 0.8
    assert swept["histogram_weight=0.3"]["ao"] == pytest.approx(report["default"]["ao"], abs=0.01)
    assert table(folder / "rescored/table.csv") == table(folder / "results/table.csv")


def test_the_tcoot_paper(folder, no_plots):
    tcoot_paper.main(["sequences", "--weights", "light", "--out", "."])
    success = json.loads((folder / "summary.json").read_text())["trackers"]["TCOOT"]["success"]
    assert table(folder / "paper-table.csv")["TCOOT"][2:4] == [f"{success:.3f}", "0.643"]
    assert float(table(folder / "paper-sweep.csv")["lambda 0.9"][1]) == pytest.approx(
        success, abs=0.02
    )
    assert {path.stem for path in folder.glob("plots/*.pdf")} == {
        f"paper-{name}" for name in ("switch-Coke", "strips", "sweep")
    }


def test_the_tld_pso_paper(folder, no_plots, monkeypatch):
    trackers = tld_pso_paper.TRACKERS
    made = [tj.make(name, preset="paper", **options) for name, options in trackers.values()]
    assert len({(type(each.short_term), each.deletion) for each in made[:4]}) == 4
    # One tracker plays every part, since compiling them all takes minutes.
    monkeypatch.setattr(tld_pso_paper, "TRACKERS", dict.fromkeys(trackers, trackers["TLD"]))
    tld_pso_paper.main(["sequences", "--repeats", "1", "--out", "."])
    success = json.loads((folder / "summary.json").read_text())["trackers"]["TLD-PSO"]["success"]
    assert table(folder / "paper-table.csv")["TLD-PSO"][2:] == [f"{success:.3f}", "0.488"]
    times = table(folder / "paper-times.csv")
    assert (times["Coke"][-1], times["Box"][:2]) == (f"{success:.3f}", ["–", "126.3"])
    assert int(table(folder / "paper-library.csv")["TLD, positives"][0]) >= 1
    assert (folder / "plots/paper-strips.pdf").exists()
