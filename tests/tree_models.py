"""Small tables and random forests for the tree tests, and Shapley values straight from their definition."""

from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd

from holdsup.kernels.trees import Forest
from holdsup.kernels.trees.inputs import Inputs
from holdsup.kernels.trees.nodes import CATEGORY, NODE, NUMBER, ZERO_IS_MISSING, pack_sets


def table(rows=600, levels=50, missing=0.1, seed=0):
    """Three numbers rounded to three decimals and a category code, with a continuous outcome."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(rows, 3)).round(3), rng.integers(0, levels, rows)])
    y = X[:, 0] * X[:, 1] + X[:, 2] * (X[:, 3] % 3 == 0) + X[:, 3] % 2 + 0.3 * rng.normal(size=rows)
    X[rng.random(X.shape) < missing] = np.nan
    return X, y


def loans(rows=600, regions=("north", "east", "south", "west"), seed=0):
    """A frame with a text category and one of numbers, neither in sorted order, and a binary outcome."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.normal(size=rows),
            "region": pd.Categorical(rng.choice(regions, rows), categories=regions),
            "loan amount": rng.normal(size=rows),
            "term": pd.Categorical(rng.choice([60, 12, 36], rows), categories=[60, 12, 36]),
        }
    )
    margin = (
        frame["age"] * (frame["region"].cat.codes - 1.5) + frame["loan amount"] + 2 * (frame["term"] == 12)
    )
    frame.loc[rng.random(rows) < 0.05, "region"] = np.nan
    return frame, (margin + rng.logistic(size=rows) > 0.5).astype(int).to_numpy()


def random_forest(rng, features, depth, trees=3, branching=0.8):
    """Every kind of split, features that repeat on a path, and some leaves that no training row reached."""
    records, roots, splits, sets = [], [], [], []

    def grow(level):
        index, node = len(records), np.zeros((), NODE)
        records.append(node)
        if level == depth or (level and rng.random() > branching):
            node["left"] = node["right"] = -1
            node["value"], node["cover"] = rng.normal(), rng.integers(0, 9)
            return index
        node["feature"], node["threshold"] = rng.integers(features), rng.integers(0, 5)
        node["kind"], node["missing_left"] = (
            rng.choice([NUMBER, NUMBER, ZERO_IS_MISSING, CATEGORY]),
            rng.integers(2),
        )
        if node["kind"] == CATEGORY:
            splits.append(index)
            sets.append(rng.choice([0, 1, 2, 3, 4, 40], 3, replace=False))
        node["left"], node["right"] = grow(level + 1), grow(level + 1)
        node["cover"] = records[node["left"]]["cover"] + records[node["right"]]["cover"]
        return index

    roots = np.array([grow(0) for _ in range(trees)])
    nodes = np.array(records, NODE)
    words = pack_sets(nodes, np.array(splits, int), np.full(len(sets), 3), np.array(sets, int).ravel())
    return Forest(nodes, roots, words, rng.normal(), Inputs(features))


def random_rows(rng, rows, features):
    return rng.choice([np.nan, -1, 0, 1, 2, 2.5, 3, 4, 40, 99], (rows, features))


def worth(forest, X, known):
    """The expected margin of each row when only the features in `known` are known."""
    columns = forest.inputs.columns(X)

    def below(index):
        node = forest.nodes[index]
        if node["left"] < 0:
            return node["value"]
        left, right = below(node["left"]), below(node["right"])
        if node["feature"] not in known:
            covers = forest.nodes["cover"][[node["left"], node["right"]]]
            share = covers[0] / covers.sum() if covers.sum() else 0.5
            return share * left + (1 - share) * right
        x = columns[node["feature"]]
        goes_left = x <= node["threshold"]
        if node["kind"] == CATEGORY:
            words = forest.words[node["set_start"] :][: node["set_words"]]
            goes_left = np.isin(
                np.floor(x), np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))
            )
        missing = np.isnan(x) | ((x == 0) & (node["kind"] == ZERO_IS_MISSING))
        return np.where(np.where(missing, node["missing_left"], goes_left), left, right)

    return np.full(len(X), forest.offset) + sum(below(root) for root in forest.roots)


def brute_force(forest, X):
    """Values (rows, p) and interaction values (rows, p, p), as sums over every subset of the features."""
    p = forest.n_features
    subsets = [frozenset(subset) for size in range(p + 1) for subset in combinations(range(p), size)]
    v = {subset: worth(forest, X, subset) for subset in subsets}
    values, pairs = np.zeros((len(X), p)), np.zeros((len(X), p, p))
    for S in subsets:
        for i in set(range(p)) - S:
            values[:, i] += factorial(len(S)) * factorial(p - len(S) - 1) / factorial(p) * (v[S | {i}] - v[S])
            for j in set(range(p)) - S - {i}:
                weight = factorial(len(S)) * factorial(p - len(S) - 2) / factorial(p - 1) / 2
                pairs[:, i, j] += weight * (v[S | {i, j}] - v[S | {i}] - v[S | {j}] + v[S])
    pairs[:, range(p), range(p)] = values - pairs.sum(axis=2)
    return values, pairs


def on_thresholds(forest, X, seed=0):
    """Rows of X with one cell on a threshold, or one step of either precision away from it."""
    rng = np.random.default_rng(seed)
    splits = forest.nodes[(forest.nodes["left"] >= 0) & (forest.nodes["kind"] != CATEGORY)]
    splits = splits[np.abs(splits["threshold"]) < 1e30]
    t, single = splits["threshold"], splits["threshold"].astype(np.float32)
    between = (single.astype(float) + np.nextafter(single, np.float32(np.inf))) / 2
    near = [t, single, between]
    near += [np.nextafter(x, x.dtype.type(way)) for x in near for way in (-np.inf, np.inf)]
    rows = X[rng.integers(len(X), size=len(near) * len(t))]
    rows[np.arange(len(rows)), np.tile(splits["feature"], len(near))] = np.concatenate(near)
    return rows
