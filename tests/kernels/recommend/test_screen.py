from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
from statsmodels.stats.multitest import multipletests

from holdsup.kernels.errors import InputError
from holdsup.kernels.learners import Learner
from holdsup.kernels.recommend import rules, screen, selection, subcohorts
from holdsup.kernels.recommend.partners import partner_tests
from holdsup.kernels.recommend.rules import Rules
from holdsup.kernels.recommend.simulation import null_simulation
from holdsup.kernels.recommend.subcohorts import Subcohort
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.dependence import Dependence

RULES = Rules()


def frames(seed=0, rows=800, faint=0.001, bend=0.05):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((rows, 3)), columns=["age", "bmi", "faint"])
    X = X.assign(stage=rng.integers(1, 5, rows), sex=rng.integers(0, 2, rows))
    phi = pd.DataFrame(
        {
            "age": X.age + bend * X.age**2 + 0.3 * X.age * X.bmi,
            "bmi": 0.5 * X.bmi,
            "faint": faint * X.faint,
            "stage": 0.4 * X.stage + 0.2 * (X.stage > 2) * (X.sex - 0.5),
            "sex": (X.sex - 0.5) * (0.3 + 0.4 * (X.stage > 2)),
        }
    )
    return phi + rng.standard_normal(phi.shape) * [0.1, 0.01, 0, 0.1, 0.1], X


def cohort(name="low", **settings):
    return Subcohort.of(name, *frames(**settings))


def pair_tests(own, settings=RULES):
    table = partner_tests(own, rules.patterns(own, own.features, settings), own.features, settings)
    return table.set_index(["strat", "partner"])


def spline(x):
    return np.asarray(patsy.dmatrix("cr(x, df=4) - 1", {"x": x}))


def test_a_feature_is_negligible_when_the_bound_on_its_mean_is_under_the_threshold():
    phi, _ = frames(faint=0.03)
    table, sensitivity = rules.exclusion(cohort(faint=0.03), RULES)
    row, size = table.iloc[0], phi.faint.abs()
    assert (row.feature, row.threshold) == ("faint", pytest.approx(0.05 * phi.abs().mean().std()))
    assert row.ci_high - size.mean() == pytest.approx(1.96 * size.sem(), rel=0.2)
    assert sensitivity.features.tolist() == ["", "", "faint", "faint"]


def test_the_nonlinearity_rule_is_an_f_test_of_a_natural_spline_against_a_line():
    phi, X = frames()
    table = rules.nonlinearity(cohort(), ["age", "stage", "sex"], RULES).set_index("feature")
    assert table.basis.to_dict() == {"age": "spline", "stage": "indicator"}
    for name, basis in {"age": spline(X.age), "stage": pd.get_dummies(X.stage, dtype=float)}.items():
        bent, line = sm.OLS(phi[name], basis).fit(), sm.OLS(phi[name], sm.add_constant(X[name])).fit()
        expected = (bent.rsquared - line.rsquared, bent.compare_f_test(line)[1], phi[name].corr(X[name]))
        assert tuple(table.loc[name, ["delta_r2", "p", "r"]]) == pytest.approx(expected)
    assert table.p_fdr["age"] < 0.05
    assert not table.selected["age"]


def test_the_gate_passes_the_features_whose_attribution_varies_within_a_value():
    phi, X = frames()
    table = rules.patterns(cohort(), list(X), replace(RULES, cutpoints={"bmi": 0.5})).set_index("variable")
    spread = sm.OLS(phi.age, spline(X.age)).fit().resid.std(ddof=0)
    assert table.dispersion["age"] == pytest.approx(spread / phi.abs().mean().mean())
    assert table.disp_ci_low["age"] < table.dispersion["age"] < table.disp_ci_high["age"]
    assert set(table.index[table.screened]) == {"age", "stage", "sex"}
    assert table.cut_point.dropna().to_dict() == {"bmi": 0.5, "stage": 2.5, "sex": 0}


def test_a_binary_partner_gets_a_contrast_with_hc3_errors():
    phi, X = frames()
    fits = [
        sm.OLS(phi.sex[side], sm.add_constant(X.sex[side])).fit(cov_type="HC3")
        for side in (X.stage <= 2.5, X.stage > 2.5)
    ]
    tests = pair_tests(cohort())
    row = tests.loc["stage", "sex"]
    assert (row.contrast_group1, row.contrast_group2) == pytest.approx([fit.params.sex for fit in fits])
    assert row.ci_high - row.effect_size == pytest.approx(1.96 * np.hypot(*(fit.bse.sex for fit in fits)))
    assert ("age", "sex") not in tests.index
    assert ("stage", "sex") not in pair_tests(cohort(), replace(RULES, min_cell=500)).index


def test_other_partners_share_one_product_regression_with_hc3_errors():
    phi, X = frames()
    z = (X - X.mean()) / X.std(ddof=0)
    others = z[["bmi", "faint", "stage", "sex"]].to_numpy()
    fit = sm.OLS(phi.age, np.c_[others * z[["age"]].to_numpy(), others, spline(X.age)]).fit(cov_type="HC3")
    found = pair_tests(cohort()).loc["age"].loc[["bmi", "faint", "stage"]]
    np.testing.assert_allclose(found.effect_size, fit.params[:3], rtol=1e-6)
    np.testing.assert_allclose(found.p_screen[1:], fit.pvalues[1:3], rtol=1e-6)


