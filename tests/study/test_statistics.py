import numpy as np
import pytest
from scipy import stats

from composer.study import aggregates
from composer.study.statistics import compare, fewest_seeds, rank_interval, sign_flip_interval, student_interval

# Each has a standard deviation of about 1.
SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.lognormal(size=size) / 2.16,
    "two-peaked": lambda rng, size: 2 * (rng.random(size) < 0.5) + 0.02 * rng.normal(size=size),
}


def false_effects(shape, seeds, variants, studies):
    """The share of studies that report any effect. In every other one, a seed's luck is shared by its variants."""
    rng, found = np.random.default_rng(seeds), 0
    for study in range(studies):
        base, *others = SHAPES[shape](rng, (variants + 1, seeds)) + study % 2 * rng.normal(size=seeds)
        found += any(compare(other, base, 0.05 / variants, 0).verdict in ("better", "worse") for other in others)
    return found / studies


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seeds", [3, 5, 10, 20])
def test_studies_of_nothing_seldom_report_an_effect(shape, seeds):
    assert false_effects(shape, seeds, variants=3, studies=200) <= 0.065


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seeds", [3, 5, 10, 20])
@pytest.mark.parametrize("variants", [1, 6])
def test_the_rate_of_false_effects_is_at_most_about_five_percent(shape, seeds, variants):
    rate = false_effects(shape, seeds, variants, studies=2_000)
    print(f"{shape}, {seeds} seeds, {variants} variants: {rate:.1%}")
    assert rate <= 0.06


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("seeds", "effect"), [(5, 6), (10, 3), (20, 2)])
def test_a_planted_large_effect_is_found(shape, seeds, effect):
    rng = np.random.default_rng(0)
    pairs = (SHAPES[shape](rng, (2, seeds)) for _ in range(100))
    assert sum(compare(ours - effect, theirs, 0.05 / 3, 0.1).verdict == "worse" for ours, theirs in pairs) >= 90


def test_three_seeds_on_different_peaks_are_no_verdict():
    ours, theirs = np.array([500, 499.9, 500]), np.array([9.3, 9.4, 9.2])
    assert student_interval(ours - theirs, 0.05)[0] > 400
    found = compare(ours, theirs, 0.05, 25)
    assert (found.verdict, found.seeds_needed) == ("inconclusive", 4)
    assert [fewest_seeds(0.05 / count) for count in (1, 2, 6, 7, 23, 24)] == [4, 5, 5, 6, 6, 7]


def test_equivalence_needs_a_narrow_interval_and_enough_seeds():
    perfect, noise = np.full(10, 500.0), np.tile([30.0, -30.0], 5)
    assert compare(perfect, perfect, 0.05, 25).verdict == "equivalent"
    assert compare(perfect + 1, perfect, 0.05, 25).verdict == "equivalent"
    assert compare(perfect + noise, perfect, 0.05, 10).verdict == "inconclusive"
    few = compare(perfect[:5], perfect[:5], 0.05, 25)
    assert (few.verdict, few.seeds_needed) == ("inconclusive", 6)


def test_pairing_finds_a_small_effect_among_large_differences_between_seeds():
    rng = np.random.default_rng(0)
    luck = 100 * rng.normal(size=10)
    assert compare(luck + 5 + rng.normal(size=10), luck, 0.01, 1).verdict == "better"


def test_the_advised_number_of_seeds_usually_settles_it():
    rng = np.random.default_rng(0)
    needed = compare(0.4 + stats.zscore(rng.normal(size=10), ddof=1), np.zeros(10), 0.05, 0).seeds_needed
    settled = [compare(rng.normal(0.4, size=needed), np.zeros(needed), 0.05, 0).verdict for _ in range(200)]
    assert 0.7 < settled.count("better") / 200 < 0.9


def test_each_interval_inverts_the_test_that_scipy_has():
    ours, theirs = np.random.default_rng(0).normal(size=(2, 8))
    assert student_interval(ours - theirs, 0.05) == pytest.approx(stats.ttest_rel(ours, theirs).confidence_interval())

    def flip(shift):
        return stats.permutation_test([ours - theirs - shift], np.mean, permutation_type="samples").pvalue

    def rank(shift):
        return stats.mannwhitneyu(ours - shift, theirs, method="exact").pvalue

    for (low, high), p in ((sign_flip_interval(ours - theirs, 0.05), flip), (rank_interval(ours, theirs, 0.05), rank)):
        assert p(low - 1e-6) <= 0.05 < p(low + 1e-6)
        assert p(high + 1e-6) <= 0.05 < p(high - 1e-6)


def test_aggregates_agree_with_rliable():
    """The expected numbers are from rliable 1.2.0. Bootstrap limits agree up to their random error."""
    index = np.arange(40).reshape(10, 4)
    x, y = index * 37 % 41 / 32, np.round(index * 17 % 23 / 25, 1)
    expected = {
        "iqm": (0.640625, [0.4875, 0.7969]),
        "mean": (0.6375, [0.5273, 0.75]),
        "median": (0.6375, [0.5109, 0.7625]),
        "optimality_gap": (0.390625, [0.2914, 0.4914]),
    }
    for name, (value, interval) in expected.items():
        assert aggregates.SUMMARIES[name](x) == pytest.approx(value, abs=1e-12)
        assert aggregates.stratified_bootstrap(aggregates.SUMMARIES[name], x) == pytest.approx(interval, abs=0.012)
    assert aggregates.interquartile_mean(x[:7, :3]) == pytest.approx(0.6534090909090909, abs=1e-12)

    improvement = aggregates.probability_of_improvement
    assert improvement(x, y) == pytest.approx(0.64875, abs=1e-12)
    assert aggregates.stratified_bootstrap(improvement, x, y) == pytest.approx([0.5106, 0.7807], abs=0.02)

    def profile(scores):
        return aggregates.performance_profile(scores, np.array([0.25, 0.5, 1]))

    assert profile(x) == pytest.approx([0.8, 0.6, 0.2], abs=1e-12)
    bands = np.array([[0.675, 0.4494, 0.075], [0.925, 0.75, 0.325]])
    assert aggregates.stratified_bootstrap(profile, x) == pytest.approx(bands, abs=0.026)  # one run in 40
