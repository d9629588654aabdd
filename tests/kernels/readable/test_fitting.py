import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from readable import KINDS, outcome, sample_of, table
from sklearn.datasets import make_friedman1
from statsmodels.miscmodels.ordinal_model import OrderedModel

from holdsup.kernels import InputError
from holdsup.kernels.readable.description import describe
from holdsup.kernels.readable.fitting import Limits, ReadableFit
from holdsup.kernels.readable.model import ReadableModel
from holdsup.kernels.readable.plan import Advice, Spec
from holdsup.kernels.readable.sparse import sparse_cases
from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Survival

LINES = [Spec("line", ("a",)), Spec("line", ("b",))]


def straight(kind, rows=1500):
    X = pd.DataFrame(
        np.random.default_rng(0).normal(size=(rows, 2)) * [1, 500] + [0, 9000], columns=["a", "b"]
    )
    return X, Sample.of(X, outcome(kind, (0.8 * X.a - (X.b - 9000) / 1000).to_numpy()))


def chosen(sample, advice=None, **limits):
    return ReadableFit.chosen(sample, Limits(**limits), advice)


def titles(fitted):
    return [term.title for term in fitted.model().terms]


def normal(rows, names="abcdef", seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, len(names))), columns=list(names))


@pytest.mark.parametrize("kind", KINDS)
def test_lines_have_the_coefficients_of_statsmodels(kind):
    X, sample = straight(kind)
    y, ours = (
        sample.target.y,
        [term.coefficients[0][0] for term in ReadableFit.planned(sample, LINES).model().terms],
    )
    X = (X - [0, 9000]).to_numpy() / [1, 500]
    theirs = {
        "continuous": lambda: sm.OLS(y, np.c_[X, np.ones(len(X))]).fit(),
        "binary": lambda: sm.Logit(y, np.c_[X, np.ones(len(X))]).fit(disp=False),
        "ordinal": lambda: OrderedModel(y, X, distr="logit").fit(method="bfgs", disp=False),
        "survival": lambda: sm.PHReg(y, X, sample.target.event).fit(),
    }[kind]()
    np.testing.assert_allclose(np.multiply(ours, [1, 500]), theirs.params[:2], atol=0.003)


def test_the_risk_at_a_horizon_is_the_true_one():
    X, sample = straight("survival", 20_000)
    risk = ReadableFit.planned(sample, LINES).model(horizon=0.7).predict(X).risk
    np.testing.assert_allclose(risk, 1 - np.exp(-0.7 * np.exp(0.8 * X.a - (X.b - 9000) / 1000)), atol=0.025)


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_predicts_as_its_fit_and_follows_the_truth(kind):
    fitted = chosen(sample_of(kind))
    model = fitted.model("y")
    assert ReadableModel.from_json(model.to_json()) == model
    expected = model.link.forecast(fitted.fit.eta[:, None]).expected
    np.testing.assert_allclose(
        model.forecast(model.encoded(table(600)[0]), 600).expected, expected, atol=1e-8
    )
    assert np.corrcoef(fitted.fit.eta, table(600)[1])[0, 1] > 0.85


def test_a_line_stays_straight_a_curve_bends_and_most_useless_features_vanish():
    X = normal(1500, "abcdefghijkl")
    fitted = chosen(Sample.of(X, outcome("continuous", (X.a + np.abs(X.b)).to_numpy())))
    freedom = [fitted.fit.freedom[fitted.fit.block(j)].sum() for j in (0, 1)]
    assert freedom[0] < 2.5 < 4 < freedom[1]
    assert len(titles(fitted)) <= 7


def test_a_count_has_a_smooth_effect_when_events_are_few():
    nodes = np.random.default_rng(0).geometric(0.15, 400)
    X = pd.DataFrame({"nodes": nodes})
    model = chosen(Sample.of(X, outcome("binary", np.log(nodes) - 3))).model()
    assert (np.diff(model.predict(X.sort_values("nodes")).log_odds) >= 0).all()


