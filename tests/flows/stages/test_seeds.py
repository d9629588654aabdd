import json

import numpy as np
import pytest
from reports import texts_of
from running import run_stages, stage_of

from holdsup.kernels import InputError
from holdsup.kernels.portfolio import credit_portfolio
from holdsup.report import render

LIGHT = {"family": "xgboost", "params": {"n_estimators": 15, "max_depth": 3}}


def audit(frame=None, learner=LIGHT, **settings):
    frame = credit_portfolio(1200) if frame is None else frame
    usual = {"target": "default", "only": ["seeds"], "effort": "quick", "learners": [learner]}
    return run_stages(frame, **usual | settings)


@pytest.mark.parametrize(("limit", "verdict"), [(0.1, "holds"), (0.0001, "unsupported")])
def test_the_verdict_follows_the_limit_and_the_report_shows_both_errors(limit, verdict):
    result = audit(seeds={"sigma_max": limit})
    (finding,) = result.findings
    assert finding.verdict == verdict
    assert finding.effect == pytest.approx(stage_of(result, "seeds").tables["scores"].xgboost.std())
    assert 0.02 < json.loads(json.dumps(finding.details, allow_nan=False))["sampling_error"] < 0.08
    report = render(result)
    assert "sampling error" in report.html
    assert {"Scores", "By seed", "Q-Q", "Bootstrap SD"} <= texts_of(
        report.figures["seeds"]["diagnostics.svg"]
    )


def test_a_deterministic_learner_is_inconclusive():
    result = audit(learner={"family": "xgboost", "params": {"n_estimators": 5, "subsample": 1}})
    assert (result.findings[0].verdict, result.findings[0].details["deterministic"]) == ("inconclusive", True)
    assert "deterministic" in render(result).html


def test_a_black_box_that_a_rival_beats_was_a_lucky_winner():
    stump = {"family": "xgboost", "params": {"n_estimators": 1, "max_depth": 1}}
    result = audit(credit_portfolio(3000), stump, seeds={"rivals": [LIGHT], "n_seeds": 12})
    assert (result.findings[1].verdict, result.findings[1].details["luck"]) == ("unsupported", True)
    assert "xgboost_2 beats it" in render(result).html


@pytest.mark.parametrize(
    ("settings", "metric"),
    [
        ({"target": "income", "time": "day"}, "r2"),
        ({"target": "grade", "order": ["0", "1", "2"], "group": "day"}, "rps"),
        ({"target": "tenure", "event": "default", "weight": "age"}, "c_index"),
    ],
)
def test_every_kind_of_target_is_scored_by_its_own_metric(settings, metric):
    loans = credit_portfolio(800).assign(day=np.arange(800) // 4, grade=np.arange(800) % 3)
    (finding,) = audit(loans.assign(tenure=loans.tenure + 1), seeds={"n_seeds": 4}, **settings).findings
    assert finding.details["metric"] == metric
    assert min(finding.effect, finding.details["sampling_error"]) > 0


def test_a_misspelt_rival_is_refused():
    with pytest.raises(InputError, match="lightgbm"):
        audit(seeds={"rivals": [{"family": "lightgmb"}]})


@pytest.mark.parametrize(("n_seeds", "fitted", "alpha"), [(None, 30, 0.01), (32, 32, 0.05)])
def test_a_clear_grade_takes_thirty_seeds_unless_a_number_is_given(n_seeds, fitted, alpha):
    (finding,) = audit(effort="standard", seeds={"sigma_max": 0.1, "n_seeds": n_seeds}).findings
    assert (finding.verdict, finding.details["n_seeds"]) == ("holds", fitted)
    assert finding.details["alpha"] == pytest.approx(alpha)
