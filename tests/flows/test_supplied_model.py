"""What is explained is the user's model: each case compares it with the library's own predictions."""

import json

import catboost
import lightgbm
import numpy as np
import pandas as pd
import polars
import pytest
import xgboost
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, logit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from supplying import explained

from holdsup.flows import audit
from holdsup.flows.learners import black_box_notes, learners_of, own_learner
from holdsup.flows.study import Study
from holdsup.kernels.errors import InputError
from holdsup.kernels.learners.saved import supplied
from holdsup.kernels.sample import Sample
from holdsup.kernels.trees import Forest
from holdsup.tasks.saved_model import from_python, placeholder


def loans(rows=900):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=rows), "debt": rng.lognormal(size=rows)})
    X["late"] = rng.poisson(0.8, rows)
    X["job"] = rng.choice(["clerk", "self employed", "nurse", None], rows)
    X["term"], X["owner"] = rng.choice([12, 36, 60], rows), rng.random(rows) < 0.5
    X.loc[rng.random(rows) < 0.3, "debt"] = np.nan
    eta = X.a + 2.5 * X.debt.isna() + 0.7 * X.late + (X.job == "nurse") + (X.term == 36) - X.owner - 1.5
    return X, (rng.random(rows) < expit(eta)).astype(int).to_numpy(), eta.to_numpy()


X, Y, ETA = loans()
TABLE = X.iloc[:, ::-1].assign(y=Y)
NOISE = np.sin(np.arange(len(X)))
NUMBERS = X[["a", "debt", "late"]]
BOOSTERS = {
    "xgboost": lambda **more: xgboost.XGBClassifier(n_estimators=30, max_depth=3, n_jobs=1, **more),
    "lightgbm": lambda **more: lightgbm.LGBMClassifier(n_estimators=30, n_jobs=1, verbose=-1, **more),
    "catboost": lambda **more: catboost.CatBoostClassifier(
        30, depth=3, verbose=0, allow_writing_files=False, thread_count=1, **more
    ),
}


def log_odds(model, rows):
    return logit(model.predict_proba(rows)[:, 1].astype(float))


def saved(model, folder):
    path = str(folder / "model.json")
    getattr(model, "booster_", model).save_model(path)
    return path


def pipeline(last=None, unknown="ignore"):
    columns = make_column_transformer(
        (SimpleImputer(add_indicator=True), ["a", "debt", "late"]),
        (OneHotEncoder(handle_unknown=unknown), ["job", "term", "owner"]),
    )
    return make_pipeline(columns, LogisticRegression() if last is None else last)


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize("categorical", [[], ["term", "late"]])
def test_a_pipeline_gets_its_columns_in_their_own_types(categorical, as_file):
    model = pipeline().fit(X.assign(id=range(len(X))), Y)
    _, predicted = explained(TABLE, model, categorical=categorical, as_file=as_file)
    assert_allclose(predicted, model.decision_function(X))


def test_a_pipeline_that_needs_the_category_type_gets_it():
    typed = X.astype({"job": "category"})
    model = make_pipeline(BOOSTERS["lightgbm"]()).fit(typed, Y)
    assert_allclose(explained(TABLE, model, as_file=True)[1], log_odds(model, typed))


def test_a_search_a_forest_a_regression_and_a_function_are_explained():
    search = GridSearchCV(pipeline(), {"logisticregression__C": [0.1, 1]}, cv=2).fit(X, Y)
    assert_allclose(explained(TABLE, search)[1], search.decision_function(X))
    forest = RandomForestClassifier(10, max_depth=3, random_state=0).fit(NUMBERS, Y)
    assert_allclose(explained(TABLE, forest)[1], log_odds(forest, NUMBERS))
    ridge = pipeline(Ridge()).fit(X, ETA)
    assert_allclose(explained(TABLE.assign(y=ETA + NOISE), ridge)[1], ridge.predict(X))
    assert_allclose(explained(TABLE, lambda rows: expit(rows.a - rows.owner))[1], X.a - X.owner)


