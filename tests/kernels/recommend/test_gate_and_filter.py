import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.recommend.classical import checks
from holdsup.kernels.recommend.partners import partner_tests
from holdsup.kernels.recommend.rules import Rules, patterns
from holdsup.kernels.recommend.subcohorts import Subcohort
from holdsup.kernels.sample import Sample

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.standard_normal((1000, 3)), columns=list("abc"))
NOISE = RNG.standard_normal(1000)


def test_a_faint_noisy_attribution_has_a_high_residual_fraction_and_is_not_screened():
    phi = pd.DataFrame({"a": X.a + X.a * X.b, "b": 0.001 * NOISE, "c": 0.0})
    table = patterns(Subcohort.of("low", phi, X.assign(c=1.0)), list("abc"), Rules()).set_index("variable")
    assert table.pattern.to_dict() == {"a": "A/C", "b": "B", "c": "constant"}
    assert table.residual_fraction["b"] > 0.95
    assert table.residual_fraction["a"] == pytest.approx(0.5, abs=0.1)


def pair_tests(phi, rows, rules):
    """`phi` is a's attribution. The others' are their values."""
    cohort = Subcohort.of("low", rows.assign(a=phi + 0.1 * NOISE), rows)
    found = partner_tests(cohort, patterns(cohort, list(rows), rules), list(rows), rules)
    return found.set_index(["strat", "partner"])


def test_a_partner_is_not_credited_with_the_pair_of_a_binary_column_that_it_follows():
    treated = 1.0 * (X.c > 0)
    rows, phi = pd.DataFrame({"a": X.a, "b": X.b + 2 * treated}), X.a * treated
    alone, adjusted = (pair_tests(phi, own, Rules()).loc["a", "b"] for own in (rows, rows.assign(t=treated)))
    assert alone.effect_size > 0.25
    assert abs(adjusted.effect_size) < 0.03


def test_a_richer_spline_removes_a_curve_that_a_collinear_partner_takes_for_a_pair():
    a = np.linspace(-2, 2, 1000)
    rows, phi = pd.DataFrame({"a": a, "b": a + 0.1 * X.b}), np.cos(2 * a)
    stiff, rich = (pair_tests(phi, rows, Rules(df_spline=df, dispersion_thresh=0)) for df in (4, 10))
    assert stiff.p_screen["a", "b"] < 1e-4 < 0.01 < rich.p_screen["a", "b"]


def test_the_target_filter_confirms_the_real_pair_and_adjusts_over_all():
    pairs = pd.DataFrame({"strat": list("aab"), "partner": list("bcc")})
    table, _ = checks(OutcomeModel(Sample.of(X, X.c**2 + 0.3 * X.a * X.b + NOISE)), pairs, 0.05, 0.9)
    assert table.target_confirmed.tolist() == [True, False, False]
    np.testing.assert_allclose(table.target_p_fdr, multipletests(table.target_p, method="fdr_bh")[1])
