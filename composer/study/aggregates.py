"""Figures over several environments, as defined by Agarwal et al. 2021.

Scores are normalised, with the axes (..., seed, environment). Leading axes are bootstrap replicates.
"""

from collections.abc import Callable

import numpy as np

REPLICATES = 2_000
Statistic = Callable[..., np.ndarray]


def interquartile_mean(scores: np.ndarray) -> np.ndarray:
    runs = np.sort(scores.reshape(*scores.shape[:-2], -1))
    cut = runs.shape[-1] // 4
    return runs[..., cut : runs.shape[-1] - cut].mean(-1)


def mean(scores: np.ndarray) -> np.ndarray:
    return scores.mean((-2, -1))


def median(scores: np.ndarray) -> np.ndarray:
    return np.median(scores.mean(-2), -1)


def optimality_gap(scores: np.ndarray) -> np.ndarray:
    return 1 - np.minimum(scores, 1).mean((-2, -1))


SUMMARIES: dict[str, Statistic] = {
    "iqm": interquartile_mean,
    "mean": mean,
    "median": median,
    "optimality_gap": optimality_gap,
}


def probability_of_improvement(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """That a run of ours beats a run of theirs on an environment picked at random. A tie counts half."""
    wins = [np.sign(ours[..., [seed], :] - theirs).mean((-2, -1)) for seed in range(ours.shape[-2])]
    return (1 + np.mean(wins, 0)) / 2


def performance_profile(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The share of runs above each threshold."""
    return np.stack([(scores > threshold).mean((-2, -1)) for threshold in thresholds], -1)


def stratified_bootstrap(
    statistic: Statistic, *samples: np.ndarray, confidence: float = 0.95, replicates: int = REPLICATES
) -> np.ndarray:
    """The percentile interval, as (low, high), with runs drawn afresh within each environment and each sample."""
    generator = np.random.default_rng(0)
    drawn = [
        scores[generator.integers(len(scores), size=(replicates, *scores.shape)), np.arange(scores.shape[1])]
        for scores in samples
    ]
    return np.quantile(statistic(*drawn), [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
