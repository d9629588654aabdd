import intervals
import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import binomtest

from holdsup.kernels.inference.influence import Influence
from holdsup.kernels.model.fit import Fit
from holdsup.kernels.sample import Sample

HARD = ["panel, 48 months, autocorrelation 0.8", "72 months, autocorrelation 0.97", "15 unequal sites"]


@pytest.mark.parametrize("design", HARD)
def test_intervals_cover_where_rows_depend_on_each_other(design):
    misses, errors = np.array([intervals.trial(design, seed) for seed in range(300, 500)]).T
    missed = int((np.abs(misses) > 1.96 * errors).sum())
    assert binomtest(missed, len(misses), 0.05, alternative="greater").pvalue > 0.01


@pytest.mark.parametrize("design", [name for name in intervals.DESIGNS if name.startswith("independent")])
def test_they_are_hardly_wider_than_the_textbooks_for_independent_rows(design):
    errors = [intervals.trial(design, seed)[1] for seed in range(30)]
    assert 1 <= np.median(errors) * np.sqrt(intervals.ROWS) < 1.12


def test_errors_are_the_larger_of_statsmodels_classical_and_hc2():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 2))
    y = X[:, 0] + rng.standard_normal(400) * np.exp(0.5 * X[:, 0])
    fit, ols = Fit.of(Sample.of(X, y), {"x": X - X.mean(axis=0)}, 100.0), sm.OLS(y, sm.add_constant(X)).fit()
    errors = Influence(fit).uncertainty(fit.block("x")).errors(np.eye(2))
    assert errors == pytest.approx(np.maximum(ols.bse, ols.HC2_se)[1:], rel=1e-3)
