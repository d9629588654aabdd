import numpy as np
import pandas as pd
import pytest
from mixtures import categories
from scipy import stats

from holdsup.kernels.mixture.cells import Crossing, Moments, Prior, terms_of, totals
from holdsup.kernels.mixture.forecast import Forecast
from holdsup.kernels.mixture.levels import Grid
from holdsup.kernels.mixture.students import Students
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.splits import Folds


@pytest.mark.parametrize("timed", [False, True])
def test_a_rows_cell_holds_just_its_folds_training_rows(timed):
    rng = np.random.default_rng(0)
    cell, y = rng.integers(0, 25, 200), rng.standard_normal(200)
    splits = Folds(4, 0).splits(Sample.of(cell[:, None], y, time=np.arange(200) if timed else None))
    _, outside, slot = Crossing.of(splits, 200).sums(cell, terms_of(y, np.ones(200)))
    fast, slow = np.array(Moments.of(outside))[:, slot], np.zeros((3, 200))
    for train, test in splits:
        for row in test:
            if len(own := y[train][cell[train] == cell[row]]):
                slow[:, row] = len(own), own.mean(), len(own) * own.var()
    assert fast == pytest.approx(slow)


def test_the_prior_recovers_how_cells_differ_and_shrinking_lowers_the_error():
    rng = np.random.default_rng(0)
    cell = np.repeat(np.arange(4000), rng.integers(1, 9, 4000))
    means, variances = rng.normal(0, 0.5, 4000), 8 / rng.chisquare(8, 4000)
    cells = Moments.of(
        totals(cell, terms_of(rng.normal(means[cell], variances[cell] ** 0.5), 1.0 + 0 * cell))
    )
    prior = Prior.of(cells)
    assert prior[:3] == pytest.approx((0.25, 1, 8), rel=0.3)
    assert np.var(prior.shrink(cells).mean - means) < 0.5 * np.var(cells.mean - means)


def test_small_cells_borrow_their_spread_from_cells_with_like_means():
    rng = np.random.default_rng(0)
    cell, means = np.arange(3000) // 3, rng.uniform(0.1, 3, 1000)
    cells = Moments.of(totals(cell, terms_of(rng.normal(means[cell], means[cell] / 10), np.ones(3000))))
    assert np.median(np.abs(np.log(Prior.of(cells).shrink(cells).noise ** 0.5 / (means / 10)))) < 0.15


def test_cells_stay_distinct_when_there_are_too_many_combinations_to_number():
    X = categories(500, 20, 32)[0].to_numpy(float, copy=True)
    X[250:, 1:] = X[:250, 1:]
    grid = Grid.of(X, Sample.of(X, np.arange(500.0)).features, 4)
    assert len(grid.cells(tuple(range(20)))[1]) == len(np.unique(X, axis=0))


@pytest.mark.parametrize("skew", [-0.6, 0.3])
def test_a_skew_keeps_a_cells_mean_and_variance(skew):
    x, step = np.linspace(-200, 200, 200_001, retstep=True)
    cell = Students(*np.array([[1.0], [2.0], [0.5], [8.0], [skew]]))
    mass = np.exp(cell.log_density(x)) * step
    assert (mass.sum(), mass @ x, mass @ (x - 1) ** 2) == pytest.approx((1, 1, 2.5 * 8 / 6), rel=1e-4)
    assert cell.cdf(x[::500]) == pytest.approx(np.cumsum(mass)[::500], abs=1e-3)


def test_quantiles_densities_and_variances_are_the_mixtures_own():
    rng = np.random.default_rng(0)
    shape, weights = (4, 200), rng.dirichlet(np.full(4, 0.3), 200).T
    spreads, df = rng.lognormal(-1, 2, (2, *shape)), rng.uniform(3, 30, shape)
    parts = Students(rng.normal(0, 5, shape), *spreads, df, np.zeros(shape))
    forecast = Forecast(np.full(200, 10.0), 2.0, weights, parts)
    slow = stats.t(parts.df, 10 + 2 * parts.mean, 2 * np.sqrt(parts.noise + parts.posterior_variance))
    for share in (0.001, 0.025, 0.5, 0.975):
        at = forecast.quantile(share)
        assert (weights * slow.cdf(at)).sum(axis=0) == pytest.approx(share, abs=1e-6)
        assert forecast.log_density(at) == pytest.approx(np.log((weights * slow.pdf(at)).sum(0)), abs=1e-4)
    variance = (weights * (slow.var() + slow.mean() ** 2)).sum(axis=0) - forecast.mean() ** 2
    assert forecast.variances(np.zeros((3, 3))).sum(axis=0) == pytest.approx(variance)


@pytest.mark.parametrize("rows", [50, 3000])
def test_a_grids_totals_are_those_of_a_group_by(rows):
    rng = np.random.default_rng(0)
    X, terms = rng.integers(5, size=(rows, 4)).astype(float), rng.uniform(0.1, 1, (3, rows))
    X[::7, 2] = np.nan
    grid = Grid.of(X, Sample.of(X, terms[0]).features, 4)
    expected = pd.DataFrame(terms.T).groupby([X[:, j] for j in (0, 2, 3)], dropna=False).sum()
    np.testing.assert_allclose(np.sort(grid.totals((0, 2, 3), terms)), np.sort(expected.to_numpy().T))
