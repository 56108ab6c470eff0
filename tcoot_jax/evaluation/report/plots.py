"""The curves, at the size of one column of a paper."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from tcoot_jax.evaluation.attributes import SPELLED_OUT
from tcoot_jax.evaluation.protocols.base import Curve, Tally
from tcoot_jax.evaluation.report.tables import number
from tcoot_jax.evaluation.store import FORMAT_VERSION, file_name, read_record
from tcoot_jax.io.atomic import replacing, write_json

if TYPE_CHECKING:
    from tcoot_jax.evaluation.report.summary import Report

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#7f7f7f")
"""Okabe and Ito's, which colour-blind readers can tell apart, and two more."""

DASHES = ("-", "--", ":", "-.")
MOST_LINES = 12
FONTS = ("DejaVu Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC")


class Plot(NamedTuple):
    name: str
    title: str
    svg: bytes
    of_attribute: bool


def line_styles(report: "Report") -> dict[str, dict[str, str]]:
    """A tracker looks the same everywhere."""
    return {
        label: {
            "color": COLOURS[rank % len(COLOURS)],
            "linestyle": DASHES[rank // len(COLOURS) % len(DASHES)],
        }
        for rank, label in enumerate(report.ranking)
    }


@contextlib.contextmanager
def paper_style() -> Iterator[None]:
    """Names are drawn as they are typed, and PDFs embed TrueType fonts, as publishers ask."""
    installed = set(fontManager.get_font_names())
    settings: Any = {
        "font.family": [font for font in FONTS if font in installed],
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.titley": 1,  # otherwise every tick is measured to place the title
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": "#e4e4e4",
        "legend.fontsize": 8,
        "legend.edgecolor": "none",
        "text.parse_math": False,
        "text.usetex": False,
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
        "svg.hashsalt": "tcoot",
        "savefig.dpi": 200,
    }
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has its own fonts
        yield


def save(figure: Figure, stem: Path) -> None:
    """As PNG and as PDF, without a date, so that the same results give the same files."""
    with replacing(stem.with_name(f"{stem.name}.png")) as partial:
        figure.savefig(partial, pil_kwargs={"compress_level": 2})
    with replacing(stem.with_name(f"{stem.name}.pdf")) as partial:
        figure.savefig(partial, metadata={"CreationDate": None})


def write_all(report: "Report", folder: Path) -> list[Plot]:
    """Draw each of the protocol's curves, and its first for each attribute.

    An earlier report's other plots are removed. A record tells them from anyone else's files.
    """
    record = folder.with_name(f".{folder.name}.json")
    earlier = set(read_record(record).get("plots", ()))

    def remember(names: set[str]) -> None:
        write_json(record, {"format_version": FORMAT_VERSION, "plots": sorted(names)})

    scores = report.scores
    groups: dict[str | None, dict[str, list[Tally]]] = {
        None: {label: list(each.tallies.values()) for label, each in scores.items()}
    }
    for label, each in scores.items():
        for name, tallies in each.by_attribute.items():
            groups.setdefault(name, {})[label] = tallies

    plots: list[Plot] = []
    drawn: set[str] = set()
    with paper_style():
        figure = Figure(figsize=(4.4, 3.5))
        axes = figure.add_axes((0.125, 0.13, 0.845, 0.745))
        for attribute, group in groups.items():
            curves = {label: scores[label].curves(each) for label, each in group.items() if each}
            values = {label: scores[label].measures(group[label]) for label in curves}
            for name in list(next(iter(curves.values()), ()))[: 1 if attribute else None]:
                lines = {label: each[name] for label, each in curves.items()}
                title, subtitle = next(iter(lines.values())).title, report.title
                if attribute:
                    count = max(map(len, group.values()))
                    title = f"{title}: {SPELLED_OUT.get(attribute, attribute)} ({count})"
                    name = f"{name}-{file_name(attribute.replace(' ', '-'))}"
                _draw(axes, lines, values, line_styles(report))
                axes.set_title(title, pad=15)
                _subtitle(axes, subtitle)
                drawn.add(name)
                remember(earlier | drawn)  # first, in case of an interruption
                save(figure, folder / name)
                figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
                plots.append(Plot(name, title, svg.getvalue(), attribute is not None))
    for path in list(folder.glob("*")):
        if path.suffix in (".png", ".pdf") and path.stem in earlier - drawn:
            path.unlink()
    remember(drawn)
    return plots


def _draw(
    axes: Axes,
    curves: Mapping[str, Curve],
    values: Mapping[str, Mapping[str, float | None]],
    styles: Mapping[str, Mapping[str, Any]],
) -> None:
    # The axes are used again, as making their ticks costs more than drawing them.
    for artist in (*axes.lines, *axes.texts):
        artist.remove()
    scores = {label: values[label][curve.measure] for label, curve in curves.items()}
    shown = sorted(curves, key=lambda label: -(scores[label] or 0))[:MOST_LINES]
    lines = []
    for rank, label in enumerate(shown):
        curve = curves[label]
        marker = "o" if len(curve.x) == 1 else None
        options = {"marker": marker, "zorder": 50 - rank, "clip_on": False, **styles[label]}
        lines += axes.plot(curve.x, curve.y, linewidth=1.6, **options)
    left = min(0, *(curve.x.min() for curve in curves.values()))
    right = max(curve.least_extent, *(curve.x.max() for curve in curves.values()))
    axes.set(xlabel=curve.x_label, ylabel=curve.y_label, xlim=(left, right), ylim=(0, 1))
    axes.grid(True)
    legend = [f"[{number(scores[label])}] {_shortened(label, 44)}" for label in shown]
    heading = f"best {len(shown)} of {len(curves)}" if len(shown) < len(curves) else None
    axes.legend(lines, legend, title=heading, labelspacing=0.3).set_zorder(60)


def _subtitle(axes: Axes, text: str) -> None:
    options: Any = {"ha": "center", "size": 7, "color": "#555555", "transform": axes.transAxes}
    axes.text(0.47, 1.025, _shortened(text, 84), **options)


def _shortened(text: str, width: int) -> str:
    """From the middle, since variants differ at the end."""
    text = " ".join(text.split())
    return text if len(text) <= width else f"{text[: width // 3]}…{text[width // 3 + 1 - width :]}"
