import numpy as np
import pandas as pd
import polars as pl
import pytest
from readable import outcome, table
from sklearn.utils.estimator_checks import check_estimator

from holdsup.kernels import InputError, ReadableClassifier, ReadableRegressor


@pytest.mark.parametrize("estimator", [ReadableClassifier(), ReadableRegressor()], ids=repr)
def test_it_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert [(own["check_name"], own["exception"]) for own in results if own["status"] == "failed"] == []


def test_tables_are_matched_by_name_and_an_unseen_level_is_not_a_missing_one():
    X, eta = table(1500)
    X.loc[:199, "town"], eta = None, eta + 3 * (X.index < 200)
    y = np.where(outcome("binary", eta).y, "yes", "no")
    model = ReadableClassifier(max_pairs=0).fit(X, y)
    assert np.corrcoef(model.decision_function(X[X.columns[::-1]]), eta)[0, 1] > 0.9
    np.testing.assert_allclose(
        model.predict_proba(pl.from_pandas(X).lazy())[:, 1], model.model_.predict(X).probability
    )
    usual = model.decision_function(X).mean()
    assert model.decision_function(X.assign(town="Elgin")).mean() == pytest.approx(usual)
    assert model.decision_function(X.assign(town=None)).mean() > usual + 1


def test_effects_that_multiply_get_a_log_link_and_need_no_pair():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 2))
    y = rng.poisson(np.exp(1 + X @ [0.7, 0.5]))
    assert [term.title for term in ReadableRegressor().fit(X, y).model_.terms] == ["x0", "x1"]
    assert ReadableRegressor(link="identity").fit(X, y).model_.terms[-1].title == "x0 × x1"


def test_weights_move_the_fit_and_units_do_not():
    X, y = pd.DataFrame({"a": np.resize([0.0, 1.0], 400)}), np.resize([-1.0, -1, 3, 3], 400)
    assert ReadableRegressor().fit(X, y, weights=np.where(y > 0, 3, 1)).predict(X) == pytest.approx(
        2, abs=0.01
    )
    X, eta = table(400)
    y = outcome("continuous", eta).y
    np.testing.assert_allclose(
        ReadableRegressor().fit(X, 1e9 * y).predict(X) / 1e9,
        ReadableRegressor().fit(X, y).predict(X),
        atol=1e-5,
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotone": {"agee": "up"}}, "agee"),
        ({"monotone": {"age": 1}}, "up, down or auto"),
        ({"pairs": [("age", "age")]}, "two different columns"),
        ({"pairs": [("age", "weight")]}, "weight"),
        ({"keep": ["weight"]}, "weight"),
        ({"max_features": 0}, "at least 1"),
        ({"link": "log"}, "negative"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        ReadableRegressor(**settings).fit(*table(60))
