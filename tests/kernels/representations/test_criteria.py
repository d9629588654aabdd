import tracemalloc

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from holdsup.kernels.errors import InputError
from holdsup.kernels.representations import Hsic, Ols
from holdsup.kernels.representations.residuals import Residuals
from holdsup.kernels.sample.dependence import Dependence

RNG = np.random.default_rng(0)
T, NOISE = RNG.standard_normal((2, 400))


def test_ols_has_the_slope_and_hc3_statistic_of_statsmodels():
    residuals, weights = 0.1 * T + NOISE * np.exp(T / 2), np.exp(NOISE[::-1] / 2)
    plain = sm.OLS(residuals, sm.add_constant(T)).fit(cov_type="HC3", use_t=True)
    assert Ols()(T, residuals) == pytest.approx((plain.params[1], plain.tvalues[1], plain.pvalues[1]))
    weighted = sm.WLS(residuals, sm.add_constant(T), weights).fit(cov_type="HC3")
    found = Ols().test(T[:, None], Residuals(residuals, 0 * T, weights, Dependence(len(T))), RNG)
    assert found[:2] == pytest.approx((weighted.params[1], weighted.tvalues[1]))


@pytest.mark.parametrize("bandwidth", [0.7, None])
def test_hsic_equals_the_trace_of_the_full_kernels(bandwidth):
    residuals, gaps = np.cos(2 * T) + NOISE, np.abs(np.subtract.outer(T, T))
    kernel = np.exp(-((gaps / (bandwidth or np.median(gaps[gaps > 0]))) ** 2) / 2)
    centring = np.eye(400) - 1 / 400
    full = np.trace(centring @ kernel @ centring @ np.outer(residuals, residuals)) / 399**2
    assert Hsic(bandwidth=bandwidth)(T, residuals).statistic == pytest.approx(full, rel=0.02)


def test_hsic_sees_a_curve_that_ols_cannot():
    residuals = np.cos(2 * T) + NOISE
    assert Hsic()(T, residuals).p_value < 0.01 < Ols()(T, residuals).p_value


@pytest.mark.parametrize("criterion", [Ols(), Hsic()])
def test_residuals_whose_spread_follows_the_candidate_are_rejected_at_the_nominal_rate(criterion):
    rng, risk = np.random.default_rng(1), expit(1.5 * T - 1)
    rate = np.mean(
        [criterion(T, (rng.random(400) < risk) - risk, seed).p_value < 0.05 for seed in range(300)]
    )
    assert 0.02 < rate < 0.085


@pytest.mark.parametrize("criterion", [Ols(), Hsic()])
def test_repeating_each_row_within_its_cluster_adds_no_evidence(criterion):
    residuals, rows = 0.08 * T + NOISE, np.repeat(np.arange(400), 8)
    columns = criterion.columns(T)
    repeated = Residuals(
        residuals[rows] - residuals.mean(), 0 * rows, np.ones(3200), Dependence.of(3200, rows)
    )
    found = criterion.test(columns[rows], repeated, np.random.default_rng(0))
    assert found.p_value == pytest.approx(criterion(T, residuals).p_value, abs=0.005)


def test_hsic_at_100000_rows_takes_far_less_than_a_gigabyte():
    candidate, residuals = np.random.default_rng(2).standard_normal((2, 100_000))
    tracemalloc.start()
    Hsic()(candidate, residuals)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e8


def test_vectors_that_cannot_be_tested_are_refused():
    for candidate, message in [(T[:9], "one length"), (0 * T, "constant"), (T + np.nan, "finite")]:
        with pytest.raises(InputError, match=message):
            Hsic()(candidate, NOISE)
