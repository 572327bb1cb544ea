"""Paired comparisons: an interval for the mean difference, a verdict, and the seeds that would settle one.

Student's interval alone is fooled by two-peaked scores: when three seeds all happen to land on different peaks, the
differences are large and nearly equal. So it is widened until one of two distribution-free intervals agrees.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Literal

import numpy as np
from scipy.special import ndtri, stdtrit

Verdict = Literal["better", "worse", "equivalent", "inconclusive"]
Interval = tuple[float, float]

POWER = 0.8
MAX_SEEDS_ADVISED = 1_000
_ENUMERATED_SEEDS = 14  # above this, sign patterns are sampled
_RANKED_SEEDS = 50  # above this, the sign-flip interval has all the resolution that is needed
_EVERYTHING = (-math.inf, math.inf)


@dataclass(frozen=True)
class Comparison:
    difference: float
    interval: Interval
    verdict: Verdict
    seeds_needed: int | None  # in all; None where there is a verdict, or where no practical number gives one


def _fewest_for_equivalence(level: float) -> int:
    """Below this, even the most extreme pattern of signs is too common."""
    return math.ceil(math.log2(2 / level))


def fewest_seeds(level: float) -> int:
    """Below this, chance alone too often puts every run of one variant above every run of the other."""
    return next(seeds for seeds in count(2) if 2 / math.comb(2 * seeds, seeds) <= level)


def _trimmed(values: np.ndarray, rank: int) -> Interval:
    ordered = np.sort(values, axis=None)
    return (float(ordered[rank - 1]), float(ordered[-rank])) if rank else _EVERYTHING


def student_interval(differences: np.ndarray, level: float) -> Interval:
    seeds, mean = len(differences), float(differences.mean())
    half = float(stdtrit(seeds - 1, 1 - level / 2) * differences.std(ddof=1)) / math.sqrt(seeds)
    return mean - half, mean + half


@cache
def _subset_weights(seeds: int) -> np.ndarray:
    if seeds <= _ENUMERATED_SEEDS:
        members = (np.arange(2**seeds)[:, None] >> np.arange(seeds)) & 1
    else:
        members = np.random.default_rng(0).integers(2, size=(2**_ENUMERATED_SEEDS - 1, seeds))
    members = members[members.any(1)]
    return members / members.sum(1, keepdims=True)


def sign_flip_interval(differences: np.ndarray, level: float) -> Interval:
    """The paired permutation test, inverted: its limits are among the means of subsets (Hartigan 1969)."""
    means = _subset_weights(len(differences)) @ differences
    return _trimmed(means, int(level / 2 * (len(means) + 1)))


@cache
def _rank_sum_tail(seeds: int) -> np.ndarray:
    """P(U <= u) for two samples of this size, from the Gaussian binomial coefficient."""
    ways = [1] + [0] * seeds**2
    for i in range(1, seeds + 1):
        for u in range(seeds**2, seeds + i - 1, -1):
            ways[u] -= ways[u - seeds - i]
        for u in range(i, seeds**2 + 1):
            ways[u] += ways[u - i]
    total = math.comb(2 * seeds, seeds)
    return np.cumsum([number / total for number in ways])


def rank_interval(ours: np.ndarray, theirs: np.ndarray, level: float) -> Interval:
    """The exact Mann-Whitney test, inverted. It ignores the pairing, and so resolves more from few seeds."""
    if len(ours) > _RANKED_SEEDS:
        return _EVERYTHING
    return _trimmed(ours[:, None] - theirs, int((_rank_sum_tail(len(ours)) <= level / 2).sum()))


def compare(ours: np.ndarray, theirs: np.ndarray, level: float, margin: float) -> Comparison:
    """Scores by seed. `level` is the chance of a false effect that this one comparison may take."""
    differences, seeds = ours - theirs, len(ours)
    low, high = student_interval(differences, level)
    verdict: Verdict = "inconclusive"
    if seeds >= fewest_seeds(level):
        lows, highs = zip(sign_flip_interval(differences, level), rank_interval(ours, theirs, level), strict=True)
        if math.isfinite(max(lows)):
            low, high = min(low, max(lows)), max(high, min(highs))
        if -margin < low and high < margin and seeds >= _fewest_for_equivalence(level):
            verdict = "equivalent"
        elif low > 0 or high < 0:
            verdict = "better" if low > 0 else "worse"
    needed = seeds_to_settle(differences, level, margin) if verdict == "inconclusive" else None
    return Comparison(float(differences.mean()), (low, high), verdict, needed)


@cache
def _reach(level: float) -> np.ndarray:
    """The smallest difference that is likely to be found, in standard deviations, with 2, 3, ... seeds."""
    seeds = np.arange(2, MAX_SEEDS_ADVISED + 1)
    return (stdtrit(seeds - 1, 1 - level / 2) + ndtri(POWER)) / np.sqrt(seeds)


def seeds_to_settle(differences: np.ndarray, level: float, margin: float) -> int | None:
    """The seeds that give a verdict four times in five, if the observed mean and spread are the true ones."""
    size, spread = abs(differences.mean()), differences.std(ddof=1)
    seeds = np.arange(max(len(differences) + 1, fewest_seeds(level)), MAX_SEEDS_ADVISED + 1)
    reach = spread * _reach(level)[seeds - 2]
    enough = seeds[(reach < size) | ((reach < margin - size) & (seeds >= _fewest_for_equivalence(level)))]
    return int(enough[0]) if len(enough) else None
