from itertools import combinations

import numpy as np
import pytest
from mixtures import worked_example

from holdsup.kernels import SubsetMixtureRegressor

X, y = worked_example(600, 0)


@pytest.fixture(scope="module")
def model():
    return SubsetMixtureRegressor().fit(X, y)


def test_every_subset_of_the_columns_has_the_means_of_its_cells(model):
    assert model.subsets_ == [names for size in (1, 2, 3) for names in combinations(X, size)]
    for names in model.subsets_:
        means = X.assign(y=y).groupby(list(names)).y.mean()
        np.testing.assert_allclose(model.cell_table(names).cell_mean, means)


def test_a_cell_of_one_row_is_kept_with_a_spread():
    rare = X.assign(season=np.r_[7, X.season[1:]])
    cell = SubsetMixtureRegressor().fit(rare, y).cell_table("season").loc["7"]
    assert (cell.rows, cell.cell_mean) == (1, pytest.approx(y[0]))
    assert cell.shrunk_sd > 0


def test_a_prediction_is_the_weighted_mean_of_its_cells_and_score_follows_its_squared_error(model):
    cells = [
        model.cell_table(names).shrunk_mean.reindex(X.astype(str).set_index(list(names)).index)
        for names in model.subsets_
    ]
    predicted = model.weights_ @ np.array(cells)
    np.testing.assert_allclose(model.predict(X), predicted)
    assert model.score(X, y) == pytest.approx(1 - np.mean((y - predicted) ** 2) / y.var())
