import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tree_models import brute_force, random_forest, random_rows, worth

from holdsup.kernels import InputError
from holdsup.kernels.trees import Forest, shapley
from holdsup.kernels.trees.inputs import Inputs
from holdsup.kernels.trees.nodes import NODE


# A few rows are integrated one by one, thousands through tables, and 51,000 in two blocks.
@pytest.mark.parametrize("rows", [1, 131, 3000, 51_000])
@pytest.mark.parametrize(("features", "depth"), [(1, 3), (2, 6), (3, 1), (4, 4), (6, 7)])
def test_values_equal_the_sum_over_subsets(rows, features, depth):
    rng = np.random.default_rng([rows, features])
    forest, X = random_forest(rng, features, depth), random_rows(rng, rows, features)
    some = rng.permutation(rows)[:200]
    values, interactions = brute_force(forest, X[some])
    assert_allclose(forest.shap_values(X)[some], values, atol=1e-12)
    assert_allclose(forest.shap_interactions(X)[some], interactions, atol=1e-12)
    assert_allclose(forest.predict(X), worth(forest, X, range(features)), atol=1e-12)
    assert forest.expected_value == pytest.approx(worth(forest, X[:1], ())[0])
    for i, j in combinations(range(features), 2):
        assert_allclose(forest.pair_values(X, [(i, j)])[some, 0], interactions[:, i, j], atol=1e-12)


def chain(features, depth, rng):
    """A tree whose every split has a leaf on the left."""
    nodes = np.zeros(2 * depth + 1, NODE)
    nodes["left"] = nodes["right"] = -1
    nodes["value"], nodes["cover"] = rng.normal(size=len(nodes)), 1
    splits = np.arange(depth) * 2
    nodes["left"][splits], nodes["right"][splits] = splits + 1, splits + 2
    nodes["cover"][splits] = depth + 1 - np.arange(depth)
    nodes["feature"][splits], nodes["threshold"][splits] = (
        np.arange(depth) % features,
        rng.normal(-2, 0.5, depth),
    )
    return Forest(nodes, np.array([0]), np.empty(0, np.uint32), 0.0, Inputs(features))


def test_a_path_of_ten_features_and_forty_splits_is_exact():
    rng = np.random.default_rng(0)
    forest, X = chain(10, 40, rng), rng.normal(size=(20, 10))
    interactions = brute_force(forest, X)[1]
    assert_allclose(forest.shap_interactions(X), interactions, atol=1e-12)
    assert_allclose(forest.pair_values(X, [(2, 9)])[:, 0], interactions[:, 2, 9], atol=1e-12)


def test_a_path_of_a_hundred_features_adds_up():
    rng = np.random.default_rng(0)
    forest, X = chain(100, 300, rng), rng.normal(1, size=(50, 100))
    assert_allclose(forest.shap_values(X).sum(axis=1) + forest.expected_value, forest.predict(X), atol=1e-11)


def test_many_trees_give_the_same_values_through_tables_as_row_by_row():
    rng = np.random.default_rng(0)
    forest, X = random_forest(rng, 12, 6, trees=300), random_rows(rng, 4000, 12)
    assert_allclose(forest.shap_interactions(X)[-5:], forest.shap_interactions(X[-5:]), atol=1e-11)
    assert_allclose(forest.shap_values(X)[-5:], forest.shap_values(X[-5:]), atol=1e-11)


def test_stumps_have_no_interactions():
    rng = np.random.default_rng(0)
    forest, X = random_forest(rng, 4, 1, trees=20), random_rows(rng, 50, 4)
    strength = forest.strength(X)
    assert_array_equal(strength, np.diag(np.diag(strength)))
    assert np.diag(strength).all()


def test_a_forest_without_splits_explains_nothing():
    forest, X = random_forest(np.random.default_rng(0), 3, 0), np.zeros((4, 3))
    assert not forest.shap_interactions(X).any()
    assert_allclose(forest.predict(X), forest.expected_value)


def test_pairs_come_back_as_listed_in_either_order_and_with_repeats():
    rng = np.random.default_rng(1)
    forest, X = random_forest(rng, 5, 5), random_rows(rng, 40, 5)
    expected = forest.shap_interactions(X)[:, [3, 0, 1], [1, 4, 3]]
    assert_allclose(forest.pair_values(X, [(3, 1), (0, 4), (1, 3)]), expected, atol=1e-13)
    assert forest.pair_values(X, []).shape == (40, 0)
    assert forest.shap_interactions(X[:0]).shape == (0, 5, 5)


def test_strength_is_the_weighted_mean_over_all_blocks():
    rng = np.random.default_rng(2)
    forest, X, weights = random_forest(rng, 5, 5), random_rows(rng, 60_000, 5), rng.exponential(size=60_000)
    sizes = np.abs(forest.shap_interactions(X))
    assert_allclose(forest.strength(X), sizes.mean(axis=0), atol=1e-12)
    assert_allclose(forest.strength(X, weights), np.average(sizes, axis=0, weights=weights), atol=1e-12)


def test_the_means_of_100_000_rows_by_200_columns_need_no_32_gb():
    rng = np.random.default_rng(3)
    forest, X = random_forest(rng, 200, 5, trees=20), np.tile(random_rows(rng, 100, 200), (1000, 1))
    expected = np.abs(forest.shap_interactions(X[:100])).mean(axis=0)
    tracemalloc.start()
    strength = forest.strength(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400e6
    assert_allclose(strength, expected, atol=1e-12)
    with pytest.raises(InputError, match=r"29\.8 GB.*interaction_strength"):
        forest.shap_interactions(X)


def test_threads_and_pickles_give_the_same_bits():
    rng = np.random.default_rng(4)
    forest, X = random_forest(rng, 6, 6, trees=30), random_rows(rng, 3000, 6)
    with ThreadPoolExecutor(3) as pool:
        results = list(
            pool.map(lambda f: f.shap_interactions(X), [forest, forest, pickle.loads(pickle.dumps(forest))])
        )
    for result in results:
        assert_array_equal(result, forest.shap_interactions(X))


def test_the_kernel_releases_the_gil_and_is_compiled_once_for_any_layout():
    forest = pickle.loads(pickle.dumps(random_forest(np.random.default_rng(0), 2, 2)))
    for X in (np.ones((3, 2), np.float32), np.ones((2, 3)).T, np.ones((1, 2), int)):
        forest.shap_values(X), forest.strength(X), forest.pair_values(X, [(0, 1)])
    assert len(shapley._add_block.signatures) == 1
    assert shapley._add_block.targetoptions["nogil"]
    assert shapley._add_block.stats.cache_path


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda forest: forest.predict(np.zeros((2, 4))), "3 columns"),
        (lambda forest: forest.shap_values(np.zeros(3)), "3 columns"),
        (lambda forest: forest.shap_values([["a", "b", "c"]]), "matrix of numbers"),
        (lambda forest: forest.pair_values(np.zeros((2, 3)), [(1, 1)]), "two different"),
        (lambda forest: forest.pair_values(np.zeros((2, 3)), [(0, 3)]), "from 0 to 2"),
        (lambda forest: forest.strength(np.zeros((0, 3))), "no rows"),
        (lambda forest: forest.strength(np.zeros((2, 3)), np.array([1, -1])), "weight"),
        (lambda forest: forest.strength(np.zeros((2, 3)), np.ones(3)), "weight"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(random_forest(np.random.default_rng(0), 3, 3))
