"""What raises an alert, and what does not. The seeds are not those that the benchmark reports on."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from validation import KINDS, develop, draw, trials, validated

from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Binary
from holdsup.kernels.validation.batch import Batch
from holdsup.kernels.validation.checks import judge
from holdsup.kernels.validation.groups import Split, by_group
from holdsup.kernels.validation.rival import Rival, against_rival


@cache
def developed(kind="binary", rows=6000):
    return develop(draw(kind, rows, np.random.default_rng(0)))


def fresh(rows, kind="binary", seed=1):
    return draw(kind, rows, np.random.default_rng(seed))


def with_risk(sample, risk):
    return sample.with_target(Binary(1.0 * (np.random.default_rng(2).random(len(sample)) < risk)))


def test_an_unchanged_process_seldom_alerts_and_each_fault_is_named_first():
    found = pd.DataFrame(
        row for kind in KINDS for seed in (0, 1) for row in trials(kind, seed, (200, 5000), (1000,))
    )
    unchanged = found.fault == "none"
    assert found[unchanged].alerts.sum() <= 3, "four of 28 would reject a rate of 5%"
    assert found[~unchanged & (found.developed_on > 1000)].named_first.all()


def test_a_huge_batch_does_not_alert_on_a_small_change_nor_a_small_one_on_noise():
    model, development = developed()
    sample = fresh(60_000)
    sample.X[:, sample.index("age")] += 3
    check = validated(model, development, sample).find("feature_psi", "age")
    assert (check.p_adjusted < 1e-6, check.status) == (True, "ok")
    small = validated(model, development, fresh(25))
    assert max(check.value for check in small.checks if check.check == "feature_psi") > 0.25
    assert small.status == "ok"


def test_the_psi_is_the_textbooks_on_bins_that_give_away_no_row():
    (model, development), sample = developed(), fresh(2000)
    before, old = development.features["income"], draw("binary", 6000, np.random.default_rng(0))
    was, now = (
        np.histogram(own.values["income"], [0, *before.cuts, np.inf])[0] / len(own) for own in (old, sample)
    )
    assert was == pytest.approx(0.1, abs=0.02)
    found = validated(model, development, sample).find("feature_psi", "income")
    assert found.value == pytest.approx((now - was) @ np.log(now / was))
    for name in ("income", "dose", "noise"):
        own = development.features[name]
        assert not np.isin([*own.cuts, *own.span], old.values[name]).any()
    assert min(np.sum(old.values["town"] == code) for code in development.features["town"].codes) >= 5


def test_respelt_levels_are_the_first_cause():
    (model, development), sample = developed(), fresh(500)
    table = sample.frame().assign(town=lambda frame: frame.town.str.replace("town", "city"))
    [first, *_] = validated(model, development, Sample.of(table, sample.target)).causes
    assert (first.check, first.subject, first.status) == ("unseen_rate", "town", "alert")


def test_the_features_shifts_add_up_to_the_scores():
    (model, development), sample = developed(), fresh(3000)
    sample.X[:, sample.index("income")] /= 2
    moves = validated(model, development, sample).tables["moves"]
    old = Batch.of_sample(model, draw("binary", 6000, np.random.default_rng(0)))
    assert moves.feature[0] == "income"
    assert moves["shift"].sum() == pytest.approx(
        Batch.of_sample(model, sample).forecast.eta.mean() - old.forecast.eta.mean()
    )


def test_a_pair_that_reverses_is_named_while_a_curve_replicates():
    (model, development), sample = developed("continuous"), fresh(4000, "continuous")
    assert (
        validated(model, development, sample).tables["terms"].set_index("term").result["income × dose"]
        == "replicates"
    )
    values = sample.values
    sample.target.y -= 4 * (np.log(values["income"]) - 3.5) * (np.nan_to_num(values["dose"], nan=0.5) - 0.5)
    result = validated(model, development, sample)
    assert (result.causes[0].subject, result.status) == ("income × dose", "alert")
    assert result.tables["terms"].set_index("term").result[["income × dose", "age"]].tolist() == [
        "reversed",
        "replicates",
    ]


def test_outcomes_that_no_longer_follow_the_score_fail_discrimination_slope_and_brier():
    (model, development), sample = developed(), fresh(5000)
    result = validated(model, development, with_risk(sample, sample.target.y.mean()))
    assert {result.find(name).status for name in ("auc", "calibration_slope")} == {"alert"}
    assert result.find("brier").status != "ok"
    assert result.find("observed_to_expected").status == "ok"


@pytest.mark.parametrize(("rows", "alerts"), [(20, False), (400, True)])
def test_a_batch_with_no_event_is_judged_by_how_many_were_expected(rows, alerts):
    result = validated(*developed(), with_risk(fresh(rows), 0))
    assert (result.find("observed_to_expected").status == "alert") == alerts
    assert result.find("auc") is None
    assert "cannot be checked" in result.notes[0]


def test_one_site_with_twice_the_events_is_named_and_approval_rates_are_compared():
    (model, development), sample = developed(), fresh(9000)
    risk = Batch.of_sample(model, sample).forecast.expected
    site = pd.Series(
        np.where(sample.values["age"] > 72, "old", np.resize(["a", "b", "c"], 9000)), name="site"
    )
    site[:3] = "tiny"
    batch = Batch.of_sample(model, with_risk(sample, np.where(site == "b", 2, 1) * risk))
    result = judge([by_group(model.link, development, batch, Split.of(site), 0.2)], 0.05)
    assert [cause.subject for cause in result.causes if cause.status == "alert"] == ["b"]
    approved = pd.Series(risk < 0.2).groupby(site).mean().drop("tiny")
    table = result.tables["groups"].set_index("group")
    assert table.approval_ratio.to_dict() == pytest.approx((approved / approved.max()).to_dict())
    assert result.find("approval_ratio", "old").status == "watch"


def test_dates_become_vintages_and_numbers_fifths():
    days = pd.Series(pd.date_range("2024-01-01", "2024-03-31"), name="opened")
    assert Split.of(days).labels == ("2024-01", "2024-02", "2024-03")
    assert Split.of(pd.Series(np.arange(501.0))).labels[::4] == ("up to 100", "over 400")


def test_a_rival_is_compared_in_pairs_and_points_are_read_in_reverse():
    model, sample = developed()[0], fresh(4000)
    batch = Batch.of_sample(model, sample)
    eta = batch.forecast.eta + np.random.default_rng(3).normal(0, 0.1, 4000)
    risks, points = (
        against_rival(model.link, batch, Rival("old", own)) for own in (expit(eta), 600 - 30 * eta)
    )
    assert risks.tables["rival"].metric.tolist() == ["AUC", "Brier score"]
    pd.testing.assert_frame_equal(points.tables["rival"], risks.tables["rival"].head(1))
    alone = np.ptp(validated(model, None, sample).find("auc").interval)
    assert np.ptp(risks.measured[0].interval) < alone / 4

    worse = replace(batch, forecast=model.link.forecast(np.random.default_rng(4).normal(eta, 2)[:, None]))
    assert judge([against_rival(model.link, worse, Rival("old", expit(eta)))], 0.05).status == "watch"