def test_bootstrap_errors_are_near_the_sandwich():
    tables = [pair_tests(cohort(), replace(RULES, se_method=method)) for method in ("sandwich", "bootstrap")]
    ratio = (tables[1].ci_high - tables[1].ci_low) / (tables[0].ci_high - tables[0].ci_low)
    assert ratio.between(0.8, 1.2).all()
    assert not np.allclose(ratio, 1)


def test_copies_of_a_row_in_one_cluster_add_no_certainty():
    once = cohort()
    rows = np.repeat(np.arange(800), 4)
    copies = replace(once.take(rows), dependence=Dependence.of(len(rows), rows))
    tables = [pair_tests(own).loc["age"] for own in (once, copies)]
    np.testing.assert_allclose(*(table.ci_high - table.ci_low for table in tables), rtol=0.1)


def test_an_exact_additive_attribution_gives_no_test():
    own = cohort()
    own = replace(own, phi=own.X * 0.5)
    assert (pair_tests(own, replace(RULES, dispersion_thresh=0)).p_screen == 1).all()


def test_exclusions_intersect_and_the_rest_unite():
    both = [cohort("low"), cohort("high", seed=1, faint=0.5, bend=0.5)]
    assert screen.negligible(both, RULES) == []
    assert screen.negligible(both[:1], RULES) == ["faint"]
    assert screen.negligible(both[:1], RULES, keep=["faint"]) == []
    screens = [screen.screen_subcohort(own, ["age"], own.features, ["faint"], RULES) for own in both]
    found = screen.combine(screens, ["faint"], RULES)
    assert [own.nonlinear.selected.any() for own in screens] == [False, True]
    assert found.nonlinear == ["age"]
    assert "faint" not in set(found.tests.partner)
    assert set(selection.ranked(found.tests).pair) == {"age||bmi", "sex||stage"}


def test_a_pair_is_corrected_by_bonferroni_within_and_bh_across():
    rows = [("a", "b", 0.004, 0.05), ("b", "a", 0.9, 0.5), ("a", "c", 0.03, 0.3), ("c", "d", 0.5, 0.9)]
    merged = screen.merge(
        pd.DataFrame(rows, columns=["strat", "partner", "p_screen", "effect_vs_scale"]), RULES
    )
    np.testing.assert_allclose(merged.p_fdr[1:], multipletests([0.008, 0.03, 0.5], method="fdr_bh")[1])
    assert merged.selected.tolist() == [False, True, True, False]
    assert selection.ranked(merged).strat.tolist() == ["b", "a"]


def test_a_budget_passes_over_a_dear_pair_and_top_k_counts_pairs():
    pairs = pd.DataFrame({"strat": list("aaaa"), "partner": ["gone", "b", "wide", "c"]})
    widths = {"a": 1, "b": 1, "c": 1, "wide": 3, "gone": 0}
    reasons = selection.select(pairs, widths, budget=3).reason
    assert reasons.tolist() == ["main effect excluded", "", "budget exhausted", ""]
    assert selection.select(pairs, widths, top_k=2).entered.tolist() == [False, True, True, False]
    assert not selection.select(pairs, widths, top_k=0).entered.any()


def test_a_curved_ordinal_feature_costs_a_column_for_each_further_level():
    sample = Sample.of(frames()[1], np.arange(800.0))
    widths = selection.column_counts(sample.features, sample.X, ["faint"], ["age", "stage"], 10)
    assert widths == {"age": 1, "bmi": 1, "faint": 0, "stage": 3, "sex": 1}


def test_under_the_null_only_the_rank_test_rejects_too_often():
    errors = null_simulation(sizes=(600, 900), reps=150).set_index("rule").type_I_error
    assert errors.pop("rank test across strata") > 0.5
    assert errors.between(0.005, 0.12).all()


def test_a_subcohort_is_explained_against_its_own_rows():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (400, 3)).astype(float)
    sample = Sample.of(X, X[:, 0] * (1 + X[:, 1]) - X[:, 2] + rng.normal(0, 0.1, 400))
    model = Learner("xgboost", {"n_estimators": 20}).fit(sample, 0)
    # On a full grid the features are independent, so the values are those of masking with these rows.
    grid = np.array([[a, b, c] for a in (0, 1, 1, 1) for b in (0, 0, 1) for c in (0, 1)], dtype=float)
    found = subcohorts.explained("low", Sample.of(grid, np.arange(24.0)), model).phi
    expected = np.zeros(grid.shape)
    for order in permutations(range(3)):
        for at, row in enumerate(grid):
            masks = [np.isin(range(3), order[:known]) for known in range(4)]
            expected[at, order] += (
                np.diff([model.predict(np.where(mask, row, grid)).mean() for mask in masks]) / 6
            )
    np.testing.assert_allclose(found, expected, atol=1e-9)
    assert np.abs(found - model.shap_values(grid)).max() > 0.1


def test_a_column_forms_the_subcohorts_at_the_cut_nearest_its_median():
    X = pd.DataFrame({"grade": [1] * 30 + [2] * 30 + [3] * 50 + [np.nan] * 10, "site": list("abc") * 40})
    sample = Sample.of(X, np.arange(120.0))
    assert [len(rows) for rows in subcohorts.halves_by_column(sample, "grade")] == [60, 50]
    with pytest.raises(InputError, match="3 labels"):
        subcohorts.halves_by_column(sample, "site")