def test_the_search_finds_a_real_pair_and_few_others():
    others = 0
    for seed, kind in enumerate(KINDS * 2):
        X = normal(500, seed=seed)
        pairs = {
            own
            for own in titles(chosen(Sample.of(X, outcome(kind, (X.a * X.b + X.c).to_numpy(), seed))))
            if "×" in own
        }
        assert "a × b" in pairs
        others += len(pairs) - 1
    assert others <= 4


def test_chance_pairs_seldom_enter_a_small_wide_table():
    tables = (normal(200, "abcdefghijkl", seed) for seed in range(12))
    fits = (chosen(Sample.of(X, outcome("binary", X.a.to_numpy(), seed))) for seed, X in enumerate(tables))
    assert sum("×" in title for fitted in fits for title in titles(fitted)) <= 2


def test_a_close_fit_to_few_rows_does_not_take_its_small_residuals_for_small_noise():
    X, y = make_friedman1(2000, noise=1, random_state=0)
    for rows in np.arange(900).reshape(3, 300):
        model = chosen(Sample.of(X[rows], y[rows])).model()
        assert np.mean((model.predict(X[1000:]).prediction - y[1000:]) ** 2) < 1.4


def test_only_what_holds_has_no_other_curve_or_pair_and_drops_nothing_else():
    X = normal(800)
    sample = Sample.of(X, outcome("continuous", (X.a**2 + X.b**2 + X.a * X.c + X.b * X.d).to_numpy()))
    model = chosen(sample, Advice(("f",), ("a",), (("c", "a"),)), only_holding=True).model()
    lines = dict.fromkeys("bcde", "line")
    assert {term.title: term.form for term in model.terms} == lines | {"a": "curve", "a × c": "pair"}


def test_a_cap_keeps_the_strongest_features_with_their_pairs_and_those_asked_for():
    X = normal(800)
    sample = Sample.of(X, outcome("continuous", (2 * X.a * X.b + X.c + 0.3 * X.d).to_numpy()))
    for keep, third in (((), "c"), (("f",), "f")):
        found = titles(chosen(sample, max_features=3, keep=keep))
        assert [title for title in found if "×" not in title] == ["a", "b", third]
        assert "a × b" in found
    with pytest.raises(InputError, match="fewer than those to keep"):
        chosen(sample, max_features=1, keep=("e", "f"))


def test_terms_that_were_chosen_on_some_rows_are_fitted_to_all():
    X, sample = straight("continuous", 3000)
    few, every = chosen(sample, choosing_rows=400), chosen(sample)
    assert len(few.fit.sample) == 3000
    assert np.std(few.model().predict(X).prediction - every.model().predict(X).prediction) < 0.04


def test_the_shocks_of_groups_are_not_learnt_as_a_curve_of_their_feature():
    rng, site = np.random.default_rng(0), np.repeat(np.arange(40), 40)
    X, y = (
        pd.DataFrame({"size": rng.normal(size=40)[site]}),
        rng.normal(size=40)[site] + rng.normal(size=1600),
    )
    alone, grouped = (chosen(Sample.of(X, y, groups=own)).fit.freedom.sum() for own in (None, site))
    assert grouped < 5 < 15 < alone


def test_separating_columns_rare_gaps_and_wild_rows_give_moderate_scores_and_are_reported():
    X = normal(2000, "ab").assign(late=lambda X: (X.index < 38) * 1.0, job=["Spy"] * 3 + ["Clerk"] * 1997)
    y = outcome("binary", (X.a + X.b).to_numpy() - 2.5).y * (1 - X.late)
    X.loc[X.index[y > 0][-2:], "a"] = np.nan
    sample = Sample.of(X, y)
    model = chosen(sample, keep=("job",)).model()
    rows = pd.DataFrame({"a": [0, 0, np.nan, 1e300, -1e300], "b": 0, "late": [0, 1e9, 0, 0, 0], "job": "New"})
    usual, late, blank, high, low = model.predict(rows).log_odds
    assert 0 < usual - late < 3
    assert blank == pytest.approx(usual, abs=0.1)
    assert -8 < low < usual < high < 2
    cases = sparse_cases(sample, model.features)
    assert cases[["feature", "case", "rows"]].to_numpy().tolist() == [
        ["a", "missing", 2],
        ["late", "other than 0", 38],
        ["job", "rare levels", 3],
    ]
    assert "Spy" not in model.to_json()


