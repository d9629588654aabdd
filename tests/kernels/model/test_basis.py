import numpy as np
import pytest

from holdsup.kernels.model.basis import basis_for
from holdsup.kernels.sample.features import Feature


def misfit(columns, y):
    design = np.column_stack([np.ones(len(y)), columns])
    return np.abs(y - design @ np.linalg.lstsq(design, y)[0]).max()


def test_a_spline_spans_cubics_and_is_flat_beyond_the_data():
    x = np.random.default_rng(0).lognormal(size=500)
    basis = basis_for(Feature("x"), x, 8)
    assert basis.columns(x).shape == (500, basis.width)
    assert misfit(basis.columns(x), x**3 - 4 * x) < 1e-6
    assert basis.columns(np.array([-5.0, 1e9])) == pytest.approx(np.repeat([[0], [1]], basis.width, axis=1))


def test_missing_values_special_codes_and_point_masses_are_levels_of_their_own():
    x = np.r_[np.linspace(0, 10, 300), np.zeros(200), np.full(20, 999.0), np.full(20, np.nan)]
    y = np.select([np.isnan(x), x == 999, x == 0], [7.0, -3.0, 5.0], x)
    basis = basis_for(Feature("x", special=(999.0,)), x, 6)
    assert misfit(basis.columns(x), y) < 1e-8
    assert max(basis.knots) == 10


def test_few_values_each_get_a_parameter_and_a_constant_gets_none():
    x = np.tile([1.0, 2, 5, 9], 5)
    assert misfit(basis_for(Feature("x"), x, 4).columns(x), np.tile([3.0, -1, 4, 0], 5)) < 1e-10
    assert basis_for(Feature("x"), np.ones(9), 4).columns(np.ones(9)).shape == (9, 0)
