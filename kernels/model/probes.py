"""The directions in which a term is tested, and the richer ones in which it is then fitted.

Test directions are smooth and bounded functions of the ranks. So no outlier carries a test, and a fitted
pair spans what the tests of its correlated neighbours could pick up from it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import ndtri

from .design import Columns, at_points, coded, crossed
from .fit import Fit
from .refine import main_keys

_CURVES = 3
RICH = 5
_MOST_LEVELS = 32
_FEWEST_IN_LEVEL = 5

Cells = list[tuple[int, ...]]
"""Products, each of one column of every feature's probes."""


@dataclass(frozen=True)
class Probes:
    """One feature's (rows, k) columns, of mean 0 and variance 1, and the indices of each sort.

    shapes:  orthogonal, from coarse to fine. The first `trend` and the first `curves` are tested together.
    effect:  the fitted main effect, since interactions are often products of main effects.
    raw:     the values themselves, which only a fitted pair uses.
    missing: indicators of missing values and special codes. All other columns are 0 there.
    """

    block: Columns
    prior: np.ndarray
    shapes: list[int]
    trend: int
    curves: int
    effect: list[int]
    raw: list[int]
    missing: list[int]

    def columns(self, chosen: Iterable[int]) -> np.ndarray:
        return np.asarray(self.block[:, list(chosen)])

    @property
    def rich(self) -> list[int]:
        return self.shapes[: max(RICH, self.curves)] + self.effect + self.raw + self.missing

    @property
    def leading(self) -> np.ndarray:
        """The trend's columns, rescaled for the rows in which they are not 0."""
        columns = self.columns(self.shapes[: self.trend])
        return columns / np.sqrt(np.square(columns).mean(axis=0))

    @property
    def lean(self) -> list[int]:
        return self.shapes[: self.curves] + self.effect + self.raw + self.missing

    @property
    def coarse(self) -> list[int]:
        return self.shapes[: self.curves] + self.missing


def probes_for(additive: Fit, j: int) -> Probes:
    sample = additive.sample
    feature, grid = sample.features[j], sample.grid(j)
    fewest = _FEWEST_IN_LEVEL * len(sample) / max(sample.target.effective_size(), 1)
    values, counts = grid.points[grid.off :], grid.counts[grid.off :]
    common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    levels = np.arange(len(values))[:, None] == common[counts[common] >= fewest]
    if feature.categorical:
        candidates, trend, curves = levels, RICH, RICH
    else:
        candidates, trend, curves = _smooth(values, counts, feature.period)
        if len(values) <= _MOST_LEVELS:
            candidates = np.column_stack([candidates, levels])
    shapes = _orthonormal(candidates, counts)
    effect, raw = np.empty((2, len(values), 0))
    if shapes.shape[1] > 1:
        own = additive.block(*main_keys(j))
        fitted = at_points(grid, additive.design[:, own])[grid.off :] @ additive.coef[own]
        bounds = np.quantile(fitted, [0.01, 0.99], weights=counts, method="inverted_cdf")
        effect = _standard(np.clip(fitted, *bounds), counts)
        raw = raw if feature.categorical or feature.period else _standard(values, counts)
    gaps = [at for at in range(grid.off) if fewest <= grid.counts[at] <= len(sample) - fewest]
    missing = [_standard(1.0 * (np.arange(len(grid.points)) == at), grid.counts) for at in gaps]
    ends = np.cumsum([shapes.shape[1], effect.shape[1], raw.shape[1], len(missing)])
    table = np.zeros((len(grid.points), ends[-1]))
    table[grid.off :, : ends[2]] = np.column_stack([shapes, effect, raw])
    table[:, ends[2] :] = np.column_stack([np.empty((len(table), 0)), *missing])
    prior = np.full(ends[-1], 0.5)
    if not feature.categorical:
        prior[: ends[0]] = np.maximum(1 / np.arange(1, ends[0] + 1), 0.25)
    sorts = [list(range(start, end)) for start, end in zip([0, *ends[:-1]], ends, strict=True)]
    return Probes(coded(grid, table), prior, sorts[0], trend, curves, *sorts[1:])


def tested_cells(sides: Sequence[Probes], room: int) -> dict[str, Cells]:
    """A term's tests by name, each as the products that it tests together."""
    tests = _of_a_pair(*sides) if len(sides) == 2 else _of_a_subset(sides, room)
    distinct = {tuple(cells): name for name, cells in reversed(tests.items()) if cells}
    return {
        name: list(cells) for cells, name in sorted(distinct.items(), key=lambda own: [*tests].index(own[1]))
    }


