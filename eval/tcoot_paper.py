"""The TCOOT paper's table and figures, beside its own numbers, and a sweep of λ and η.

The paper ran on VOT-TIR2015. Every tracker has `preset="paper"`. Results are kept in the output
folder, so a second run only times the trackers and draws.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from flax import struct
from jaxtyping import Int
from matplotlib.figure import Figure

import tcoot_jax as tj
from eval.studies import complete, draw_strips, lead, parser_for, publish, timed
from tcoot_jax.cli.failure import reporting_errors
from tcoot_jax.evaluation.metrics import PerFrame
from tcoot_jax.evaluation.report import plots
from tcoot_jax.evaluation.report.strips import around_the_loss
from tcoot_jax.evaluation.sequences import Sequence

PAPER = {
    "TCOOT": (0.773, 0.643, 46.7),
    "Staple": (0.735, 0.610, 52.6),
    "SiamFC": (0.723, 0.607, 5.7),
    "DSST": (0.672, 0.544, 21),
}
"""Precision, success AUC and frames a second, in MATLAB on a 3.5 GHz i5 and a GTX 1080 Ti."""

NETWORKS = ("TCOOT", "SiamFC")

LOST_BY = {
    "birds": "Staple",
    "quadrocopter": "Staple",
    "hiding": "Staple",
    "garden": "SiamFC",
    "saturated": "SiamFC",
}
"""The sequences that the paper shows TCOOT holding, and the half that loses each there."""

BIRDS_FRAMES = np.array([70, 82, 83, 89, 96, 120]) - 1
"""The paper's Staple is occluded at 82–83, SiamFC has the target at 89, and Staple leads at 96."""

GRID = {"memory": [0.7, 0.8, 0.9, 0.95], "amplification": [1.1, 1.2, 1.3, 1.5]}
SIAMFC_TIMED_FRAMES = 30
"""Each of its frames costs the same."""


def main_table(report: tj.Report, trackers: dict[str, Any], out: Path) -> None:
    rows = [["Tracker", "Precision", "paper", "Success AUC", "paper", "Frames/s", "paper"]]
    for label, (precision, success, rate) in PAPER.items():
        most = SIAMFC_TIMED_FRAMES if label == "SiamFC" else None
        runs = [timed(trackers[label], sequence, most) for sequence in report.dataset]
        ours = sum(len(run.track.boxes) for run in runs) / sum(run.seconds for run in runs)
        scores = report[label]["precision"], precision, report[label]["success"], success
        rows.append([label, *(f"{each:.3f}" for each in scores), f"{ours:.1f}", f"{rate:.1f}"])
        if label == "TCOOT":
            led = np.concatenate([run.track.info["offline_led"] for run in runs]).mean()
    caption = f"{report.title}. SiamFC led TCOOT on {100 * led:.1f} % of frames"
    publish(out, "paper-table", f"{caption}; the paper's speeds imply 1.4 %.", rows)

    rows = [["TCOOT against", "Success AUC", "paper", "Precision", "paper"]]
    for label in list(PAPER)[1:]:
        precision, success, _ = np.subtract(PAPER["TCOOT"], PAPER[label])
        rows.append([label, lead(report, "TCOOT", label), f"{success:+.3f}"])
        rows[-1] += [lead(report, "TCOOT", label, "precision"), f"{precision:+.3f}"]
    publish(out, "paper-leads", "TCOOT's lead, with its paired 95 % interval.", rows)


def breakdowns(report: tj.Report, out: Path) -> None:
    def scores(group: str, name: str) -> list[str]:
        return [f"{report[label][group][name]['success']:.3f}" for label in PAPER]

    rows = [["Attribute", *PAPER]]
    rows += [[name, *scores("attributes", name)] for name in report["TCOOT"]["attributes"]]
    caption = "Success AUC by attribute. The paper's TCOOT leads on all but out-of-plane rotation."
    publish(out, "paper-attributes", caption, rows)

    rows = [["Sequence", *PAPER, "in the paper"]]
    for name in dict.fromkeys([*report["TCOOT"]["sequences"], *LOST_BY]):
        found = scores("sequences", name) if name in report["TCOOT"]["sequences"] else ["–"] * 4
        rows.append([name, *found, f"{LOST_BY[name]} loses it" if name in LOST_BY else ""])
    publish(
        out, "paper-sequences", "Success AUC by sequence; a dash is one that is not here.", rows
    )


@struct.dataclass
class Watched:
    """TCOOT, with Staple's response among its diagnostics."""

    tcoot: Any

    def init(self, frame: Any, box: Any, key: Any = None) -> Any:
        return self.tcoot.init(frame, box, key)

    def step(self, state: Any, frame: Any) -> tuple[Any, tj.Estimate]:
        response = self.tcoot.online.locate(state.online, frame).response
        state, estimate = self.tcoot.step(state, frame)
        return state, estimate._replace(info=estimate.info | {"response": response})


