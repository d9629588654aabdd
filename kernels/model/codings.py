"""The ways in which a feature becomes columns, as plain data. Their fields are the saved model's format.

`columns` gives NaN where a column has nothing to say about a row, as a slope about a missing value.
A factor puts the column's mean there, so that such a row gets the average effect.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from ..regions.rules import Rule
from ..sample.features import Feature, without_codes
from .basis import Basis

Values = Mapping[str, np.ndarray]
"""Encoded columns by name."""
POOLED = -1.0
"""The code of a level that a model does not name: one that was rare in its rows, or absent from them."""


def by_name(X: np.ndarray, features: Sequence[Feature]) -> dict[str, np.ndarray]:
    return {feature.name: x for feature, x in zip(features, X.T, strict=True)}


def flags_for(feature: Feature, x: np.ndarray) -> Basis:
    """Indicators for the special codes and the missing values that occur."""
    seen = tuple(float(code) for code in feature.special if (x == code).any())
    return Basis(levels=seen, special=feature.special, missing=bool(np.isnan(x).any()))


def _indicator_names(basis: Basis, feature: Feature) -> list[str]:
    levels = [f"{feature.name}_lvl{feature.label(level)}" for level in basis.levels]
    return levels + [f"{feature.name}_missing"] * basis.missing


@dataclass(frozen=True)
class Line:
    """The value itself. With a `centre`, the distance from it and the square of that."""

    feature: str
    flags: Basis
    centre: float | None = None
    form: Literal["line"] = "line"

    @property
    def powers(self) -> int:
        return 1 if self.centre is None else 2

    def columns(self, values: Values) -> np.ndarray:
        x = values[self.feature]
        line = without_codes(x, self.flags.special) - (self.centre or 0)
        return np.column_stack([line[:, None] ** np.arange(1, self.powers + 1), self.flags.columns(x)])

    def names(self, feature: Feature) -> list[str]:
        return [feature.name, f"{feature.name}_quad"][: self.powers] + _indicator_names(self.flags, feature)


@dataclass(frozen=True)
class Flexible:
    """A spline, steps, or the levels of a category."""

    feature: str
    basis: Basis
    form: Literal["basis"] = "basis"

    def columns(self, values: Values) -> np.ndarray:
        x, basis = values[self.feature], self.basis
        columns, line = basis.columns(x), without_codes(x, basis.special)
        columns[np.isnan(line), : basis.width - len(basis.levels) - basis.missing] = np.nan
        if not basis.missing:
            columns[np.isnan(x)] = np.nan
        return columns

    def names(self, feature: Feature) -> list[str]:
        knots = self.basis.knots
        splines = [f"{feature.name}_spline{k + 1}" for k in range(len(knots) + bool(knots))]
        steps = [f"{feature.name}_over{feature.label(cut)}" for cut in self.basis.cuts]
        return splines + steps + _indicator_names(self.basis, feature)


@dataclass(frozen=True)
class Bins:
    """An indicator for each bin but the first. Bin j begins at `starts[j]`.

    With a `period` the last bin wraps round. Without, the starts are the levels of an ordinal feature, and
    a value between two counts as the nearer one.
    """

    feature: str
    flags: Basis
    starts: tuple[float, ...]
    period: int | None = None
    form: Literal["bins"] = "bins"

    def columns(self, values: Values) -> np.ndarray:
        x, starts = values[self.feature], np.array(self.starts)
        line = without_codes(x, self.flags.special)
        if self.period:
            which = np.searchsorted(starts[1:] - starts[0], (line - starts[0]) % self.period, side="right")
        else:
            which = np.searchsorted((starts[1:] + starts[:-1]) / 2, line)
        inside = np.where(np.isnan(line)[:, None], np.nan, which[:, None] == np.arange(1, len(starts)))
        return np.column_stack([inside, self.flags.columns(x)])

    def names(self, feature: Feature) -> list[str]:
        bins = [
            f"{feature.name}_{'from' if self.period else 'lvl'}{feature.label(s)}" for s in self.starts[1:]
        ]
        return bins + _indicator_names(self.flags, feature)


@dataclass(frozen=True)
class Ramps:
    """A line between each two knots, flat beyond them. Each column rises from 0 to 1 between its knots.

    A coefficient is thus an increment, and bounds on their signs make a curve monotone. `span` is the range
    of the training rows, rounded outwards. It may reach beyond the knots, and is empty if they had no value.
    """

    feature: str
    flags: Basis
    knots: tuple[float, ...]
    span: tuple[float, ...]
    form: Literal["ramps"] = "ramps"

    def columns(self, values: Values) -> np.ndarray:
        x, knots = values[self.feature], np.array(self.knots)
        line = without_codes(x, self.flags.special)[:, None]
        ramps = (np.clip(line, knots[:-1], knots[1:]) - knots[:-1]) / np.diff(knots)
        return np.column_stack([ramps, self.flags.columns(x)])

    def names(self, feature: Feature) -> list[str]:
        ramps = [f"{feature.name}_{feature.label(a)}_to_{feature.label(b)}" for a, b in pairwise(self.knots)]
        return ramps + _indicator_names(self.flags, feature)


@dataclass(frozen=True)
class Levels:
    """An indicator for each level in `flags`, and perhaps for missing. Others get the average effect."""

    feature: str
    flags: Basis
    form: Literal["levels"] = "levels"

    def columns(self, values: Values) -> np.ndarray:
        columns = self.flags.columns(values[self.feature])
        return np.where(columns.any(axis=1, keepdims=True), columns, np.nan)

    def names(self, feature: Feature) -> list[str]:
        return _indicator_names(self.flags, feature)


@dataclass(frozen=True)
class Classes:
    """An indicator for each of a scorecard's coarse classes. A value in none gets the average effect.

    `members` gives the class of each interval that the `cuts` make, and then that of each of the `flags`.
    An interval takes its lower end. A category has no intervals. `span` is as in `Ramps`.
    """

    feature: str
    flags: Basis
    cuts: tuple[float, ...]
    members: tuple[int, ...]
    span: tuple[float, ...] = ()
    form: Literal["classes"] = "classes"

    @property
    def count(self) -> int:
        return max(self.members, default=-1) + 1

    @property
    def intervals(self) -> tuple[int, ...]:
        return self.members[: len(self.members) - self.flags.width]

    def class_of(self, x: np.ndarray) -> np.ndarray:
        """(rows,) -1 for a value in no class."""
        found, line = np.full(len(x), -1), without_codes(x, self.flags.special)
        if self.intervals:
            inside = np.array(self.intervals)[np.searchsorted(self.cuts, line, side="right")]
            found = np.where(np.isnan(line), -1, inside)
        rows, flags = np.nonzero(self.flags.columns(x))
        found[rows] = np.array(self.members, dtype=int)[len(self.intervals) + flags]
        return found

    def columns(self, values: Values) -> np.ndarray:
        found = self.class_of(values[self.feature])[:, None]
        return np.where(found < 0, np.nan, found == np.arange(self.count))

    def names(self, feature: Feature) -> list[str]:
        return [f"{feature.name}_class{at + 1}" for at in range(self.count)]


Rules = tuple[Rule, ...]


@dataclass(frozen=True)
class Leaves:
    """An indicator for each region, which is where all of its conditions are met."""

    rules: Rules
    form: Literal["leaves"] = "leaves"

    def columns(self, values: Values) -> np.ndarray:
        inside = np.column_stack(
            [np.all([c.met(values[c.feature]) for c in rule], axis=0) for rule in self.rules]
        )
        return np.where(inside.any(axis=1, keepdims=True), inside, np.nan)


Coding = Line | Flexible | Bins | Leaves | Ramps | Levels | Classes