def _of_a_pair(a: Probes, b: Probes) -> dict[str, Cells]:
    a_trend, b_trend = a.shapes[: a.trend], b.shapes[: b.trend]
    a_curves, b_curves = a.shapes[: a.curves], b.shapes[: b.curves]
    tests: dict[str, Cells] = {
        "trend": list(product(a_trend, b_trend)),
        "effects": list(product(a.effect or a.shapes[:1], b.effect or b.shapes[:1])),
        "curves": list(product(a_curves, b_curves)),
        "missing": [*product(a.missing, b_curves + b.missing), *product(a_curves, b.missing)],
    }
    if len(a.shapes) > RICH:
        tests["levels of a"] = list(product(a.shapes, b_trend))
    if len(b.shapes) > RICH:
        tests["levels of b"] = list(product(a_trend, b.shapes))
    return tests


def _of_a_subset(sides: Sequence[Probes], room: int) -> dict[str, Cells]:
    trends = [p.shapes[: p.trend] or p.missing for p in sides]
    tests = {
        "trend": trends,
        "effects": [p.effect or p.shapes[:1] for p in sides],
        "curves": [p.shapes[:1] + p.missing + p.shapes[1 : p.curves] for p in sides],
    }
    for at, p in enumerate(sides):
        if len(p.shapes) > RICH:
            tests[f"levels of {at}"] = [*trends[:at], p.shapes, *trends[at + 1 :]]
    return {name: _within(room, own) for name, own in tests.items()}


def _within(room: int, sides: list[list[int]]) -> Cells:
    sides = [list(side) for side in sides]
    while prod(map(len, sides)) > room:
        max(sides, key=len).pop()
    return list(product(*sides))


def model_cells(sides: Sequence[Probes], room: int) -> Cells:
    """The products that stand for a term in the model. `room` bounds those with single levels."""
    cells = [cell for cells in tested_cells(sides, room).values() for cell in cells]
    if len(sides) > 2:
        rich = [p.shapes[:1] + p.raw + p.missing + p.shapes[1 : p.curves] for p in sides]
        return sorted({*cells, *_within(room, rich)})
    a, b = sides
    cells += product(*(side.rich if room >= RICH**2 else side.lean for side in sides))
    cells += product(a.shapes, b.shapes[: room // max(len(a.shapes), 1)])
    cells += product(a.shapes[: room // max(len(b.shapes), 1)], b.shapes)
    return sorted(set(cells))


def cell_columns(sides: Sequence[Probes], cells: Cells) -> Columns:
    places = np.array(cells, dtype=int).reshape(-1, len(sides))
    found = crossed(sides[0].block, sides[1].block, places[:, :2])
    for side, own in zip(sides[2:], places.T[2:], strict=True):
        found, (used, place) = np.asarray(found), np.unique(own, return_inverse=True)
        factors = side.columns(used)
        for column, at in zip(found.T, place, strict=True):
            column *= factors[:, at]
    return found


def _smooth(values: np.ndarray, counts: np.ndarray, period: int | None) -> tuple[np.ndarray, int, int]:
    """Smooth columns over the distinct values, and how many of them make the trend and the curves."""
    if period:
        angles = 2 * np.pi * values / period
        return np.column_stack([wave(k * angles) for k in (1, 2, 3) for wave in (np.cos, np.sin)]), 2, 4
    ranks = (np.cumsum(counts) - counts / 2) / max(counts.sum(), 1)
    return (
        np.column_stack([np.clip(ndtri(ranks), -2.5, 2.5), legvander(2 * ranks - 1, RICH)[:, 2:]]),
        1,
        _CURVES,
    )


def _orthonormal(candidates: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Gram-Schmidt over the distinct values, which keeps the order and skips what is already spanned."""
    shares = counts / max(counts.sum(), 1)
    kept = np.ones((len(counts), 1))
    for column in candidates.T.astype(float):
        for _ in range(2):
            column = column - kept @ (kept.T @ (shares * column))
        if (size := np.sqrt(shares @ column**2)) > 1e-6:
            kept = np.column_stack([kept, column / size])
    return kept[:, 1:]


def _standard(column: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(points, 1), or (points, 0) for a constant."""
    if column.min() == column.max():
        return np.empty((len(column), 0))
    column = column - np.average(column, weights=counts)
    return (column / np.sqrt(np.average(column**2, weights=counts)))[:, None]
