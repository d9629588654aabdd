"""The readable model's columns as tables over its own knots, so that a fit never writes out its design.

A curve is straight between its knots, so nothing is rounded: the fit is that of the dense columns.
"""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeGuard

import numpy as np

from ..model.blocks import Coded, Product
from ..model.codings import POOLED, Levels, Ramps
from ..model.design import Block, Columns, Design, joined
from ..model.fit import Fit
from ..model.information import information
from ..model.newton import at_mode
from ..sample import Sample
from ..sample.discretised import LARGE, FeatureGrid


def grid_of(coding: Ramps | Levels, x: np.ndarray) -> FeatureGrid:
    """Points between which the coding's columns are straight. A small sample has one at every value."""
    if len(x) < LARGE:
        return FeatureGrid(*np.unique(x, return_inverse=True))
    if isinstance(coding, Levels):
        points = np.array([POOLED, *coding.flags.levels, np.nan])
        codes = np.searchsorted(points, x)
        return FeatureGrid(points, np.where((points[codes] == x) | np.isnan(x), codes, 0).astype(np.uint16))
    off, knots = [np.nan, *coding.flags.special], np.array(coding.knots or (0.0,))
    place = np.interp(x, knots, np.arange(len(knots)) + len(off))
    for code, value in enumerate(off):
        place[np.isnan(x) if np.isnan(value) else x == value] = code
    # A knot that is also a special code stands for the values beside it.
    points = np.r_[off, np.where(np.isin(knots, off), np.nextafter(knots, np.inf), knots)]
    if np.array_equal(codes := place.astype(np.uint16), place):
        return FeatureGrid(points, codes, off=len(off))
    np.minimum(codes, len(points) - 2, out=codes)
    return FeatureGrid(points, codes, (place - codes).astype(np.float32), len(off))


def mean_products(grid: FeatureGrid, table: np.ndarray) -> np.ndarray:
    """(k, k) over the rows, of the columns that have these (points, k) values."""
    rows = len(grid.codes)
    if grid.along is None:
        return table.T @ (grid.counts[:, None] * table) / rows
    from ..sample.passes import two_way  # numba is slow to import, and a small sample needs none

    return table.T @ two_way(grid, grid, np.ones(rows)) @ table / rows


@dataclass(frozen=True)
class _Strands:
    """A block as a (points, k) table. A row is its share of the table on each of one or two grids."""

    table: np.ndarray
    grids: list[tuple[FeatureGrid, np.ndarray | None]]

    @classmethod
    def of(cls, block: Coded | Product) -> Self:
        if isinstance(block, Coded):
            return cls(block.table, [(block.grid, None)])
        sides = list(zip((block.left, block.right), block.cells.T, strict=True))
        (outer, a), (inner, b) = sides if block.left.grid.along is None else sides[::-1]
        table = (outer.table[:, None, a] * inner.table[None, :, b]).reshape(-1, len(a))
        width, along = len(inner.table), outer.grid.along
        codes = outer.grid.codes.astype(np.min_scalar_type(max(len(table), 256))) * width + inner.grid.codes
        lower = FeatureGrid(np.arange(len(table)), codes, inner.grid.along)
        if along is None:
            return cls(table, [(lower, None)])
        return cls(table, [(lower, 1 - along), (replace(lower, codes=codes + width), along)])

    def weighed(self, weights: np.ndarray) -> Iterator[tuple[FeatureGrid, np.ndarray]]:
        return ((grid, weights if share is None else weights * share) for grid, share in self.grids)


def _between(left: Design, right: Design, weights: np.ndarray) -> np.ndarray:
    """left' diag(weights) right, from two-way tables."""
    from ..sample.passes import two_way

    found, mirrored = np.zeros((left.shape[1], right.shape[1])), left is right
    tabled = {id(own): _Strands.of(own) for own in (*left.blocks, *right.blocks) if _is_tabled(own)}
    for columns, block in right.placed():
        if not _is_tabled(block):
            found[:, columns] = left.T @ (weights[:, None] * block)
            continue
        weighed = list(tabled[id(block)].weighed(weights))
        for rows, other in left.placed():
            if mirrored and rows.start > columns.start:
                break
            if not _is_tabled(other):
                found[rows, columns] = (Design(len(left), (block,)).T @ (weights[:, None] * other)).T
                continue
            own = tabled[id(other)]
            sums = sum(two_way(a, b, both) for b, mass in weighed for a, both in own.weighed(mass))
            found[rows, columns] = np.linalg.multi_dot([own.table.T, sums, tabled[id(block)].table])
    return np.triu(found) + np.triu(found, 1).T if mirrored else found


def _is_tabled(block: Block) -> TypeGuard[Coded | Product]:
    return isinstance(block, Coded | Product)


class _Tabled(Design):
    """A design whose grids are so coarse that its products, too, are cheapest as tables."""

    def __getitem__(self, key: Any) -> Design:
        own = super().__getitem__(key)
        return _Tabled(own.rows, own.blocks)

    def tabled_gram(self, weights: np.ndarray, fewest: int = 0) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(self.shape[1]), _between(self, self, weights)


class TabledFit(Fit):
    """The one fit, for columns that are tables over a few knots each."""

    @classmethod
    def like(cls, fit: Fit, sample: Sample, blocks: Mapping[Hashable, Columns]) -> Self:
        """The same coefficients, refitted from where they are to other rows, which have these `blocks`."""
        design = joined([np.ones((len(sample), 1)), *blocks.values()])
        design = _Tabled(design.rows, design.blocks) if isinstance(design, Design) else design
        coef = np.r_[fit.intercept - sample.target.start(sample.weights), fit.coef[1:]]
        at = sample.target.working(eta := sample.constant_eta() + design @ coef, sample.weights)
        known = information(design, at)
        return at_mode(
            cls(sample, design, fit.owners, fit.prior, coef, eta, at, known, fit.factor, fit.penalty)
        )

    def beside(self, block: Columns) -> tuple[np.ndarray, np.ndarray]:
        """The information (k, any) between the design and other columns, and (any, any) among those."""
        if isinstance(block, Design) and self.anchor.diagonal:
            weights, design = self.anchor.curvature, joined([self.design])
            assert isinstance(design, Design)
            return _between(design, block, weights), _between(block, block, weights)
        weighed = self.anchor.weigh(columns := np.asarray(block))
        return self.design.T @ weighed, columns.T @ weighed

    def _joined(self, blocks: list[Columns]) -> tuple[Columns, np.ndarray]:
        new = joined([np.empty((len(self.sample), 0)), *blocks])
        if not (isinstance(new, Design) and self.anchor.diagonal and all(map(_is_tabled, new.blocks))):
            return super()._joined(blocks)
        shared, own = self.beside(new)
        design = joined([self.design, new])
        assert isinstance(design, Design)
        return _Tabled(design.rows, design.blocks), np.block([[self.information, shared], [shared.T, own]])
