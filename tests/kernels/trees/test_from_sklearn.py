import numpy as np
import pytest
import shap
from numpy.testing import assert_allclose
from sklearn import ensemble, tree
from sklearn.linear_model import LinearRegression
from tree_models import brute_force, on_thresholds, table

from holdsup.kernels import InputError, shap_interactions, shap_values
from holdsup.kernels.trees import read_model

X, y = table()
FULL = np.nan_to_num(X)


@pytest.mark.parametrize(
    ("model", "rows", "target", "margin"),
    [
        (tree.DecisionTreeRegressor(), X, y, "predict"),
        (tree.DecisionTreeClassifier(class_weight="balanced"), X, y > 1, "predict_proba"),
        (ensemble.RandomForestRegressor(3), X, y, "predict"),
        (
            ensemble.RandomForestClassifier(3, max_depth=6),
            FULL,
            np.where(y > 1, "yes", "no"),
            "predict_proba",
        ),
        (ensemble.ExtraTreesRegressor(2), X, y, "predict"),
        (ensemble.GradientBoostingRegressor(n_estimators=5, loss="huber", subsample=0.7), FULL, y, "predict"),
        (ensemble.GradientBoostingRegressor(n_estimators=5, init="zero"), FULL, y, "predict"),
        (ensemble.GradientBoostingClassifier(n_estimators=5), FULL, y > 1, "decision_function"),
        (
            ensemble.GradientBoostingClassifier(n_estimators=5, loss="exponential"),
            FULL,
            y > 1,
            "decision_function",
        ),
        (ensemble.HistGradientBoostingRegressor(max_iter=5), X, y, "predict"),
        (ensemble.HistGradientBoostingClassifier(max_iter=5), FULL, y > 1, "decision_function"),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "fit") else "",
)
def test_values_add_up_on_thresholds_and_equal_the_sum_over_subsets(model, rows, target, margin):
    model.set_params(random_state=0).fit(rows, target, sample_weight=np.linspace(0.2, 3, len(y)))
    forest = read_model(model)
    edges = on_thresholds(forest, FULL if "init" in model.get_params() else X)[::3]
    own = getattr(model, margin)(edges).reshape(len(edges), -1)[:, -1]
    assert_allclose(shap_values(model, edges).sum(axis=1) + forest.expected_value, own, atol=1e-10)
    assert_allclose(shap_interactions(model, edges[:30]), brute_force(forest, edges[:30])[1], atol=1e-10)


def test_a_forests_values_equal_shaps():
    model = ensemble.RandomForestRegressor(3, max_depth=9, random_state=0).fit(FULL, y)
    expected = shap.TreeExplainer(model).shap_interaction_values(FULL[:30])
    assert_allclose(shap_interactions(model, FULL[:30]), expected, atol=1e-10)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.HistGradientBoostingRegressor(max_iter=8, min_samples_leaf=3),
        tree.DecisionTreeRegressor(max_depth=6),
        ensemble.RandomForestRegressor(3, max_depth=6),
        ensemble.ExtraTreesRegressor(3, max_depth=6),
    ],
    ids=lambda model: type(model).__name__,
)
def test_categories_with_gaps_new_levels_and_missing_values_add_up(model):
    if "categorical_features" not in model.get_params():
        pytest.skip("This model takes categories from scikit-learn 1.10")
    (rows, target), (new, _) = table(2000), table(levels=60, seed=1)
    model.set_params(categorical_features=[3], random_state=0).fit(rows * [1, 1, 1, 7], target)
    forest, new = read_model(model), new * [1, 1, 1, 7]
    assert forest.words.any()
    assert_allclose(
        shap_values(model, new).sum(axis=1) + forest.expected_value, model.predict(new), atol=1e-10
    )
    assert_allclose(forest.shap_interactions(new), brute_force(forest, new)[1], atol=1e-10)


@pytest.mark.parametrize(
    ("model", "target", "message"),
    [
        (ensemble.RandomForestClassifier(2), np.arange(len(y)) % 3, "RandomForestClassifier is multiclass"),
        (tree.DecisionTreeRegressor(max_depth=2), np.column_stack([y, y]), "several outputs"),
        (ensemble.GradientBoostingRegressor(n_estimators=2, init=LinearRegression()), y, "LinearRegression"),
        (ensemble.RandomTreesEmbedding(2), y, "RandomTreesEmbedding"),
        (ensemble.AdaBoostRegressor(n_estimators=2), y, "AdaBoostRegressor"),
        (ensemble.IsolationForest(n_estimators=2), y, "IsolationForest"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_by_name(model, target, message):
    with pytest.raises(InputError, match=message):
        read_model(model.fit(FULL, target))
