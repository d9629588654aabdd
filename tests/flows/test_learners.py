import os
import pickle

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from learning import outcome, table
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from supplying import explained

from holdsup.flows.learners import learners_of
from holdsup.flows.prepare import prepare
from holdsup.flows.study import Study
from holdsup.kernels.errors import InputError
from holdsup.kernels.learners import Learner
from holdsup.kernels.learners.probed import Probed

QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
FAMILIES = ("xgboost", "lightgbm", "catboost")


def loans():
    """As the model saw it: levels in an order of their own, numeric codes as a category, and a flag."""
    X, eta = table(700)
    rng = np.random.default_rng(1)
    X["grade"] = X.grade.cat.reorder_categories(list("xuywv"))
    X["branch code"] = pd.Categorical(rng.choice([30, 7, 12], 700), categories=[30, 7, 12])
    X["owner"], X["tier"] = rng.random(700) < 0.5, rng.integers(1, 5, 700)
    return X, eta + (X["branch code"] == 7) + X.owner - 0.5 * X.tier + 0.5


def as_file_has_it(X, y):
    """Other columns around the model's, in another order, and with no memory of its coding."""
    plain = X.astype({"grade": object, "branch code": int}).iloc[:, ::-1]
    return plain.assign(spare=np.random.default_rng(2).random(len(X)), y=y)


def for_catboost(X):
    return X.assign(grade=X.grade.astype(object).fillna("nan"))


def trained(family, X, y, folder, **settings):
    """The model's path, and its margins on X."""
    path = folder / "model"
    if family == "xgboost":
        own = {"n_estimators": 30, "max_depth": 3, "learning_rate": 0.17, "reg_lambda": 4, "n_jobs": 1}
        model = xgboost.XGBClassifier(**own, enable_categorical=True, **settings).fit(X, y)
        model.save_model(path := folder / "model.ubj")
        return str(path), model.predict(X, output_margin=True)
    if family == "lightgbm":
        own = {"n_estimators": 30, "max_depth": 3, "learning_rate": 0.17, "n_jobs": 1, "verbose": -1}
        model = lightgbm.LGBMClassifier(**own, min_data_per_group=5, **settings).fit(X, y)
        model.booster_.save_model(path)
        return str(path), model.predict(X, raw_score=True)
    own = {"iterations": 30, "depth": 3, "learning_rate": 0.17, "cat_features": ["grade", "branch code"]}
    model = catboost.CatBoostClassifier(**own | QUIET | settings).fit(for_catboost(X), y)
    model.save_model(str(path))
    return str(path), model.predict(for_catboost(X), prediction_type="RawFormulaVal")


@pytest.fixture(scope="module")
def binary():
    X, eta = loans()
    return X, outcome("binary", eta.to_numpy()).y.astype(int)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("categorical", [[], ["branch code", "tier"]])
def test_the_saved_model_itself_is_explained_whatever_the_tables_order_and_coding(
    family, categorical, binary, tmp_path
):
    path, margin = trained(family, *binary, tmp_path)
    _, predicted = explained(as_file_has_it(*binary), model=path, categorical=categorical)
    np.testing.assert_allclose(predicted, margin, atol=1e-5)


@pytest.mark.parametrize(
    "settings", [{"max_ctr_complexity": 3, "iterations": 60}, {"grow_policy": "Depthwise"}]
)
def test_catboost_beyond_the_flat_form_is_probed(settings, binary, tmp_path):
    path, margin = trained("catboost", *binary, tmp_path, **settings)
    model, predicted = explained(as_file_has_it(*binary), model=path)
    assert isinstance(model, Probed)
    np.testing.assert_allclose(predicted, margin, atol=1e-9)


@pytest.mark.parametrize("family", FAMILIES)
def test_its_settings_become_the_first_learner(family, binary, tmp_path):
    path, _ = trained(family, *binary, tmp_path)
    study = Study(target="y", model=path)
    first, *others = learners_of(study)
    assert first.family == family not in [learner.family for learner in others]
    assert first.params["learning_rate"] == pytest.approx(0.17)
    assert family != "xgboost" or first.params["reg_lambda"] == 4
    refit = first.fit(prepare(as_file_has_it(*binary), study).train, 0)
    assert (len(refit.roots), refit.depth) == (30, 3)


@pytest.mark.parametrize("family", ["lightgbm", "catboost"])
def test_its_constraints_stay_with_their_columns(family, binary, tmp_path):
    path, _ = trained(family, *binary, tmp_path, monotone_constraints=[1, 0, 0, 0, 0, 0, -1])
    assert learners_of(Study(target="y", model=path))[0].params["monotone_constraints"] == {
        "a": 1,
        "tier": -1,
    }


def test_a_wrapper_that_stopped_early_is_explained_at_its_best_round(binary, tmp_path):
    X, y = binary
    model = xgboost.XGBClassifier(early_stopping_rounds=5, enable_categorical=True, n_jobs=1)
    model.fit(X[:500], y[:500], eval_set=[(X[500:], y[500:])], verbose=False).save_model(tmp_path / "m.json")
    _, predicted = explained(as_file_has_it(X, y), model=str(tmp_path / "m.json"))
    np.testing.assert_allclose(predicted, model.predict(X, output_margin=True), atol=1e-5)


def test_a_model_with_a_log_link_is_explained_on_the_audits_scale(tmp_path):
    X, eta = table(400)
    y = np.random.default_rng(0).poisson(np.exp(2 + eta / 4))
    model = lightgbm.LGBMRegressor(n_estimators=20, objective="poisson", n_jobs=1, verbose=-1).fit(X, y)
    model.booster_.save_model(tmp_path / "m.txt")
    for link, expected in {"identity": model.predict(X), "log": np.log(model.predict(X))}.items():
        np.testing.assert_allclose(
            explained(X.assign(y=y), model=str(tmp_path / "m.txt"), link=link)[1], expected
        )


