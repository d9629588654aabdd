"""Features as levels, and subsets of them as cells. Neither depends on the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np
import pandas as pd

from ..compiling import njit
from ..model.term import Subset
from ..regions.proposers import round_between
from ..sample.features import Feature

MOST_VALUES = 32


@dataclass(frozen=True)
class Levels:
    """Codes run through the bins between `cuts`, if any, then the `values`, then missing, then unseen."""

    feature: Feature
    cuts: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, feature: Feature, x: np.ndarray, bins: int, most_values: int = MOST_VALUES) -> Self:
        """A category, or a number with few values, keeps its values. Any other is cut at quantiles."""
        present, line = x[~np.isnan(x)], x[feature.on_line(x)]
        values, counts = np.unique(line, return_counts=True)
        if feature.categorical or len(values) <= max(min(most_values, len(line) // 2), bins):
            return cls(feature, np.empty(0), np.unique(present))
        # A value that many rows share counts for one bin at most, and leaves the other bins to the rest.
        shares = np.cumsum(np.minimum(counts, len(line) / bins))
        last = np.searchsorted(shares, shares[-1] * np.arange(1, bins) / bins)
        last = np.unique(np.minimum(last, len(values) - 2))
        cuts = [round_between(values[at], values[at + 1], counts[at + 1]) for at in map(int, last)]
        return cls(feature, np.array(cuts), np.intersect1d(present, feature.special))

    @property
    def _bins(self) -> int:
        return len(self.cuts) + bool(len(self.cuts))

    @property
    def count(self) -> int:
        return self._bins + len(self.values) + 2

    def codes(self, x: np.ndarray) -> np.ndarray:
        own = pd.Index(self.values).get_indexer(x)
        rest = np.searchsorted(self.cuts, x, side="right") if self._bins else self.count - 1
        return np.where(np.isnan(x), self.count - 2, np.where(own < 0, rest, self._bins + own))

    def label(self, code: int) -> str:
        if code >= self._bins:
            at = code - self._bins
            if at < len(self.values):
                return self._text(self.values[at])
            return "missing" if at == len(self.values) else "unseen"
        if code == 0:
            return f"under {self._text(self.cuts[0])}"
        low = self._text(self.cuts[code - 1])
        return f"{low} or more" if code == len(self.cuts) else f"{low} to under {self._text(self.cuts[code])}"

    def _text(self, value: float) -> str:
        """Numbers keep every digit, so that a label selects the very rows of its cell."""
        if self.feature.kind == "number":
            return np.format_float_positional(value, trim="-")
        return self.feature.label(value)


@dataclass(frozen=True)
class Grid:
    """Rows as levels. `codes` is (features, rows)."""

    levels: Sequence[Levels]
    codes: np.ndarray

    @classmethod
    def of(
        cls, X: np.ndarray, features: Sequence[Feature], bins: int, most_values: int = MOST_VALUES
    ) -> Self:
        return cls.coded(X, [Levels.of(f, x, bins, most_values) for f, x in zip(features, X.T, strict=True)])

    @classmethod
    def coded(cls, X: np.ndarray, levels: Sequence[Levels]) -> Self:
        return cls(levels, np.array([own.codes(x) for own, x in zip(levels, X.T, strict=True)], np.int32))

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.levels, self.codes[:, rows])

    def keys(self, subset: Subset) -> np.ndarray:
        """(rows,) one number for each combination of levels.

        Past 2**64 combinations the numbers wrap round. Odd radices then make them a hash of every column.
        """
        keys = np.zeros(self.codes.shape[1], np.int64)
        for j in subset:
            keys *= self.levels[j].count | 1
            keys += self.codes[j]
        return keys

    def cells(self, subset: Subset) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cell, from 0, and each cell's key."""
        return pd.factorize(self.keys(subset))

    def totals(self, subset: Subset, terms: np.ndarray) -> np.ndarray:
        """(3, cells) the sums of (3, rows) terms in the cells that have rows. The second term is positive."""
        counts = [self.levels[j].count for j in subset]
        if prod(counts) > self.codes.shape[1]:
            cell = self.cells(subset)[0]
            return np.array([np.bincount(cell, term) for term in terms])
        sums, cell = np.zeros((prod(counts), 3)), np.zeros(self.codes.shape[1], np.uint32)
        _add_to_cells(np.ascontiguousarray(self.codes), np.array([subset, counts]), terms, cell, sums)
        return sums[sums[:, 1] > 0].T

    def names(self, subset: Subset) -> tuple[str, ...]:
        return tuple(self.levels[j].feature.name for j in subset)

    def describe(self, subset: Subset, row: int) -> tuple[str, ...]:
        """The levels of the row's cell."""
        return tuple(self.levels[j].label(self.codes[j, row]) for j in subset)


@njit(nogil=True)
def _add_to_cells(
    codes: np.ndarray, sides: np.ndarray, terms: np.ndarray, cell: np.ndarray, sums: np.ndarray
) -> None:
    """sides: (2, any) the features, and how many codes each has."""
    for side in range(sides.shape[1]):
        own, count = codes[sides[0, side]], sides[1, side]
        for row in range(len(cell)):
            cell[row] = cell[row] * count + own[row]
    for row in range(len(cell)):
        for k in range(3):
            sums[cell[row], k] += terms[k, row]
