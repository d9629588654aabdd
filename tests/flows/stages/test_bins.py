import calendar
import json

import numpy as np
from reports import AWKWARD, texts_of
from running import run_stages, stage_of

from holdsup.kernels.portfolio import credit_portfolio
from holdsup.report import render


def test_the_demo_gets_its_night_window_one_bin_of_months_and_an_uplift_without_a_verdict():
    settings = {"cyclical": {"hour": 24, "month": 12}, "bins": {"uplift_pairs": 2}, "only": ["bins"]}
    result = run_stages(credit_portfolio(), target="default", **settings)
    hour, month = result.findings
    assert (hour.verdict, month.verdict) == ("holds", "unsupported")
    details = json.loads(json.dumps([hour.details, month.details], allow_nan=False))
    assert [(own["period"], own["split_points"]) for own in details] == [(24, [3, 22]), (12, [1])]
    uplift = stage_of(result, "bins").tables["uplift"]
    assert (uplift.feature_a[0], uplift.feature_b[0]) == ("age", "income")
    report = render(result)
    assert "22:00 to 02:59 against 03:00 to 21:59 has an odds ratio of" in report.html
    bins, hour = stage_of(result, "bins").tables["cyclical"].query("feature == 'hour'"), result.findings[0]
    woolf = np.sqrt((1 / bins.events + 1 / bins.non_events).sum())
    assert abs(np.ptp(hour.details["effect_interval"]) / (3.92 * woolf) - 1) < 0.02
    assert "825 events (21%)" in report.html
    assert {"22:00 to 02:59", "hour"} <= texts_of(report.figures["bins"]["clock_1.svg"])
    assert run_stages(credit_portfolio(), target="default", **settings).run["tasks_computed"] == 0


def test_month_names_gaps_and_codes_reach_the_report_of_a_continuous_target():
    loans, name = credit_portfolio(1500), AWKWARD[0]
    loans["spend"] = np.random.default_rng(1).normal(2.0 * loans.month.isin([12, 1]))
    months = [calendar.month_abbr[month] for month in loans.pop("month")]
    loans[name] = ["99"] * 50 + [None] * 50 + months[100:]
    result = run_stages(loans, target="spend", cyclical={name: 12}, special={name: [99]}, only=["bins"])
    assert result.findings[0].details["split_points"] == [2, 12]
    tables = stage_of(result, "bins").tables
    assert list(tables) == ["cyclical"]
    assert tables["cyclical"].range.tolist() == ["2 to 11", "12 to 1", "missing", "code 99"]
    assert name not in render(result).html


def test_with_no_cycle_and_no_binary_target_the_stage_is_skipped():
    result = run_stages(credit_portfolio(400), target="age", only=["bins"])
    assert "--cyclical" in stage_of(result, "bins").skipped
