"""Updated factors against their twin, a fresh one."""

import numpy as np
import pytest

from holdsup.kernels.model import factor
from holdsup.kernels.model.fit import Fit
from holdsup.kernels.sample import Sample

RNG = np.random.default_rng(0)
X = RNG.standard_normal((900, 131)) + RNG.standard_normal((900, 1))
INFORMATION, PENALTY = X.T @ X, RNG.uniform(0.1, 9, 131)
WHOLE = INFORMATION + np.diag(PENALTY)
LOWER = np.linalg.cholesky(WHOLE)


def test_the_factor_and_its_inverses_are_numpys():
    np.testing.assert_allclose(factor.factorised(INFORMATION, PENALTY), LOWER, atol=1e-10)
    np.testing.assert_allclose(factor.inverted(LOWER), np.linalg.inv(LOWER), atol=1e-12)
    np.testing.assert_allclose(factor.inverse(LOWER), np.linalg.inv(WHOLE), atol=1e-12)
    for values in (X[0], X[:1].T, X[:7].T, X[:0].T):
        np.testing.assert_allclose(factor.solved(LOWER, values), np.linalg.solve(WHOLE, values), atol=1e-12)


def test_a_matrix_that_rounding_has_left_indefinite_still_has_a_factor():
    lower = factor.factorised(np.array([[1, 1], [1, 1 - 1e-9]]), 0.0)
    np.testing.assert_allclose(lower @ lower.T, np.ones((2, 2)), atol=1e-8)


@pytest.mark.parametrize("width", [1, 100, 130])
def test_columns_are_added(width):
    found = factor.bordered(LOWER[:width, :width].copy(), INFORMATION, PENALTY)
    np.testing.assert_allclose(found, LOWER, atol=1e-10)


@pytest.mark.parametrize("dropped", [[], [0], [130], [129], [3, 4, 5, 70, 130], list(range(1, 120))])
def test_columns_are_dropped(dropped):
    kept = ~np.isin(np.arange(131), dropped)
    np.testing.assert_allclose(
        factor.narrowed(LOWER, kept), np.linalg.cholesky(WHOLE[kept][:, kept]), atol=1e-10
    )


@pytest.mark.parametrize("binary", [False, True])
def test_a_wide_fit_that_updates_its_factor_is_the_one_that_does_not(binary, monkeypatch):
    y = X[:, :3].sum(axis=1) / 4 + np.random.default_rng(1).logistic(size=len(X))
    sample = Sample.of(X[:, :1], 1 * (y > 0) if binary else y)

    def fitted():
        fit = Fit.of(sample, {"a": X[:, :60], "b": X[:, 60:65], "c": X[:, 65:125]}, 0.1)
        return fit.extend({"d": X[:, 125:]}, 0.1).without("b")

    fresh = fitted()
    monkeypatch.setattr("holdsup.kernels.model.fit._WIDE", 0)
    updated = fitted()
    np.testing.assert_allclose(
        updated.factor @ updated.factor.T, updated.information + np.diag(updated.penalty), atol=1e-9
    )
    np.testing.assert_allclose(updated.eta, fresh.eta, atol=0.03)