@pytest.mark.parametrize("make", [pipeline, BOOSTERS["lightgbm"]])
def test_the_event_may_be_the_models_first_class(make):
    labels, rows = np.where(Y, "bad", "good"), X if make is pipeline else NUMBERS
    model = make().fit(rows, labels)
    assert_allclose(explained(TABLE.assign(y=labels), model, positive="bad")[1], -log_odds(model, rows))


def test_a_refit_of_a_pipeline_keeps_its_columns_and_bears_new_levels_and_fewer_columns():
    typed = X.astype({"job": "category"})
    columns = make_column_transformer((OneHotEncoder(), make_column_selector(dtype_include="category")))
    model = make_pipeline(columns, LogisticRegression()).fit(typed, Y)
    learner, sample = supplied(model, {}).learner(), Sample.of(X, Y)
    assert_allclose(learner.fit(sample, 0).predict(sample.X), model.decision_function(typed), atol=1e-6)
    part = sample.select([0, 3])
    assert np.ptp(learner.fit(part.take(np.flatnonzero(X.job != "clerk")), 0).predict(part.X)) > 0.3


@pytest.mark.parametrize(
    ("model", "table", "message"),
    [
        (pipeline().fit(X, Y), TABLE.assign(job=X.job.str.upper()), "other levels of 'job'"),
        (pipeline().fit(X.assign(term=X.term.map("{} m".format)), Y), TABLE, "--categorical"),
        (pipeline().fit(X, Y), TABLE.drop(columns="late"), "no feature 'late'"),
        (pipeline().fit(X, Y), TABLE.assign(y=ETA + NOISE), "target is continuous"),
        (pipeline(Ridge()).fit(X, ETA), TABLE.assign(y=np.exp(ETA + NOISE + 9)), "such as its log"),
        (pipeline().fit(X, X.late % 3), TABLE, "multiclass"),
        (pipeline(), TABLE, "not fitted"),
        (lambda rows: rows.a > 0, TABLE, "gives labels"),
        (lambda rows: rows.debt, TABLE, "no prediction for"),
        ({"a": 1}, TABLE, "cannot predict"),
    ],
)
def test_a_model_that_cannot_be_explained_is_refused_with_its_mend(model, table, message):
    with pytest.raises(InputError, match=message):
        explained(table, model)


def test_a_model_that_predicts_otherwise_on_the_frame_itself_is_refused():
    def model(rows):
        return expit(rows.a + rows.groupby("job", dropna=False).a.transform("mean"))

    with pytest.raises(InputError, match="predicts otherwise"):
        explained(TABLE, model)


def test_codes_with_leading_zeros_reach_a_pipeline_as_the_numbers_that_pandas_read():
    model, table = pipeline().fit(X, Y), TABLE.assign(term=X.term.map("0{}".format))
    predicted = explained(table, model, categorical=["term"], as_file=True)[1]
    assert_allclose(predicted, model.decision_function(X))


@pytest.mark.parametrize("family", BOOSTERS)
@pytest.mark.parametrize(
    "options", [{}, {"drop_first": True}, {"dummy_na": True, "columns": ["job", "term"]}], ids=str
)
def test_a_booster_trained_on_dummies_is_read_as_trees_of_the_tables_columns(family, options):
    dummies = pd.get_dummies(X, **options).assign(debt_nan=X.debt.isna())
    dummies["debt"] = dummies.debt.fillna(0) if family == "catboost" else dummies.debt
    model = BOOSTERS[family]().fit(dummies, Y)
    box, predicted = explained(TABLE, model, model_missing=0 if family == "catboost" else None)
    assert isinstance(box, Forest)
    assert_allclose(predicted, log_odds(model, dummies), atol=1e-4)


def test_dummies_feed_any_estimator_and_are_refused_if_spelt_otherwise():
    dummies = pd.get_dummies(X.drop(columns="debt"))
    model = LogisticRegression().fit(dummies, Y)
    assert_allclose(explained(TABLE, model)[1], model.decision_function(dummies))
    for job in (X.job.str.upper(), X.job.replace("clerk", "Clerk"), X.job.replace("nurse", "sister")):
        with pytest.raises(InputError, match="no level of 'job'"):
            explained(TABLE.assign(job=job), model)


