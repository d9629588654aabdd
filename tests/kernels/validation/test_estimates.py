"""Each analytic figure beside a slow and obvious twin."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import brier_score_loss, roc_auc_score
from validation import KINDS, draw, fitted, validated

from holdsup.kernels.validation import estimates
from holdsup.kernels.validation.batch import Batch


def scored(kind, rows, seed=0):
    rng = np.random.default_rng(seed)
    model = fitted(draw(kind, 1500, rng))
    return model, draw(kind, rows, rng)


def derivatives(statistic, weights, rows):
    """By each row's share of the weight."""
    steps = 1e-5 * np.eye(len(weights))[rows]
    return np.array([statistic(weights + h) - statistic(weights - h) for h in steps]) / 2e-5 * weights.sum()


@pytest.mark.parametrize("kind", KINDS)
def test_the_metrics_influence_is_its_derivative(kind):
    model, sample = scored(kind, 150)
    forecast, rows = Batch.of_sample(model, sample).forecast, np.arange(0, 150, 6)
    weights, scorer = (
        np.random.default_rng(1).uniform(0.5, 2, 150),
        model.link.scorer(sample.target, forecast),
    )
    value, influence = model.link.scored(sample.target, forecast, weights)
    assert value == pytest.approx(scorer(weights))
    assert influence[rows] == pytest.approx(derivatives(scorer, weights, rows), abs=1e-5)


@pytest.mark.parametrize("kind", ["survival", "competing"])
def test_pseudo_observations_are_the_risk_plus_its_derivative(kind):
    model, sample = scored(kind, 150)
    weights, rows = np.random.default_rng(1).uniform(0.5, 2, 150), np.arange(150)
    observed = model.link.paired(sample.target, Batch.of_sample(model, sample).forecast, weights).observed
    slopes = derivatives(lambda own: model.link.observed(sample.target, own), weights, rows)
    assert observed == pytest.approx(model.link.observed(sample.target, weights) + slopes, abs=1e-5)


def test_rows_that_enter_late_because_they_survived_do_not_bias_observed_against_expected():
    rng = np.random.default_rng(0)
    model, sample = fitted(draw("survival", 20_000, rng)), draw("survival", 40_000, rng)
    entry = rng.uniform(0, 6, 40_000) * (rng.random(40_000) < 0.9)
    late = sample.with_target(replace(sample.target, entry=entry)).take(
        np.flatnonzero(sample.target.y > entry)
    )
    batches = [Batch.of_sample(model, own) for own in (sample, late)]
    whole, truncated = (
        estimates.Balance.of(model.link, b, estimates.pairs_of(model.link, b)) for b in batches
    )
    assert truncated.expected == pytest.approx(whole.expected, rel=0.015)
    assert batches[1].forecast.expected.mean() < 0.93 * whole.expected, "the plain mean would mislead"


def test_a_binary_models_figures_are_the_textbooks():
    model, sample = scored("binary", 3000)
    y, risk = sample.target.y, Batch.of_sample(model, sample).forecast.expected
    result = validated(model, None, sample)
    assert result.find("auc").value == pytest.approx(roc_auc_score(y, risk))
    assert result.measures["gini"].value == pytest.approx(2 * roc_auc_score(y, risk) - 1)
    assert result.measures["ks"].value == pytest.approx(ks_2samp(risk[y == 1], risk[y == 0]).statistic)
    assert result.find("brier").value == pytest.approx(brier_score_loss(y, risk))
    assert result.find("observed_to_expected").value == pytest.approx(y.sum() / risk.sum())

    wins = risk[y == 1, None] > risk[y == 0]
    delong = np.sqrt(wins.mean(axis=1).var() / y.sum() + wins.mean(axis=0).var() / (1 - y).sum())
    assert np.ptp(result.find("auc").interval) / 3.92 == pytest.approx(delong, rel=0.01)

    row = result.tables["cutoffs"].set_index("cutoff").loc[0.2]
    hits, false_alarms = (((risk >= 0.2) & (y == own)).sum() for own in (1, 0))
    assert row.net_benefit == pytest.approx((hits - false_alarms / 4) / len(y))
    assert (row.sensitivity, row.specificity) == pytest.approx(
        (hits / y.sum(), 1 - false_alarms / (1 - y).sum())
    )
    bands = result.tables["bands"]
    assert bands.observed.tolist() == pytest.approx(y[np.argsort(risk)].reshape(10, -1).mean(axis=1))
