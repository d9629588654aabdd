import re

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from reports import AWKWARD
from running import run_stages, stage_of
from scipy.special import expit

from holdsup.cli.terminal import show_verdicts
from holdsup.flows.stages import plan
from holdsup.flows.study import Study
from holdsup.kernels.errors import InputError
from holdsup.report import render


@pytest.fixture
def trial():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "arm": rng.choice(["drug", "placebo"], 1200),
            "age": rng.normal(60, 10, 1200),
            "site": rng.permutation(["north"] * 600 + ["south"] * 597 + ["Vaduz"] * 3),
            "flat": 1,
        }
    )
    eta = (frame.arm == "drug") * 0.15 * (frame.age - 60)
    return frame.assign(y=1 * (rng.random(1200) < expit(eta)))


def run(frame, **settings):
    return run_stages(frame, **{"target": "y", "treatment": "arm", "only": ["modifiers"]} | settings)


def test_a_planted_modifier_reaches_the_tables_the_report_and_the_terminal(trial, capsys):
    result = run(trial)
    stage = stage_of(result, "modifiers")
    assert [(f.kind, f.features, f.verdict) for f in stage.findings] == [
        ("modifier", ("arm", "age"), "holds"),
        ("modifier", ("arm", "site"), "unsupported"),
    ]
    young, _, old = stage.tables["subgroups"].query("modifier == 'age'").itertuples()
    assert young.odds_ratio_high < 1 < old.odds_ratio_low
    assert young.difference_high < 0 < old.difference_low
    assert stage.metrics["contrast_1.odds_ratio"] == stage.tables["overall"].odds_ratio[0]
    report = render(result)
    assert set(report.figures["modifiers"]) == {"forest_1.svg", "curve_1.svg"}
    assert "1 fact holds." in report.html
    assert re.search(r"has an odds ratio of [^<]* where age ≤ [^<]* where age &gt;", report.html)
    assert "Vaduz" not in report.html + "".join(table.to_csv() for table in stage.tables.values())
    show_verdicts(result)
    assert "drug against placebo has an odds ratio of" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("settings", [{"order": ["0", "1", "2"]}, {"event": "ended"}, {}], ids=str)
def test_each_kind_of_target_is_drawn_with_awkward_names_and_dates(trial, settings):
    rng = np.random.default_rng(1)
    frame = trial.assign(
        y=rng.integers(3, size=1200) if "order" in settings else rng.exponential(size=1200),
        ended=rng.integers(2, size=1200),
        arm=rng.choice(AWKWARD[:3], 1200),
        age=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=1200), "D"),
    )
    report = render(run(frame, modifiers=["age", "site"], **settings))
    assert set(report.figures["modifiers"]) == {"forest_1.svg", "forest_2.svg", "curve_1.svg"}
    assert AWKWARD[0] not in report.html


def test_a_treatment_alone_has_an_overall_effect_and_no_finding(trial):
    result = run(trial[["arm", "y"]])
    assert (result.findings, list(stage_of(result, "modifiers").tables)) == ([], ["overall"])
    assert "drug against placebo" in render(result).html


def test_the_stage_runs_by_default_only_with_a_treatment():
    assert "modifiers" not in plan(Study(target="y"))
    assert "modifiers" in plan(Study(target="y", treatment="arm"))
    with pytest.raises(ValidationError, match="Name it with --treatment"):
        Study(target="y", modifiers=["age"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"treatment": None}, "needs a treatment"),
        ({"modifiers": ["arm"]}, "'arm' is the treatment"),
        ({"treatment": "flat"}, "'flat' is in --treatment, but was set aside"),
        ({"modifiers": ["flat"]}, "'flat' is in --modifiers, but was set aside"),
    ],
)
def test_bad_questions_are_refused_before_anything_runs(trial, settings, message):
    with pytest.raises(InputError, match=message):
        run(trial, **settings)