@pytest.mark.parametrize("family", ["xgboost", "lightgbm"])
def test_levels_that_differ_in_case_or_padding_stay_apart(family):
    rows = X[["a"]].assign(reply=pd.Categorical(np.resize(["Yes", "yes", "yes ", "no"], len(X))))
    y = np.where(rows.reply == "yes", 1 - Y, Y)
    model = BOOSTERS[family](enable_categorical=True).fit(rows, y)
    sample = Sample.of(rows, y)
    assert_allclose(supplied(model, {}).model(sample).predict(sample.X), log_odds(model, rows), atol=1e-4)


def test_lightgbm_with_reg_sqrt_is_explained_in_the_targets_units(tmp_path):
    y = (ETA + NOISE) ** 3
    model = lightgbm.LGBMRegressor(n_estimators=20, reg_sqrt=True, n_jobs=1, verbose=-1).fit(NUMBERS, y)
    assert_allclose(explained(TABLE.assign(y=y), saved(model, tmp_path))[1], model.predict(NUMBERS))


def test_xgboosts_code_for_missing_is_asked_for_and_then_used(tmp_path):
    coded = NUMBERS.fillna(-999)
    y = np.where(NUMBERS.debt.isna() | (NUMBERS.debt > 2), np.maximum(Y, X.a > -1), Y * (X.a > 0))
    model, table = BOOSTERS["xgboost"](missing=-999).fit(coded, y), coded.assign(y=y)
    with pytest.raises(InputError, match="give --model-missing -999"):
        explained(table, saved(model, tmp_path))
    for given, code in ((saved(model, tmp_path), -999), (model, None)):
        assert_allclose(explained(table, given, model_missing=code)[1], log_odds(model, coded), atol=1e-4)
    unaware = xgboost.XGBClassifier()
    unaware.load_model(saved(model, tmp_path))
    predicted = explained(table, saved(model, tmp_path), model_missing=np.nan)[1]
    assert_allclose(predicted, log_odds(unaware, coded), atol=1e-4)


def test_xgboost_trained_on_a_sparse_matrix_takes_zero_as_missing(tmp_path):
    rows = X[["a", "late", "owner"]].astype(float)
    model = BOOSTERS["xgboost"]().fit(sparse.csr_matrix(rows), Y)
    with pytest.raises(InputError, match="sparse matrix, give --model-missing 0"):
        explained(rows.assign(y=Y), saved(model, tmp_path))
    predicted = explained(rows.assign(y=Y), saved(model, tmp_path), model_missing=0, categorical=["late"])[1]
    assert_allclose(predicted, log_odds(model, sparse.csr_matrix(rows)), atol=1e-4)


def test_blanks_that_were_filled_for_training_are_noticed_and_filled_again(tmp_path):
    rows = NUMBERS.assign(debt=NUMBERS.debt - 1)
    model = BOOSTERS["lightgbm"]().fit(rows.fillna(-999), Y)
    with pytest.raises(InputError, match="such as -999"):
        explained(rows.assign(y=Y), saved(model, tmp_path))
    predicted = explained(rows.assign(y=Y), saved(model, tmp_path), model_missing=-999)[1]
    assert_allclose(predicted, log_odds(model, rows.fillna(-999)))


def test_dart_from_a_later_xgboost_keeps_its_weights(tmp_path):
    model = BOOSTERS["xgboost"](booster="dart", rate_drop=0.5).fit(NUMBERS, Y)
    stored = json.loads(model.get_booster().save_raw("json"))
    outer = stored["learner"]["gradient_booster"]
    if "gbtree" in outer:
        outer["gbtree"]["model"]["weight_drop"] = outer["weight_drop"]
        stored["learner"]["gradient_booster"] = outer["gbtree"]
    (tmp_path / "m.json").write_text(json.dumps(stored))
    assert_allclose(explained(TABLE, str(tmp_path / "m.json"))[1], log_odds(model, NUMBERS), atol=1e-4)


