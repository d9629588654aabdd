import numpy as np
import pandas as pd
import pytest
from running import run_stages, stage_of
from scipy.special import expit

from holdsup.kernels.errors import InputError
from holdsup.kernels.portfolio import credit_portfolio

LIGHT = {
    "only": ["interactions"],
    "alpha": 0.1,
    "learners": [
        {"family": family, "params": {"n_estimators": 30}} for family in ("xgboost", "lightgbm", "forest")
    ],
}
FEW = {"null_draws": 20, "bootstraps": 3}


def verdicts(result):
    return {finding.features: finding for finding in stage_of(result, "interactions").findings}


def table(rows=900):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"dose <mg>": rng.standard_normal(rows), "arm": rng.choice(["A", "B"], rows)})
    frame["age, years"] = np.where(rng.random(rows) < 0.1, np.nan, rng.standard_normal(rows))
    return frame, 1.5 * frame["dose <mg>"] * np.where(frame["arm"] == "A", 1, -0.3), rng


def test_on_the_portfolio_the_real_pair_holds_and_the_decoy_is_explained_by_it():
    result = run_stages(credit_portfolio(), target="default", only=["interactions"], effort="quick")
    found = verdicts(result)
    real, decoy = found["age", "income"], found["age", "loan_amount"]
    assert len(found) == 28
    assert result.findings[0] == real
    assert (real.verdict, real.details["unanimous"]) == ("holds", True)
    assert 0 < real.interval[0] < real.effect < real.interval[1]
    assert real.details["term_auc"] > 0.6
    assert decoy.verdict == "unsupported"
    assert decoy.details["p_alone"] < 1e-4 < decoy.p_value
    assert "age × income explains it" in decoy.reason


@pytest.mark.parametrize("kind", ["continuous", "ordinal", "survival", "grouped", "timed"])
def test_a_planted_pair_holds_for_each_kind_of_study(kind):
    frame, eta, rng = table()
    noisy = eta + rng.logistic(size=len(eta))
    time = rng.exponential(np.exp(-eta))
    columns, settings = {
        "continuous": ({"y": 1e6 + 1e-2 * noisy}, {}),
        "ordinal": (
            {"y": np.array(["low", "mid", "high"])[np.digitize(noisy, [-1, 1])]},
            {"order": ["low", "mid", "high"]},
        ),
        "survival": ({"y": np.minimum(time, 2).round(2) + 0.01, "died": time < 2}, {"event": "died"}),
        "grouped": (
            {"y": noisy > 0, "site": np.arange(900) // 6, "w": expit(frame["dose <mg>"])},
            {"group": "site", "weight": "w"},
        ),
        "timed": ({"y": noisy, "day": np.arange(900) // 3}, {"time": "day"}),
    }[kind]
    found = verdicts(run_stages(frame.assign(**columns), target="y", interactions=FEW, **LIGHT, **settings))
    assert [pair for pair, finding in found.items() if finding.verdict == "holds"] == [("dose <mg>", "arm")]


def test_a_pair_that_no_learner_can_fit_holds_with_no_vote():
    frame, eta, rng = table()
    stumps = {"learners": [{"family": "xgboost", "params": {"max_depth": 1, "n_estimators": 5}}]}
    result = run_stages(
        frame.assign(y=eta + rng.normal(size=900)), target="y", interactions=FEW, **LIGHT | stumps
    )
    pair = verdicts(result)["dose <mg>", "arm"]
    assert (pair.verdict, pair.details["votes"]) == ("holds", 0)


def test_a_repeat_refits_nothing_and_a_changed_setting_only_what_depends_on_it():
    frame, eta, rng = table(500)
    frame["y"] = eta + rng.normal(size=500)
    first, again = (run_stages(frame, target="y", interactions=FEW, **LIGHT) for _ in range(2))
    assert again.run["tasks_computed"] == 0
    assert again.findings == first.findings
    more = run_stages(frame, target="y", interactions=FEW | {"bootstraps": 4}, **LIGHT)
    assert more.run["tasks_computed"] == 3
    frame.loc[:20, "y"] += 0.5
    assert run_stages(frame, target="y", interactions=FEW, **LIGHT).run["tasks_cached"] == 0


def test_a_supplied_surrogate_is_used_and_must_be_additive():
    frame, eta, rng = table(500)
    frame["y"] = eta + rng.normal(size=500)

    def null_means(depth):
        surrogate = depth and {"family": "xgboost", "params": {"max_depth": depth}}
        result = run_stages(frame, target="y", interactions=FEW | {"surrogate": surrogate}, **LIGHT)
        return stage_of(result, "interactions").tables["votes"].null_mean.tolist()

    assert null_means(1) != null_means(None)
    with pytest.raises(InputError, match="surrogate fits interactions"):
        null_means(3)


def test_too_few_null_draws_to_ever_win_are_refused():
    frame, eta, rng = table(500)
    with pytest.raises(InputError, match="no pair can win"):
        run_stages(
            frame.assign(y=eta + rng.normal(size=500)), target="y", interactions={"null_draws": 5}, **LIGHT
        )
