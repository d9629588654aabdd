import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
import shap
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from tree_models import loans

from holdsup.kernels import InputError, interaction_strength, shap_explanation, shap_interactions, shap_values
from holdsup.kernels.attribution import attribution_layers
from holdsup.kernels.trees import read_model

FRAME, Y = loans()
NUMBERS = FRAME[["age", "loan amount"]]
BOOSTERS = {
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=10, enable_categorical=True, n_jobs=1),
    "lightgbm": lambda: lightgbm.LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1),
    "sklearn": lambda: HistGradientBoostingClassifier(max_iter=10),
}


@pytest.fixture(scope="module", params=BOOSTERS)
def model(request):
    return BOOSTERS[request.param]().fit(FRAME, Y)


def assert_adds_up(model, X, margin=None):
    explanation = shap_explanation(model, X)
    if margin is None:
        probability = model.predict_proba(X)[:, 1].astype(float)
        margin = np.log(probability / (1 - probability))
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, margin, atol=1e-4)


def test_a_binary_target_has_one_shape_and_adds_up_to_the_log_odds(model):
    assert shap_values(model, FRAME).shape == (600, 4)
    assert_allclose(shap_interactions(model, FRAME).sum(axis=2), shap_values(model, FRAME), atol=1e-12)
    assert_adds_up(model, FRAME)


def test_a_forest_classifier_adds_up_to_the_probability():
    model = RandomForestClassifier(3, random_state=0).fit(NUMBERS, Y)
    assert_adds_up(model, NUMBERS, model.predict_proba(NUMBERS)[:, 1])


def test_categories_are_matched_by_level_whatever_their_codes_or_type(model):
    rows = FRAME["region"] != "north"
    recoded = FRAME[rows].astype({"region": str, "term": int}).astype({"term": "category"})
    expected = shap_values(model, FRAME)[rows]
    assert_allclose(shap_values(model, recoded), expected, atol=1e-12)
    assert_allclose(shap_values(read_model(model), recoded), expected, atol=1e-12)


def test_columns_are_matched_by_name_and_come_back_as_given(model):
    order = [2, 0, 3, 1]
    shuffled = FRAME.iloc[:, order]
    assert_array_equal(shap_values(model, shuffled), shap_values(model, FRAME)[:, order])
    assert_array_equal(
        shap_interactions(model, shuffled), shap_interactions(model, FRAME)[:, order][:, :, order]
    )
    pd.testing.assert_frame_equal(
        interaction_strength(model, shuffled), interaction_strength(model, FRAME).iloc[order, order]
    )


def test_strength_is_the_labelled_mean_size_of_the_interaction_values(model):
    strength = interaction_strength(model, FRAME)
    assert_allclose(strength, np.abs(shap_interactions(model, FRAME)).mean(axis=0))
    assert list(strength.index) == list(strength.columns) == list(FRAME.columns)


def test_an_explanation_carries_names_and_cells(model):
    explanation = shap_explanation(model, FRAME)
    assert isinstance(explanation, shap.Explanation)
    assert explanation.feature_names == list(FRAME.columns)
    assert_array_equal(explanation[:, "age"].data, FRAME["age"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.rename(columns={"age": "agee"}), "no column 'age'. Did you mean 'agee'"),
        (lambda X: X.assign(default=1), "not trained on column 'default'"),
        (lambda X: X.rename(columns={"term": "age"}), "Two columns are named 'age'"),
        (lambda X: X.assign(age="old"), "as numbers|category columns"),
    ],
)
def test_a_wrong_frame_is_refused(model, change, message):
    with pytest.raises(InputError, match=message):
        shap_values(model, change(FRAME))


def test_a_new_level_is_missing_or_refused_as_the_library_has_it(model):
    new = FRAME.assign(region=FRAME["region"].cat.rename_categories({"west": "abroad"}))
    if isinstance(model, xgboost.XGBModel):
        with pytest.raises(InputError, match="no category 'abroad' in column 'region'"):
            shap_values(model, new)
    else:
        assert_adds_up(model, new)


@pytest.mark.parametrize("library", BOOSTERS)
def test_levels_may_be_any_text(library):
    frame, y = loans(regions=("Zürich", "Genève", "東京", "a, b"))
    assert_adds_up(BOOSTERS[library]().fit(frame, y), frame)


@pytest.mark.parametrize("library", BOOSTERS)
def test_ordered_categories_and_nullable_numbers_add_up(library):
    frame = FRAME.assign(
        term=FRAME["term"].cat.as_ordered(), age=FRAME["age"].round().astype("Int64").mask(Y[::-1] > 0)
    )
    assert_adds_up(BOOSTERS[library]().fit(frame, Y), frame)


def test_xgboost_trained_on_codes_takes_a_frames_own_codes():
    codes = np.column_stack([FRAME["age"], FRAME["term"].cat.codes])
    model = BOOSTERS["xgboost"]().set_params(feature_types=["q", "c"]).fit(codes, Y)
    assert_array_equal(shap_values(model, FRAME[["age", "term"]]), shap_values(model, codes))


