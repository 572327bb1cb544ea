"""The learning-curve picture of a run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

_BLUE, _ORANGE = "#0072b2", "#d55e00"


def draw_curve(path: Path, title: str, steps: Sequence[int], returns: np.ndarray, final: Sequence[float]) -> None:
    """`returns` is (reading, seed), NaN where no episode ended. `final` is each seed's evaluation."""
    figure = Figure(figsize=(7, 4), dpi=130, layout="constrained")
    axes = figure.subplots()
    x, seeds = np.asarray(steps), returns.shape[1]
    filled = np.full(returns.shape, np.nan)
    for seed, known in enumerate(np.isfinite(returns).T):
        if known.any():
            filled[:, seed] = np.interp(x, x[known], returns[known, seed], left=np.nan)
    if seeds > 1:
        axes.plot(x, filled, color=_BLUE, alpha=max(0.05, 0.6 / seeds**0.5), linewidth=0.7)
    label = "training" if seeds == 1 else f"training: mean of {seeds} seeds, and each"
    axes.plot(x, np.ma.masked_invalid(filled).mean(1), color=_BLUE, linewidth=1.8, label=label)
    axes.plot([x[-1]] * len(final), final, "o", color=_ORANGE, alpha=0.8, label="final evaluation, no exploration")
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="environment steps", ylabel="episode return", xlim=(0, x[-1] * 1.03))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    figure.savefig(path)
