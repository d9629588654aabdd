from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from reports import audit

from holdsup.kernels.findings import Finding, ModelScore, StageResult
from holdsup.kernels.readable.comparison import Recovery
from holdsup.report import summary
from holdsup.report.sections.models import _headline, _scores

SETTINGS = {"scored_by": "holdout", "scored_rows": 900}


def score(name, lead):
    details = {"calibration_slope": 1.0, "calibration_slope_interval": (0.9, 1.1)}
    for other in ("linear", "boosted"):
        details |= {f"minus_{other}": lead, f"minus_{other}_interval": (lead / 2, 2 * lead)}
    return ModelScore(name, "auc", 0.7 + lead, (0.6, 0.9), details)


def test_variants_that_equal_the_linear_or_the_saved_model_are_left_out():
    leads = {"linear": 0, "additive": 0, "recommended": 0.05, "boosted": 0.1, "nonlinear": 0.05, "all": 0.1}
    stage = StageResult("models", settings=SETTINGS, models=[score(*own) for own in leads.items()])
    assert _scores(stage, audit().data)[0].frame.model.tolist() == ["linear", "readable", "boosted", "all"]


@pytest.mark.parametrize(("interval", "quoted"), [((0.4, 0.8), True), ((-0.57, 2.63), False)])
def test_the_recovered_share_is_quoted_only_if_its_interval_says_something(interval, quoted):
    plots = {"recovery": Recovery(0.02, 0.58, interval)}
    stage = StageResult("models", metrics={"terms": 3, "pairs": 0}, settings=SETTINGS, plots=plots)
    assert ("58%" in _headline(stage)) == quoted


def test_a_contrast_has_one_number_throughout():
    rows = [("age", "pay = 1"), ("age", "pay = 2"), ("arm", ""), ("dose", ""), ("term", "")]
    ratios = pd.DataFrame(rows, columns=["feature", "where"]).assign(value="60", against="30")
    ratios[["difference", "low", "high"]] = np.log([2, 1, 4])
    contrast = {"feature": "age", "partner": "pay", "low": "30", "high": "60", "at": ["1", "3"]}
    pair = Finding("interaction", ("age", "pay"), "holds", "", details={"contrast": contrast})
    curve = Finding("nonlinearity", ("dose",), "holds", "")
    models = StageResult("models", [pair, curve], {"ratios": ratios})
    result = audit(models, StageResult("modifiers", plots={"treatment": "arm"}))
    assert summary.without_repeats(models, result).tables["ratios"].index.tolist() == [1, 3, 4]
    assert summary.drivers(result)["odds ratio"].tolist() == [
        *(f"{kind}: see below" for kind in ("interaction", "treatment", "curve")),
        "2.00 (1.00 to 4.00) for 60 against 30",
    ]
    assert "60 against 30 has an odds ratio of 2.00 (1.00 to 4.00)" in summary.words(
        summary.by_standing(result)["holds"][1], result
    )


def test_a_new_kinds_own_metric_keeps_its_name():
    models = [replace(score(name, 0.1), metric="pinball_loss") for name in summary.MODELS]
    stage = StageResult("models", settings=SETTINGS, models=models)
    assert "pinball loss" in _scores(stage, audit().data)[0].frame
    assert "pinball loss" in summary.scores(audit(stage))


def test_a_curve_is_given_a_size_beside_a_partner_and_without_a_model():
    curve = Finding("nonlinearity", ("age",), "holds", "It bends.", np.log(1.5))
    ratios = pd.DataFrame({"where": ["pay = 2", "pay = 3"]}).assign(feature="age", value="60", against="30")
    ratios[["difference", "low", "high"]] = np.log([[2, 1, 4], [3, 1, 9]])
    for tables, words in [
        ({"ratios": ratios}, "at pay = 2, 60 against 30 has an odds ratio of 2.00 (1.00 to 4.00)."),
        ({}, "misses the odds by a factor of 1.50."),
    ]:
        result = audit(StageResult("models", [curve], tables))
        assert summary.words(summary.by_standing(result)["holds"][0], result).endswith(words)
