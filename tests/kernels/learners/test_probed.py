from itertools import combinations
from math import comb

import numpy as np

from holdsup.kernels.learners.probed import Probed, background_of

X = np.random.default_rng(0).standard_normal((400, 4))


def by_subsets(function, row, background, i, j):
    """Half of Shapley's interaction index, from its definition."""

    def worth(known):
        return function(np.where(np.isin(np.arange(4), known), row, background)).mean()

    others = [k for k in range(4) if k not in (i, j)]
    subsets = [subset for size in range(3) for subset in combinations(others, size)]
    return sum(
        (worth([*s, i, j]) - worth([*s, i]) - worth([*s, j]) + worth([*s])) / (2 * 3 * comb(2, len(s)))
        for s in subsets
    )


def test_a_function_of_pairs_is_split_without_error():
    def function(X):
        return np.sin(X[:, 0]) + X[:, 0] * X[:, 1] ** 2 + np.maximum(X[:, 2], X[:, 3])

    model, pairs = Probed(function, X[:16]), list(combinations(range(4), 2))
    wanted = [[by_subsets(function, row, X[:16], *pair) for pair in pairs] for row in X[20:25]]
    np.testing.assert_allclose(model.pair_values(X[20:25], pairs), wanted, atol=1e-12)
    alone = function(np.column_stack([np.full(16, X[20, 0]), X[:16, 1:]])).mean() - function(X[:16]).mean()
    np.testing.assert_allclose(model.shap_interactions(X[20:21])[0, 0, 0], alone)


def test_higher_orders_approach_the_definition():
    def function(X):
        return X[:, 0] * X[:, 1] * X[:, 2]

    wanted = [by_subsets(function, row, X, 0, 1) for row in X[:20]]
    np.testing.assert_allclose(Probed(function, X).pair_values(X[:20], [(0, 1)])[:, 0], wanted, atol=0.15)


def test_a_rows_values_do_not_depend_on_the_other_rows():
    model = Probed(lambda X: np.tanh(X.sum(axis=1)), X[:16], 1e9, 2.0)
    np.testing.assert_allclose(model.shap_interactions(X)[7], model.shap_interactions(X[7:8])[0], atol=1e-14)


def test_the_background_has_the_weighted_means_of_the_table():
    weights = np.where(X[:, 0] > 0, 9.0, 1.0)
    means = background_of(X, weights).mean(axis=0)
    np.testing.assert_allclose(means, np.average(X, axis=0, weights=weights), atol=0.15)


def test_a_wide_table_keeps_the_pairs_of_the_features_that_matter():
    wide = np.random.default_rng(1).standard_normal((30, 50))
    model = Probed(lambda X: X[:, 44] * X[:, 47], wide[:16])
    assert len(model.pairs()) == comb(30, 2)
    assert np.argwhere(np.triu(model.strength(wide), 1)).tolist() == [[44, 47]]
