import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from holdsup.kernels import InputError, RecommendedTerms

ADVICE = {"exclusion": ["noise"], "nonlinear": ["age", "grade"], "interaction": {"dose": ["grade"]}}


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    columns = {"age": rng.uniform(20, 80, 400), "grade": rng.integers(1, 4, 400), "dose": rng.random(400)}
    return pd.DataFrame(columns | {"noise": rng.normal(size=400)})


def applied(X, advice=ADVICE, variant="all", to=None, **settings):
    model = RecommendedTerms(advice, variant, **settings).set_output(transform="pandas").fit(X)
    return model.transform(X if to is None else to)


@pytest.mark.parametrize("advice", [None, {"nonlinear": ["x0"]}])
def test_it_passes_the_estimator_checks(advice):
    estimator_checks.check_estimator(RecommendedTerms(advice), on_skip=None)


def test_its_names_follow_scikit_learns_rules():
    estimator_checks.check_transformer_get_feature_names_out("terms", RecommendedTerms())
    estimator_checks.check_transformer_get_feature_names_out_pandas("terms", RecommendedTerms())


@pytest.mark.parametrize(
    ("variant", "columns"),
    [
        ("baseline", "age grade dose noise"),
        ("exclusion", "age grade dose"),
        ("nonlinear", "age age_quad grade_lvl2 grade_lvl3 dose noise"),
        ("interaction", "age grade dose noise dose__x__grade"),
        ("all", "age age_quad grade_lvl2 grade_lvl3 dose dose__x__grade_lvl2 dose__x__grade_lvl3"),
    ],
)
def test_each_variant_applies_its_own_rules(X, variant, columns):
    assert list(applied(X, variant=variant, curve="square")) == columns.split()


def test_the_columns_are_those_of_the_formulas_with_the_training_rows_mean(X):
    new = X.assign(age=X.age + 7)
    out = applied(X, curve="square", to=new)
    np.testing.assert_allclose(out.age_quad, (new.age - X.age.mean()) ** 2)
    np.testing.assert_allclose(out.dose__x__grade_lvl3, X.dose * (X.grade == 3))
    np.testing.assert_array_equal(applied(X, variant="baseline"), X)


def test_the_default_spline_follows_a_curve_that_a_square_cannot_and_has_full_rank(X):
    y = np.sin(X.age / 12)
    fits = {
        curve: make_pipeline(RecommendedTerms(ADVICE, curve=curve), LinearRegression()).fit(X, y).score(X, y)
        for curve in ("spline", "square")
    }
    assert fits["spline"] > 0.999 > 0.95 > fits["square"]
    design = applied(X).assign(one=1)
    assert np.linalg.matrix_rank(design) == design.shape[1]


def test_an_excluded_partner_drops_its_pair_or_is_spared(X):
    advice = {"exclusion": ["noise", "age"], "interaction": {"dose": ["noise"]}}
    assert list(applied(X, advice)) == ["grade", "dose"]
    assert RecommendedTerms(advice).fit(X).skipped_ == [("dose", "noise")]
    assert list(applied(X, advice, hierarchy="keep")) == ["grade", "dose", "noise", "dose__x__noise"]


def test_a_kept_column_is_never_excluded(X):
    assert "noise" in applied(X, keep=["noise"])


def test_a_pair_named_from_both_sides_enters_once_and_a_group_stands_for_its_columns(X):
    advice = {"interaction": {"age": ["both"], "dose": ["age"]}}
    out = applied(X, advice, groups={"both": ["dose", "noise"]})
    assert list(out)[4:] == ["age__x__dose", "age__x__noise"]


def test_cyclical_bins_wrap_round():
    hours = pd.DataFrame({"hour": np.arange(25)})
    out = applied(hours, {"cyclical_bins": {"hour": {"period": 24, "split_points": [3, 22]}}})
    assert np.flatnonzero(out.hour_from22).tolist() == [0, 1, 2, 22, 23, 24]


def test_unknown_values_get_the_average_and_an_unseen_grade_counts_as_the_nearest(X):
    X["town"] = np.resize(["a", "b", "c", "c"], len(X))
    new = pd.DataFrame({"town": ["new"], "noise": 0, "dose": np.nan, "grade": 9, "age": np.nan})
    out, usual = applied(X, to=new).iloc[0], applied(X).mean()
    averaged = ["age_spline1", "age_spline5", "dose", "town_lvlb", "town_lvlc"]
    np.testing.assert_allclose(out[averaged], usual[averaged])
    assert (out.grade_lvl2, out.grade_lvl3) == (0, 1)


def test_values_that_are_missing_in_training_get_a_column_of_their_own(X):
    X.loc[:9, "dose"] = np.nan
    assert applied(X).dose_missing.sum() == 10


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"variant": "al"}, "Did you mean 'all'"),
        ({"recommendations": {"nonlinear": ["agee"]}}, "Did you mean 'age'"),
        ({"recommendations": {"interactions": {}}}, "Did you mean 'interaction'"),
        ({"recommendations": {"interaction": {"age": ["age"]}}}, "its own partner"),
        ({"hierarchy": "kept"}, "Did you mean 'keep'"),
    ],
)
def test_a_misspelling_is_an_error(X, settings, message):
    with pytest.raises(InputError, match=message):
        RecommendedTerms(**settings).fit(X)
