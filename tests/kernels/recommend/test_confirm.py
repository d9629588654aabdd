from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.recommend.confirm import confirm, entered_pairs
from holdsup.kernels.recommend.exclusions import Credited, confirm_exclusions
from holdsup.kernels.recommend.verdicts import curve_findings, exclusion_findings
from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Binary, Continuous, Ordinal, Survival


def draw(seed, rows=1500, features=4):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.standard_normal((rows, features)), columns=list("abcdefgh")[:features])


def outcome(kind, eta, rng):
    eta, rows = np.asarray(eta), len(eta)
    if kind == "binary":
        return Binary(1.0 * (rng.random(rows) < expit(eta)))
    if kind == "ordinal":
        return Ordinal(np.searchsorted([-1, 0.5, 2], eta + rng.logistic(size=rows)), tuple("1234"))
    if kind == "survival":
        time, leaves = rng.exponential(np.exp(-eta)), rng.exponential(3, rows)
        return Survival(np.minimum(time, leaves), 1.0 * (time <= leaves))
    return Continuous(eta + rng.standard_normal(rows))


def status(table):
    return dict(zip(table.feature, table.status, strict=True))


def passing(table):
    return set(table.feature[table.status == "passes"])


@pytest.mark.parametrize("kind", ["binary", "continuous", "ordinal", "survival"])
def test_every_kind_of_target_finds_the_curve_and_drops_only_noise(kind):
    rng, X = draw(0, 3000, 5)
    found = confirm(Sample.of(X, outcome(kind, 0.6 * X.a**2 + 1.5 * X.b - 0.5, rng)), [])
    assert passing(found.curves) == {"a"}
    assert set() < passing(found.exclusions) <= {"c", "d", "e"}
    assert found.shapes["a"].departure == pytest.approx(0.6 * 2**0.5, rel=0.2)


def test_on_linear_additive_data_a_false_curve_or_pair_is_rare():
    false_curves = false_pairs = 0
    for seed in range(25):
        rng, X = draw(seed, 2000, 8)
        sample = Sample.of(X, outcome("continuous", X @ np.linspace(1, 0.2, 8), rng))
        found = confirm(sample, pairs := entered_pairs(sample))
        false_curves, false_pairs = false_curves + bool(passing(found.curves)), false_pairs + bool(pairs)
        assert not passing(found.exclusions)
    assert max(false_curves, false_pairs) <= 3


def test_a_product_of_correlated_features_that_is_not_in_the_model_makes_no_curve():
    rng, X = draw(1, 3000)
    X["b"] = 0.8 * X.a + 0.6 * X.b
    found = confirm(Sample.of(X, outcome("continuous", X.a + 0.3 * X.a * X.b, rng)), [])
    row = found.curves.iloc[0]
    assert (row.p_value < 1e-6, row.status, row.rival_a, row.rival_b) == (True, "pair", "a", "b")
    assert not passing(found.curves)
    assert "a × b" in curve_findings(found, [])[0].reason


def test_a_pair_of_correlated_grades_does_not_hide_a_curve():
    rng, X = draw(2, 4000)
    X["a"], X["b"] = np.clip(np.round(1.5 * X.a), -3, 3), np.clip(np.round(1.4 * X.a + 0.5 * X.b), -3, 3)
    sample = Sample.of(X, outcome("continuous", 1.0 * (X.a > 1) + 0.2 * X.a * X.b, rng))
    assert passing(confirm(sample, [(0, 1)]).curves) == {"a"}


def test_of_two_near_copies_one_stays_and_one_has_their_curve():
    rng, X = draw(3)
    X["b"] = X.a + 0.01 * X.b
    found = confirm(Sample.of(X, outcome("continuous", X.a + 0.4 * X.a**2, rng)), [])
    assert sorted(found.exclusions.status[:2]) == ["needed", "passes"]
    assert sorted(found.curves.status[:2]) == ["copy", "passes"]


def test_two_features_that_act_only_as_their_difference_both_stay():
    rng, X = draw(4)
    X["b"] = X.a + 0.05 * (gap := X.b.copy())
    found = confirm(Sample.of(X, outcome("continuous", X.c + 0.4 * gap, rng)), [])
    assert found.exclusions.status[:2].tolist() == ["needed", "needed"]


def test_kept_features_and_members_of_a_pair_are_never_excluded():
    rng, X = draw(5)
    found = confirm(Sample.of(X, outcome("continuous", X.a + X.b * X.c, rng)), [(1, 2)], keep=["d"])
    assert status(found.exclusions) == {"a": "needed", "b": "paired", "c": "paired", "d": "kept"}
    findings = exclusion_findings(found, ["b", "d"], [("b", "c")])
    assert {f.verdict for f in findings} == {"unsupported"}
    assert [f.features for f in findings if f.details["looked_real"]] == [("b",)]


def test_a_bend_in_the_shap_values_of_a_feature_that_can_go_never_looked_real():
    rng, X = draw(5)
    found = confirm(Sample.of(X, outcome("continuous", 2 * X.a + 2 * X.b + 2 * X.c, rng)), [])
    assert status(found.exclusions)["d"] == "passes"
    assert [f.features for f in curve_findings(found, ["a", "d"]) if f.details["looked_real"]] == [("a",)]


def test_a_three_way_product_or_what_a_black_box_sees_keeps_a_feature():
    rng, X = draw(6)
    assert not passing(
        confirm(Sample.of(X, outcome("continuous", 2 * X.a + X.a * X.b * X.c, rng)), []).exclusions
    ) & {*"bc"}
    hidden = np.sin(5 * X.b) * np.sin(5 * X.c)
    sample = Sample.of(X, outcome("continuous", 2 * X.a + hidden, rng))
    directions = np.outer(hidden, [0, 1, 1, 0])
    assert confirm(sample, [], directions=Credited(np.arange(len(sample)), directions)).exclusions.status[
        1:3
    ].tolist() == ["needed", "needed"]


