"""From the runs on one environment to scores, by the rules that the report states."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from composer.study.directory import Outcome
from composer.study.file import EnvEntry


@dataclass(frozen=True)
class Scores:
    """Each array has the seed as its first axis."""

    curves: dict[str, np.ndarray]
    metrics: dict[str, dict[str, np.ndarray]]  # `final` and `auc`, each by variant
    low: float
    high: float
    penalty: float  # what a diverged run scores

    @property
    def span(self) -> float:
        return max(self.high - self.low, 0)

    def normalized(self, metric: str, variant: str) -> np.ndarray:
        return (self.metrics[metric][variant] - self.low) / (self.span or 1)


def _curve(run: Outcome, lowest: float, penalty: float) -> np.ndarray:
    points = np.array(run.curve, float)
    known, index = np.isfinite(points), np.arange(len(points))
    filled = np.interp(index, index[known], points[known]) if known.any() else np.full(len(points), lowest)
    return filled if run.diverged_at is None else np.where(index < run.diverged_at, filled, penalty)


def score_runs(runs: Mapping[str, Sequence[Outcome]], entry: EnvEntry) -> Scores:
    """The lowest return seen is about an untrained policy's or below, so diverging never helps a variant."""
    seen = [x for own in runs.values() for run in own for x in (run.final, *run.curve) if x is not None]
    lowest, highest = min(seen, default=0), max(seen, default=0)
    penalty = lowest if entry.diverged is None else entry.diverged
    curves = {name: np.array([_curve(run, lowest, penalty) for run in own]) for name, own in runs.items()}
    finals = {name: np.array([penalty if r.final is None else r.final for r in own]) for name, own in runs.items()}
    areas = {name: curve.mean(1) for name, curve in curves.items()}
    low, high = lowest if entry.low is None else entry.low, highest if entry.high is None else entry.high
    return Scores(curves, {"final": finals, "auc": areas}, low, high, penalty)
