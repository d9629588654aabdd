import numpy as np
import pytest

from holdsup.kernels.sample.copies import duplicate_groups


def categories(rows, columns, levels, correlation, seed=0):
    rng = np.random.default_rng(seed)
    shared = rng.integers(0, levels, (rows, 1))
    return np.where(
        rng.random((rows, columns)) < correlation, shared, rng.integers(0, levels, (rows, columns))
    )


@pytest.mark.parametrize(
    ("X", "categorical"),
    [
        (np.random.default_rng(0).normal(size=(1000, 8)).round(1), False),
        (np.column_stack([np.random.default_rng(0).normal(size=1000), categories(1000, 5, 3, 0)]), False),
        (categories(1000, 30, 4, 0), True),
    ],
)
def test_copied_rows_share_a_group_with_their_originals_and_with_nothing_else(X, categorical):
    origin = np.r_[np.arange(1000), np.arange(150)]
    groups = duplicate_groups(X[origin].astype(float), np.full(X.shape[1], categorical))
    np.testing.assert_array_equal(groups, origin)


@pytest.mark.parametrize("categorical", [True, False])
@pytest.mark.parametrize("correlation", [0, 0.6, 0.9])
@pytest.mark.parametrize(("columns", "levels"), [(2, 40), (4, 3), (6, 5), (8, 10), (20, 2)])
def test_rows_that_agree_by_chance_are_not_grouped(columns, levels, correlation, categorical):
    X = categories(3000, columns, levels, correlation).astype(float)
    assert duplicate_groups(X, np.full(columns, categorical)) is None


def test_a_very_common_row_is_not_made_one_huge_group():
    X = np.random.default_rng(0).normal(size=(1000, 4))[np.r_[np.arange(1000), np.arange(100)]]
    X[500:900] = 0
    assert np.bincount(duplicate_groups(X, np.zeros(4, bool))).max() == 2