@pytest.mark.parametrize("library", BOOSTERS)
def test_names_that_a_booster_refuses_label_a_model_trained_on_a_matrix(library):
    names = ["distance, km", "age<30 [usd]"]
    model = BOOSTERS[library]().fit(NUMBERS.to_numpy(), Y)
    assert list(interaction_strength(model, NUMBERS.set_axis(names, axis=1)).columns) == names
    assert list(interaction_strength(model, NUMBERS.to_numpy()).columns) == ["x0", "x1"]


@pytest.mark.parametrize("explain", [shap_values, shap_interactions, interaction_strength])
def test_values_that_miss_the_models_prediction_are_refused(explain):
    class Capped(RandomForestRegressor):
        def predict(self, X):
            return np.minimum(super().predict(X), 0.999)

    with pytest.raises(InputError, match="Capped was not read exactly"):
        explain(Capped(3, random_state=0).fit(NUMBERS, Y), NUMBERS)


@pytest.mark.parametrize("unfitted", [*BOOSTERS.values(), RandomForestClassifier, LogisticRegression])
def test_an_unfitted_model_is_refused(unfitted):
    with pytest.raises(InputError, match="not fitted"):
        shap_values(unfitted(), NUMBERS)


def test_a_linear_model_gives_its_centred_terms():
    model = LogisticRegression().fit(NUMBERS, Y)
    expected = ((NUMBERS - NUMBERS.mean()) * model.coef_[0]).to_numpy()
    assert_allclose(shap_values(model, NUMBERS.iloc[:, ::-1]), expected[:, ::-1])
    assert_adds_up(model, NUMBERS)
    with pytest.raises(InputError, match="LogisticRegression cannot be read as trees"):
        shap_interactions(model, NUMBERS)


def test_other_models_are_explained_on_their_margin_or_else_their_probability():
    text = FRAME[["region", "term"]].astype(object).fillna("none")
    pipeline = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(text, Y)
    assert_adds_up(pipeline, text[:10])
    neighbours = KNeighborsClassifier().fit(NUMBERS, Y)
    assert_adds_up(neighbours, NUMBERS[:10], neighbours.predict_proba(NUMBERS[:10])[:, 1])


def test_a_function_of_many_columns_is_explained_without_touching_the_global_generator():
    X, slopes = np.random.default_rng(0).normal(size=(6, 12)), np.arange(12)
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert_allclose(shap_values(lambda rows: rows @ slopes, X), (X - X.mean(axis=0)) * slopes, atol=1e-10)
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_catboost_with_a_text_column_has_values_and_interactions_that_add_up_to_them():
    catboost = pytest.importorskip("catboost")
    frame = NUMBERS.assign(region=FRAME["region"].astype(object).fillna("none"))
    settings = {"cat_features": ["region"], "verbose": False, "allow_writing_files": False, "thread_count": 1}
    model = catboost.CatBoostClassifier(10, **settings).fit(frame, Y)
    assert_adds_up(model, frame)
    assert_array_equal(shap_values(model, frame.iloc[:, ::-1]), shap_values(model, frame)[:, ::-1])
    pairs = shap_interactions(model, frame)
    assert_allclose(pairs.sum(axis=2), shap_values(model, frame), atol=1e-9)
    assert np.abs(pairs[:, 0, 2]).mean() > 0.01
    assert_array_equal(shap_interactions(model, frame.iloc[:, ::-1]), pairs[:, ::-1, ::-1])
    assert_allclose(interaction_strength(model, frame), np.abs(pairs).mean(axis=0))


@pytest.mark.parametrize("convert", [polars.from_pandas, pyarrow.Table.from_pandas])
@pytest.mark.parametrize("make", [*BOOSTERS.values(), LogisticRegression])
def test_polars_and_arrow_tables_are_matched_by_name(make, convert):
    model, backwards = make().fit(NUMBERS, Y), convert(NUMBERS.iloc[:, ::-1])
    assert_allclose(shap_values(model, backwards), shap_values(model, NUMBERS)[:, ::-1])
    layers = attribution_layers(model, backwards)
    assert_allclose(layers.total[list(NUMBERS)], attribution_layers(model, NUMBERS).total, atol=0.2)


@pytest.mark.parametrize(
    "model", [LogisticRegression(), make_pipeline(StandardScaler(), LogisticRegression())]
)
def test_one_row_is_compared_with_a_background_and_refused_without_one(model):
    model, row, behind = model.fit(NUMBERS, Y), NUMBERS[500:501], NUMBERS[:50]
    expected = [
        model.decision_function(behind.assign(**{name: row[name].item()})).mean()
        - model.decision_function(behind).mean()
        for name in NUMBERS
    ]
    assert_allclose(shap_values(model, row, background=behind.iloc[:, ::-1]), [expected], atol=1e-9)
    assert_allclose(attribution_layers(model, row, background=behind).main, [expected], atol=0.1)
    for explain in (shap_values, shap_explanation, attribution_layers):
        with pytest.raises(InputError, match="`background`"):
            explain(model, row)


def test_a_tree_model_refuses_a_background_that_it_would_not_use(model):
    with pytest.raises(InputError, match="Leave `background` out"):
        shap_values(model, FRAME, background=FRAME)


def test_importing_loads_no_learner():
    learners = "{'catboost', 'lightgbm', 'shap', 'sklearn', 'xgboost'}"
    code = f"import sys, holdsup.kernels.attribution.explain; print(*{learners} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "\n"
    )
