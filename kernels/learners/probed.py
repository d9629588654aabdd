"""Interaction values of any function, from its predictions alone.

They estimate interventional Shapley values: an unknown feature takes its value from a background row.
Each background row comes with one order of the features and its reverse. A feature's value is its first
difference along those orders, and a pair's is half its second difference. So the values add up to the
prediction, an additive function has no pair, and a function of pairs is split without error.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.stats import rankdata

_BACKGROUND = 16
_CANDIDATES = 1000
_PAIRED_FEATURES = 30
_CELLS_AT_ONCE = 2**21
# What `strength` may spend. It averages over fewer rows in a wide table.
_STRENGTH_PREDICTIONS = 2_000_000
_FEWEST_ROWS = 100


@dataclass(frozen=True, eq=False)
class Probed:
    """`shift + scale * function(X)`. Differences are taken before the shift, which may be huge.

    `background` is (draws, features), from `background_of`.
    """

    function: Callable[[np.ndarray], np.ndarray]
    background: np.ndarray
    shift: float = 0.0
    scale: float = 1.0

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.shift + self.scale * self.function(X)

    def shap_values(self, X: np.ndarray) -> np.ndarray:
        p = X.shape[1]
        values = np.zeros((p, len(X)))
        for row, order in zip(self.background, self._orders(), strict=True):
            for place in (order, p - 1 - order):
                path = self._mixed(X, row, place < np.arange(p + 1)[:, None])
                values += np.diff(path, axis=0)[place]
        return self.scale * values.T / (2 * len(self.background))

    def pair_values(self, X: np.ndarray, pairs: Sequence[tuple[int, int]] | np.ndarray) -> np.ndarray:
        p, draws = X.shape[1], len(self.background)
        listed = np.asarray(pairs, dtype=int).reshape(-1, 2)
        features, own = np.unique(listed, return_inverse=True)
        single, (i, j) = np.eye(p, dtype=bool), listed.T
        flips = np.vstack([np.zeros((1, p), bool), single[features], single[i] | single[j]])
        values = np.zeros((len(listed), len(X)))
        for draw, row in enumerate(self.background):
            # Shapley's weights are those of features that are each known with one uniform chance.
            known = np.random.default_rng([1, draw]).random(p) < (draw + 0.5) / draws
            at = self._mixed(X, row, known ^ flips)
            second = at[0] - at[1 + own[:, 0]] - at[1 + own[:, 1]] + at[1 + len(features) :]
            second[np.abs(second) <= 1e-11 * np.abs(at).max(axis=0)] = 0  # rounding is no interaction
            values += np.where(known[i] == known[j], 1, -1)[:, None] * second
        return self.scale * values.T / (2 * draws)

    def pairs(self) -> np.ndarray:
        """(pairs, 2) among the features that matter most. Any other pair counts as main effects."""
        features = np.arange(self.background.shape[1])
        if len(features) > _PAIRED_FEATURES:
            sizes = np.abs(self.shap_values(self.background)).mean(axis=0)
            features = np.sort(np.argsort(-sizes, kind="stable")[:_PAIRED_FEATURES])
        return np.array(list(combinations(features, 2)), dtype=int).reshape(-1, 2)

    def shap_interactions(self, X: np.ndarray) -> np.ndarray:
        p, pairs = X.shape[1], self.pairs()
        values, (i, j) = np.zeros((len(X), p, p)), pairs.T
        values[:, i, j] = values[:, j, i] = self.pair_values(X, pairs)
        values[:, np.arange(p), np.arange(p)] = self.shap_values(X) - values.sum(axis=2)
        return values

    def strength(self, X: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        rows = np.sort(np.random.default_rng(0).permutation(len(X))[: self.affordable_rows()])
        sizes = np.abs(self.shap_interactions(X[rows]))
        return np.average(sizes, axis=0, weights=None if weights is None else weights[rows])

    def affordable_rows(self) -> int:
        """How many rows to ask `shap_interactions` for, when a mean is all that is wanted."""
        draws, p = self.background.shape
        each = draws * (3 * p + min(p, _PAIRED_FEATURES) ** 2 // 2)
        return max(_STRENGTH_PREDICTIONS // each, _FEWEST_ROWS)

    def _orders(self) -> list[np.ndarray]:
        draws, p = self.background.shape
        return [np.random.default_rng([0, draw]).permutation(p) for draw in range(draws)]

    def _mixed(self, X: np.ndarray, row: np.ndarray, known: np.ndarray) -> np.ndarray:
        """(masks, rows): the function with the features that are not `known` (masks, features) from `row`."""
        out = np.empty((len(known), len(X)))
        step = max(_CELLS_AT_ONCE // known.size, 1)
        for start in range(0, len(X), step):
            mixed = np.where(known[:, None], X[start : start + step], row)
            out[:, start : start + step] = self.function(mixed.reshape(-1, len(row))).reshape(len(known), -1)
        return out


def background_of(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return X[typical_rows(X, weights, _BACKGROUND)]


def typical_rows(X: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """A few rows whose ranks have the table's means and correlations, picked greedily (kernel herding)."""
    rows = np.random.default_rng(0).permutation(len(X))[:_CANDIDATES]
    ranks = rankdata(np.nan_to_num(X[rows], nan=-np.inf), axis=0)
    scores = (ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 1e-9)
    likeness = (1 + scores @ scores.T / max(X.shape[1], 1)) ** 2
    wanted, held, picks = np.average(likeness, axis=1, weights=weights[rows]), np.zeros(len(rows)), []
    for size in range(1, count + 1):
        picks.append(np.argmin(2 * held + likeness.diagonal() - 2 * size * wanted))
        held += likeness[picks[-1]]
    return rows[picks]
