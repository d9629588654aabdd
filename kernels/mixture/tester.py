"""Tests three or more features together, beyond every smaller combination of them.

Cells are a poor test: whatever a smaller term misses inside a bin shows up in the cells of any correlated
feature. So the test takes products of the pair test's smooth probes, and first clears them of fine cells of
the smaller terms. A false signal then needs both the outcome's model and that clearing to fail.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy import sparse

from ..inference.score_test import Combined, ScoreTest
from ..model.fit import Fit
from ..model.outcome import ALIKE, OutcomeModel
from ..model.term import Subset
from ..sample import Sample
from .shifts import grid_of

_ROWS_IN_FINE_CELL = 12
_FINEST = 32
_NEAREST_TERMS = 4
# The score test drops a direction when 1e-5 of it is left. What a clearing leaves is rougher: 1e-2.
_ROUGHNESS = 1e3


def cleared_test(model: OutcomeModel, fit: Fit, subset: Subset) -> Combined:
    """Against the fit, in directions that are cleared of its nearest terms."""
    columns, tests = model.directions(subset)
    size = (fit.working.curvature * model.sample.weights * fit.dispersion) @ columns**2
    (scores,) = ScoreTest(fit).scores([_clear(model, columns, fit, subset)])
    return replace(scores, size=size * _ROUGHNESS).combined(tests)


def look_alikes(model: OutcomeModel, subset: Subset) -> list[Subset]:
    """The subset with one feature swapped for one of the two that are most like it."""
    found = []
    for j, near in zip(subset, model.association[list(subset)], strict=True):
        others = [int(k) for k in np.argsort(-near, kind="stable") if k not in subset and near[k] >= ALIKE]
        found += [tuple(sorted({*subset, k} - {j})) for k in others[:2]]
    return found


def _clear(model: OutcomeModel, columns: np.ndarray, fit: Fit, subset: Subset) -> np.ndarray:
    near = model.association[list(subset)].max(axis=0)
    own = list(combinations(subset, len(subset) - 1))
    terms = [t for t in dict.fromkeys(fit.owners) if isinstance(t, tuple) and not _nested(t, subset)]
    # A term can pass for the subset only if each of its features resembles one of the subset's.
    terms = sorted((t for t in terms if near[list(t)].min() >= ALIKE), key=lambda t: -near[list(t)].prod())
    curvature, rows = fit.working.curvature, np.arange(len(columns))
    cells = [_fine_cells(model.sample, term) for term in [*terms[:_NEAREST_TERMS], *own]]
    for _ in range(2):
        columns = fit.project(columns)
        for cell in cells:
            shares = curvature / (np.bincount(cell, curvature)[cell] + 1e-300)
            columns -= (sparse.csr_array((shares, (cell, rows))) @ columns)[cell]
    return columns


def _fine_cells(sample: Sample, subset: Subset) -> np.ndarray:
    bins = int(np.clip((len(sample) / _ROWS_IN_FINE_CELL) ** (1 / len(subset)), 2, _FINEST))
    grid, places = grid_of(sample, subset, bins, 2 * bins)
    return grid.cells(places)[0]


def smaller(subset: Subset) -> list[Subset]:
    """Its parts of two features or more."""
    return [part for size in range(2, len(subset)) for part in combinations(subset, size)]


def _nested(a: Subset, b: Subset) -> bool:
    return set(a) <= set(b) or set(b) <= set(a)
