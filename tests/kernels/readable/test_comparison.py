from dataclasses import replace

import numpy as np
import pytest
from readable import KINDS, outcome
from statsmodels.duration.survfunc import SurvfuncRight

from holdsup.kernels.readable.comparison import compare
from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Survival
from holdsup.kernels.targets.risk import Risk


def case(kind, rows=2000, seed=0):
    X = np.random.default_rng(seed).normal(size=(rows, 3))
    sample = Sample.of(X, outcome(kind, X.sum(axis=1), seed))
    return sample, {"linear": X[:, 0], "recommended": X[:, :2].sum(axis=1), "boosted": X.sum(axis=1)}


def compared(sample, etas, draws=150):
    link = sample.target.link(sample.X.sum(axis=1), sample.weights, None)
    return compare(sample, link, {name: link.forecast(eta[:, None]) for name, eta in etas.items()}, draws, 0)


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_with_one_of_two_further_features_recovers_about_half_and_the_truth_is_calibrated(kind):
    found = compared(*case(kind))
    low, high = found.recovery.interval
    assert 0.3 < low < found.recovery.share < high < 0.75
    truth = found.scores[-1].details
    assert truth["calibration_slope"] == pytest.approx(1, abs=0.1)
    assert truth["mean_predicted"] == pytest.approx(truth["mean_observed"], abs=0.06)
    groups = found.calibration.query("model == 'boosted'")
    assert groups.rows.tolist() == [200] * 10
    np.testing.assert_allclose(groups.predicted, groups.observed, atol=0.35 if kind == "continuous" else 0.12)


def test_forecasts_twice_too_extreme_have_a_slope_of_a_half():
    sample, etas = case("binary")
    found = compared(sample, etas | {"boosted": 2 * etas["boosted"]})
    assert found.scores[-1].details["calibration_slope"] == pytest.approx(0.5, abs=0.05)


def test_there_is_no_share_of_a_gain_that_is_absent_or_within_chance():
    sample, etas = case("binary", 300)
    for boosted in (etas["linear"], -etas["linear"], etas["linear"] + 1e-3 * sample.X[:, 1]):
        assert compared(sample, etas | {"boosted": boosted}).recovery.share is None


def test_intervals_are_paired_and_resample_whole_groups():
    sample, etas = case("continuous", 300)
    etas["recommended"] = etas["linear"] + 0.02 * sample.X[:, 1]
    score = compared(sample, etas, 400).scores[1]
    assert np.ptp(score.details["minus_linear_interval"]) < np.ptp(score.interval) / 10
    copies = np.repeat(np.arange(300), 9)
    grouped = replace(sample.take(copies), groups=copies)
    again = compared(grouped, {name: eta[copies] for name, eta in etas.items()}, 400).scores[1]
    assert again.interval == pytest.approx(score.interval)


def test_the_interval_of_the_recovered_share_covers_the_truth():
    intervals = np.array(
        [compared(*case("continuous", 500, seed), 120).recovery.interval for seed in range(60)]
    )
    assert ((intervals[:, 0] < 0.5) & (intervals[:, 1] > 0.5)).mean() > 0.86


def test_observed_risk_is_kaplan_and_meiers_and_censoring_does_not_bias_briers_score():
    rng = np.random.default_rng(0)
    eta = rng.normal(size=40_000)
    time, leaves = np.ceil(5 * rng.exponential(np.exp(-eta))), np.ceil(rng.exponential(6, len(eta)))
    target, weights = Survival(np.minimum(time, leaves), (time <= leaves).astype(float)), np.ones(len(eta))
    link = Risk(4.0, np.log(4 / 5))
    curve = SurvfuncRight(target.y, target.event)
    assert link.observed(target, weights) == pytest.approx(1 - curve.surv_prob[curve.surv_times == 4][0])
    forecast = link.forecast(eta[:, None])
    uncensored = np.mean(((time <= 4) - forecast.expected) ** 2)
    assert link.metrics(target, forecast, weights)["brier"] == pytest.approx(uncensored, abs=0.003)
    assert np.isnan(Risk(9.0, 0.0).observed(Survival(np.array([1.0, 2.0]), np.array([1.0, 0.0])), np.ones(2)))
