import numpy as np
import pandas as pd
import pytest
import xgboost
from regional import table, truth
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier

from holdsup.kernels import InputError, find_regions
from holdsup.kernels.regions.find import feature_effect

X = table()


def lognormal(rows=3000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": rng.normal(size=rows), "b": rng.lognormal(0.8, 2, rows), "c": rng.normal(size=rows)}
    )
    return frame, frame.a * (frame.b > 1) + 0.3 * rng.normal(size=rows)


@pytest.fixture(scope="module")
def boosted():
    return xgboost.XGBRegressor(n_estimators=60, max_depth=3, learning_rate=0.15, n_jobs=1).fit(*lognormal())


@pytest.mark.parametrize("method", ["pdp", "ale", "shap"])
def test_a_cut_in_a_long_tailed_column_is_found(boosted, method):
    first = find_regions(boosted, lognormal()[0], "a", method).regions[1].rule[0]
    assert (first.feature, first.high) == ("b", pytest.approx(1, abs=0.06))


def test_an_exact_cut_is_found_exactly():
    assert find_regions(lambda X: X.a * (X.b > 1), lognormal()[0], "a").rules == ["b < 1", "b ≥ 1"]


@pytest.mark.parametrize("method", ["pdp", "ale"])
def test_the_units_of_the_predictions_change_no_rule(boosted, method):
    rows = lognormal()[0][:1000]
    usual = find_regions(boosted, rows, "a", method)
    assert len(usual.leaves) > 2
    assert find_regions(lambda X: 1e-4 * boosted.predict(X), rows, "a", method).rules == usual.rules


def test_the_units_of_a_column_change_no_region():
    changed = X.assign(b=1e6 * X.b + 5)
    found = find_regions(lambda X: truth(X.assign(b=(X.b - 5) / 1e6)), changed, "a")
    assert found.apply(changed).tolist() == find_regions(truth, X, "a").apply(X).tolist()


def test_a_classifier_is_read_on_the_log_odds():
    class Additive:
        def predict_proba(self, X):
            return expit(np.outer(3 * X.a + 3 * X.b, [-1, 1]))

    assert "nearly the same effect" in find_regions(Additive(), X, "a").reason
    assert find_regions(lambda X: Additive().predict_proba(X)[:, 1], X, "a").split_features == ["b"]
    rows = X[["a", "b"]]
    forest = RandomForestClassifier(5, max_depth=3, random_state=0).fit(rows, X.a + X.b + 3 * X.c > 0)
    risk = feature_effect(lambda X: -np.log(1 / forest.predict_proba(X)[:, 1] - 1), rows, "a")
    assert feature_effect(forest, rows, "a").heterogeneity() == pytest.approx(risk.heterogeneity())


@pytest.mark.parametrize("method", ["pdp", "ale", "shap"])
@pytest.mark.parametrize("name", ["a", "grade", "kind"])
def test_the_studied_feature_may_have_missing_values(method, name):
    y = (X.a + X.grade + 2 * (X.kind == "p")) * (X.b > 0)
    rows = X.assign(**{name: X[name].mask(X.c > 0.7)})
    model = xgboost.XGBRegressor(n_estimators=20, max_depth=4, enable_categorical=True, n_jobs=1).fit(rows, y)
    assert find_regions(model, rows, name, method).regions[0].split_on == "b"


def test_dates_booleans_and_arrays_are_taken():
    rows = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=200), "open": np.arange(200) % 2 == 0})

    def model(X):
        return X.open * (X.day >= "2020-03-01")

    assert find_regions(model, rows, "open").rules == ["day < 2020-03-01", "day ≥ 2020-03-01"]
    assert find_regions(model, rows, "day").rules == ["open = 0", "open = 1"]
    assert (
        find_regions(lambda X: X[:, 0] * (X[:, 1] >= 0.3), X[["a", "b"]].to_numpy(), 0).rules[0] == "x1 < 0.3"
    )


def test_local_effects_are_computed_once():
    calls = []
    effect = feature_effect(lambda X: calls.append(1) or truth(X), X, "a")
    before = len(calls)
    assert len(effect.find_regions().leaves) == 3
    assert len(effect.find_regions("level_wise").leaves) == 4
    assert len(calls) == before


def test_shap_values_of_a_plain_function_come_from_masking():
    found = find_regions(lambda X: X.a * (X.b >= 0.3), X[["a", "b"]], "a", "shap", max_rows=150)
    assert (found.regions[0].rows, found.regions[0].split_on) == (150, "b")


def test_rhale_takes_pytorchs_autograd():
    torch = pytest.importorskip("torch")

    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.dropout = torch.nn.Dropout(0.5)

        def forward(self, x):
            return self.dropout(x[:, 0] ** 2 + x[:, 0] * (x[:, 1] >= 0.3))

    network, rows = Network(), X[["a", "b", "c"]]
    by_hand = feature_effect(
        network, rows, "a", "rhale", derivative=np.tile((2 * X.a + (X.b >= 0.3)).to_frame(), 3)
    )
    assert feature_effect(network, rows, "a", "rhale").heterogeneity() == pytest.approx(
        by_hand.heterogeneity()
    )
    assert find_regions(network, rows, "a", "rhale").rules == ["b < 0.3", "b ≥ 0.3"]
    assert network.training


def test_rhale_of_a_tree_model_is_refused_with_a_pointer_to_ale(boosted):
    with pytest.raises(InputError, match=r"tree model.*Use ALE"):
        find_regions(boosted, lognormal()[0], "a", "rhale")


@pytest.mark.parametrize("value", [1.0, np.nan])
def test_a_constant_feature_gives_the_root_with_the_reason(value):
    found = find_regions(lambda X: X.b, X.assign(a=value), "a")
    assert (found.rules, found.reason) == (["all rows"], "The feature is constant, so it has no effect.")
    assert found.apply(X).tolist() == [0] * len(X)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"feature": "grde"}, "Did you mean 'grade'"),
        ({"feature": 9}, "none at position 9"),
        ({"method": "ice"}, "no method 'ice'"),
        ({"method": "rhale"}, "Pass `derivative`"),
        ({"method": "rhale", "derivative": np.ones((3, 5))}, "shape of X"),
        ({"finder": "best"}, "no finder 'best'"),
        ({"max_deph": 3}, "Did you mean 'max_depth'"),
        ({"min_drop": 5}, "min_drop must be from 0 to 1"),
        ({"categorical_proposer": "threshold"}, "no proposer"),
        ({"split_on": ["z"]}, "no column 'z'"),
        ({"kinds": {"kind": "continuous"}}, "ordinal or nominal"),
        ({"weights": np.zeros(800)}, "positive weight"),
        ({"X": X[:0]}, "no rows"),
        ({"model": lambda X: np.ones((len(X), 2))}, "several outputs"),
        ({"model": lambda X: np.full(len(X), np.nan)}, "missing or infinite"),
    ],
)
def test_bad_input_names_its_cause(settings, message):
    with pytest.raises(InputError, match=message):
        find_regions(**{"model": truth, "X": X, "feature": "a"} | settings)