def test_a_cycle_ends_where_it_starts():
    model = chosen(sample_of("continuous")).model()
    ends = model.predict(table(1)[0].loc[[0, 0, 0]].assign(hour=[0, 24, 12])).prediction.to_numpy()
    assert ends[0] == pytest.approx(ends[1])
    assert ends[0] > ends[2] + 0.5


def test_a_kept_category_is_not_shrunk_however_many_levels_it_has():
    arm, y = np.resize(list("abcdefghijklmn"), 1400), np.random.default_rng(0).normal(size=1400)
    sample, means = Sample.of(pd.DataFrame({"arm": arm}), y), pd.Series(y).groupby(arm).mean()
    kept = chosen(sample, keep=("arm",)).model().predict(pd.DataFrame({"arm": means.index}))
    np.testing.assert_allclose(kept.prediction, means, atol=0.005)
    assert chosen(sample).fit.freedom.sum() < 8


def test_constant_and_empty_columns_add_nothing():
    X, sample = straight("binary", 200)
    X = X.assign(same=3.0, empty=np.nan, word="one", unique=[f"id{at}" for at in range(200)])
    advice = Advice(pairs=(("a", "same"), ("word", "empty")))
    for keep in ((), tuple(X.columns[2:])):
        fitted = chosen(Sample.of(X, sample.target), advice, keep=keep)
        model = ReadableModel.from_json(fitted.model().to_json())
        assert len(describe(model, fitted, advice).terms) == 2 + len(keep)
        expected = chosen(sample).model().predict(X)
        np.testing.assert_allclose(model.predict(X.assign(same=99, empty=5)), expected, atol=0.1)


def test_a_competing_event_keeps_the_features_that_only_it_needs():
    X, rng = normal(1500, "ab"), np.random.default_rng(1)
    own, other = rng.exponential(np.exp(-X.a)), rng.exponential(np.exp(-2 * X.b))
    target = Survival(np.minimum(own, other), (own < other) * 1.0, competed=(own >= other) * 1.0)
    fitted = chosen(Sample.of(X, target), Advice(exclusion=("b",)))
    model = fitted.model(horizon=1.0)
    hazards = np.exp(X.a) + np.exp(2 * X.b)
    assert np.abs(model.predict(X).risk - np.exp(X.a) / hazards * -np.expm1(-hazards)).mean() < 0.03
    description = describe(model, fitted, Advice())
    assert description.terms.term.tolist() == ["a"]
    assert {*description.coefficients.question} == {"event", "competing event"}
    bounded = fitted.monotone({"b": "up"}).model(horizon=1.0)
    assert (np.diff(bounded.predict(X.assign(a=0).sort_values("b")).risk) >= -1e-15).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved: saved | {"format": 3}, "format 3"),
        (lambda saved: {"format": 1, "findings": []}, "no saved holdsup model"),
        (lambda saved: saved | {"link": {"kind": "other"}}, "damaged at `link"),
        (lambda saved: saved | {"features": saved["features"][:1]}, "damaged"),
        (lambda saved: saved | {"terms": [saved["terms"][0] | {"coefficients": [[1, 2]]}]}, "damaged"),
    ],
)
def test_a_file_that_is_newer_damaged_or_no_model_is_refused(change, message):
    saved = json.loads(ReadableFit.planned(straight("binary", 100)[1], LINES).model().to_json())
    with pytest.raises(InputError, match=message):
        ReadableModel.from_json(json.dumps(change(saved)))
