import json
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
from readable import KINDS, outcome, table

from holdsup.flows.context import Context
from holdsup.flows.prepare import prepare
from holdsup.flows.stages import models
from holdsup.flows.study import Study
from holdsup.kernels.findings import AuditResult, Finding, StageResult
from holdsup.kernels.readable.model import ReadableModel
from holdsup.report import render
from holdsup.report.figures import house_style
from holdsup.report.sections.models import section
from holdsup.tasks.cache.store import put

LIGHT = {"effort": "quick", "learners": [{"family": "lightgbm", "params": {"num_iterations": 20}}]}
SETTINGS = {"ordinal": {"order": ["low", "middle", "high"]}, "survival": {"event": "event", "horizon": 0.5}}
FOUND = [
    Finding("nonlinearity", ("age",), "holds", ""),
    Finding("nonlinearity", ("dose",), "unsupported", ""),
    Finding("exclusion", ("visits",), "holds", ""),
    Finding("interaction", ("dose", "town"), "holds", ""),
    Finding("cyclical_bins", ("hour",), "holds", "", details={"period": 24, "split_points": [6, 22]}),
]


def frame_of(kind, rows=1200):
    frame, eta = table(rows)
    target = outcome(kind, eta)
    frame = frame.drop(columns="opened")
    frame["y"] = np.array(target.labels)[target.y.astype(int)] if hasattr(target, "labels") else target.y
    return frame.assign(event=target.event) if kind == "survival" else frame


def prepared_for(frame, options=None, **settings):
    options = {"bootstraps": 100} | (options or {})
    return prepare(frame, Study(target="y", models=options, **LIGHT | settings))


def run(prepared, findings=FOUND):
    earlier = {name: StageResult(name) for name in ("interactions", "recommend")}
    earlier["recommend"].findings = list(findings)
    handles = put(prepared.train), put(prepared.holdout)
    return models.run(Context(prepared.study, *handles, prepared.summary, earlier))


def forms(result):
    return dict(zip(result.tables["terms"].term, result.tables["terms"].form, strict=True))


def headline(result, prepared):
    with house_style():
        return section(result, prepared.summary).headline


@pytest.mark.parametrize("kind", KINDS)
def test_the_findings_become_a_saved_model_that_scores_as_reported_and_recovers_the_gain(kind):
    prepared = prepared_for(frame_of(kind), cyclical={"hour": 24}, **SETTINGS.get(kind, {}))
    result, test = run(prepared), prepared.holdout
    score = {model.name: model for model in result.models}
    names = ["linear", "additive", "baseline", "exclusion", "nonlinear", "interaction", "all", "recommended"]
    assert list(score)[:8] == names
    assert [score[name].details["terms"] for name in names[2:7]] == [5, 4, 5, 6, 5]
    assert forms(result) == {
        "age": "curve",
        "dose": "line",
        "town": "levels",
        "hour": "bins",
        "dose × town": "pair",
    }
    assert result.metrics["recovered"] > 0.85

    saved = ReadableModel.from_json(result.files["model/model.json"])
    forecast = saved.forecast(dict(zip(test.names, test.X.T, strict=True)), len(test))
    assert saved.link.scorer(test.target, forecast)(test.weights) == pytest.approx(score["recommended"].score)
    assert "visits" not in [feature.name for feature in saved.features]
    assert getattr(saved.link, "horizon", 0.5) == 0.5
    assert ("proportional_odds" in result.tables) == ("one-vs-next" in score) == (kind == "ordinal")
    page = render(AuditResult(prepared.study.model_dump(), prepared.summary, [result])).html
    assert "gain over the linear one, with 5 terms, including 1 pair" in page


def test_the_rows_kept_back_choose_nothing():
    prepared = prepared_for(frame_of("binary", 500))
    test = prepared.holdout
    flipped = replace(prepared, holdout=test.with_target(replace(test.target, y=1 - test.target.y)))
    first, second = run(prepared, FOUND[3:4]), run(flipped, FOUND[3:4])
    assert first.files == second.files
    assert [1 - model.score for model in first.models] == pytest.approx(
        [model.score for model in second.models]
    )


def test_on_a_straight_line_the_headline_says_that_there_is_no_gain_to_recover():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)), columns=["a", "b"])
    prepared = prepared_for(X.assign(y=outcome("continuous", (X.a - X.b).to_numpy()).y))
    result = run(prepared, [])
    assert "recovered" not in result.metrics
    assert headline(result, prepared).startswith("There is no gain to recover")


