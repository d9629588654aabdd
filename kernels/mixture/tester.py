"""Tests three or more features together, beyond every smaller combination of them.

Cells are a poor test: whatever a smaller term misses inside a bin shows up in the cells of any correlated
feature. So the test takes products of the pair test's smooth probes, and first clears them of fine cells of
the smaller terms. A false signal then needs both the outcome's model and that clearing to fail.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product
from math import prod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..glm import Fit
from ..pairs.tester import ALIKE, PairTester
from ..sample import Sample
from ..score_test import ScoreTest, simes
from . import Subset
from .levels import Grid

_ROWS_IN_FINE_CELL = 12
_FINEST = 32
_NEAREST_TERMS = 4
# The score test drops a direction when 1e-5 of it is left. What a clearing leaves is rougher: 1e-2.
_ROUGHNESS = 1e3

Product = tuple[int, ...]
"""One column of probes for each feature of a subset."""


class SubsetTest(NamedTuple):
    p_value: float
    evidence: float


class SubsetTester:
    """Blocks of its fits are keyed by a feature's index or by a subset."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._pairs = PairTester(sample)
        self.additive = self._pairs.additive
        self._probes = self._pairs.probes
        self._room = int(np.clip(sample.target.effective_size() / 20, 8, 150))

    def add(self, fit: Fit, subset: Subset) -> Fit:
        if subset in fit.owners:
            return fit
        if len(subset) == 2:
            return self._pairs.enter(fit, subset)
        rich = [p.shapes[:1] + p.raw + p.missing + p.shapes[1 : p.curves] for p in self._of(subset)]
        products = sorted({*self._products(subset), *self._within_room(rich)})
        return fit.extend({subset: self._columns(subset, products)}, 0.5)

    def add_all(self, fit: Fit, subsets: Sequence[Subset]) -> Fit:
        for subset in subsets:
            fit = self.add(fit, subset)
        return self._pairs.mains.refine(fit)

    def test(self, against: ScoreTest, subset: Subset, cleared: Fit | None = None) -> SubsetTest:
        """With `cleared`, the fit that is tested against, the directions are cleared of its nearest terms."""
        products = self._products(subset)
        if not products:
            return SubsetTest(1.0, 0.0)
        columns = self._columns(subset, products)
        if cleared is None:
            (scores,) = against.scores([columns])
        else:
            size = (cleared.working.curvature * self.sample.weights * cleared.dispersion) @ columns**2
            (scores,) = against.scores([self._clear(columns, cleared, subset)])
            scores = replace(scores, size=size * _ROUGHNESS)
        place = {own: at for at, own in enumerate(products)}
        tested = [scores.test([place[own] for own in test]) for test in self._tests(subset)]
        tested = [result for result in tested if result.df]
        return SubsetTest(simes([t.p_value for t in tested]), max((t.evidence for t in tested), default=0.0))

    def test_pair(self, fit: Fit, pair: Subset) -> float:
        """The pair's p-value beside everything else in the fit."""
        a, b = pair
        return self._pairs.test(ScoreTest(fit.without(pair)), [(a, b)])[a, b].p_value

    def look_alikes(self, subset: Subset) -> list[Subset]:
        """The subset with one feature swapped for one of the two that are most like it."""
        found = []
        for j in subset:
            near = self._association(j)
            others = [
                int(k) for k in np.argsort(-near, kind="stable") if k not in subset and near[k] >= ALIKE
            ]
            found += [tuple(sorted({*subset, k} - {j})) for k in others[:2]]
        return found

    def _association(self, j: int) -> np.ndarray:
        return np.sqrt(self._pairs.likeness((j, j), [(k, k) for k in range(len(self._probes))]))

    def _clear(self, columns: np.ndarray, fit: Fit, subset: Subset) -> np.ndarray:
        near = np.max([self._association(j) for j in subset], axis=0)
        own = list(combinations(subset, len(subset) - 1))
        terms = [t for t in dict.fromkeys(fit.owners) if isinstance(t, tuple) and not _nested(t, subset)]
        # A term can pass for the subset only if each of its features resembles one of the subset's.
        terms = sorted(
            (t for t in terms if near[list(t)].min() >= ALIKE), key=lambda t: -near[list(t)].prod()
        )
        curvature, rows = fit.working.curvature, np.arange(len(columns))
        cells = [self._fine_cells(term) for term in [*terms[:_NEAREST_TERMS], *own]]
        for _ in range(2):
            columns = fit.project(columns)
            for cell in cells:
                shares = curvature / (np.bincount(cell, curvature)[cell] + 1e-300)
                columns -= (sparse.csr_array((shares, (cell, rows))) @ columns)[cell]
        return columns

    def _fine_cells(self, subset: Subset) -> np.ndarray:
        bins = int(np.clip((len(self.sample) / _ROWS_IN_FINE_CELL) ** (1 / len(subset)), 2, _FINEST))
        own = self.sample.select(list(subset))
        return Grid.of(own.X, own.features, bins, 2 * bins).cells(tuple(range(len(subset))))[0]

    def _of(self, subset: Subset) -> list:
        return [self._probes[j] for j in subset]

    def _tests(self, subset: Subset) -> list[list[Product]]:
        """Trends, main effects, curves with missing values, and each many-valued feature's own levels."""
        probes = self._of(subset)
        trends = [p.shapes[: p.trend] or p.missing for p in probes]
        sides = [
            trends,
            [p.effect or p.shapes[:1] for p in probes],
            [p.shapes[:1] + p.missing + p.shapes[1 : p.curves] for p in probes],
        ]
        for at, p in enumerate(probes):
            if len(p.shapes) > 5:
                sides.append([*trends[:at], p.shapes, *trends[at + 1 :]])
        return [list(test) for test in dict.fromkeys(tuple(self._within_room(s)) for s in sides) if test]

    def _within_room(self, sides: list[list[int]]) -> list[Product]:
        sides = [list(side) for side in sides]
        while prod(map(len, sides)) > self._room:
            max(sides, key=len).pop()
        return list(product(*sides))

    def _products(self, subset: Subset) -> list[Product]:
        return sorted({own for test in self._tests(subset) for own in test})

    def _columns(self, subset: Subset, products: list[Product]) -> np.ndarray:
        columns = np.ones((len(self.sample), len(products)), order="F")
        for at, probes in enumerate(self._of(subset)):
            columns *= probes.columns[:, [own[at] for own in products]]
        return columns


def smaller(subset: Subset) -> list[Subset]:
    """Its parts of two features or more."""
    return [part for size in range(2, len(subset)) for part in combinations(subset, size)]


def _nested(a: Subset, b: Subset) -> bool:
    return set(a) <= set(b) or set(b) <= set(a)