def telling_frames(report: tj.Report, sequence: Sequence) -> Int[np.ndarray, "tiles"]:
    """The paper's frames of its example, or else those around where TCOOT or Staple is lost."""
    if sequence.name == "birds" and report.dataset.name.startswith("VOT-TIR"):
        return BIRDS_FRAMES
    return around_the_loss(np.minimum(*overlaps(report, sequence).values()))[1]


def overlaps(report: tj.Report, sequence: Sequence) -> dict[str, PerFrame]:
    runs = {label: report.results[label].runs[sequence.name][0] for label in ("TCOOT", "Staple")}
    return {label: report.protocol.overlaps(sequence, run) for label, run in runs.items()}


def draw_switch(report: tj.Report, tracker: tj.Tracker, sequence: Sequence, stem: Path) -> None:
    """D and T over time, above Staple's response on a few frames."""
    info = tj.track(sequence.source, sequence.boxes[0], Watched(tracker)).info
    shown = [number for number in telling_frames(report, sequence) if number]
    numbers, led = np.arange(len(sequence)) + 1, info["offline_led"]
    with plots.paper_style():
        figure = Figure(figsize=(9, 6), layout="constrained")
        lines, maps = figure.subfigures(2, squeeze=False, height_ratios=(5, 2))[:, 0]
        above, below = lines.subplots(2, sharex=True)
        above.plot(numbers[1:], info["dispersion"][1:], "black", label="dispersion D")
        above.plot(numbers[1:], info["threshold"][1:], "--", color="crimson", label="threshold T")
        above.plot(numbers[led], info["dispersion"][led], "o", label=f"SiamFC leads ({led.sum()})")
        above.set(title=f"TCOOT's switch on {sequence.name}", ylabel="dispersion")
        for (label, line), dashes in zip(
            overlaps(report, sequence).items(), ("-", "--"), strict=True
        ):
            below.plot(numbers, line, dashes, label=label)
        below.set(xlabel="frame", ylabel="overlap with the label", ylim=(-0.02, 1.02))
        for axes in (above, below):
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        panels = maps.subplots(1, len(shown), squeeze=False)[0]
        for axes, number in zip(panels, shown, strict=True):
            image = axes.imshow(
                info["response"][number], vmin=0, vmax=info["response"][shown].max()
            )
            axes.set_title(f"#{number + 1}, D = {info['dispersion'][number]:.0f}")
            axes.set_axis_off()
        maps.colorbar(image, ax=panels, shrink=0.8, label="Staple's response")
        plots.save(figure, stem)


def ablation(tracker: tj.Tracker, dataset: tj.Dataset, out: Path) -> None:
    report = tj.sweep(tracker, GRID, dataset, out=out / "sweep", progress=sys.stderr.isatty())
    memories, amplifications = GRID.values()
    success = np.reshape(
        [report[label]["success"] for label in report.settings], (len(memories), -1)
    )
    rows = [["Success AUC", *(f"eta {each}" for each in amplifications)]]
    for memory, row in zip(memories, success, strict=True):
        rows.append([f"lambda {memory}", *(f"{each:.3f}" for each in row)])
    publish(out, "paper-sweep", "The switch's options. The paper has lambda 0.9 and eta 1.2.", rows)
    with plots.paper_style():
        figure = Figure(figsize=(4.4, 3.5), layout="constrained")
        axes = figure.subplots()
        for memory, row, colour in zip(memories, success, plots.COLOURS, strict=False):
            axes.plot(amplifications, row, "o-", color=colour, label=f"λ = {memory}")
        axes.set(xlabel="η", ylabel="success AUC", title=dataset.title, xticks=amplifications)
        axes.legend()
        plots.save(figure, out / "plots" / "paper-sweep")


def main(argv: list[str] | None = None) -> None:
    parser = parser_for("tcoot_paper", __doc__)
    parser.add_argument("--weights", metavar="FILE", help="a SiamFC checkpoint, or 'light'")
    arguments = parser.parse_args(argv)
    with reporting_errors("eval.tcoot_paper"):
        dataset, out = (
            tj.load_dataset(arguments.dataset, attributes=arguments.attributes),
            arguments.out,
        )
        weights = {"weights": arguments.weights} if arguments.weights else {}
        trackers = {
            label: tj.make(label.lower(), preset="paper", **(weights if label in NETWORKS else {}))
            for label in PAPER
        }
        report = complete(tj.evaluate(trackers, dataset, out=out, progress=sys.stderr.isatty()))
        main_table(report, trackers, out)
        breakdowns(report, out)
        shown = sorted(report.dataset, key=lambda each: each.name not in LOST_BY)[: len(LOST_BY)]
        for sequence in shown:
            stem = out / "plots" / f"paper-switch-{sequence.name}"
            draw_switch(report, trackers["TCOOT"], sequence, stem)
        frames = {sequence.name: telling_frames(report, sequence) for sequence in shown}
        draw_strips(report, list(PAPER), shown, out / "plots" / "paper-strips", frames)
        ablation(trackers["TCOOT"], dataset, out)
        print(f"The curves are in {out / 'report.html'}, and every figure in {out / 'plots'}")


if __name__ == "__main__":
    main()
