"""A term: the products of the columns of one or two factors. It is fitted, saved and plotted as it is."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Self

import numpy as np

from ..regions.rules import Column
from ..sample import Sample
from ..sample.features import Feature
from .algebra import products
from .basis import Basis, main_basis, side_bases
from .codings import Coding, Flexible, Leaves, Line, Values
from .design import Columns, coded, crossed

PAIR_COLUMNS = 150

Pair = tuple[int, int]
"""Two feature indices, the smaller first."""
Subset = tuple[int, ...]
"""Any number of feature indices, in order."""


@dataclass(frozen=True)
class Factor:
    """A coding, with the mean of each of its columns in the rows that it was made from."""

    coding: Coding
    means: tuple[float, ...]

    @classmethod
    def of(cls, coding: Coding, values: Values, counts: np.ndarray | None = None) -> Self:
        """Each of the values may stand for `counts` rows."""
        columns = coding.columns(values)
        counts = np.ones(len(columns)) if counts is None else counts
        known = np.maximum(counts @ ~np.isnan(columns), 1)
        return cls(coding, tuple((counts @ np.nan_to_num(columns) / known).tolist()))

    @classmethod
    def flexible(cls, sample: Sample, j: int, basis: Basis) -> Self:
        name, grid = sample.features[j].name, sample.grid(j)
        return cls.of(Flexible(name, basis), {name: grid.points}, grid.counts)

    @property
    def features(self) -> tuple[str, ...]:
        if isinstance(self.coding, Leaves):
            return tuple(dict.fromkeys(c.feature for rule in self.coding.rules for c in rule))
        return (self.coding.feature,)

    def columns(self, values: Values) -> np.ndarray:
        columns = self.coding.columns(values)
        return np.where(np.isnan(columns), self.means, columns)

    def centred(self, values: Values) -> np.ndarray:
        return self.columns(values) - self.means

    def spreads(self, values: Values) -> np.ndarray:
        """What a column is divided by for a prior to suit it. All but a line's lie between 0 and 1."""
        spreads = np.ones(len(self.means))
        if isinstance(self.coding, Line):
            powers = self.columns(values)[:, : self.coding.powers]
            spreads[: self.coding.powers] = np.where(np.ptp(powers, axis=0) > 0, powers.std(axis=0), np.inf)
        return spreads

    def names(self, features: Mapping[str, Feature]) -> list[str]:
        if isinstance(self.coding, Leaves):
            return [
                " and ".join(Column(features[c.feature]).text(c) for c in rule) for rule in self.coding.rules
            ]
        return self.coding.names(features[self.coding.feature])


@dataclass(frozen=True)
class Term:
    """`form` is line, levels, steps, curve, square, bins, pair or region."""

    form: str
    factors: tuple[Factor, ...]

    @classmethod
    def of(cls, form: str, values: Values, *codings: Coding) -> "Term":
        return Term(form, tuple(Factor.of(coding, values) for coding in codings))

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for factor in self.factors for name in factor.features))

    @property
    def title(self) -> str:
        first, *others = self.features
        return f"{first}, by {' and '.join(others)}" if self.form == "region" else " × ".join(self.features)

    @property
    def width(self) -> int:
        return int(np.prod([len(factor.means) for factor in self.factors]))

    def columns(self, values: Values) -> np.ndarray:
        """(rows, width) products of the columns as they are."""
        return reduce(products, (factor.columns(values) for factor in self.factors))

    def centred(self, values: Values) -> np.ndarray:
        """(rows, width) products of the columns less their means. A model's coefficients belong to these."""
        return reduce(products, (factor.centred(values) for factor in self.factors))

    def block(self, sample: Sample, spreads: np.ndarray | float = 1.0) -> Columns:
        """The centred columns over their `spreads`, discretised where the sample is large."""
        if not all(isinstance(own.coding, Flexible) for own in self.factors):
            return self.centred(sample.values) / spreads
        grids = {name: sample.grid(sample.index(name)) for name in self.features}
        points = {name: grid.points for name, grid in grids.items()}
        return reduce(crossed, (coded(grids[own.features[0]], own.centred(points)) for own in self.factors))

    def spreads(self, values: Values) -> np.ndarray:
        return reduce(np.kron, (factor.spreads(values) for factor in self.factors))

    def names(self, features: Mapping[str, Feature]) -> list[str]:
        return [
            "__x__".join(parts) for parts in product(*(factor.names(features) for factor in self.factors))
        ]


def main_term(sample: Sample, j: int) -> Term:
    return Term("curve", (Factor.flexible(sample, j, main_basis(sample, j)),))


def main_columns(sample: Sample, j: int) -> Columns:
    """(rows, any) the centred columns of a feature's flexible main effect."""
    return main_term(sample, j).block(sample)


def pair_term(sample: Sample, pair: Pair) -> Term:
    """The finest surface within `PAIR_COLUMNS`."""
    sides = list(product(*(side_bases(sample, j) for j in pair)))
    fitting = [(a, b) for a, b in sides if a.width * b.width <= PAIR_COLUMNS] or sides[-1:]
    finest = max(fitting, key=lambda bases: bases[0].width * bases[1].width)
    return Term("pair", tuple(Factor.flexible(sample, j, own) for j, own in zip(pair, finest, strict=True)))
