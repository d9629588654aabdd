"""Scoring by look-up and interpolation: between its joints, each column of a coding is a polynomial.

The polynomials are solved from the coding's own columns, so they cannot drift from what was fitted. Only
elementwise arithmetic touches a row, since a matrix product would round it by its place in the batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ..model.codings import Bins, Classes, Coding, Flexible, Leaves, Levels, Line, Ramps, Values
from ..model.term import Factor

_BUCKETS = 2048
# Beyond these bounds, bisection is quicker than buckets.
_MOST_STEPS = 16
_FEWEST_ROWS = 500


class Joints(NamedTuple):
    """Where a coding's pieces meet, the values that stand alone, and the degree between and beyond joints."""

    at: Sequence[float] = ()
    alone: Sequence[float] = ()
    inner: int = 0
    outer: int = 0


def joints(coding: Coding, name: str) -> Joints:
    """Along the feature `name`, leaving aside its special codes. A cycle's are those of one turn."""
    match coding:
        case Leaves():
            conditions = [c for rule in coding.rules for c in rule if c.feature == name]
            ends = [end for c in conditions for end in (c.low, c.high) if end is not None]
            return Joints(ends, [level for c in conditions for level in c.levels or ()])
        case Flexible(basis=basis):
            # A step rises just above its cut, so the cut itself belongs with what lies below.
            return Joints((*basis.knots, *basis.cuts), (*basis.levels, *basis.cuts), 3 * bool(basis.knots))
        case Line():
            return Joints((), (), coding.powers, coding.powers)
        case Ramps():
            return Joints(coding.knots, (), 1)
        case Classes():
            return Joints(coding.cuts)
        case Bins(period=int(period)):
            turns = [start % period + turn for start in coding.starts for turn in (0, period)]
            return Joints([start for start in turns if 0 < start <= period])
        case Bins():
            middles = [(low + high) / 2 for low, high in pairwise(coding.starts)]
            return Joints(middles, middles)
        case Levels():
            return Joints((), coding.flags.levels)


class Place(NamedTuple):
    """Each row's piece, and its distance from the origin of that. Or else the (width, rows) `columns`."""

    piece: np.ndarray
    distance: np.ndarray | None = None
    columns: np.ndarray | None = None

    def combined(self, coefficients: np.ndarray) -> np.ndarray:
        """From (powers, ..., rows) to (..., rows), by Horner's rule. The coefficients are used up."""
        total = coefficients[-1]
        if self.columns is not None:
            for own, column in zip(coefficients, self.columns, strict=True):
                own *= column
        for power in range(len(coefficients) - 2, -1, -1):
            if self.distance is not None:
                total *= self.distance
            total += coefficients[power]
        return total


@dataclass(frozen=True, eq=False)
class Axis:
    """A factor's centred columns as (pieces, powers, width) `polynomials` in a value less its `origins`.

    Piece i + 1 begins at `edges[i]`. The last edge is NaN, which sorts last, and its piece is for missing
    values. Regions and cycles lie on no one line. They have one piece, whose powers are their few columns.
    """

    factor: Factor
    polynomials: np.ndarray
    edges: np.ndarray | None = None
    origins: np.ndarray | None = None

    @cached_property
    def _buckets(self) -> "_Buckets | None":
        found = _Buckets(self.edges) if self.edges is not None and len(self.edges) > 1 else None
        return found if found and found.steps <= _MOST_STEPS else None

    def place(self, values: Values) -> Place:
        coding, edges = self.factor.coding, self.edges
        if edges is None or isinstance(coding, Leaves):
            columns = self.factor.centred(values).T
            return Place(np.zeros(columns.shape[1], dtype=np.intp), columns=columns)
        x = np.asarray(values[coding.feature], dtype=float)
        buckets = self._buckets if len(x) >= _FEWEST_ROWS else None
        finite = np.count_nonzero(known := np.isfinite(x)) == len(x)
        piece = buckets.pieces(x, finite) if buckets else edges.searchsorted(x, "right")
        if self.origins is None:
            return Place(piece)
        distance = self.origins.take(piece, mode="clip")
        np.subtract(x, distance, out=distance)
        if not finite:
            np.copyto(distance, 0, where=~known)
        return Place(piece, distance)


class _Buckets:
    """`searchsorted` with no branch to mispredict. An even grid finds a piece nearby, and steps do the rest.

    Edges and values are put in buckets by the same rising function, so rounding cannot misplace a value.
    """

    def __init__(self, edges: np.ndarray) -> None:
        self._edges, self._low, self._high = edges, edges[0], edges[-2]
        self._scale = _BUCKETS / max(self._high - self._low, 1e-300)
        counts = np.bincount(self._bucket(edges), minlength=_BUCKETS + 2)
        self._first, self.steps = np.cumsum(counts) - counts, int(counts.max())
        self._first[-1] = len(edges)

    def _bucket(self, x: np.ndarray, finite: bool = False) -> np.ndarray:
        """The last is for missing values."""
        at = x.clip(self._low, self._high)
        at -= self._low
        at *= self._scale
        if not finite:
            np.fmin(at, _BUCKETS + 1, out=at)
        return at.astype(np.intp)

    def pieces(self, x: np.ndarray, finite: bool) -> np.ndarray:
        piece = self._first.take(self._bucket(x, finite), mode="clip")
        for _ in range(self.steps):
            piece += x >= self._edges.take(piece, mode="clip")
        return piece


