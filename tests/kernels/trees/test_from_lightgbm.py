import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose
from tree_models import brute_force, on_thresholds, table

from holdsup.kernels import InputError, shap_values
from holdsup.kernels.trees import read_model

X, y = table()


def train(settings, X=X, y=y, rounds=8, weight=None, **more):
    quiet = {"verbose": -1, "num_threads": 1, "min_data_per_group": 5, "cat_smooth": 1, "min_data_in_leaf": 5}
    data = lightgbm.Dataset(X, y, weight=weight, categorical_feature=[3])
    return lightgbm.train(quiet | settings, data, rounds, **more)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0},
        {"bagging_fraction": 0.6, "bagging_freq": 1},
        {"objective": "quantile"},
        {"objective": lambda margin, _: (margin - y, np.ones(len(y)))},
        {"min_gain_to_split": 1e9},  # a tree of one leaf
    ],
    ids=lambda settings: ",".join(settings),
)
def test_values_equal_lightgbms_own(settings):
    booster = train(settings, weight=np.linspace(0.2, 3, len(y)))
    rows = table(300, levels=70, seed=1)[0]
    rows[::7, :3], rows[1::7, :3], rows[2::7, :3], rows[3::7, 3] = 0, 1e-40, -np.inf, -1
    own = booster.predict(rows, pred_contrib=True)
    assert_allclose(shap_values(booster, rows), own[:, :-1], atol=1e-10)
    assert_allclose(read_model(booster).expected_value, own[0, -1], atol=1e-10)


@pytest.mark.parametrize("levels", [3, 50])
def test_interaction_values_are_right_with_category_codes_from_zero(levels):
    rows, target = table(levels=levels)
    booster = train({}, rows, target)
    forest = read_model(booster)
    assert forest.words.any()
    assert_allclose(forest.predict(rows), booster.predict(rows), atol=1e-12)
    assert_allclose(forest.shap_interactions(rows), brute_force(forest, rows)[1], atol=1e-12)


def test_nan_is_zero_in_a_column_that_had_none_in_training():
    booster = train({}, *table(missing=0))
    zeroed = np.column_stack([np.nan_to_num(X[:, :3]), X[:, 3]])
    assert_allclose(read_model(booster).predict(X), booster.predict(X), atol=1e-12)
    assert_allclose(shap_values(booster, X), shap_values(booster, zeroed), atol=1e-12)


def test_a_value_on_or_beside_a_threshold_goes_as_in_lightgbm():
    booster = train({}, X.round(1))
    rows = on_thresholds(read_model(booster), X)
    assert_allclose(read_model(booster).predict(rows), booster.predict(rows), atol=1e-12)


def test_a_random_forest_is_the_mean_of_its_trees():
    booster = train({"boosting": "rf", "bagging_fraction": 0.6, "bagging_freq": 1})
    total = shap_values(booster, X).sum(axis=1) + read_model(booster).expected_value
    assert_allclose(total, booster.predict(X), atol=1e-12)


def test_only_the_rounds_up_to_the_best_are_read():
    held_out = lightgbm.Dataset(*table(seed=1), categorical_feature=[3])
    stop = [lightgbm.early_stopping(3, verbose=False)]
    booster = train(
        {"learning_rate": 1}, rounds=50, valid_sets=[held_out], callbacks=stop, keep_training_booster=True
    )
    forest = read_model(booster)
    assert len(forest.roots) == booster.best_iteration < booster.num_trees()
    assert_allclose(forest.predict(X), booster.predict(X), atol=1e-12)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"linear_tree": True}, "linear trees"), ({"objective": "multiclass", "num_class": 3}, "multiclass")],
)
def test_what_cannot_be_read_is_refused_by_name(settings, message):
    with pytest.raises(InputError, match=message):
        read_model(train(settings, y=np.arange(len(y)) % 3, rounds=2))
