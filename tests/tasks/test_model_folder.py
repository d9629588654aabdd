from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from readable import KINDS

from holdsup.kernels import InputError
from holdsup.kernels.findings import AuditResult, DataSummary, StageResult
from holdsup.tasks.model_folder import load_model, model_files
from holdsup.tasks.outputs.formats import audit_files
from holdsup.tasks.tables.recipe import Recipe
from holdsup.tasks.tracking.mlflow_runs import AUDIT, Tracker

SAVED = Path(__file__).parents[1] / "fixtures" / "format1"


@pytest.fixture
def rows():
    return pd.read_csv(SAVED / "rows.csv")


@pytest.mark.parametrize("name", [*KINDS, "decomposed"])
def test_a_model_saved_in_format_1_opens_and_predicts_as_it_did(name, rows):
    expected = pd.read_csv(SAVED / f"{name}.csv")
    pd.testing.assert_frame_equal(
        load_model(SAVED / f"{name}.json").predict(rows).drop(columns="flags"),
        expected,
        check_dtype=False,
        rtol=1e-9,
    )


def test_a_row_scores_the_same_alone_and_in_any_order_of_columns_or_spelling_of_levels(rows):
    model = load_model(SAVED / "binary.json")
    expected = model.predict(rows)
    untidy = rows.iloc[::-1, ::-1].assign(town=" " + rows.town.str.upper(), other=1)
    pd.testing.assert_frame_equal(model.predict(untidy).sort_index().iloc[:, :2], expected.iloc[:, :2])
    pd.testing.assert_frame_equal(pd.concat([model.predict(rows.iloc[[at]]) for at in rows.index]), expected)
    assert list(model.predict(rows.iloc[:0])) == list(expected)
    with pytest.raises(InputError, match="no column 'hour'"):
        model.predict(rows.drop(columns="hour"))


def test_the_logged_folder_is_an_mlflow_model_with_a_signature_and_no_pickle(rows, monkeypatch):
    import mlflow

    saved = load_model(SAVED / "binary.json")
    saved = replace(saved, wording={"town": "Where they live"})
    files = model_files(saved.model, Recipe(), saved.wording)
    summary = DataSummary(8, "", "y", "binary", "", [], [], 0, 2)
    result = AuditResult(
        {}, summary, [StageResult("models", files=files)], {"tasks_computed": 0, "tasks_cached": 0}
    )
    tracker = Tracker("saved models")
    with tracker.run(AUDIT, "none"):
        tracker.log_audit(result, audit_files(result), {})
    assert tracker.failure is None
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracker.uri)
    logged = mlflow.pyfunc.load_model(f"runs:/{tracker.runs[AUDIT]}/model")

    assert logged.metadata.signature.inputs.input_names() == list(rows)
    assert logged.metadata.signature.outputs.input_names() == ["probability", "log_odds", "flags"]
    assert logged.metadata.saved_input_example_info is None
    assert all(content.decode().isascii() for content in files.values())
    expected = pd.read_csv(SAVED / "binary.csv")
    typed = rows.astype({"town": "category", "opened": "datetime64[s]", "age": "Int64"})
    for given in (rows.iloc[:, ::-1], typed):
        scored = logged.predict(given)
        np.testing.assert_allclose(scored[list(expected)], expected)
        assert scored["flags"][1] == "town: new or rare level 'Elgin'"
    explained = logged.predict(rows, params={"reasons": 2, "contributions": True})
    assert explained.equals(saved.predict(rows, reasons=2, contributions=True))
    assert "Where they live" in explained.filter(like="reason_").to_numpy()
    with pytest.raises(mlflow.MlflowException, match=r"missing inputs \['dose'\]"):
        logged.predict(rows.drop(columns="dose"))
