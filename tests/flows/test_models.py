import json
from dataclasses import replace
from itertools import combinations

import lightgbm
import numpy as np
import pandas as pd
import pytest
from readable import KINDS, outcome, table
from sklearn.metrics import roc_auc_score

from holdsup.flows.context import Context
from holdsup.flows.prepare import prepare
from holdsup.flows.protocol import checked_plan
from holdsup.flows.stages import models
from holdsup.flows.study import Study
from holdsup.kernels import InputError
from holdsup.kernels.findings import AuditResult, Finding, StageResult
from holdsup.kernels.readable.cross_validation import recommended, scoring_splits
from holdsup.kernels.readable.fitting import Limits
from holdsup.kernels.readable.model import ReadableModel
from holdsup.kernels.readable.plan import Advice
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


def run(prepared, findings=None):
    """With `findings`, as if the earlier stages had run and found those."""
    earlier = (
        {} if findings is None else {"interactions": StageResult(""), "recommend": StageResult("", findings)}
    )
    return models.run(Context(prepared.study, put(prepared.sample), prepared.summary, earlier))


def scores(result):
    return {model.name: model for model in result.models}


def page_of(result, prepared):
    return render(AuditResult(prepared.study.model_dump(), prepared.summary, [result])).html


def forms(result):
    return dict(zip(result.tables["terms"].term, result.tables["terms"].form, strict=True))


def headline(result, prepared):
    with house_style():
        return section(result, prepared.summary).headline


@pytest.mark.parametrize("kind", KINDS)
def test_the_findings_become_a_saved_model_that_scores_as_reported_and_recovers_the_gain(kind):
    prepared = prepared_for(frame_of(kind), cyclical={"hour": 24}, **SETTINGS.get(kind, {}))
    result = run(prepared, FOUND)
    score = scores(result)
    names = ["linear", "additive", "baseline", "exclusion", "nonlinear", "interaction", "all", "recommended"]
    assert list(score)[:8] == names
    assert score["nonlinear"].details["coefficients"] > score["baseline"].details["coefficients"]
    assert forms(result).keys() == {"age", "dose", "town", "hour", "dose × town"}
    assert result.metrics["recovered"] > 0.85
    assert (result.settings["scored_by"], result.settings["scored_rows"]) == ("cross-validation", 1200)
    low, high = score["recommended"].details["calibration_slope_interval"]
    assert 0.6 < low < 1 < high < 1.4

    saved, (new, eta) = ReadableModel.from_json(result.files["model/model.json"]), table(5000, 1)
    on_new_rows = saved.link.scorer(outcome(kind, eta, 1), saved.forecast(saved.encoded(new), 5000))(
        np.ones(5000)
    )
    own = score["recommended"]
    assert on_new_rows == pytest.approx(own.score, abs=np.ptp(own.interval))
    assert getattr(saved.link, "horizon", 0.5) == 0.5
    assert ("proportional_odds" in result.tables) == ("one-vs-next" in score) == (kind == "ordinal")
    assert "gain over the linear one, with 5 terms, including 1 pair" in page_of(result, prepared)


def test_on_pure_noise_every_reported_score_is_chance_whatever_was_found_on_all_the_rows():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(300, 30))).add_prefix("x"), rng.integers(0, 2, 300)
    # The features and pairs that suit these very rows best, as a false verdict would have them.
    weakest = X.corrwith(pd.Series(y)).abs().nsmallest(24).index
    products = {(a, b): abs(np.corrcoef(X[a] * X[b], y)[0, 1]) for a, b in combinations(X, 2)}
    findings = [Finding("exclusion", (name,), "holds", "") for name in weakest]
    findings += [
        Finding("interaction", pair, "holds", "") for pair in sorted(products, key=products.get)[-8:]
    ]
    result = run(prepared_for(X.assign(y=y)), findings)
    saved = ReadableModel.from_json(result.files["model/model.json"])
    assert roc_auc_score(y, saved.predict(X).probability) > 0.7
    assert [model.score for model in result.models] == pytest.approx([0.5] * 9, abs=0.09)