@pytest.mark.parametrize("from_file", [False, True])
def test_xgboosts_forests_and_constraints_are_refitted_as_they_were(from_file, tmp_path):
    def learner(model):
        with from_python(model, None):
            return own_learner(
                Study(target="y", model=saved(model, tmp_path) if from_file else placeholder(model))
            )

    forest = learner(xgboost.XGBRFClassifier(n_estimators=12, max_depth=3).fit(NUMBERS, Y))
    assert (forest.params["learning_rate"], forest.params["subsample"]) == (1, 0.8)
    assert len(forest.fit(Sample.of(NUMBERS, Y), 0).roots) == 12
    monotone = learner(BOOSTERS["xgboost"](monotone_constraints={"a": 1}, learning_rate=0.2).fit(NUMBERS, Y))
    assert (monotone.params["monotone_constraints"], monotone.params["learning_rate"]) == ({"a": 1}, 0.2)


def test_constraints_on_unnamed_columns_follow_their_order(tmp_path):
    model = BOOSTERS["lightgbm"](monotone_constraints=[0, 1, 0]).fit(NUMBERS.to_numpy(), Y)
    path = saved(model, tmp_path)
    assert_allclose(explained(NUMBERS.assign(y=Y), path)[1], log_odds(model, NUMBERS.to_numpy()))
    refit = learners_of(Study(target="y", model=path))[0].fit(Sample.of(NUMBERS, Y), 0)
    assert (np.diff(refit.predict(np.linspace([0, 0, 1], [0, 9, 1], 50))) >= 0).all()


@pytest.mark.parametrize("family", ["xgboost", "lightgbm"])
def test_a_custom_binary_loss_is_explained_on_its_log_odds(family, tmp_path):
    def loss(eta, _):
        return expit(eta) - Y, expit(eta) * expit(-eta)

    if family == "xgboost":
        model = xgboost.train({"max_depth": 3}, xgboost.DMatrix(NUMBERS, Y), 20, obj=loss)
        margin = model.predict(xgboost.DMatrix(NUMBERS), output_margin=True)
    else:
        model = lightgbm.train({"objective": loss, "verbose": -1}, lightgbm.Dataset(NUMBERS, Y), 20)
        margin = model.predict(NUMBERS)
    assert_allclose(explained(TABLE, saved(model, tmp_path))[1], margin, atol=1e-5)


def test_a_pipeline_and_a_python_model_are_loaded_from_mlflow(tmp_path):
    import mlflow

    from holdsup.tasks.tracking.mlflow_store import open_client, tracking_uri

    model = pipeline().fit(X, Y)

    class Risk(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return model.predict_proba(model_input)

    shared = {"signature": mlflow.models.infer_signature(X.dropna()), "pip_requirements": []}
    mlflow.sklearn.save_model(model, tmp_path / "pipeline", serialization_format="cloudpickle", **shared)
    mlflow.pyfunc.save_model(tmp_path / "risk", python_model=Risk(), **shared)
    client = open_client(tracking_uri())
    run = client.create_run(client.create_experiment("own", (tmp_path / "runs").as_uri())).info.run_id
    client.log_artifacts(run, str(tmp_path / "pipeline"), "model")
    risk = str(tmp_path / "risk")
    for given in (f"runs:/{run}/model", risk, mlflow.pyfunc.load_model(risk)):
        _, predicted = explained(TABLE, given, as_file=True)
        assert_allclose(predicted, model.decision_function(X), atol=1e-9)
    study = Study(target="y", model=risk)
    assert own_learner(study) is None
    assert "cannot be refitted" in black_box_notes(study)[1]
    with pytest.raises(InputError, match="Pickles are not opened"):
        explained(TABLE, str(tmp_path / "pipeline" / "model.pkl"))


def test_audit_takes_a_polars_table_and_a_fitted_model(prefect_server, tmp_path):
    model, out = pipeline().fit(X, Y), tmp_path / "out"
    result = audit(
        polars.from_pandas(TABLE), target="y", model=model, only=["attribution"], effort="quick", out=out
    )
    assert result.stages[-1].metrics["main_share"] == pytest.approx(1)
    assert "<Pipeline from Python>" in (out / "resolved-study.yaml").read_text()
    with pytest.raises(InputError, match="study file cannot hold"):
        learners_of(Study(target="y", model="<Pipeline from Python>"))
