import numpy as np
import pandas as pd
import pytest
from running import run_stages, stage_of

from holdsup.kernels import InputError
from holdsup.report.blocks import Table
from holdsup.report.sections.models import section
from holdsup.tasks.model_folder import load_model

SETTINGS = {"target": "y", "only": ["models"], "effort": "quick", "learners": [{"family": "lightgbm"}]}
SETTINGS |= {"keep": ["opened"]}


def table(rows=500, features=2):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, features))).add_prefix("x")
    frame["opened"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), unit="D")
    return frame.assign(y=(1.5 * frame.x0 + rng.logistic(size=rows) > 1).astype(int))


def test_the_card_is_saved_scored_and_shown_with_the_studys_settings(tmp_path):
    frame = table()
    scoring = {"points": 500, "odds": 10, "cuts": {"opened": ["2022-01-01"]}, "reasons": {"x0": "Too high"}}
    result = run_stages(frame, **SETTINGS, scorecard=True, monotone={"x0": "up"}, scoring=scoring)
    stage = stage_of(result, "models")
    (tmp_path / "model.json").write_bytes(stage.files["model/model.json"])
    outputs = load_model(tmp_path).predict(frame.sort_values("x0"), reasons=1, contributions=True)
    np.testing.assert_allclose(1 / outputs.probability - 1, 10 * 2 ** ((outputs.points - 500) / 20))
    assert outputs.contribution_x0.is_monotonic_decreasing
    assert outputs.reason_1.iloc[-1] == "Too high"

    classes = stage.tables["scorecard"]
    assert classes.query("feature == 'opened'")["class"].tolist() == [
        "under 2022-01-01",
        "2022-01-01 and over",
    ]
    assert set(classes.groupby("feature").rows.sum()) == {len(frame)}
    assert {"recommended", "smooth", "unconstrained"} <= {score.name for score in stage.models}
    shown = [block for block in section(stage, result.data).blocks if isinstance(block, Table)]
    assert sum(len(block.frame) for block in shown if "WOE" in block.frame) == len(classes)


def test_the_scores_of_a_card_of_noise_are_those_of_chance():
    frame = table(400, 6).drop(columns="x0")
    stage = stage_of(run_stages(frame, **SETTINGS, scorecard=True), "models")
    assert next(score for score in stage.models if score.name == "recommended").score < 0.58


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"scoring": {"reasons": {"X00": "Too high"}}}, "no feature 'X00'"),
        ({"scorecard": True, "scoring": {"cuts": {"opened": [5]}}}, "must be dates"),
        ({"scorecard": True, "target": "x0"}, "two values"),
    ],
)
def test_settings_that_do_not_fit_the_table_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        run_stages(table(), **SETTINGS | settings)
