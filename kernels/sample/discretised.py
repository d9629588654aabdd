"""A feature as small integer codes, so that a function of it is a short table (Li and Wood, 2020).

Rounding to the nearest point would leave part of each main effect over, which a correlated pair can pick up
when noise is low. So a row is shared between its two neighbouring points (linear binning). Lines
stay exact, and a curve becomes its own chords.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr

from .features import Feature

LARGE = 10_000
"""From this many rows on, columns are kept as tables over a grid."""
RUN = 4096
_MOST_EXACT = 512
_MASSED, _MOST_MASSES = 5, 200
_MOST_ADDED = 20_000
_MOST_CROSSED = 8192
# Points lie at these shares of the rows: evenly, and evenly in normal scores for the tails.
_SHARES = np.r_[np.linspace(0, 1, 97), ndtr(np.linspace(-5, 5, 81))]
_EVEN_POINTS = 25
# A chord follows a logarithm if its ends are within this ratio.
_RATIO, _MOST_RATIOS = 1.3, 100
_ON_POINTS = np.empty(0, np.float32)


@dataclass(frozen=True, eq=False)
class FeatureGrid:
    """Row i lies the share `along[i]` of the way from `points[codes[i]]` to the next point.

    points: the `off` values that are not on the number line (missing, special codes), then the rest in order.
    along:  None if every row lies on a point.
    usual:  how many rows the median value has.
    """

    points: np.ndarray
    codes: np.ndarray
    along: np.ndarray | None = None
    off: int = 0
    usual: float = 1.0

    @classmethod
    def of(cls, feature: Feature, x: np.ndarray, exact_in: tuple[float, float] = (np.inf, np.inf)) -> Self:
        """With a point at every value in a small sample, and otherwise at every value in `exact_in`."""
        seen = feature.on_line(x := np.ascontiguousarray(x))
        line = x if seen.all() else x[seen]
        points, counts = np.unique(line, return_counts=True)
        exact = feature.categorical or len(x) < LARGE or len(points) <= _MOST_EXACT
        usual = float(np.median(counts)) if len(counts) else 1.0
        if not exact:
            added = np.arange(*np.searchsorted(points, exact_in))
            points = points[
                np.union1d(_spread(points, counts, usual), added[:: len(added) // _MOST_ADDED + 1])
            ]
        gaps = zip((np.nan, *feature.special), feature.gaps(x), strict=True)
        off = [(value, rows) for value, rows in gaps if rows.any()]
        codes = np.empty(len(x), np.uint16 if len(points) + len(off) < 2**16 else np.uint32)
        along = _ON_POINTS if exact else np.empty(len(x), np.float32)
        if len(x) < LARGE or not len(points):
            codes[seen] = np.searchsorted(points, line) + len(off)
        else:
            from .loops import located

            located(points, x, len(off), codes, along)
        for code, (_, rows) in enumerate(off):
            codes[rows] = code
        if not exact and off:
            along[~seen] = 0
        return cls(
            np.r_[[value for value, _ in off], points], codes, None if exact else along, len(off), usual
        )

    @classmethod
    def of_mask(cls, rows: np.ndarray) -> Self:
        return cls(np.arange(2.0), rows.astype(np.uint16))

    def crossed(self, other: "FeatureGrid") -> "tuple[FeatureGrid, np.ndarray, np.ndarray] | None":
        """A grid of the pairs of points that occur, and each one's place in the two, if they are few."""
        if self.along is not None or other.along is not None:
            return None
        cells = self.codes.astype(np.intp) * len(other.points) + other.codes
        occurs = np.bincount(cells) > 0
        if (count := int(occurs.sum())) > min(len(cells) // 4, _MOST_CROSSED):
            return None
        codes = (np.cumsum(occurs) - 1).astype(np.uint16)[cells]
        return FeatureGrid(np.arange(float(count)), codes), *np.divmod(
            np.flatnonzero(occurs), len(other.points)
        )

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, codes=self.codes[rows], along=None if self.along is None else self.along[rows])

    @cached_property
    def counts(self) -> np.ndarray:
        """(points,) the rows at each point."""
        return self.totals(np.ones(len(self.codes)))

    @cached_property
    def alone(self) -> np.ndarray:
        """(points,) whether no row lies between a point and its neighbours, so that it can have a level."""
        shared = np.zeros(len(self.points), bool)
        if self.along is not None:
            shared[self.codes[(self.along > 0) & (self.along < 1)]] = True
        return ~(shared | np.r_[False, shared[:-1]])

    @property
    def massed(self) -> np.ndarray:
        """(points,) whether a point is one value, which far more rows have than have most."""
        return self.alone & (self.counts > _MASSED * self.usual)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """(points,) from (rows,)."""
        if len(self.codes) < LARGE and self.along is None:
            return np.bincount(self.codes, values, len(self.points))
        from .loops import add_to_points  # numba is slow to import, and a small sample needs none

        add_to_points(
            *self.parts(), np.ascontiguousarray(values, dtype=float), found := np.zeros(len(self.points))
        )
        return found

    def to_rows(self, table: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """(rows, k) from (points, k), column by column in memory."""
        if len(self.codes) < LARGE and self.along is None:
            return np.take(table.T, self.codes[rows], axis=1).T
        from .loops import interpolated

        return interpolated(*self.parts(rows), np.ascontiguousarray(table.T, dtype=float)).T

    def parts(self, rows: slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """`codes` and `along` as the compiled loops take them."""
        return self.codes[rows], _ON_POINTS if self.along is None else self.along[rows]

    @cached_property
    def ranks(self) -> np.ndarray:
        """(points,) mid-ranks from -0.5 to 0.5, and 0 for a missing value. Special codes rank as numbers."""
        order = np.argsort(self.points)[: len(self.points) - np.isnan(self.points).sum()]
        counts, ranks = self.counts[order], np.zeros(len(self.points))
        ranks[order] = (np.cumsum(counts) - counts / 2) / max(counts.sum(), 1) - 0.5
        return ranks


def _spread(values: np.ndarray, counts: np.ndarray, usual: float) -> np.ndarray:
    """Indices of the values that become points. A point mass brings its two neighbours."""
    by_rows = np.searchsorted(np.cumsum(counts), _SHARES * counts.sum())
    even = np.searchsorted(values, np.linspace(values[0], values[-1], _EVEN_POINTS))
    heavy = np.flatnonzero(counts > _MASSED * usual)
    heavy = heavy[np.argsort(-counts[heavy], kind="stable")[:_MOST_MASSES]]
    points = np.unique(np.r_[by_rows, even, even - 1, heavy - 1, heavy, heavy + 1].clip(0, len(values) - 1))
    return np.union1d(points, np.searchsorted(values, _in_ratio(values[points])))


def _in_ratio(points: np.ndarray) -> np.ndarray:
    """More points between those far apart in ratio, as in the gap between two currencies' amounts."""
    low, high = (own[np.sign(points[:-1]) * np.sign(points[1:]) > 0] for own in (points[:-1], points[1:]))
    spans = np.abs(np.log(np.abs(high)) - np.log(np.abs(low)))
    steps = (spans // max(np.log(_RATIO), spans.sum() / _MOST_RATIOS)).astype(int)
    inside = (
        np.geomspace(a, b, count + 2)[1:-1] for a, b, count in zip(low, high, steps, strict=True) if count
    )
    return np.concatenate([points[:0], *inside])


def runs(rows: int, size: int = RUN) -> Iterator[slice]:
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))