def test_the_outcomes_of_the_scored_rows_change_the_saved_model_and_none_of_their_forecasts():
    prepared = prepared_for(frame_of("binary", 500).assign(day=np.arange(500)), time="day", drop=["hour"])
    sample = prepared.sample
    y = np.where(sample.time >= prepared.holdout.time.min(), 1 - sample.target.y, sample.target.y)
    flipped = replace(prepared, sample=sample.with_target(replace(sample.target, y=y)))
    first, second = run(prepared, []), run(flipped, [])
    assert first.settings["scored_by"] == "latest rows"
    assert first.files != second.files
    assert [1 - model.score for model in first.models] == pytest.approx(
        [model.score for model in second.models]
    )


def test_in_a_large_table_the_verdicts_reach_the_variants_and_not_the_readable_models_score(monkeypatch):
    monkeypatch.setattr(models, "_SETTLED_ROWS", 0)
    prepared = prepared_for(frame_of("continuous", 400), drop=["hour"])
    advised, plain = run(prepared, FOUND), run(prepared, [])
    assert scores(advised)["nonlinear"].score > scores(plain)["nonlinear"].score
    assert scores(advised)["recommended"].score == scores(plain)["recommended"].score
    assert any("verdicts from all the rows" in note for note in advised.notes)


def test_a_large_table_is_scored_on_one_holdout_unless_folds_are_asked_for():
    sample = prepared_for(frame_of("continuous", 4400)).sample
    assert [len(split.test) for split in scoring_splits(sample, 5, 0, asked=False)[1]] == [1100]
    assert [len(split.test) for split in scoring_splits(sample, 5, 0, asked=True)[1]] == [880] * 5


def test_a_constraint_holds_in_the_saved_model_and_the_report_gives_its_cost():
    frame = frame_of("continuous", 600)
    prepared = prepared_for(frame, monotone={"age": "up"})
    result = run(prepared)
    saved = ReadableModel.from_json(result.files["model/model.json"])
    assert (np.diff(saved.predict(frame.loc[[0] * 60].assign(age=range(20, 80))).prediction) >= 0).all()
    assert scores(result)["recommended"].details["minus_unconstrained_interval"][1] < 0
    assert "The monotone constraints change the R² by −0." in page_of(result, prepared)
    with pytest.raises(InputError, match="'town' cannot be monotone"):
        checked_plan(prepared_for(frame, monotone={"town": "up"}, only=["models"]))


@pytest.mark.parametrize(
    "settings", [{"exposure": "years"}, {"event": "ended", "positive": "1", "censored": ["0"]}]
)
def test_an_exposure_and_a_competing_event_reach_every_model(settings):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 2)), columns=["a", "b"])
    years, waits = rng.uniform(0.2, 4, 500), rng.exponential(np.exp(-X.assign(c=0).to_numpy()))
    counts = X.assign(years=years, y=rng.poisson(years * np.exp(X.a)))
    times = X.assign(y=waits.min(axis=1), ended=(waits.argmin(axis=1) + 1) % 3)
    prepared = prepared_for(counts if "exposure" in settings else times, **settings)
    result = run(prepared)
    for model in result.models:
        assert model.details["mean_predicted"] == pytest.approx(model.details["mean_observed"], rel=0.15)
    assert result.tables["ratios"].set_index("feature").difference["a"] == pytest.approx(1.35, abs=0.3)
    assert "ratio (95% interval)" in page_of(result, prepared)


def test_a_rare_level_is_named_nowhere():
    frame = frame_of("continuous", 400)
    frame.loc[:3, ["town", "y"]] = "Tinyham", 9.0
    prepared = prepared_for(frame, keep=["town"], link="identity")
    result = run(prepared)
    written = [*(own.to_csv() for own in result.tables.values()), result.files["model/model.json"].decode()]
    assert "Cork" in written[-1]
    assert not any("Tinyham" in text for text in (*written, page_of(result, prepared)))


