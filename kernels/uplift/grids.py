"""Bins of one feature and of two, cut by optbinning.

In two dimensions optbinning puts every row that lacks either value into one bin, which hides the other
feature. Here a missing value or special code that is common enough is crossed with the other's own bins.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from optbinning import OptimalBinning, OptimalBinning2D

from ..labels import FEWEST_NAMED
from ..sample import Sample
from ..sample.features import Feature, without_codes

# optbinning's own least size of a prebin.
_LEAST_SHARE = 0.05
_LISTED_LEVELS = 8


@dataclass(frozen=True)
class Axis:
    """One feature's bins: those on its line, then missing values, then each special code.

    ranks:   each level's place on the line, by event rate. A level that was not seen counts as missing.
    crossed: the bins off the line that are large enough to be split by a second feature.
    rare:    the levels that a label does not name.
    """

    feature: Feature
    ranks: np.ndarray | None
    splits: np.ndarray
    crossed: tuple[int, ...] = ()
    rare: tuple[int, ...] = ()

    @classmethod
    def of(cls, sample: Sample, j: int) -> Self:
        feature, x, y = sample.features[j], sample.X[:, j], sample.target.y
        ranks, rare = None, ()
        if feature.categorical:
            seen, levels = ~np.isnan(x), len(feature.levels)
            rows, events = (np.bincount(x[seen].astype(int), v[seen], levels) for v in (np.ones(len(y)), y))
            order = np.argsort(np.argsort(events / np.maximum(rows, 1), kind="stable"))
            ranks = np.where(rows > 0, order, np.nan)
            rare = tuple(np.flatnonzero(rows < FEWEST_NAMED).tolist())
        line = cls(feature, ranks, np.empty(0)).line(x)
        on, splits = ~np.isnan(line), np.empty(0)
        if len(np.unique(y[on])) > 1:
            trend = "ascending" if feature.categorical else "auto"
            splits = OptimalBinning(monotonic_trend=trend).fit(line[on], y[on].astype(int)).splits
        sizes = np.bincount(cls(feature, ranks, splits).bins(x)[~on])
        crossed = tuple(np.flatnonzero(sizes >= _LEAST_SHARE * len(x)).tolist())
        return cls(feature, ranks, splits, crossed, rare)

    @property
    def labels(self) -> list[str]:
        spans = [self.span(low, high) for low, high in pairwise([-np.inf, *self.splits, np.inf])]
        return [*spans, "missing", *(f"code {self.feature.label(code)}" for code in self.feature.special)]

    def line(self, x: np.ndarray) -> np.ndarray:
        """(rows,) NaN for what is off the line."""
        if self.ranks is not None:
            return np.r_[self.ranks, np.nan][np.nan_to_num(x, nan=-1).astype(int)]
        return without_codes(x, self.feature.special)

    def bins(self, x: np.ndarray) -> np.ndarray:
        line = self.line(x)
        bins = np.where(np.isnan(line), len(self.splits) + 1, np.digitize(line, self.splits))
        for at, code in enumerate(self.feature.special):
            bins[x == code] = len(self.splits) + 2 + at
        return bins

    def span(self, low: float, high: float) -> str:
        """From `low` up to but not including `high`, in the user's terms."""
        if np.isinf([low, high]).all():
            return "any"
        label = self.feature.label
        if self.ranks is not None:
            levels = np.flatnonzero((self.ranks >= low) & (self.ranks < high))
            names = [label(float(level)) for level in levels if level not in self.rare][:_LISTED_LEVELS]
            more = f" and {len(levels) - len(names)} more" if len(levels) > len(names) else ""
            return ", ".join(names) + more if names else "rare levels"
        if np.isinf(low):
            return f"under {label(high)}"
        return f"{label(low)} and over" if np.isinf(high) else f"{label(low)} to under {label(high)}"


@dataclass(frozen=True)
class Grid:
    """A pair's bins. `boxes` is (boxes, features, low and high), for the rows that are on both lines."""

    a: Axis
    b: Axis
    boxes: np.ndarray

    @classmethod
    def of(cls, a: Axis, b: Axis, X: np.ndarray, y: np.ndarray) -> Self:
        """X is (rows, 2)."""
        lines = np.array([a.line(X[:, 0]), b.line(X[:, 1])])
        on = ~np.isnan(lines).any(axis=0)
        whole = cls(a, b, np.array([[[-np.inf, np.inf]] * 2]))
        if len(np.unique(y[on])) < 2:
            return whole
        try:
            splits = OptimalBinning2D().fit(*lines[:, on], y[on].astype(int)).splits
        except IndexError:  # How optbinning 1.0 fails when the whole plane is the only box on offer.
            return whole
        return cls(a, b, np.array(splits).transpose(1, 0, 2))

    def bins(self, X: np.ndarray) -> np.ndarray:
        """(rows,) the boxes come first, and then one number for each pair of the axes' bins or "any"."""
        axes, lines = (self.a, self.b), np.array([self.a.line(X[:, 0]), self.b.line(X[:, 1])])
        own = [axis.bins(x) for axis, x in zip(axes, X.T, strict=True)]
        # A value on the line is told apart only when the other feature's bin is one to be crossed.
        first, second = (
            np.where(np.isnan(lines[k]) | np.isin(own[1 - k], axes[1 - k].crossed), own[k] + 1, 0)
            for k in (0, 1)
        )
        bins = len(self.boxes) + first * (len(self.b.labels) + 1) + second
        for at, box in enumerate(self.boxes):
            bins[((lines >= box[:, :1]) & (lines < box[:, 1:])).all(axis=0)] = at
        return bins

    @property
    def labels(self) -> list[tuple[str, str]]:
        boxes = [(self.a.span(*box[0]), self.b.span(*box[1])) for box in self.boxes]
        return boxes + [(a, b) for a in ["any", *self.a.labels] for b in ["any", *self.b.labels]]
