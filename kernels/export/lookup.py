"""A term as a look-up table that is exact: a polynomial in each cell of a grid that covers every value.

A coding only says where its pieces meet, and their degree. The polynomials are solved from the term's own
effect at a few points of each piece, so they cannot drift from what `predict` computes.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Literal, NamedTuple, Self

import numpy as np

from ..model.codings import POOLED, Leaves, Line
from ..model.term import Factor
from ..readable.model import FittedTerm, ReadableModel
from ..readable.piecewise import joints
from ..sample.features import Feature

# Where in a piece the effect is read. It is irrational, so that no special code lies there.
_OFFSET = (3 - 5**0.5) / 2
_ROUNDING_ERROR = 1e-12


@dataclass(frozen=True)
class Piece:
    """Some encoded values of one feature. A value belongs to the first piece that takes it.

    A `range` takes low <= value < high. Its polynomial is in value - `origin`, and is solved from the effect
    at `nodes`, which lie on the scale of `unit`. `other` takes the levels that the model does not name.
    """

    when: Literal["missing", "equals", "range", "other"]
    nodes: tuple[float, ...]
    values: tuple[float, ...] = ()
    low: float = -np.inf
    high: float = np.inf
    origin: float = 0.0
    unit: float = 1.0

    @property
    def solver(self) -> np.ndarray:
        """From the effects at the nodes to the coefficients of (value - origin) / unit and its powers."""
        if len(self.nodes) == 1:
            return np.ones((1, 1))
        return np.linalg.inv(np.vander((np.array(self.nodes) - self.origin) / self.unit, increasing=True))


class Cell(NamedTuple):
    """A piece of each feature. `coefficients` has an axis for the sums, then one for each feature's power."""

    pieces: tuple[Piece, ...]
    coefficients: np.ndarray


@dataclass(frozen=True)
class Lookup:
    """`cells` has every combination of the features' pieces, the last feature varying fastest."""

    title: str
    features: tuple[Feature, ...]
    cells: list[Cell]

    @classmethod
    def of(cls, term: FittedTerm, features: Mapping[str, Feature], pooling: set[str], factor: float) -> Self:
        """The effects are multiplied by `factor`."""
        own = tuple(features[name] for name in term.features)
        axes = [list(_pieces(feature, term, feature.name in pooling)) for feature in own]
        grid = np.meshgrid(*([x for piece in axis for x in piece.nodes] for axis in axes), indexing="ij")
        effect = term.effect({f.name: x.ravel() for f, x in zip(own, grid, strict=True)})
        solved = factor * effect.T.reshape(-1, *grid[0].shape)
        for axis in axes:
            solved = np.tensordot(solved, _solver(axis), (1, 1))
        solved[np.abs(solved) < _ROUNDING_ERROR * np.abs(factor * effect).max()] = 0
        for at, axis in enumerate(axes, 1):
            units = [piece.unit**power for piece in axis for power in range(len(piece.nodes))]
            solved = np.moveaxis(np.moveaxis(solved, at, -1) / units, -1, at)
        bounds = [np.cumsum([0, *(len(piece.nodes) for piece in axis)]) for axis in axes]
        places = product(*([slice(*ends) for ends in pairwise(edges)] for edges in bounds))
        cells = [Cell(pieces, solved[:, *at]) for pieces, at in zip(product(*axes), places, strict=True)]
        return cls(term.title, own, cells)


def _solver(axis: Sequence[Piece]) -> np.ndarray:
    from scipy.linalg import block_diag

    return block_diag(*(piece.solver for piece in axis))


def lookups(model: ReadableModel) -> tuple[np.ndarray, list[Lookup]]:
    """The intercepts and the terms, in the link's units."""
    units, features = model.link.units, {feature.name: feature for feature in model.features}
    intercepts = units.origin + units.factor * np.array(model.intercepts)
    found = [Lookup.of(term, features, model.pooling, units.factor) for term in model.terms]
    if units.whole:
        for values in (intercepts, *(cell.coefficients for lookup in found for cell in lookup.cells)):
            values[...] = values.round() + 0.0
    return intercepts, found


def _pieces(feature: Feature, term: FittedTerm, pools: bool) -> Iterator[Piece]:
    factors = [factor for factor in term.factors if feature.name in factor.features]
    yield Piece("missing", (np.nan,))
    if feature.categorical:
        yield from _alike(np.arange(len(feature.levels), dtype=float), feature, factors)
        yield Piece("other", (POOLED if pools else np.nan,))
        return
    meeting = [joints(factor.coding, feature.name) for factor in factors]
    alone = {*feature.special, *(value for own in meeting for value in own.alone)}
    yield from (Piece("equals", (value,), (value,)) for value in sorted(alone))
    edges = sorted({at for own in meeting for at in own.at})
    for low, high in pairwise([-np.inf, *edges, np.inf]):
        degree = sum(own.inner if np.isfinite(high - low) else own.outer for own in meeting)
        if np.isfinite(high - low):
            origin, unit = low, high - low
        elif edges:
            origin = low if np.isfinite(low) else high
            unit = max(1.0, abs(origin) * 1e-9) * (1 if np.isfinite(low) else -1)
        else:
            origin, unit = _middle(factors[0], np.abs(term.coefficients).max(initial=0))
        nodes = origin + unit * (np.arange(degree + 1) + _OFFSET) / (degree + 1)
        yield Piece("range", tuple(nodes.tolist()), (), low, high, origin, unit)


def _middle(factor: Factor, steepest: float) -> tuple[float, float]:
    """The origin and unit of a piece without ends. A line is read where its rows were."""
    if not isinstance(coding := factor.coding, Line):
        return 0.0, 1.0
    if coding.centre is None:
        # A mean near zero says nothing of the scale, and a step that small would be lost in rounding.
        return factor.means[0], max(abs(factor.means[0]), 1 / steepest if steepest else 1.0)
    return coding.centre, factor.means[1] ** 0.5 or 1.0


def _alike(levels: np.ndarray, feature: Feature, factors: Sequence[Factor]) -> list[Piece]:
    """A piece for each set of levels that no factor tells apart."""
    marks = []
    for factor in factors:
        if isinstance(factor.coding, Leaves):
            conditions = (c for rule in factor.coding.rules for c in rule if c.feature == feature.name)
            marks += [condition.met(levels) for condition in conditions]
        else:
            marks += list(factor.columns({feature.name: levels}).T)
    groups = defaultdict(list)
    for level, *mark in zip(levels.tolist(), *marks, strict=True):
        groups[tuple(mark)].append(level)
    return [Piece("equals", (own[0],), tuple(own)) for own in groups.values()]
