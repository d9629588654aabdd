from itertools import product

import numpy as np
import pandas as pd
import pytest
import xgboost
from learning import table
from sklearn.tree import DecisionTreeRegressor

from holdsup.kernels.attribution import attribution_layers, layers
from holdsup.kernels.attribution.explain import shap_interactions, shap_values
from holdsup.kernels.attribution.groups import correlated
from holdsup.kernels.errors import InputError
from holdsup.kernels.sample import Sample

CORNERS = pd.DataFrame(list(product([-1.0, 1.0], repeat=3)), columns=list("abc"), index=list("stuvwxyz"))
GROUPS = {"pair": ["a", "grade"], "rest": ["b", "gappy"]}


def truth(X):
    return X.a + X.b + 2 * X.a * X.b


@pytest.fixture(scope="module")
def boosted():
    X, eta = table(300)
    return xgboost.XGBRegressor(n_estimators=15, max_depth=3, enable_categorical=True, n_jobs=1).fit(
        X, eta
    ), X


@pytest.mark.parametrize("model", [DecisionTreeRegressor().fit(CORNERS, truth(CORNERS)), truth])
def test_layer_2_holds_none_of_an_interaction_across_groups(model):
    found = attribution_layers(model, CORNERS, {"first": ["a"], "second": ["b", "c"]})
    np.testing.assert_allclose(found.layer(1)["first"], CORNERS.a + CORNERS.a * CORNERS.b, atol=1e-12)
    np.testing.assert_allclose(found.layer(2), CORNERS[["a", "b"]], atol=1e-12)
    assert found.layer(2).index.equals(CORNERS.index)


def test_layer_2_holds_all_of_an_interaction_within_a_group_and_layer_3_none():
    found = attribution_layers(truth, CORNERS, {"both": ["a", "b"]})
    np.testing.assert_allclose(found.layer(2)["both"], truth(CORNERS), atol=1e-12)
    np.testing.assert_allclose(found.layer(3), CORNERS * [1, 1, 0], atol=1e-12)
    assert found.compare().set_index("group").loc["both", ["across", "within"]].tolist() == [0, 2]
    assert found.groups == {"both": ["a", "b"], "c": ["c"]}


def test_a_model_in_blocks_of_rows_gives_the_sums_of_its_arrays(boosted, monkeypatch):
    model, X = boosted
    phi, values = shap_interactions(model, X), shap_values(model, X)
    monkeypatch.setattr(layers, "_CELLS_AT_ONCE", 16 * 70)
    two_classes = {"interactions": np.stack([-phi, phi], axis=-1), "values": [-values, values]}
    for found in (
        attribution_layers(model, X, GROUPS),
        attribution_layers(X=X, groups=GROUPS, **two_classes),
    ):
        np.testing.assert_allclose(found.layer(1)["pair"], values[:, 0] + values[:, 3], atol=1e-12)
        np.testing.assert_allclose(found.layer(2)["pair"], phi[:, 0, 0] + 2 * phi[:, 0, 3] + phi[:, 3, 3])
        np.testing.assert_allclose(found.layer(3)["b"], phi[:, 1, 1])


def test_catboost_with_a_text_column_is_explained():
    import catboost

    X, eta = table(300)
    X["grade"] = X.grade.astype(object).fillna("none")
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    model = catboost.CatBoostRegressor(20, depth=3, cat_features=["grade"], **quiet).fit(X, eta)
    found = attribution_layers(model, X.iloc[:, ::-1], GROUPS)
    assert np.ptp(found.layer(1).sum(axis=1) - model.predict(X)) < 1e-9


def test_summaries_are_weighted_and_sorted():
    phi = np.array([np.diag([1.0, -4.0]), np.diag([-3.0, -4.0])])
    found = attribution_layers(interactions=phi, weights=[3, 1])
    assert found.summary(3).to_numpy().tolist() == [["x1", 4], ["x0", 1.5]]
    assert found.summary(1, "mean").to_numpy().tolist() == [["x0", 0], ["x1", -4]]
    assert found.summary(2, "sum_abs").importance.tolist() == [16, 6]


def test_default_groups_join_features_that_are_related_in_any_way():
    x, z, w, noise = np.random.default_rng(0).standard_normal((4, 1000))
    frame = pd.DataFrame({"x": x, "z": z, "square": x**2 + 0.2 * noise, "band": (z // 1).astype(str), "w": w})
    frame["rare"], frame["twin"], frame["empty"] = np.arange(1000) == 3, np.arange(1000) == 3, np.nan
    sample = Sample.of(frame, noise)
    assert list(correlated(sample.X, sample.features)) == [
        "x, square",
        "z, band",
        "w",
        "rare",
        "twin",
        "empty",
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"groups": {"g": ["a"], "h": ["a", "b"]}}, "Keep it in one"),
        ({"groups": {"g": ["aa"]}}, "Did you mean 'a'"),
        ({"groups": {"c": ["a", "b"]}}, "Rename it"),
        ({"groups": {"g": "ab"}}, "a list of features"),
        ({"interactions": np.ones((8, 3, 3, 3))}, "3 classes"),
        ({"interactions": np.ones((7, 3, 3))}, "X has shape"),
        ({"values": np.ones((8, 3))}, "do not add up"),
        ({"model": truth}, "or else"),
    ],
)
def test_bad_input_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        attribution_layers(**{"X": CORNERS, "interactions": np.ones((8, 3, 3))} | settings)