def test_a_kept_column_stays_and_an_excluded_partner_follows_the_hierarchy():
    findings = [*FOUND, Finding("exclusion", ("town",), "holds", "")]
    frame = frame_of("continuous", 300)
    assert {"visits", "town", "dose × town"} <= forms(
        run(prepared_for(frame, keep=["visits"]), findings)
    ).keys()
    dropped = run(prepared_for(frame, {"hierarchy": "drop", "curve": "square"}), findings)
    assert forms(dropped).keys() == {"age", "dose", "hour"}
    assert forms(dropped)["age"] == "square"
    assert "dose × town was dropped with its excluded partner." in dropped.notes


def test_with_every_feature_excluded_the_model_is_a_constant():
    frame = frame_of("binary", 300)
    prepared = prepared_for(frame)
    result = run(prepared, [Finding("exclusion", (name,), "holds", "") for name in prepared.train.names])
    chance = ReadableModel.from_json(result.files["model/model.json"]).predict(frame).probability
    np.testing.assert_allclose(chance, prepared.train.target.y.mean(), atol=1e-3)
    assert "0 terms" in headline(result, prepared)


def test_a_region_and_an_ambiguous_pair_enter_when_they_help_and_the_report_says_so():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1200, 4)), columns=list("abcd")).assign(
        town=rng.choice(["u", "v"], 1200)
    )
    prepared = prepared_for(
        X.assign(y=outcome("continuous", (2 * X.a * (X.town == "v") + X.b * X.c).to_numpy()).y)
    )
    rules = [
        [{"feature": "town", "low": None, "high": None, "levels": [town], "missing": False}] for town in "uv"
    ]
    result = run(
        prepared,
        [
            Finding("region", ("a", "town"), "holds", "", details={"rules": rules}),
            *(
                Finding("interaction", ("b", name), "inconclusive", "", details={"status": "ambiguous"})
                for name in "cd"
            ),
        ],
    )
    assert forms(result).keys() - set(X) == {"a, by town", "b × c"}
    page = render(AuditResult(prepared.study.model_dump(), prepared.summary, [result])).html
    assert "The model uses b × c" in page
    assert "town = v" in page


def test_a_supplied_model_that_has_seen_the_rows_kept_back_is_refitted(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=list("abc"))
    y = np.random.default_rng(1).integers(0, 2, 400)
    seen = lightgbm.LGBMClassifier(n_estimators=60, min_child_samples=2, verbosity=-1, n_jobs=1).fit(X, y)
    assert seen.score(X, y) > 0.99
    seen.booster_.save_model(tmp_path / "seen.txt")
    result = run(prepared_for(X.assign(y=y), model=str(tmp_path / "seen.txt")), [])
    assert next(model.score for model in result.models if model.name == "supplied") < 0.7


def test_a_chosen_decomposition_is_saved_and_reported_with_the_failure_of_proportional_odds():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1200, 2)), columns=["a", "<b>"])
    reaches = 1.5 * X + rng.logistic(size=(1200, 2)) > [-1, 0]
    frame = X.assign(y=reaches.a * (1 + reaches["<b>"]))
    prepared = prepared_for(frame, {"base_classifiers": ["logistic"]}, order=["0", "1", "2"])
    result = run(prepared, [])
    score = {model.name: model.score for model in result.models}
    assert json.loads(result.files["model/model.json"])["link"]["decomposition"] == result.settings["form"]
    assert max(score["recommended"], score["continuation-ratio (logistic)"]) < score["cumulative link"]
    page = render(AuditResult(prepared.study.model_dump(), prepared.summary, [result])).html
    assert "Proportional odds fail for a and &lt;b&gt;" in page


def test_time_order_groups_and_weights_reach_the_scores_and_a_horizon_is_chosen():
    frame = frame_of("survival", 600).assign(day=np.arange(600) // 3, w=np.resize([1.0, 4.0], 600))
    prepared = prepared_for(frame, event="event", time="day", group="day", weight="w")
    result, test = run(prepared), prepared.holdout
    eta = (
        ReadableModel.from_json(result.files["model/model.json"])
        .predict(test.frame())
        .log_hazard_ratio.to_numpy()
    )
    score = next(model.score for model in result.models if model.name == "recommended")
    assert score == pytest.approx(test.target.score(eta, test.weights))
    assert score != pytest.approx(test.target.score(eta, np.ones(len(test))))
    assert result.settings["horizon"] == pytest.approx(frame.y.median(), rel=0.15)
    assert any("--horizon sets it" in note for note in result.notes)
