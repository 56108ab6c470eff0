import base64
import csv
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import tcoot_jax as tj
from tcoot_jax.evaluation.report.strips import around_the_loss, film_strip
from tcoot_jax.evaluation.report.tables import latex_text
from tests.evaluation.helpers import ABSENT, BOX, Drifter, write_sequence

LABELS = ["=1+1", "../<script>alert(1)</script>", r"_$\bad$ & 5% 追踪", "plots"]
SEQUENCE = '@<img src=x onerror="x()">'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], set()
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.add(text.strip())

    def pictures(self, kind):
        sources = [attributes["src"] for tag, attributes in self.tags if tag == "img"]
        assert all(source.startswith("data:image/") for source in sources)
        return [base64.b64decode(each.partition(",")[2]) for each in sources if kind in each[:20]]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    for name in (SEQUENCE, "plain"):
        write_sequence(root / "data" / name, [BOX] * 12)
    (root / "data/attributes.csv").write_text("name,<b>a/b$\nplain,1\n")
    trackers = {label: Drifter(speed + 1.0) for speed, label in enumerate(LABELS)}
    tj.evaluate(trackers, root / "data", out=root / "out")
    assert sorted(path.name for path in root.iterdir()) == ["data", "out"]
    return root / "out"


def test_names_stay_text_in_the_page_and_its_plots(out):
    page = Page(out / "report.html")
    assert {*LABELS, SEQUENCE, "<b>a/b$"} <= page.texts
    assert [attributes for tag, attributes in page.tags if tag == "script"] == [{}]
    assert len(page.pictures("jpeg")) == 2
    plots = page.pictures("svg")
    assert len(plots) == 4
    for svg in plots:
        drawn = "".join(ElementTree.fromstring(svg).itertext())
        assert all(label in drawn for label in LABELS)


def test_names_stay_text_in_the_tables(out):
    def rows(name):
        return list(csv.DictReader((out / name).read_text("utf-8").splitlines()))

    summary = json.loads((out / "summary.json").read_text())
    assert [row["tracker"] for row in rows("table.csv")] == ["'=1+1", *LABELS[1:]]
    assert float(rows("table.csv")[1]["ao"]) == round(summary["trackers"][LABELS[1]]["ao"], 6)
    assert {row["sequence"] for row in rows("sequences.csv")} == {f"'{SEQUENCE}", "plain"}
    latex = (out / "table.tex").read_text("utf-8")
    assert r"\_\$\textbackslash{}bad\$ \& 5\% 追踪 & " in latex
    assert rf"=1+1 & \textbf{{{summary['trackers']['=1+1']['success']:.3f}}}" in latex
    assert latex_text("[a]--{b}\n\n^") == r"{[}a{]}-{}-\{b\} \textasciicircum{}"


def test_every_plot_is_a_pdf_and_a_png(out):
    stems = {path.stem for path in (out / "plots").iterdir()}
    assert stems == {"success", "precision", "normalised_precision", "success-%3Cb%3Ea%2Fb%24"}
    for stem in stems:
        assert Image.open(out / "plots" / f"{stem}.png").size == (880, 700)
        assert b"/Type3" not in (out / "plots" / f"{stem}.pdf").read_bytes()


@pytest.mark.parametrize(
    ("protocol", "plot"), [("reset", "expected_overlap"), ("longterm", "precision_recall")]
)
def test_the_other_protocols_have_their_own_plots(tmp_path, protocol, plot):
    write_sequence(tmp_path / "data", [[9, 9, 20, 20]] * 30 + [ABSENT] * 3)
    tj.evaluate(Drifter(), tmp_path / "data", protocol=protocol, out=tmp_path / "out")
    assert (tmp_path / f"out/plots/{plot}.pdf").exists()
    page = Page(tmp_path / "out/report.html")
    assert (len(page.pictures("svg")), len(page.pictures("jpeg"))) == (2, 1)


def test_a_report_on_nothing_says_why(data, tmp_path):
    for path in data.glob("*/00000002.png"):
        path.write_text("")
    with pytest.warns(UserWarning, match="3 of 3"):
        report = tj.evaluate(Drifter(), data, out=tmp_path / "out")
    assert report["Drifter"]["success"] is None
    assert "00000002.png: unreadable" in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_strip_shows_where_the_longest_loss_begins(data):
    overlaps = np.r_[np.ones(20), np.zeros(3), np.ones(37), np.zeros(40)]
    onset, numbers = around_the_loss(overlaps)
    assert (onset, numbers.tolist()) == (60, [0, 45, 56, 60, 68, 90])

    sequence = tj.load_dataset(data)["a"]
    strip = np.asarray(
        film_strip(sequence, np.array([3]), {"red": sequence.boxes + np.array([20, 0, 0, 0])})
    )[30:]
    red, white = (np.argwhere((strip == colour).all(axis=2)) for colour in ([255, 0, 0], 255))
    side = np.ptp(white[:, 1])
    np.testing.assert_allclose(red.min(axis=0) - white.min(axis=0), [0, 2 * side], atol=2)
