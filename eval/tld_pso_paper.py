"""The TLD-PSO paper's tables and figures, beside its own numbers, and its two changes apart.

The paper ran on an unlisted part of OTB. Every tracker has `preset="paper"`. Results are kept in
the output folder, so a second run only times the trackers and draws.
"""

import re
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import tcoot_jax as tj
from eval.studies import complete, draw_strips, lead, parser_for, publish, timed
from tcoot_jax.cli.failure import reporting_errors
from tcoot_jax.evaluation.report import tables
from tcoot_jax.evaluation.sequences import Sequence

TRACKERS: dict[str, tuple[str, dict[str, Any]]] = {
    "TLD": ("tld", {}),
    "TLD + deletion": ("tld", {"deletion": True}),
    "TLD + swarm": ("tld-pso", {"ratio": "distances", "deletion": False}),
    "TLD + both": ("tld-pso", {"ratio": "distances"}),
    "TLD-PSO": ("tld-pso", {}),
    "DSST": ("dsst", {}),
    "KCF": ("kcf", {}),
}
"""The four combinations share TLD's relative similarity; TLD-PSO has its own equation 6."""

PAPER_SCORES = {"TLD-PSO": (0.687, 0.488), "DSST": (None, 0.459)}
"""Precision and success AUC. DSST's follows from the lead that the paper claims over it."""

COMPARISONS = (
    ("TLD-PSO", "TLD"),
    ("TLD-PSO", "DSST"),
    ("TLD-PSO", "KCF"),
    ("TLD + swarm", "TLD"),
    ("TLD + deletion", "TLD"),
    ("TLD + both", "TLD + swarm"),
    ("TLD + both", "TLD"),
)

PAPER_LIBRARY = {
    "positives": (1, 7, 23, 30, 38, 47, 55, 69, 74, 74),
    "negatives": (5, 8, 17, 24, 30, 38, 46, 49, 50, 50),
    "ms of nearest neighbours": (1.8, 20.5, 23.0, 55.8, 78.5, 90.6, 97.8, 100.5, 102.2, 103.1),
}
"""Table 1: plain TLD on Suv, at every hundredth frame."""

PAPER_TIMES = {
    "Bolt": (66.52, 54.55),
    "Skating2": (98.10, 83.23),
    "Car4": (80.26, 60.05),
    "RedTeam": (100.05, 78.04),
    "MotorRolling": (133.45, 99.12),
    "Vase": (123.88, 87.74),
    "Box": (126.33, 77.30),
    "Coke": (155.92, 106.67),
}
"""Table 2: the ms a frame of TLD and of TLD-PSO, in MATLAB on a 2.2 GHz i5."""

PAIR = ("TLD", "TLD-PSO")


def find(dataset: tj.Dataset, name: str) -> Sequence | None:
    """The paper's sequence, or else its first target or an excerpt, such as Vase200."""
    matches = [each for each in dataset if re.fullmatch(rf"{name}(-1|\d{{3}})?", each.name, re.I)]
    return min(matches, key=lambda each: len(each.name), default=None)


def score_tables(report: tj.Report, out: Path) -> None:
    measures = {measure.name: measure for measure in report.protocol.measures}
    rows = [["Tracker", "Precision", "paper", "Success AUC", "paper"]]
    for label in TRACKERS:
        rows.append([label])
        printed = PAPER_SCORES.get(label, (None, None))
        for name, theirs in zip(("precision", "success"), printed, strict=True):
            rows[-1] += [tables.cell(report[label], measures[name]), tables.number(theirs)]
    spread = " A ± is the deviation over keys." * (report["TLD"]["keys"] > 1)
    publish(out, "paper-table", f"{report.title}.{spread}", rows)

    rows = [["Lead", "Success AUC", "Precision"]]
    for pair in COMPARISONS:
        rows.append([" over ".join(pair), lead(report, *pair), lead(report, *pair, "precision")])
    publish(out, "paper-leads", "Each lead, with its paired 95 % interval.", rows)


