import numpy as np
import pandas as pd
import pytest
from learning import KINDS, outcome, table
from scipy.special import expit
from scipy.stats import pearsonr
from sklearn.ensemble import HistGradientBoostingClassifier

from holdsup.kernels.errors import InputError
from holdsup.kernels.learners import Learner
from holdsup.kernels.representations import Refutation, screen_representations

X, ETA = table(1000)
Y = outcome("binary", ETA).y
PAIR = ("a", "b")


@pytest.mark.parametrize("kind", KINDS)
def test_the_product_wins_and_the_difference_is_reported_as_additive(kind):
    found = screen_representations(X, outcome(kind, ETA), [PAIR], criteria=["ols", "hsic"])
    rows = found.table.set_index(["representation", "criterion"])
    assert found.winners()[PAIR]["representation"] == "product"
    assert rows.rejected["product"].all()
    assert rows.additive["difference"].all()
    assert rows.p_value["difference"].isna().all()
    assert rows.winner.sum() == 2


def test_curved_main_effects_on_correlated_features_are_not_taken_for_a_pair():
    rejected = []
    for seed in range(40):
        a, own, noise = np.random.default_rng(seed).standard_normal((3, 600))
        b = 0.8 * a + 0.6 * own
        frame, candidates = pd.DataFrame({"a": a, "b": b}), {PAIR: {"product": a * b}}
        found = screen_representations(
            frame, a**2 + np.abs(b) + noise, candidates, model="Ridge", criteria=["ols", "hsic"]
        )
        rejected.append(found.table.rejected)
    assert np.mean(rejected, axis=0).max() <= 0.125


def test_a_shifted_product_gets_the_same_answer_as_the_product():
    candidates = {PAIR: {"near": "a * b", "far": (X.a + 5) * (X.b + 5)}}
    rows = screen_representations(X, Y, candidates, criteria=["ols", "hsic"]).table.set_index(
        "representation"
    )
    np.testing.assert_allclose(rows.statistic["far"], rows.statistic["near"], rtol=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        *(
            Learner(family, {"max_depth": 1, "n_estimators": 30})
            for family in ("xgboost", "lightgbm", "catboost")
        ),
        HistGradientBoostingClassifier(max_depth=1, max_iter=30),
    ],
)
def test_any_learner_is_cross_fitted_with_its_categories(model):
    winner = screen_representations(X, Y, {PAIR: {"product": "a * b"}}, model=model, folds=3).winners()[PAIR]
    assert winner["beta"] > 0
    assert winner["p_value"] < 1e-6


def test_supplied_residuals_decide_the_answer():
    def p_value(eta):
        return screen_representations(X, Y, {PAIR: {"p": "a * b"}}, residuals=Y - expit(eta)).table.p_value[0]

    assert p_value(ETA - X.a * X.b) < 1e-6 < 0.01 < p_value(ETA)


def test_a_function_is_a_criterion():
    def pearson(candidate, residuals):
        found = pearsonr(candidate, residuals)
        return np.nan, found.statistic, found.pvalue

    winner = screen_representations(X, Y, [PAIR], criteria=pearson).winners()[PAIR]
    assert (winner["criterion"], winner["representation"]) == ("pearson", "product")


def test_the_correction_counts_one_pair_or_all_of_them():
    pairs = {PAIR: {"product": "a * b"}, ("a", "gappy"): {"product": "a * gappy", "low": "min(a, gappy)"}}
    within = screen_representations(X, Y, pairs, correction="bonferroni")
    over = screen_representations(X, Y, pairs, correction="bonferroni", scope="all").table
    assert within.table.p_corrected[0] == within.table.p_value[0]
    assert over.p_corrected[0] / over.p_value[0] == pytest.approx(3)
    assert within.winners()["a", "gappy"] is None


def test_refutation_keeps_a_strong_formula_and_drops_one_that_a_single_row_carries():
    noise = np.random.default_rng(3).standard_normal(1000)
    outlier = 1.0 * (np.arange(1000) == 0)
    residuals = noise * (1 - outlier) + 8 * outlier + 0.5 * X.a * X.b

    def slope(candidate, residuals):
        found = pearsonr(candidate, residuals)
        return np.nan, found.statistic, found.pvalue

    candidates = {PAIR: {"product": "a * b", "outlier": outlier}}
    found = screen_representations(
        X, residuals, candidates, residuals=residuals, criteria=slope, refute=Refutation(60, 20)
    )
    rows = found.table.set_index("representation")
    assert rows.rejected.all()
    assert rows.robust.to_dict() == {"product": True, "outlier": False}
    assert (rows.placebo_p["product"], rows.stability["product"]) == (1 / 61, 1)


def test_rescaling_the_weights_changes_nothing_and_a_time_is_accepted():
    weights, time = np.linspace(1, 3, 1000), np.arange(1000)
    first, second = (
        screen_representations(X, Y, [PAIR], weights=w, time=time).table for w in (weights, 50 * weights)
    )
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pairs": [("a", "bb")]}, "Did you mean 'b'"),
        ({"pairs": [("a", "grade")]}, "No usual formula"),
        ({"pairs": {PAIR: {"short": np.ones(5)}}}, "'short' has 5"),
        ({"residuals": 3 * Y}, "predicted probability"),
        ({"residuals": Y, "model": "xgboost"}, "not both"),
        ({"criteria": "hsik"}, "Did you mean 'hsic'"),
        ({"criteria": lambda candidate, residuals: 0.3}, "must return"),
        ({"correction": "fdr_hb"}, "no correction"),
        ({"folds": 1}, "at least 2"),
    ],
)
def test_bad_input_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        screen_representations(X, Y, **{"pairs": [PAIR]} | settings)
