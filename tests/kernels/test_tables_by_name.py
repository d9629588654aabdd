"""Whatever takes a DataFrame takes a polars or an Arrow table, matches it by name, and gives the same."""

import inspect
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from holdsup import kernels
from holdsup.kernels.regions.find import feature_effect
from holdsup.kernels.sample import Sample

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"a": RANDOM.normal(size=300), "b": RANDOM.normal(size=300)})
X["hour"], X["ward"] = RANDOM.integers(0, 24, 300), RANDOM.choice(["east", "west"], 300)
Y = (2 * X.a * (X.b > 0) + 2 * (X.hour < 8) + (X.ward == "east") + RANDOM.normal(0, 0.3, 300)).to_numpy()
NUMBERS = X[["a", "b", "hour"]]
# New rows have their columns in another order, and a level that training lacked.
NEW = X[X.columns[::-1]].head(12).assign(ward=["east", "west", "north"] * 4)
FORMS = {"polars": pl.from_pandas, "lazy": lambda frame: pl.from_pandas(frame).lazy(), "arrow": pa.table}


@cache
def trees():
    return LGBMRegressor(n_estimators=10, max_depth=2, verbose=-1, n_jobs=1).fit(NUMBERS, Y)


@cache
def pipeline():
    encoder = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((encoder, ["ward"]), ("passthrough", ["a", "b", "hour"]))
    return make_pipeline(columns, Ridge()).fit(X, Y)


def mixture(form):
    model = kernels.SubsetMixtureRegressor(max_order=1).fit(form(X.assign(ward=X.ward.mask(X.a > 1))), Y)
    return [model.predict(form(NEW)), model.cdf(form(NEW), Y[:12])]


def turned(form):
    return form(NEW.drop(columns="ward"))


USES = {
    "CyclicalBinner": lambda form: (
        kernels.CyclicalBinner().fit(form(X[["hour"]]), Y).transform(form(NEW[["hour"]]))
    ),
    "OrdinalDecomposition": lambda form: (
        kernels.OrdinalDecomposition().fit(form(X), np.digitize(Y, [0, 2])).predict_proba(form(NEW))
    ),
    "ReadableClassifier": lambda form: (
        kernels.ReadableClassifier().fit(form(X), Y > 1).predict_proba(form(NEW))
    ),
    "ReadableRegressor": lambda form: kernels.ReadableRegressor().fit(form(X), Y).predict(form(NEW)),
    "RecommendedTerms": lambda form: (
        kernels.RecommendedTerms({"interaction": {"a": ["b"]}}).fit(form(X), Y).transform(form(NEW))
    ),
    "SubsetMixtureRegressor": mixture,
    "attribution_layers": lambda form: (
        kernels.attribution_layers(pipeline(), form(NEW), background=form(X)).main
    ),
    "find_regions": lambda form: kernels.find_regions(trees(), form(NUMBERS[["hour", "b", "a"]]), "a").apply(
        turned(form)
    ),
    "find_regions, of a pipeline": lambda form: (
        kernels.find_regions(pipeline(), form(X[NEW.columns]), "a").rules
    ),
    "feature_effect": lambda form: (
        feature_effect(lambda rows: rows.a * (rows.b > 0), form(X), "a").find_regions().rules
    ),
    "interaction_strength": lambda form: kernels.interaction_strength(trees(), turned(form)),
    "iv_uplift": lambda form: kernels.iv_uplift(form(X), Y > 1, [("ward", "hour")]).pairs,
    "screen_interactions": lambda form: kernels.screen_interactions(form(X), Y),
    "screen_representations": lambda form: (
        kernels.screen_representations(form(X), Y, {("a", "b"): {"product": "a * b"}}).table
    ),
    "shap_explanation": lambda form: kernels.shap_explanation(trees(), turned(form)).values,
    "shap_interactions": lambda form: kernels.shap_interactions(trees(), turned(form)),
    "shap_values": lambda form: kernels.shap_values(trees(), turned(form)),
    "shap_values, of a pipeline": lambda form: kernels.shap_values(pipeline(), form(NEW), form(X.head(5))),
    "Sample": lambda form: Sample.of(form(X), Y).frame(),
}


def test_every_public_name_that_takes_a_table_is_tried():
    def takes_a_table(name):
        own = getattr(kernels, name)
        own = getattr(own, "fit", own)
        return name != "InputError" and "X" in inspect.signature(own).parameters

    assert {name for name in kernels.__all__ if takes_a_table(name)} <= set(USES)


@pytest.mark.parametrize("name", USES)
def test_other_tables_give_what_a_dataframe_gives(name):
    expected = pd.DataFrame(_flat(USES[name](lambda frame: frame)))
    for label, form in FORMS.items():
        pd.testing.assert_frame_equal(pd.DataFrame(_flat(USES[name](form))), expected, obj=label)


def _flat(found):
    return found if isinstance(found, pd.DataFrame) else np.ravel(found)