def library_table(trackers: dict[str, tj.Tracker], sequence: Sequence, out: Path) -> None:
    """Table 1. A step is one compiled program, so it is timed whole and not by stages."""
    first, *frames = (picture.pixels for picture in sequence.source)
    marks = range(0, min(len(frames), 1000), 100)
    rows = [["Frame", *map(str, marks)]]
    for label in PAIR:
        live = tj.Live(trackers[label], capacity=1)
        target, infos, seconds = live.add(first, sequence.boxes[0]), [], []
        for frame in frames:
            start = time.perf_counter()
            infos.append(live.update(frame)[target].info)
            seconds.append(time.perf_counter() - start)
        for name in ("positives", "negatives"):
            rows.append([f"{label}, {name}", *(str(infos[mark][name]) for mark in marks)])
        medians = (1000 * np.median(seconds[max(mark - 25, 0) : mark + 25]) for mark in marks)
        rows.append([f"{label}, ms a step", *(f"{each:.1f}" for each in medians)])
    for name, values in PAPER_LIBRARY.items():
        rows.append([f"Paper's TLD, {name}", *map(str, values[: len(marks)])])
    publish(out, "paper-library", f"Our library on {sequence.name}, and the paper's Table 1.", rows)


def time_table(report: tj.Report, trackers: dict[str, tj.Tracker], runs: int, out: Path) -> None:
    """Table 2, and the success on its sequences, which the paper says TLD-PSO holds."""
    rows = [["Sequence", "TLD, ms", "paper", "TLD-PSO, ms", "paper", "Saved, %", "paper"]]
    rows[0] += [f"{label}, AUC" for label in PAIR]
    savings = []
    for name, printed in PAPER_TIMES.items():
        ours: list[Any] = [None, None]
        success = [None, None]
        if sequence := find(report.dataset, name):
            name = sequence.name
            ours = [_milliseconds(trackers[label], sequence, runs) for label in PAIR]
            success = [report[label]["sequences"][name]["success"] for label in PAIR]
            savings.append(_saving(ours))
        figures = ours[0], printed[0], ours[1], printed[1], _saving(ours), _saving(printed)
        rows.append([name, *(tables.number(each, 1) for each in figures)])
        rows[-1] += map(tables.number, success)
    mean = tables.number(np.mean(savings) if savings else None, 1)
    caption = f"Time a frame, from {runs} run{'s' * (runs > 1)}. The mean saving is {mean} %"
    publish(out, "paper-times", f"{caption}; the paper's is 25.7 %.", rows)


def _milliseconds(tracker: tj.Tracker, sequence: Sequence, runs: int) -> float:
    seconds = [timed(tracker, sequence, seed=seed).seconds for seed in range(runs)]
    return 1000 * float(np.mean(seconds)) / len(sequence)


def _saving(times: Any) -> Any:
    return times[0] and 100 * (1 - times[1] / times[0])


def main(argv: list[str] | None = None) -> None:
    parser = parser_for("tld_pso_paper", __doc__)
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="keys to score")
    parser.add_argument("--runs", type=int, default=1, metavar="N", help="to time; the paper's 20")
    arguments = parser.parse_args(argv)
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    with reporting_errors("eval.tld_pso_paper"):
        dataset = tj.load_dataset(arguments.dataset, attributes=arguments.attributes)
        trackers = {
            label: tj.make(name, preset="paper", **options)
            for label, (name, options) in TRACKERS.items()
        }
        out, progress = arguments.out, sys.stderr.isatty()
        report = complete(
            tj.evaluate(trackers, dataset, repeats=arguments.repeats, out=out, progress=progress)
        )
        score_tables(report, out)
        shown = [each for name in PAPER_TIMES if (each := find(report.dataset, name))]
        stem = out / "plots" / "paper-strips"
        draw_strips(report, ["TLD-PSO", "TLD", "DSST", "KCF"], shown or report.dataset[:8], stem)
        library_table(trackers, find(report.dataset, "Suv") or report.dataset[0], out)
        time_table(report, trackers, arguments.runs, out)
        print(f"The curves are in {out / 'report.html'}, and every figure in {out / 'plots'}")


if __name__ == "__main__":
    main()
