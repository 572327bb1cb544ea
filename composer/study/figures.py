"""A study's figures, sized for a paper's column. Verdicts differ in shape as well as in colour."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle, groupby
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from composer.study.analysis import Results
from composer.study.design import BASE
from composer.study.wording import Wording

_BLUE, _GREY, _RED = "#0072b2", "#666666", "#c24e00"
_MARKS = {"better": ("#00805e", "^"), "worse": (_RED, "v"), "equivalent": (_BLUE, "s"), "inconclusive": (_GREY, "o")}
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # names are the user's text
    "text.usetex": False,
    "pdf.fonttype": 42,  # journals refuse Type 3
    "svg.hashsalt": "composer",
}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def rendered(figure: Figure, kind: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=160, metadata=_UNDATED[kind])
    figure.set_layout_engine("none")  # the layout is most of the cost, and holds for every format
    return content.getvalue()


def _wrapped(name: str, width: int = 32) -> str:
    return textwrap.fill(name, width, max_lines=2, placeholder="…")


def _row_labels(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), [_wrapped(label) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def forest(results: Results, rows: Sequence[dict[str, Any]]) -> Figure:
    words, margin = Wording(results), results["margin"]

    def heading(row: dict[str, Any]) -> str:
        return f"variant minus {row['against']}" if "against" in row else f"{row['kind']}s"

    groups = [(title, list(members)) for title, members in groupby(rows, heading)]
    figure = Figure(figsize=(5.5, 0.55 + 0.3 * len(rows) + 0.35 * len(groups)), layout="constrained")
    heights = [len(members) + 0.2 for _, members in groups]
    panels = figure.subplots(len(groups), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, members) in zip(panels, groups, strict=True):
        axes.axvspan(-margin, margin, color=_BLUE, alpha=0.12, linewidth=0)
        axes.axvline(0, color="black", linewidth=0.7)
        for y, row in enumerate(members):
            color, marker = _MARKS[row["verdict"]]
            axes.plot(row["interval"], [y, y], color=color, linewidth=1.6)
            axes.plot(row["difference"], y, marker, color=color, markersize=6)
            axes.text(1.02, y, row["verdict"], color=color, va="center", transform=axes.get_yaxis_transform())
        _row_labels(axes, [row["name"] for row in members])
        axes.set_title(_wrapped(title, 44), color=_GREY)
        axes.xaxis.set_major_locator(MaxNLocator(5))
    panels[-1].set_xlabel(f"difference in {words.quantity}\n{words.confidence} intervals; shaded: equivalent")
    return figure


def _draw_curves(axes: Axes, results: Results, env: dict[str, Any], row: dict[str, Any]) -> None:
    def runs_of(name: str) -> list[dict[str, Any]]:
        return [run for run in results["runs"] if run["env"] == env["name"] and run["variant"] == name]

    x, runs = env["curve_steps"], runs_of(row["name"])
    curves = np.array([run["curve"] for run in runs])
    axes.plot(x, curves.T, color=_BLUE, alpha=max(0.08, 0.9 / len(runs) ** 0.5), linewidth=0.6)
    if row["name"] != BASE:
        axes.plot(x, np.mean([run["curve"] for run in runs_of(row["against"])], 0), "k--", linewidth=1.1)
    axes.plot(x, curves.mean(0), color=_BLUE, linewidth=1.8)
    for status, marker, color in (("ok", ".", _BLUE), ("diverged", "x", _RED)):
        finals = [run["final"] for run in runs if run["status"] == status]
        axes.plot([env["steps"] * 1.05] * len(finals), finals, marker, color=color, alpha=0.6, markersize=5)
    everything = [y for run in results["runs"] if run["env"] == env["name"] for y in (run["final"], *run["curve"])]
    low, high = min(everything), max(everything)
    room = 0.05 * (high - low) or 1
    axes.set(xlim=(0, env["steps"] * 1.09), ylim=(low - room, high + room), title=_wrapped(row["name"]))
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.25)


def curve_panel(results: Results, env: dict[str, Any], row: dict[str, Any]) -> Figure:
    """One variant alone, so that a page can lay the panels out for its width."""
    figure = Figure(figsize=(3.1, 2.3))
    figure.subplots_adjust(left=0.22, right=0.98, bottom=0.19, top=0.85)
    _draw_curves(axes := figure.subplots(), results, env, row)
    axes.set(xlabel="steps", ylabel="return")
    return figure


def curves(results: Results, env: dict[str, Any]) -> Figure:
    rows = [results["base"], *results["variants"]]
    columns = min(len(rows), 4) if len(rows) not in (5, 6, 9) else 3
    lines = -(-len(rows) // columns)
    figure = Figure(figsize=(0.7 + 2.2 * columns, 0.5 + 1.9 * lines), layout="constrained")
    for i, row in enumerate(rows):
        _draw_curves(axes := figure.add_subplot(lines, columns, i + 1), results, env, row)
        axes.tick_params(labelleft=i % columns == 0)
    key = "thin: runs; thick: mean; dashed: compared with; dots: final scores"
    figure.supxlabel(f"steps on {env['name']}\n{key}", fontsize=9)
    figure.supylabel(f"{results['curves']} return", fontsize=9)
    return figure


def aggregates(results: Results) -> Figure:
    rows = [results["base"], *results["variants"]]
    figure = Figure(figsize=(6.5, 0.8 + 0.3 * len(rows)), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.1})
    left.axvline(rows[0]["aggregates"]["iqm"]["value"], color="black", linewidth=0.7)
    right.axvline(0.5, color="black", linewidth=0.7)
    for axes, key in ((left, "iqm"), (right, "probability_of_improvement")):
        for y, row in enumerate(rows):
            if found := row["aggregates"].get(key):
                axes.plot(found["interval"], [y, y], color=_BLUE, linewidth=1.6)
                axes.plot(found["value"], y, "o", color=_BLUE, markersize=5)
        _row_labels(axes, [row["name"] for row in rows])
    left.set_xlabel(f"interquartile mean of\n{Wording(results).quantity}")
    right.set(xlabel="probability of\nimprovement", xlim=(-0.04, 1.04))
    return figure


def profiles(results: Results) -> Figure:
    rows = [results["base"], *results["variants"]]
    figure = Figure(figsize=(6.5, max(3.2, 0.25 * len(rows))), layout="constrained")
    axes = figure.subplots()
    colors = (_BLUE, _RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
    looks = cycle((color, dash) for dash in ("-", "--", ":", "-.") for color in colors)
    lines = []
    for row in rows:
        profile, (color, dash) = row["profile"], ("black", "-") if row["name"] == BASE else next(looks)
        lines += axes.plot(profile["thresholds"], profile["value"], color=color, linestyle=dash)
        axes.fill_between(profile["thresholds"], *profile["interval"], color=color, alpha=0.08, linewidth=0)
    axes.set(xlabel=f"{Wording(results).quantity} τ", ylabel="share of runs above τ", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.25)
    figure.legend(lines, [_wrapped(row["name"]) for row in rows], loc="outside right upper", frameon=False)
    return figure
