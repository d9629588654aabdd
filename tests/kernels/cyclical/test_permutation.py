from dataclasses import replace

import numpy as np
import pytest

from holdsup.kernels.cyclical.circle import Circle, Rules
from holdsup.kernels.cyclical.permutation import ArcTest, _scan, _shuffled
from holdsup.kernels.cyclical.result import examine
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.features import Feature


def cycles(columns, y, period=12, **design):
    X = np.column_stack(columns).astype(float)
    features = tuple(Feature(f"c{j}", period=period) for j in range(X.shape[1]))
    return replace(Sample.of(X, y, **design), features=features)


def p_value(month, y, **design):
    return ArcTest(Circle(cycles([month], y, **design), 0, Rules()), 99, 0).test(np.zeros(1, int)).p_value


def test_the_scan_is_the_largest_standardised_contrast_of_an_arc_with_its_bin():
    rng = np.random.default_rng(0)
    totals, weight, squares = rng.normal(size=(9, 20)), rng.uniform(1, 3, 9), rng.uniform(1, 3, 9)
    expected = np.zeros(20)
    for low, high in [(0, 4), (4, 9)]:
        within = (np.arange(9) >= low) & (np.arange(9) < high)
        for i, j in zip(*np.triu_indices(10, 1), strict=True):
            arc = within & (np.arange(9) >= i) & (np.arange(9) < j)
            if min(weight @ arc, weight @ (within & ~arc)) >= 2.5:
                contrast = arc - within * (weight @ arc) / (weight @ within)
                expected = np.maximum(expected, (contrast @ totals) ** 2 / (contrast**2 @ squares))
    sums, *running = (np.cumsum(np.insert(v, 0, 0, axis=0), axis=0) for v in (totals, weight, squares))
    np.testing.assert_allclose(_scan(sums, np.array([0, 4, 9]), *running, 2.5), expected)


def test_a_shuffle_stays_within_its_bin_and_favours_no_order():
    rng = np.random.default_rng(0)
    totals = _shuffled(np.arange(5.0), np.ones(5), np.arange(5), np.array([3, 5]), 5, 6000, rng)
    orders, counts = np.unique(totals.T, axis=0, return_counts=True)
    assert len(orders) == 12
    assert (orders[:, :3] < 3).all()
    assert np.abs(counts - 500).max() < 90


def grouped(rng):
    groups = np.arange(600) // 10
    return (
        rng.integers(0, 12, 60)[groups],
        rng.normal(size=60)[groups] + rng.normal(size=600),
        {"groups": groups},
    )


def drifting(rng):
    return np.arange(600) // 25 % 12, np.cumsum(rng.normal(size=600)), {"time": np.arange(600)}


def trending(rng):
    return np.arange(600) // 5 % 12, np.arange(600) / 20 + rng.normal(size=600), {"time": np.arange(600)}


@pytest.mark.parametrize("draw", [grouped, drifting, trending])
def test_rows_that_move_together_do_not_make_a_season(draw):
    samples = [draw(np.random.default_rng(seed)) for seed in range(100)]
    assert np.mean([p_value(month, y, **design) <= 0.05 for month, y, design in samples]) <= 0.1
    if draw is not trending:
        assert np.mean([p_value(month, y) <= 0.05 for month, y, _ in samples]) > 0.5


def test_heavy_and_noisy_rows_do_not_make_a_season():
    p = []
    for rng in map(np.random.default_rng, range(150)):
        month = rng.integers(0, 12, 600)
        y = rng.normal(size=600) * np.where(month == 3, 4, 1)
        p.append(p_value(month, y, weights=rng.lognormal(size=600) * np.where(month == 3, 5, 1)))
    assert np.mean(np.array(p) <= 0.05) <= 0.1


@pytest.mark.parametrize(("years", "verdict"), [(2, "inconclusive"), (12, "holds")])
def test_with_a_time_a_season_holds_once_it_has_come_round_often_enough(years, verdict):
    time = np.arange(2400)
    month = time * years * 12 // 2400 % 12
    y = 2.0 * np.isin(month, [11, 0, 1]) + np.random.default_rng(0).normal(size=2400)
    finding, _ = examine(cycles([month], y, time=time), 0, Rules(), 0.05, 0)
    assert (finding.verdict, finding.details["turns"]) == (verdict, years)
    assert ("11 to 1" in finding.details["ranges"]) == (verdict == "holds")


def test_every_cyclical_feature_is_counted():
    rng = np.random.default_rng(0)
    columns = list(rng.integers(0, 12, (8, 600)))
    sample = cycles(columns, rng.normal(0.4 * (columns[0] < 5)))
    finding, _ = examine(sample, 0, Rules(), 0.05, 0)
    assert finding.p_adjusted == pytest.approx(8 * finding.p_value)
    # At this alpha the pattern holds alone, and not as one of eight.
    sample = cycles(columns, rng.normal(size=600))
    alpha = min(0.99, 1.3 * examine(sample, 0, Rules(), 0.05, 0)[0].p_value)
    assert examine(sample.select([0]), 0, Rules(), alpha, 0)[0].verdict == "holds"
    assert examine(sample, 0, Rules(), alpha, 0)[0].verdict == "unsupported"


def test_a_penalty_never_adds_a_bin_that_the_test_does_not_support():
    rng = np.random.default_rng(0)
    month = rng.integers(0, 12, 1000)
    sample = cycles([month], rng.normal(1.0 * (month < 5)))
    assert examine(sample, 0, Rules(penalty=1e-9), 0.05, 0)[0].details["bins"] == 2
    assert examine(sample, 0, Rules(penalty=0.9), 0.05, 0)[0].verdict == "inconclusive"


def one_large_group(rng):
    groups = np.maximum(np.arange(600) // 10 - 20, 0)
    return np.where(groups, rng.integers(3, 12, 600), rng.integers(0, 3, 600)), groups


def eight_vintages(rng):
    return np.arange(600) // 75, np.arange(600) // 75


@pytest.mark.parametrize("draw", [one_large_group, eight_vintages])
def test_the_shock_of_a_large_group_does_not_make_a_season(draw):
    p = []
    for rng in map(np.random.default_rng, range(200)):
        month, groups = draw(rng)
        p.append(p_value(month, rng.normal(rng.normal(size=40)[groups]), groups=groups))
    assert np.mean(np.array(p) <= 0.05) <= 0.07


def test_hours_that_reach_the_same_mean_by_a_few_large_losses_get_no_bin():
    p = []
    for seed in range(1000):
        rng = np.random.default_rng(seed)
        hour = rng.integers(0, 24, 2000)
        chance = np.where(hour < 5, 0.03, 0.3)
        circle = Circle(
            cycles([hour], (rng.random(2000) < chance) * rng.exponential(1 / chance), 24), 0, Rules()
        )
        p.append(ArcTest(circle, 99, seed).test(np.zeros(1, int)).p_value)
    assert np.mean(np.array(p) <= 0.05) <= 0.065  # 5% and two standard errors


@pytest.mark.parametrize(("own", "verdict"), [(0.0, "inconclusive"), (0.6, "holds")])
def test_a_month_that_only_stands_for_the_temperature_does_not_hold(own, verdict):
    rng = np.random.default_rng(0)
    month = rng.integers(1, 13, 3000)
    warmth = rng.normal(np.cos(np.pi * month / 6))
    sample = Sample.of(np.c_[month, warmth], rng.normal(warmth + own * (month == 3)))
    features = replace(sample.features[0], period=12), sample.features[1]
    assert examine(replace(sample, features=features), 0, Rules(), 0.05, 0)[0].verdict == verdict
