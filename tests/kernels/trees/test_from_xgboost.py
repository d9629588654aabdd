import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose
from tree_models import brute_force, on_thresholds, table

from holdsup.kernels import InputError, shap_values
from holdsup.kernels.trees import read_model

pytestmark = pytest.mark.filterwarnings("ignore:.*dart.*deprecated")
X, y = table()


def matrix(X, y=None, categorical=True):
    return xgboost.DMatrix(
        X, y, feature_types=["q", "q", "q", "c" if categorical else "q"], enable_categorical=True
    )


def train(settings, data, rounds=8, **more):
    return xgboost.train({"max_depth": 4, "nthread": 1, **settings}, data, rounds, **more)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"max_cat_to_onehot": 100},
        {"num_parallel_tree": 3, "subsample": 0.7},
        {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 40},
        {"tree_method": "exact", "gamma": 5, "max_depth": 6},  # pruning leaves dead nodes behind
        {"tree_method": "approx"},
    ],
    ids=str,
)
def test_values_equal_xgboosts_own(settings):
    categorical = settings.get("tree_method") != "exact"
    booster = train(settings, matrix(X, y, categorical))
    forest, rows = read_model(booster), table(100, levels=70, seed=1)[0]
    own = booster.predict(matrix(rows, None, categorical), pred_interactions=True)
    assert_allclose(forest.shap_interactions(rows), own[:, :-1, :-1], atol=1e-5)
    assert_allclose(forest.expected_value, own[0, -1, -1], atol=1e-5)


def test_dart_weighs_its_trees():
    booster = train({"booster": "dart", "rate_drop": 0.5}, matrix(X, y))
    forest = read_model(booster)
    assert_allclose(forest.predict(X), booster.predict(matrix(X)), atol=1e-5)
    assert_allclose(shap_values(booster, X), brute_force(forest, X)[0], atol=1e-12)


def test_a_value_on_or_beside_a_threshold_goes_as_in_xgboost():
    booster = train({}, matrix(X, y))
    rows = on_thresholds(read_model(booster), X)
    assert_allclose(read_model(booster).predict(rows), booster.predict(matrix(rows)), atol=1e-5)


@pytest.mark.parametrize(
    "objective",
    [
        "binary:hinge",
        "binary:logistic",
        "binary:logitraw",
        "count:poisson",
        "rank:map",
        "rank:ndcg",
        "rank:pairwise",
        "reg:absoluteerror",
        "reg:gamma",
        "reg:logistic",
        "reg:pseudohubererror",
        "reg:quantileerror",
        "reg:squarederror",
        "reg:squaredlogerror",
        "reg:tweedie",
        "survival:aft",
        "survival:cox",
    ],
)
@pytest.mark.parametrize("start", [{}, {"base_score": 0.3}], ids=str)
def test_the_base_score_is_put_on_the_margin(objective, start):
    data = matrix(X, y > 1 if objective.startswith(("binary", "rank", "reg:logistic")) else np.abs(y) + 0.1)
    if objective == "survival:aft":
        data.set_info(label_lower_bound=data.get_label(), label_upper_bound=data.get_label())
    more = {"quantile_alpha": 0.3} if "quantile" in objective else {}
    booster = train({"objective": objective, **start, **more}, data, 2)
    own = booster.predict(data, output_margin=True)
    assert_allclose(read_model(booster).predict(X), own, rtol=1e-5, atol=1e-5)
    assert shap_values(booster, X).shape == X.shape


def test_a_custom_objective_is_read():
    booster = train({"base_score": 0.2}, matrix(X, y), obj=lambda margin, _: (margin - y, np.ones(len(y))))
    assert_allclose(read_model(booster).predict(X), booster.predict(matrix(X), output_margin=True), atol=1e-5)


def test_after_early_stopping_a_wrapper_has_its_best_rounds_and_a_booster_all():
    model = xgboost.XGBRegressor(early_stopping_rounds=4, learning_rate=1, num_parallel_tree=2, n_jobs=1)
    model.fit(X[:400], y[:400], eval_set=[(X[400:], y[400:])], verbose=False)
    booster = model.get_booster()
    assert len(read_model(model).roots) == len(read_model(booster).roots) - 8
    assert_allclose(read_model(model).predict(X), model.predict(X), atol=1e-5)
    assert_allclose(read_model(booster).predict(X), booster.predict(xgboost.DMatrix(X)), atol=1e-5)
    assert_allclose(shap_values(model, X), read_model(model).shap_values(X))


def test_a_code_for_missing_is_honoured():
    coded = np.nan_to_num(X, nan=-999.9)
    model = xgboost.XGBRegressor(n_estimators=5, missing=-999.9, n_jobs=1).fit(coded, y)
    assert_allclose(read_model(model).predict(coded), model.predict(coded), atol=1e-5)
    assert_allclose(shap_values(model, coded), shap_values(model, X))


def test_a_random_forest_and_a_reloaded_model_are_read():
    model = xgboost.XGBRFRegressor(n_estimators=5, n_jobs=1).fit(X, y)
    reloaded = xgboost.Booster(model_file=model.get_booster().save_raw("json"))
    assert_allclose(read_model(reloaded).predict(X), model.predict(X), atol=1e-5)


def test_a_booster_of_no_rounds_is_its_base_score():
    booster = train({"base_score": 0.25}, matrix(X, y), 0)
    assert_allclose(read_model(booster).predict(X), 0.25)
    assert not shap_values(booster, X).any()


def test_rounding_in_a_large_outcome_is_not_taken_for_a_misreading():
    booster = train({"eta": 0.01}, matrix(X, 1e6 + y), 300)
    assert shap_values(booster, X).any()


@pytest.mark.parametrize(
    ("settings", "target", "message"),
    [
        ({"objective": "multi:softprob", "num_class": 3}, np.arange(len(y)) % 3, "multiclass"),
        ({}, np.column_stack([y, y]), "several outputs"),
        ({"multi_strategy": "multi_output_tree"}, np.column_stack([y, y]), "several outputs"),
        ({"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}, y, "several outputs"),
        ({"booster": "gblinear"}, y, "gblinear"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*gblinear")
def test_what_cannot_be_read_is_refused_by_name(settings, target, message):
    with pytest.raises(InputError, match=message):
        read_model(xgboost.train({"nthread": 1, **settings}, xgboost.DMatrix(X, target), 1))