def test_on_a_straight_line_the_headline_says_that_there_is_no_gain_to_recover():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)), columns=["a", "b"])
    prepared = prepared_for(X.assign(y=outcome("continuous", (X.a - X.b).to_numpy()).y))
    result = run(prepared)
    assert "recovered" not in result.metrics
    assert headline(result, prepared).startswith("There is no gain to recover")


def test_a_kept_column_stays_and_an_excluded_partner_follows_the_hierarchy():
    findings = [*FOUND, Finding("exclusion", ("town",), "holds", "")]
    frame = frame_of("continuous", 300)
    assert {"visits", "town", "dose × town"} <= forms(
        run(prepared_for(frame, keep=["visits"]), findings)
    ).keys()
    dropped = run(prepared_for(frame, {"hierarchy": "drop", "curve": "square"}), findings)
    assert {"age", "dose"} <= forms(dropped).keys() <= {"age", "dose", "hour"}
    assert dropped.tables["terms"].set_index("term").degrees_of_freedom["age"] <= 2
    assert "dose × town was dropped with its excluded partner." in dropped.notes


def test_with_every_feature_excluded_the_model_is_a_constant():
    frame = frame_of("binary", 300)
    prepared = prepared_for(frame)
    result = run(prepared, [Finding("exclusion", (name,), "holds", "") for name in prepared.sample.names])
    chance = ReadableModel.from_json(result.files["model/model.json"]).predict(frame).probability
    np.testing.assert_allclose(chance, prepared.sample.target.y.mean(), atol=1e-3)
    assert "0 terms" in headline(result, prepared)


def test_a_supplied_model_that_has_seen_the_scored_rows_is_refitted(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=list("abc"))
    y = np.random.default_rng(1).integers(0, 2, 400)
    seen = lightgbm.LGBMClassifier(n_estimators=60, min_child_samples=2, verbosity=-1, n_jobs=1).fit(X, y)
    assert seen.score(X, y) > 0.99
    seen.booster_.save_model(tmp_path / "seen.txt")
    result = run(prepared_for(X.assign(y=y), model=str(tmp_path / "seen.txt")))
    assert next(model.score for model in result.models if model.name == "supplied") < 0.7


def test_a_chosen_decomposition_is_saved_and_reported_with_the_failure_of_proportional_odds():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1200, 2)), columns=["a", "<b>"])
    reaches = 1.5 * X + rng.logistic(size=(1200, 2)) > [-1, 0]
    frame = X.assign(y=reaches.a * (1 + reaches["<b>"]))
    prepared = prepared_for(frame, {"base_classifiers": ["logistic"]}, order=["0", "1", "2"])
    result = run(prepared)
    score = {model.name: model.score for model in result.models}
    assert json.loads(result.files["model/model.json"])["link"]["decomposition"] == result.settings["form"]
    assert max(score["recommended"], score["continuation-ratio (logistic)"]) < score["cumulative link"]
    page = render(AuditResult(prepared.study.model_dump(), prepared.summary, [result])).html
    assert "Proportional odds fail for a and &lt;b&gt;" in page


def test_time_order_groups_and_weights_reach_the_scores_and_a_horizon_is_chosen():
    frame = frame_of("survival", 600).assign(day=np.arange(600) // 3, w=np.resize([1.0, 4.0], 600))
    prepared = prepared_for(frame, event="event", time="day", group="day", weight="w")
    result, test = run(prepared), prepared.holdout
    earlier = recommended(prepared.train, Limits(), Advice(), None).models["recommended"]
    eta, score = (
        earlier.predict(test.frame()).log_hazard_ratio.to_numpy(),
        scores(result)["recommended"].score,
    )
    assert score == pytest.approx(test.target.score(eta, test.weights))
    assert score != pytest.approx(test.target.score(eta, np.ones(len(test))))
    assert result.settings["horizon"] == pytest.approx(frame.y.median(), rel=0.15)
    assert any("--horizon sets it" in note for note in result.notes)
