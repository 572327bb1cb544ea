"""The learning-curve picture of a run."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from composer.runtime.directory import CURVE, EVALUATIONS, METRICS, atomically
from composer.runtime.metrics import Row, read_table

_BLUE, _ORANGE = "#0072b2", "#d55e00"


def _returns(rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
    """Steps, and returns laid out (step, seed). Gaps are bridged, but no seed's line outlasts its last row."""
    steps = np.unique([row["steps"] for row in rows])
    by_seed: dict[float, list[tuple[float, float]]] = {}
    for row in rows:
        by_seed.setdefault(row["seed"], []).append((row["steps"], row["return"]))
    returns = np.full((len(steps), len(by_seed)), np.nan)
    for column, points in enumerate(by_seed.values()):
        x, y = np.array(points).T
        if (known := np.isfinite(y)).any():
            returns[:, column] = np.where(steps <= x.max(), np.interp(steps, x[known], y[known], left=np.nan), np.nan)
    return steps, returns


def draw_run(run: Path, title: str) -> None:
    figure = Figure(figsize=(7, 4), dpi=130, layout="constrained")
    axes = figure.subplots()
    x, returns = _returns(read_table(run / METRICS))
    seeds = returns.shape[1]
    if seeds > 1:
        axes.plot(x, returns, color=_BLUE, alpha=max(0.05, 0.5 / seeds**0.5), linewidth=0.7)
    label = f"training: mean of {seeds} seeds, and each" if seeds > 1 else "training"
    axes.plot(x, np.ma.masked_invalid(returns).mean(1), color=_BLUE, linewidth=1.8, label=label)
    at, scores = _returns(read_table(run / EVALUATIONS))
    if scores.shape[1] > 1:
        axes.plot(at, scores, "o", color=_ORANGE, alpha=0.4, markersize=3)
    if len(at):
        means = np.ma.masked_invalid(scores).mean(1)
        axes.plot(at, means, "o--", color=_ORANGE, linewidth=1, markersize=5, label="evaluation, no exploration")
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="environment steps", ylabel="episode return", xlim=(0, max([1, *x, *at]) * 1.03))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    # A title may hold letters that the font lacks.
    with atomically(run / CURVE) as unfinished, warnings.catch_warnings(action="ignore", category=UserWarning):
        figure.savefig(unfinished, format="png")
