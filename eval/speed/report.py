"""Turn the CSV files of `python -m eval.speed` into Markdown tables and a plot against lanes."""

import argparse
import csv
from pathlib import Path

from matplotlib.figure import Figure

Rows = list[dict[str, str]]


def distinct(rows: Rows, column: str) -> list[str]:
    return list(dict.fromkeys(row[column] for row in rows))


def having(rows: Rows, **wanted: str) -> Rows:
    return [row for row in rows if wanted.items() <= row.items()]


def print_table(rows: Rows) -> None:
    """A line for each tracker and format. A cell has the rate of each target size."""
    interfaces = distinct(rows, "interface")
    lines = [["", "Format", *interfaces, "Median / 99 %, ms", "Warm-up, s", "MiB"]]
    lines.append(["---"] * len(lines[0]))
    for name in distinct(rows, "tracker"):
        for form in distinct(having(rows, tracker=name), "format"):
            own = having(rows, tracker=name, format=form)
            rates = (
                " / ".join(
                    f"{float(row['frames_per_second']):,.0f}" for row in having(own, interface=each)
                )
                for each in interfaces
            )
            stepped = [row for row in own if row["median_ms"] != "nan"]
            worst = max(stepped, key=lambda row: float(row["p99_ms"]), default=None)
            latency = (
                f"{float(worst['median_ms']):.1f} / {float(worst['p99_ms']):.1f}" if worst else ""
            )
            warm_up = max(float(row["warm_up_s"]) for row in own)
            lines.append(
                [name, form, *rates, latency, f"{warm_up:.0f}", f"{float(own[0]['host_mib']):.0f}"]
            )
    print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n")


def plot(rows: Rows, path: Path) -> None:
    """Only what was run with several lane counts, in its first format and target size."""
    rows = having(rows, format=rows[0]["format"], target=rows[0]["target"])
    names = [
        name
        for name in distinct(rows, "tracker")
        if len(distinct(having(rows, tracker=name), "lanes")) > 1
    ]
    interfaces = distinct([row for row in rows if row["lanes"] != "1"], "interface")
    figure = Figure(figsize=(2.6 * len(interfaces) + 1.2, 3.2), layout="constrained")
    panels = figure.subplots(1, len(interfaces), sharey=True, squeeze=False)[0]
    lines = {}
    for axes, interface in zip(panels, interfaces, strict=True):
        for number, name in enumerate(names):
            own = having(rows, tracker=name, interface=interface)
            if points := sorted(
                (int(row["lanes"]), float(row["frames_per_second"])) for row in own
            ):
                [lines[name]] = axes.loglog(*zip(*points, strict=True), "o-", color=f"C{number}")
        ticks = distinct(rows, "lanes")
        axes.set_xticks(list(map(int, ticks)), ticks)
        axes.set_xticks([], minor=True)
        axes.set(title=interface, xlabel="lanes")
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("frames/s, over all lanes")
    figure.legend(lines.values(), lines, loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.speed.report", description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+", metavar="CSV")
    parser.add_argument("--plot", type=Path, metavar="PNG")
    arguments = parser.parse_args()
    rows = [
        row for path in arguments.tables for row in csv.DictReader(path.read_text().splitlines())
    ]
    for lanes in distinct(rows, "lanes"):
        print(f"Lanes: {lanes}\n")
        print_table(having(rows, lanes=lanes))
    if arguments.plot:
        plot(rows, arguments.plot)


if __name__ == "__main__":
    main()
