import numpy as np
import pytest
from mixtures import categories, worked_example
from running import run_stages, stage_of

from holdsup.report import render

LIGHT = {
    "only": ["mixture"],
    "alpha": 0.1,
    "learners": [{"family": "lightgbm", "params": {"n_estimators": 30}}],
    "interactions": {"null_draws": 20, "bootstraps": 3},
}


def test_on_the_worked_example_season_by_tier_is_the_subset_that_holds():
    X, y = worked_example(2000, 0)
    result = run_stages(X.assign(y=y), target="y", **LIGHT)
    stage = stage_of(result, "mixture")
    real, superset = stage.findings
    assert (real.features, real.verdict) == (("season", "tier"), "holds")
    assert 0 < real.interval[0] < real.effect
    assert (len(superset.features), superset.verdict) == (3, "unsupported")
    assert superset.details["looked_real"]
    assert "season × tier" in superset.reason
    assert stage.tables["cells"].rows.sum() == 2000
    assert stage.metrics["rmse"] < stage.metrics["offset_rmse"]
    report = render(result)
    assert len(report.figures["mixture"]) == 3
    assert "The clearest cell, where season is 1" in report.html


@pytest.mark.parametrize("kind", ["binary", "ordinal", "survival", "grouped", "timed"])
def test_a_planted_triple_holds_for_each_kind_of_study(kind):
    X, rng = categories(1600, 4, 2)
    eta = 2.0 * (X.c0 ^ X.c1 ^ X.c2) + X.c3 - 1.5
    noisy, time, unit = eta + rng.logistic(size=len(X)), rng.exponential(np.exp(-eta)), np.arange(len(X)) // 8
    columns, settings = {
        "binary": ({"y": noisy > 0, "w": rng.uniform(1, 3, len(X))}, {"weight": "w"}),
        "ordinal": ({"y": np.digitize(noisy, [-1, 1])}, {"order": ["0", "1", "2"]}),
        "survival": ({"y": np.minimum(time, 2), "ended": time < 2}, {"event": "ended"}),
        "grouped": ({"y": noisy, "site": unit}, {"group": "site"}),
        "timed": ({"y": noisy, "week": unit}, {"time": "week"}),
    }[kind]
    frame = X.assign(c0=X.c0.map({0: "<b>low", 1: "$high$"}), **columns)
    usual = {"alpha": 0.05, "interactions": LIGHT["interactions"] | {"null_draws": 20}}
    result = run_stages(frame, target="y", **LIGHT | usual, **settings)
    assert [finding.features for finding in stage_of(result, "mixture").holding()] == [("c0", "c1", "c2")]
    if kind == "survival":
        assert "<b>low" not in render(result).html


def test_with_one_feature_the_stage_is_skipped():
    X, y = worked_example(300, 0)
    result = run_stages(X[["region"]].assign(y=y), target="y", **LIGHT)
    assert "only one feature" in stage_of(result, "mixture").skipped
