from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
from planted import Scenario, plant

from holdsup.kernels.model.fit import Fit
from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Survival

Grouped = partial(Survival, grouped=True)


def yearly(rows=400):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 2))
    year, leaves = np.ceil(rng.exponential(3 * np.exp(-X[:, 0]))), rng.integers(1, 5, rows)
    return X, Grouped(np.minimum(year, leaves), 1.0 * (year <= leaves))


def test_the_fit_and_its_score_terms_are_those_of_a_complementary_log_log_model_of_each_year():
    X, target = yearly()
    row, year = np.nonzero(target.y[:, None] > np.arange(4))
    ended = target.event[row] * (target.y[row] == year + 1)
    family = sm.families.Binomial(sm.families.links.CLogLog())
    model = sm.GLM(ended, np.column_stack([X[row], np.eye(4)[year]]), family)
    coef = model.fit(tol=1e-12).params
    assert Fit.of(Sample.of(X, target), {"x": X}, 1e3).coef[1:] == pytest.approx(coef[:2], abs=5e-3)
    at, information = target.working(X @ coef[:2], np.ones(len(X))), -model.hessian(coef, observed=True)
    assert np.linalg.inv(X.T @ at.weigh(X)) == pytest.approx(np.linalg.inv(information)[:2, :2], rel=1e-4)
    scores = (np.arange(len(X))[:, None] == row) @ model.score_obs(coef)
    profiled = scores[:, :2] - scores[:, 2:] @ np.linalg.solve(information[2:, 2:], information[2:, :2])
    assert at.centre(X) == pytest.approx(profiled, abs=1e-4)


def test_weighted_residuals_and_information_are_the_derivatives_of_the_loss():
    X, target = yearly()
    weights, eta, direction = np.exp(0.5 * X[:, 1]), 0.5 * X[:, 0], X[:, [0]]
    below, at, above = (weights @ target.loss(eta + h * X[:, 0], weights) for h in (-1e-3, 0, 1e-3))
    working = target.working(eta, weights)
    assert working.residual @ direction == pytest.approx((below - above) / 2e-3, rel=1e-4)
    assert direction.T @ working.weigh(direction) == pytest.approx((below - 2 * at + above) / 1e-6, rel=1e-3)


def test_a_last_year_that_nobody_outlives_says_nothing():
    X, target = yearly()
    last, ones = target.y == 4, np.ones(len(X))
    all_end = Grouped(target.y, np.maximum(target.event, last)).working(X[:, 0], ones)
    none_end = Grouped(target.y, target.event * ~last).working(X[:, 0], ones)
    assert all_end.residual == pytest.approx(none_end.residual, abs=1e-6)


def test_only_heavily_tied_times_have_grouped_pieces():
    _, target = yearly()
    assert {piece.grouped for _, piece in Survival(target.y, target.event).pieces()} == {True}
    assert {piece.grouped for _, piece in plant(Scenario(), "survival", 0).sample.target.pieces()} == {False}