def test_too_few_rows_or_no_signal_prove_no_exclusion():
    rng, X = draw(7, 150)
    for eta in (0.5 * X.a, 0 * X.a):
        findings = exclusion_findings(confirm(Sample.of(X, outcome("binary", eta, rng)), []), [], [])
        assert "holds" not in {finding.verdict for finding in findings}


def test_the_bound_covers_a_known_share_and_is_near_least_squares():
    covered = 0
    for seed in range(20):
        rng, X = draw(seed, 1000, 3)
        target = outcome("continuous", X.a + 0.2 * X.b, rng)
        row = confirm(Sample.of(X, target), []).exclusions.iloc[1]
        covered += row.share_high >= 0.04 / 1.04
        full, less = (sm.OLS(target.y, sm.add_constant(X[list(names)])).fit() for names in ("ab", "a"))
        assert row.share == pytest.approx(1 - less.ess / full.ess, abs=0.02)
    assert covered >= 19


def test_copies_of_rows_in_groups_prove_no_more_than_the_rows_did():
    rng, X = draw(8, 150)
    target, rows = outcome("continuous", 0.7 * X.a, rng), np.repeat(np.arange(150), 12)
    found = confirm(Sample.of(X.iloc[rows], target.take(rows), groups=rows), [])
    assert not passing(found.curves) | passing(found.exclusions)


def test_hazards_that_cross_are_not_taken_for_no_effect():
    rng, X = draw(9, 3000)
    wait = rng.exponential(size=3000)
    early, late = np.exp(0.5 * X.a + 0.15 * X.b), np.exp(0.5 * X.a - 0.15 * X.b)
    time = np.where(wait < 0.7 * early, wait / early, 0.7 + (wait - 0.7 * early) / late)
    found = confirm(Sample.of(X, Survival(time, np.ones(3000))), [])
    assert "b" not in passing(found.exclusions)
    assert found.proportionality.fails.tolist() == [False, True, False, False]
    assert found.proportionality.filter(like="effect").iloc[0].tolist() == pytest.approx([0.5] * 3, abs=0.15)


def test_a_doubt_about_proportionality_alone_keeps_a_feature_and_is_its_reason():
    rng, X = draw(9)
    sample = Sample.of(X, outcome("survival", X.a, rng))
    found = confirm(sample, [])
    name = min(passing(found.exclusions))
    table = confirm_exclusions(OutcomeModel(sample), 0.05, 0.05, varying=[sample.index(name)])
    (finding,) = (
        f for f in exclusion_findings(replace(found, exclusion_evidence=table), [], []) if name in f.features
    )
    assert finding.verdict == "inconclusive"
    assert "proportional" in finding.reason


def test_missing_values_are_no_curve_and_categories_are_no_candidates():
    rng, X = draw(10)
    gaps = rng.random(1500) < 0.3
    target = outcome("continuous", np.where(gaps, 3, X.a), rng)
    X = X.assign(a=X.a.mask(gaps), b=pd.cut(X.b, 4).astype(str), c=X.c > 0)
    assert status(confirm(Sample.of(X, target), []).curves) == {"a": "absent", "d": "absent"}


def test_in_a_wide_table_the_strongest_curves_are_tested_and_all_are_counted():
    rng = np.random.default_rng(11)
    X = rng.standard_normal((1200, 45))
    found = confirm(Sample.of(X, X[:, 44] ** 2 + X[:, 0] + rng.standard_normal(1200)), [])
    row = found.curves.iloc[44]
    assert passing(found.curves) == {"x44"}
    assert row.p_adjusted == pytest.approx(45 * row.p_value / 0.8, rel=1e-6, abs=0)
    assert set() < passing(found.exclusions) <= {f"x{j}" for j in range(1, 44)}


def test_a_few_outliers_do_not_bend_a_straight_effect_or_hide_a_curve():
    rng, X = draw(0, 3000)
    X["a"] = np.r_[rng.uniform(500, 5000, 5), rng.random(2995)]
    for effect, curved in [(X.a, set()), (X.a * (X.a < 2), {"a"})]:
        sample = Sample.of(X, outcome("binary", 2.5 * effect + 0.6 * X.b - 2.5, rng))
        assert passing(confirm(sample, []).curves) == curved


@pytest.mark.parametrize("role", ["time", "groups"])
def test_a_series_is_not_dropped_because_another_can_single_out_each_vintage(role):
    rng, X = draw(0, 3000)
    vintage = np.arange(3000) // 250
    X[["b", "c"]] = rng.standard_normal((12, 2))[vintage]
    sample = Sample.of(X, outcome("continuous", X.a + 0.5 * X.b + 0.5 * X.c, rng), **{role: vintage})
    found = confirm(sample, [])
    assert passing(found.exclusions) == {"d"}
    absorbed = [f for f in exclusion_findings(found, [], []) if f.details["status"] == "absorbed"]
    assert {(f.verdict, "stand in" in f.reason) for f in absorbed} == {("inconclusive", True)}


def test_follow_up_in_whole_years_does_not_bend_a_straight_effect():
    rng, X = draw(0, 10_000, 2)
    time, leaves = rng.exponential(5 * np.exp(-X.a - 0.2 * X.b**2)), rng.integers(1, 6, len(X))
    target = Survival(np.minimum(np.ceil(time), leaves), 1.0 * (time <= leaves))
    assert status(confirm(Sample.of(X, target), []).curves) == {"a": "proportionality", "b": "passes"}
