"""The ranked table as text, CSV and LaTeX. Names stay text in each."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tcoot_jax.evaluation.protocols.base import Measure

if TYPE_CHECKING:
    from tcoot_jax.evaluation.report.summary import Report

LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "–": "--",
    "±": r"$\pm$",
    # After a row's end these would be read as its arguments, and two hyphens as a dash.
    **{character: f"{{{character}}}" for character in "[]*"},
    "--": "-{}-",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}


def number(value: float | None, digits: int = 3, sign: str = "") -> str:
    return "–" if value is None else f"{value:{sign}.{digits}f}"


def interval(ends: Sequence[float] | None, digits: int = 3, sign: str = "") -> str:
    return f"[{', '.join(number(end, digits, sign) for end in ends)}]" if ends else ""


def cell(row: dict[str, Any], measure: Measure) -> str:
    """A tracker's measure, with its deviation over keys if it was run with several."""
    text = number(row[measure.name], measure.digits)
    if spread := row["spread"].get(measure.name):
        text += f" ± {number(spread['deviation'], measure.digits)}"
    return text


def is_best(report: "Report", label: str, measure: Measure) -> bool:
    """Among several trackers that have the most sequences."""
    most = len(report[report.ranking[0]]["sequences"])
    rivals = {
        name: row[measure.name] for name, row in report.items() if len(row["sequences"]) == most
    }
    values = [value for value in rivals.values() if value is not None]
    best = max if measure.higher_is_better else min
    return len(values) > 1 and rivals.get(label) == best(values)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Columns for a terminal: the first to the left, and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
        for first, *rest in rows
    )


def as_text(report: "Report") -> str:
    first, *rest = report.protocol.measures
    rows = [["Tracker", first.title, "95 % interval", *(measure.title for measure in rest)]]
    for label in report.ranking:
        row = report[label]
        ends = interval(row["intervals"][first.name])
        rows.append([label, cell(row, first), ends, *(cell(row, measure) for measure in rest)])
    return "\n".join(
        [report.title, aligned(rows), report.protocol.method["description"], *report.notes]
    )


def as_csv(report: "Report") -> str:
    measures = [measure.name for measure in report.protocol.measures]
    heading = ["rank", "tracker", *measures, "sequences", "partial", "keys"]
    heading += [f"{name}_{part}" for name in measures for part in ("low", "high", "deviation")]
    rows: list[list[Any]] = [heading]
    for rank, label in enumerate(report.ranking, 1):
        row = report[label]
        rows.append([rank, label, *(row[name] for name in measures)])
        rows[-1] += [len(row["sequences"]), int(row["partial"]), row["keys"]]
        for name in measures:
            rows[-1] += row["intervals"][name] or [None, None]
            rows[-1].append(row["spread"].get(name, {}).get("deviation"))
    return csv_text(rows)


def sequences_as_csv(report: "Report") -> str:
    columns = ["frames", *(measure.name for measure in report.protocol.measures)]
    rows = (
        [label, name, *(scores[column] for column in columns)]
        for label in report.ranking
        for name, scores in report[label]["sequences"].items()
    )
    return csv_text([["tracker", "sequence", *columns], *rows])


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def safe(value: Any) -> Any:
        if isinstance(value, str):
            return re.sub(r"^(?=\s*[=+@-]|[\t\r])", "'", value)
        return round(value, 6) if isinstance(value, float) else value

    text = io.StringIO()
    csv.writer(text).writerows(map(safe, row) for row in rows)
    return text.getvalue()


def as_latex(report: "Report") -> str:
    measures = report.protocol.measures
    rows = []
    for label in report.ranking:
        rows.append([latex_text(label)])
        for measure in measures:
            text = latex_text(cell(report[label], measure))
            rows[-1].append(rf"\textbf{{{text}}}" if is_best(report, label, measure) else text)
    caption = " ".join([f"{report.title}.", report.protocol.method["description"], *report.notes])
    return latex_table(["Tracker", *(measure.title for measure in measures)], rows, caption)


def latex_table(heading: Sequence[str], rows: Iterable[Sequence[str]], caption: str) -> str:
    """The rows are LaTeX already; the heading and the caption are text."""
    lines = [
        r"% Needs \usepackage{booktabs} and \usepackage[T1]{fontenc}.",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{latex_text(caption)}}}",
        r"\smallskip\small\setlength{\tabcolsep}{3.5pt}",
        rf"\begin{{tabular}}{{l{'r' * (len(heading) - 1)}}}",
        r"\toprule",
        " & ".join(map(latex_text, heading)) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def latex_text(text: str) -> str:
    pattern = "|".join(map(re.escape, LATEX))
    return re.sub(pattern, lambda found: LATEX[found[0]], " ".join(text.split()))
