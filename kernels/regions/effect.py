"""Local effects, computed once, so that any region's heterogeneity follows from sums over its rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from ..errors import InputError
from .explained import Explained
from .loops import add_rows
from .space import Space

Spacing = Literal["quantile", "equal"]
MOST_LEVELS = 32


@dataclass(frozen=True)
class Axis:
    """Where a feature's effect is taken: along `line`, and at values that stand `apart` from any line."""

    line: np.ndarray
    apart: np.ndarray

    @classmethod
    def of(cls, space: Space, points: int, spacing: Spacing, *, ends: bool = True) -> "Axis":
        """Nominal levels, special codes and NaN stand apart. `ends` puts points at the extremes."""
        if points < 2 or spacing not in ("quantile", "equal"):
            raise InputError(
                "An effect needs at least two points or one bin, and a spacing of quantile or equal."
            )
        x, feature, kind = (
            space.X[:, space.feature],
            space.features[space.feature],
            space.kinds[space.feature],
        )
        off = ~feature.on_line(x)
        values, counts = np.unique(x[~off], return_counts=True)
        apart = np.unique(x[off])
        if kind == "nominal":
            common = np.sort(values[np.argsort(-counts, kind="stable")[:MOST_LEVELS]])
            return cls(np.empty(0), np.r_[common, apart])
        if kind == "ordinal" and len(values) > 2 * MOST_LEVELS:
            raise InputError(
                f"{feature.name!r} has {len(values)} values, too many to be ordinal. Make it continuous."
            )
        if kind == "ordinal" or len(values) <= (points if spacing == "quantile" else 1):
            return cls(values, apart)
        if spacing == "equal":
            return cls(np.linspace(values[0], values[-1], points), apart)
        shares = np.linspace(0, 1, points) if ends else (np.arange(points) + 0.5) / points
        # A value that most rows have would otherwise take most of the points.
        spread = np.cumsum(np.minimum(counts, np.ceil(counts.sum() / points)))
        return cls(np.unique(values[np.searchsorted(spread, shares * spread[-1])]), apart)

    @property
    def points(self) -> np.ndarray:
        return np.r_[self.line, self.apart]

    def cells(self, x: np.ndarray) -> np.ndarray:
        """(rows,) the last point at or below each value, or its own point; len(points) if it has none."""
        cell = (
            np.searchsorted(self.line[1:], x, side="right")
            if len(self.line)
            else np.full(len(x), len(self.apart))
        )
        cell[np.isnan(x)] = len(self.points)
        for at, value in enumerate(self.apart, len(self.line)):
            cell[np.isnan(x) if np.isnan(value) else x == value] = at
        return cell


@dataclass(frozen=True)
class Curve:
    """A region's mean effect at each of the axis's points, and its rows in each one's cell."""

    axis: Axis
    effect: np.ndarray
    rows: np.ndarray

    def at(self, x: np.ndarray) -> np.ndarray:
        line, cell = self.axis.line, self.axis.cells(x)
        values, along = np.r_[self.effect, 0][cell], cell < len(line)
        if along.any():
            values[along] = np.interp(x[along], line, self.effect[: len(line)])
        return values


class Effect(ABC):
    """A score_fn. Each row adds its `values` to its `cell`, and a region's totals give its score."""

    def __init__(self, space: Space, axis: Axis, cell: np.ndarray, cells: int, values: np.ndarray) -> None:
        self.axis, self._x = axis, space.X[:, space.feature]
        self._cell, self._cells, self._values = cell, cells, np.ascontiguousarray(values)

    def __call__(self, mask: np.ndarray) -> float:
        return float(self.scores(self._totals_of(mask))[0])

    def curve(self, mask: np.ndarray) -> Curve:
        rows = np.bincount(self.axis.cells(self._x[mask]), minlength=len(self.axis.points) + 1)[:-1]
        return Curve(self.axis, self.curves(self._totals_of(mask))[0], rows)

    def totals(self, rows: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        """(count, ...) for the rows of each group. The totals of a union are the sum of its parts'."""
        out = np.zeros((count, self._cells, self._values.shape[1]))
        add_rows(rows, groups, self._cell, self._values, out)
        return out

    @abstractmethod
    def scores(self, totals: np.ndarray) -> np.ndarray:
        """(regions,) heterogeneity in the prediction's units, or NaN."""

    @abstractmethod
    def curves(self, totals: np.ndarray) -> np.ndarray:
        """(regions, points) mean effects."""

    def _totals_of(self, mask: np.ndarray) -> np.ndarray:
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != self._x.shape:
            raise InputError(f"A mask must hold True or False for each of the {len(self._x)} rows.")
        rows = np.flatnonzero(mask)
        return self.totals(rows, np.zeros_like(rows), 1)


class Method(Protocol):
    def effect(self, model: Explained, space: Space) -> Effect: ...


def ratio(top: np.ndarray, bottom: np.ndarray, empty: float = np.nan) -> np.ndarray:
    out = np.full(np.broadcast_shapes(top.shape, bottom.shape), empty, dtype=float)
    return np.divide(top, bottom, out=out, where=bottom > 0)


def variance(weight: np.ndarray, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return np.maximum(ratio(squares, weight) - ratio(total, weight) ** 2, 0)


def root_mean(variances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(regions,) from two (regions, cells)."""
    return np.sqrt(ratio(np.where(weights > 0, variances * weights, 0).sum(axis=1), weights.sum(axis=1)))
