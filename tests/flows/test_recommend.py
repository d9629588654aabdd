import numpy as np
import pandas as pd
import pytest
from running import run_stages, stage_of

from holdsup.kernels.errors import InputError
from holdsup.report import render

LIGHT = {
    "only": ["recommend"],
    "learners": [{"family": "xgboost", "params": {"n_estimators": 40}}],
    "interactions": {"null_draws": 20, "bootstraps": 2, "leading_pairs": 1},
}
BENT = "<b>$dose$"


def table(rows=1600):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((rows, 4)), columns=[BENT, "age", "bmi", "noise"])
    frame = frame.assign(arm=rng.integers(0, 2, rows), site=rng.choice(list("abc"), rows))
    eta = 0.7 * frame[BENT] ** 2 + frame.age + frame.age * frame.bmi + (frame.site == "a")
    return frame.assign(y=eta + rng.standard_normal(rows), bmi=frame.bmi.mask(rng.random(rows) < 0.05))


@pytest.fixture(scope="module")
def audit():
    return run_stages(table(), target="y", keep=["arm"], **LIGHT)


def test_the_stage_confirms_the_curve_and_the_exclusion_and_leaves_pairs_to_interactions(audit):
    result = stage_of(audit, "recommend")
    assert {(f.kind, *f.features) for f in result.holding()} == {
        ("nonlinearity", BENT),
        ("exclusion", "noise"),
    }
    pairs = result.tables["pair_candidates"]
    assert pairs.pair[pairs.verdict == "holds"].tolist() == ["age||bmi"]
    assert "interaction" not in {finding.kind for finding in result.findings}
    assert set(result.tables["attribution_patterns"].subcohort) == {"low", "high"}


def test_the_section_shows_names_as_text(audit):
    report = render(audit)
    assert "noise can be dropped" in report.html
    assert "&lt;b&gt;$dose$" in report.html
    assert BENT not in report.html
    assert {"curve_1.svg", "exclusions.svg"} <= report.figures["recommend"].keys()


def test_a_survival_audit_in_time_order_checks_hazards_and_takes_a_subcohort_column():
    frame = table(900)
    frame = frame.assign(y=np.exp(-frame.y / 2), event=frame.index % 4 > 0, day=frame.index // 10)
    audit = run_stages(frame, target="y", event="event", time="day", recommend={"subcohort": "arm"}, **LIGHT)
    result = stage_of(audit, "recommend")
    assert set(result.tables["proportionality"].feature) == set(audit.data.features)
    assert (
        result.tables["attribution_patterns"].query("variable == 'arm'").pattern.tolist() == ["constant"] * 2
    )
    assert not any(f.details["screened"] for f in result.findings if f.features == ("arm",))
    assert "roportional hazards" in render(audit).html


def test_one_feature_is_enough():
    result = stage_of(run_stages(table(400)[[BENT, "y"]], target="y", **LIGHT), "recommend")
    assert [f.kind for f in result.holding()] == ["nonlinearity"]


@pytest.mark.parametrize("settings", [{"subcohort": "agee"}, {"cutpoints": {"agee": 1}}])
def test_a_misspelt_feature_is_refused_before_any_work(settings):
    with pytest.raises(InputError, match="Did you mean 'age'"):
        run_stages(table(400), target="y", recommend=settings, **LIGHT)