@lru_cache(maxsize=1024)
def axis_of(factor: Factor) -> Axis:
    """Equal factors have one axis, so that the pairs of a feature place each row once."""
    coding = factor.coding
    if isinstance(coding, Leaves) or (isinstance(coding, Bins) and coding.period):
        return Axis(factor, np.eye(len(factor.means))[None])
    own, flags = (
        joints(coding, coding.feature),
        coding.basis if isinstance(coding, Flexible) else coding.flags,
    )
    alone = np.array([*own.alone, *flags.levels, *flags.special], dtype=float)
    edges = np.unique(np.concatenate([own.at, alone, np.nextafter(alone, np.inf)]))
    origins = np.array([np.nextafter(edges[0], -np.inf) if len(edges) else 0.0, *edges, np.nan])
    # The ends, and the pieces of one value, have all their nodes at their origin and come out flat.
    widths = np.zeros(len(origins))
    widths[1:-2] = np.nextafter(edges[1:], -np.inf) - edges[:-1]
    nodes = origins + widths * np.arange(own.inner + 1)[:, None] / (own.inner + 1)
    if isinstance(coding, Line):
        nodes[:] = origins
    columns = factor.columns({coding.feature: nodes.ravel()}).reshape(*nodes.shape, len(factor.means))
    polynomials = _interpolated(np.nan_to_num(nodes - origins), columns)
    polynomials[0] -= factor.means
    if isinstance(coding, Line):
        _as_line(coding, factor.means, origins, polynomials)
    sloped = np.nan_to_num(origins) if own.inner else None
    return Axis(factor, polynomials.swapaxes(0, 1), np.append(edges, np.nan), sloped)


def _interpolated(nodes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The (powers, pieces, width) polynomials through `columns`, by Newton's divided differences."""
    found, nodes = columns.copy(), nodes[:, :, None]
    for order in range(1, len(nodes)):
        rise, run = found[order:] - found[order - 1 : -1], nodes[order:] - nodes[:-order]
        found[order:] = np.divide(rise, run, out=np.zeros_like(rise), where=run > 0)
    for order in range(len(nodes) - 2, 0, -1):
        found[order:-1] -= nodes[order] * found[order + 1 :]
    return found


def _as_line(coding: Line, means: Sequence[float], origins: np.ndarray, polynomials: np.ndarray) -> None:
    """A line has no ends, so all its pieces are measured from its middle."""
    on_line = ~np.isnan(origins) & ~np.isin(origins, coding.flags.special)
    origins[on_line] = means[0] if coding.centre is None else coding.centre
    for column in range(coding.powers):
        polynomials[0, on_line, column] = 0 if coding.centre is None else -means[column]
        polynomials[column + 1, on_line, column] = 1


Places = dict[Axis, Place]
"""Where the same rows lie on the axes that have been asked so far."""


@dataclass(frozen=True, eq=False)
class Surface:
    """A term's `table` has an axis for each factor's powers, one for the sums, and one for its cells."""

    axes: tuple[Axis, ...]
    table: np.ndarray

    @classmethod
    def of(cls, factors: Sequence[Factor], coefficients: Sequence[Sequence[float]]) -> Self:
        axes = tuple(map(axis_of, factors))
        table = np.reshape(coefficients, (len(coefficients), *(len(own.means) for own in factors)))
        if len(axes) == 1:
            table = np.einsum("api,si->psa", axes[0].polynomials, table)
        else:
            table = np.einsum("api,sij->psaj", axes[0].polynomials, table)
            table = np.einsum("psaj,bqj->pqsab", table, axes[1].polynomials)
        return cls(axes, np.ascontiguousarray(table).reshape(*table.shape[: len(axes) + 1], -1))

    def at(self, values: Values, places: Places) -> np.ndarray:
        """(sums, rows). `places` is added to."""
        for axis in self.axes:
            if axis not in places:
                places[axis] = axis.place(values)
        first = places[self.axes[0]]
        if len(self.axes) == 1:
            return first.combined(self.table.take(first.piece, axis=-1, mode="clip"))
        second = places[self.axes[1]]
        cell = first.piece * len(self.axes[1].polynomials) + second.piece
        return second.combined(first.combined(self.table.take(cell, axis=-1, mode="clip")))