def test_a_model_of_survival_time_is_turned_to_the_hazard_scale(tmp_path):
    X, eta = table(500)
    target = outcome("survival", eta)
    rows = xgboost.DMatrix(X, enable_categorical=True, label_lower_bound=target.y)
    rows.set_float_info("label_upper_bound", np.where(target.event, target.y, np.inf))
    xgboost.train({"objective": "survival:aft", "max_depth": 3}, rows, 20).save_model(tmp_path / "m.json")
    frame = X.assign(y=target.y, died=target.event)
    assert np.corrcoef(explained(frame, event="died", model=str(tmp_path / "m.json"))[1], eta)[0, 1] > 0.7


def test_a_new_model_at_the_same_path_is_not_served_from_the_cache(binary, tmp_path):
    for subsample in (0.5, 0.9):
        path, margin = trained("xgboost", *binary, tmp_path, subsample=subsample)
        np.testing.assert_allclose(explained(as_file_has_it(*binary), model=path)[1], margin, atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.rename(columns={"gappy": "gapy"}), "no feature 'gappy'. Did you mean 'gapy'"),
        (lambda frame: frame.assign(grade=frame.grade.str.upper()), "Spell them"),
        (lambda frame: frame.assign(a=frame.a + 100, b=frame.b + 100), "same units"),
        (lambda frame: frame.assign(tier=frame.tier.map(dict(enumerate("pqrst")))), "table has words"),
        (lambda frame: frame.assign(y=1 - frame.y), "backwards"),
        (lambda frame: frame.assign(y=frame.y + np.linspace(0, 1, len(frame))), "target is continuous"),
    ],
)
def test_a_model_that_does_not_match_the_table_is_refused(family, change, message, binary, tmp_path):
    path, _ = trained(family, *binary, tmp_path)
    with pytest.raises(InputError, match=message):
        explained(change(as_file_has_it(*binary)), model=path)


def test_unnamed_columns_are_matched_in_order_and_checked(tmp_path):
    X, eta = table(400)
    X, y = X[["a", "b"]] + [0, 100], outcome("binary", eta).y
    path, margin = trained("lightgbm", X.to_numpy(), y, tmp_path)
    np.testing.assert_allclose(explained(X.assign(y=y), model=path)[1], margin)
    with pytest.raises(InputError, match="units and order"):
        explained(X[["b", "a"]].assign(y=y), model=path)
    with pytest.raises(InputError, match="2 unnamed columns"):
        explained(X[["a"]].assign(y=y), model=path)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_file_that_is_cut_short_is_refused(family, binary, tmp_path):
    path, _ = trained(family, *binary, tmp_path)
    content = (tmp_path / path).read_bytes()
    (tmp_path / path).write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match=f"no whole {family} file"):
        learners_of(Study(target="y", model=path))


def test_a_missing_file_a_folder_and_a_pickle_are_refused(tmp_path):
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(LogisticRegression()))
    for name, message in {"absent.json": "No such file", ".": "no MLmodel", "m.pkl": "Pickles"}.items():
        with pytest.raises(InputError, match=message):
            learners_of(Study(target="y", model=str(tmp_path / name)))


def test_an_mlflow_model_is_found_by_its_folder_or_its_name_in_the_registry(binary, tmp_path, monkeypatch):
    import mlflow

    from holdsup.tasks.tracking.mlflow_store import open_client, tracking_uri

    X, y = binary
    model = lightgbm.LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1).fit(X, y)
    mlflow.lightgbm.save_model(model, tmp_path / "logged", pip_requirements=[])
    client = open_client(tracking_uri())
    client.create_registered_model("scorecard")
    client.create_model_version("scorecard", (tmp_path / "logged").as_uri())
    client.set_registered_model_alias("scorecard", "live", "1")
    monkeypatch.delattr(mlflow.pyfunc, "load_model")  # A booster is read as data, and runs no code.
    names = ("models:/scorecard/1", "models:/scorecard@live", "models:/scorecard/latest")
    for place in (str(tmp_path / "logged"), *names):
        _, predicted = explained(as_file_has_it(X, y), model=place)
        np.testing.assert_allclose(predicted, model.predict(X, raw_score=True))
    assert "MLFLOW_TRACKING_URI" not in os.environ
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    with pytest.raises(InputError, match="MLflow cannot find"):
        learners_of(Study(target="y", model="models:/scorecard/2"))
    assert "MLFLOW_TRACKING_URI" in os.environ


def test_an_instance_with_plain_settings_is_written_as_its_class():
    given = [
        "forest",
        RandomForestClassifier(max_depth=np.int64(5)),
        xgboost.XGBClassifier(max_depth=5),
        catboost.CatBoostClassifier(depth=5),
    ]
    written = Study(target="y", learners=given).model_dump_json()
    assert learners_of(Study.model_validate_json(written)) == [
        Learner("forest"),
        Learner("sklearn.ensemble.RandomForestClassifier", {"max_depth": 5}),
        Learner("xgboost.XGBClassifier", {"max_depth": 5}),
        Learner("catboost.CatBoostClassifier", {"depth": 5}),
    ]


def test_any_other_instance_runs_from_python_but_not_from_its_text():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    study = Study.model_validate(Study(target="y", learners=[pipeline]).model_dump(exclude_unset=True))
    assert learners_of(study)[0].estimator is pipeline
    with pytest.raises(InputError, match="from Python"):
        learners_of(Study.model_validate_json(study.model_dump_json()))
    assert "estimator" not in Study.model_json_schema()["$defs"]["LearnerOptions"]["properties"]
