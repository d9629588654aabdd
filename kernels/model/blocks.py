"""Columns as tables over one feature's grid, and the products of two such tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..sample.discretised import FeatureGrid

# A larger two-way table no longer fits in the processor's cache.
TABLE_CELLS = 2**18


@dataclass(frozen=True, eq=False)
class Coded:
    """Functions of one feature, as a (points, k) table."""

    grid: FeatureGrid
    table: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.grid.codes), self.table.shape[1]

    def dense(self, rows: slice) -> np.ndarray:
        return self.grid.to_rows(self.table, rows)


@dataclass(frozen=True, eq=False)
class Product:
    """Column k is column `cells[k, 0]` of `left` times column `cells[k, 1]` of `right`."""

    left: Coded
    right: Coded
    cells: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.left.shape[0], len(self.cells)

    @property
    def tabled(self) -> bool:
        return len(self.left.table) * len(self.right.table) <= TABLE_CELLS

    def dense(self, rows: slice) -> np.ndarray:
        from ..sample.loops import multiply_columns

        sides, cells = self._used
        left, right = (side.dense(rows).T for side in sides)
        multiply_columns(left, right, cells, out := np.empty((len(cells), left.shape[1])))
        return out.T

    @cached_property
    def _used(self) -> tuple[list[Coded], np.ndarray]:
        """The sides with only the columns that are in a cell, and the cells among those."""
        used = [np.unique(own, return_inverse=True) for own in self.cells.T]
        sides = zip((self.left, self.right), used, strict=True)
        tables = [Coded(side.grid, np.asfortranarray(side.table[:, own])) for side, (own, _) in sides]
        return tables, np.column_stack([places for _, places in used])

    def surface(self, coef: np.ndarray) -> np.ndarray:
        """(points, points): the columns' sum under (k,) coefficients."""
        weights = np.zeros((self.left.shape[1], self.right.shape[1]))
        np.add.at(weights, tuple(self.cells.T), coef)
        return self.left.table @ weights @ self.right.table.T
