"""The one flat form of a tree model, and what can be asked of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from .inputs import Inputs
from .nodes import add_leaves, mean_and_depth
from .shapley import BLOCK, add_shapley, leave_main_effects

_STRENGTH_CELLS = 2**24  # the interaction values that `strength` holds at once: 128 MB
WALKED_ROWS = 4096  # rows that go down a tree together, and stay in the cache
_MOST_VALUES = 2**30
_NO_PAIRS = np.empty((0, 0), np.int32)


def row_weights(weights: Any, rows: int) -> np.ndarray:
    """(rows,) checked weights for a mean, which are all 1 if none are given."""
    weights = np.ones(rows) if weights is None else np.asarray(weights, dtype=np.float64)
    if not rows:
        raise InputError("X has no rows to take a mean over.")
    if weights.shape != (rows,) or not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
        raise InputError("Give one finite weight a row, none negative and not all zero.")
    return weights


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees whose leaves, with `offset`, add up to a model's margin.

    X is always a float matrix (rows, features) with NaN for a missing value and codes for categories.
    """

    nodes: np.ndarray  # (nodes,) NODE, tree after tree
    roots: np.ndarray  # (trees,)
    words: np.ndarray  # uint32: the sets of the categorical splits
    offset: float
    inputs: Inputs
    precision: float = 1e-12  # the relative error of each tree's term in the library's own sum

    @property
    def expected_value(self) -> float:
        """The margin when no feature is known."""
        return self._mean_and_depth[0]

    @property
    def depth(self) -> int:
        return self._mean_and_depth[1]

    @cached_property
    def _mean_and_depth(self) -> tuple[float, int]:
        reach, levels = np.zeros(len(self.nodes)), np.empty((2, len(self.nodes)), np.int64)
        mean, depth = mean_and_depth(self.nodes, self.roots, reach, *levels)
        if depth < 0:
            raise InputError(
                "The model has nodes of negative weight, so its SHAP values are not defined. "
                "Train it with weights and second derivatives that are not negative."
            )
        return self.offset + mean, depth

    @cached_property
    def largest(self) -> int:
        """The most nodes in a tree."""
        return int(np.diff(self.roots, append=len(self.nodes)).max(initial=1))

    @property
    def n_features(self) -> int:
        return self.inputs.count

    @property
    def tolerance(self) -> float:
        """How far rounding alone can take the library's own prediction from ours."""
        leaves = np.where(self.nodes["left"] < 0, np.abs(self.nodes["value"]), 0)
        largest_sum = abs(self.offset) + np.maximum.reduceat(leaves, self.roots).sum()
        return self.precision * (len(self.roots) + 8) * float(largest_sum)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """(rows,): the margin. For scikit-learn's forest classifiers it is the second class's probability."""
        X = self.inputs.check(X)
        out = np.full(len(X), self.offset)
        pending = np.empty((self.largest, 3), np.int64)
        for start in range(0, len(X), WALKED_ROWS):
            columns = self.inputs.columns(X[start : start + WALKED_ROWS])
            rows = np.arange(columns.shape[1], dtype=np.uint32)
            add_leaves(self.nodes, self.roots, self.words, columns, rows, pending, out[start:])
        return out

    def shap_values(self, X: np.ndarray) -> np.ndarray:
        """(rows, features). A row's values and `expected_value` add up to its margin."""
        p = self.n_features
        return self._shapley(self.inputs.check(X), np.arange(p), _NO_PAIRS, p).T

    def shap_interactions(self, X: np.ndarray) -> np.ndarray:
        """(rows, features, features): half of a pair on each side, and main effects on the diagonal."""
        X, p = self.inputs.check(X), self.n_features
        if len(X) * p * p > _MOST_VALUES:
            raise InputError(
                f"The interaction values of {len(X):,} rows and {p} columns need "
                f"{len(X) * p * p / 2**27:,.1f} GB, and the limit is {_MOST_VALUES // 2**27} GB. "
                "Pass fewer rows at a time, or take their means with interaction_strength."
            )
        i, j = self.pairs().T
        diagonal = np.arange(p) * (p + 1)
        out = self._shapley(X, diagonal, self._pair_slots(i, j, i * p + j), p * p)
        leave_main_effects(out, np.column_stack([i * p + j, diagonal[i], diagonal[j], j * p + i]))
        return out.reshape(p, p, len(X)).T

    def pair_values(self, X: np.ndarray, pairs: Sequence[tuple[int, int]] | np.ndarray) -> np.ndarray:
        """(rows, pairs): Phi_ij of the listed pairs. Branches that hold none of them are not visited."""
        p = self.n_features
        listed = np.sort(np.asarray(pairs, dtype=np.int64).reshape(-1, 2), axis=1)
        if ((listed < 0) | (listed >= p)).any() or (listed[:, 0] == listed[:, 1]).any():
            raise InputError(f"A pair must be two different column numbers from 0 to {p - 1}.")
        keys, slots = np.unique(listed[:, 0] * p + listed[:, 1], return_inverse=True)
        pair_slots = self._pair_slots(keys // p, keys % p, np.arange(len(keys)))
        return self._shapley(self.inputs.check(X), np.full(p, -1), pair_slots, len(keys))[slots].T

    def strength(self, X: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """(features, features): the weighted mean of |Phi| over the rows, taken a block at a time."""
        X, p = self.inputs.check(X), self.n_features
        weights = row_weights(weights, len(X))
        i, j = self.pairs().T
        slots = p + np.arange(len(i))
        pair_slots, moves = self._pair_slots(i, j, slots), np.column_stack([slots, i, j, slots])
        total = np.zeros(p + len(i))
        size = int(np.clip(_STRENGTH_CELLS // len(total), 16, BLOCK))
        for start in range(0, len(X), size):
            out = self._shapley(X[start : start + size], np.arange(p), pair_slots, len(total))
            leave_main_effects(out, moves)
            # einsum, unlike BLAS, sums in one order whatever the number of threads.
            total += np.einsum("sr,r->s", np.abs(out, out=out), weights[start : start + size])
            del out
        strength = np.diag(total[:p])
        strength[i, j] = strength[j, i] = total[p:]
        return strength / weights.sum()

    def pairs(self) -> np.ndarray:
        """(pairs, 2): the features i < j that share a path. Every other pair's values are zero."""
        left, right, feature = (self.nodes[name] for name in ("left", "right", "feature"))
        splits = np.flatnonzero(left >= 0)
        parent = np.full(len(left), -1)
        parent[left[splits]] = parent[right[splits]] = splits
        meet = np.zeros((self.n_features, self.n_features), bool)
        own, above = feature[splits], parent[splits]
        while (inside := above >= 0).any():
            own, above = own[inside], above[inside]
            meet[own, feature[above]] = True
            above = parent[above]
        return np.argwhere(np.triu(meet | meet.T, 1))

    def _pair_slots(self, i: np.ndarray, j: np.ndarray, slots: np.ndarray) -> np.ndarray:
        table = np.full((self.n_features, self.n_features), -1, np.int32)
        table[i, j] = table[j, i] = slots
        return table

    def _shapley(
        self, X: np.ndarray, value_slots: np.ndarray, pair_slots: np.ndarray, slots: int
    ) -> np.ndarray:
        out, columns = np.zeros((slots, len(X))), self.inputs.columns(X)
        add_shapley(self.nodes, self.roots, self.words, self.depth, columns, value_slots, pair_slots, out)
        return out
