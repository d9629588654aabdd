"""Columns that are never stored row by row: tables over a feature's grid, and their products.

A `Design` stands in for a (rows, k) array in `@`, `.T @` and indexing, and `np.asarray` gives that array.
Small samples keep plain arrays, so code that takes `Columns` serves both.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement, groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..sample.discretised import LARGE, FeatureGrid, runs
from .blocks import TABLE_CELLS, Coded, Product

if TYPE_CHECKING:
    from ..sample.passes import Stack

_RUN, _RUN_CELLS = 2048, 2**16
_STRIP_CELLS = 16_000_000
_WIDEST_STRIP = 256


@dataclass(frozen=True, eq=False)
class Scaled:
    """A design, each of whose rows is multiplied by its `factor`."""

    design: "Design"
    factor: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.design.shape

    def dense(self, rows: slice) -> np.ndarray:
        return self.factor[rows, None] * np.asarray(self.design[rows])


Block = np.ndarray | Coded | Product | Scaled


class _Transposed(NamedTuple):
    design: "Design"

    def __matmul__(self, values: Any) -> np.ndarray:
        values = np.asarray(values)
        return self.design.inner(values.reshape(len(values), -1)).reshape(
            self.design.shape[1], *values.shape[1:]
        )


@dataclass(frozen=True, eq=False)
class Design:
    rows: int
    blocks: tuple[Block, ...]

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.cumsum([0, *(block.shape[1] for block in self.blocks)])

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, int(self._ends[-1])

    @property
    def size(self) -> int:
        return self.rows * self.shape[1]

    @property
    def T(self) -> _Transposed:
        return _Transposed(self)

    def __len__(self) -> int:
        return self.rows

    def placed(self) -> Iterable[tuple[slice, Block]]:
        return zip(map(slice, self._ends[:-1], self._ends[1:]), self.blocks, strict=True)

    @cached_property
    def _coded(self) -> dict[FeatureGrid, tuple[np.ndarray, np.ndarray]]:
        """Each grid's columns, and their one table."""
        found: dict[FeatureGrid, list[tuple[np.ndarray, np.ndarray]]] = {}
        for span, block in self.placed():
            if isinstance(block, Coded):
                found.setdefault(block.grid, []).append((np.r_[span], block.table))
        return {
            grid: tuple(map(np.hstack, zip(*own, strict=True))) if own[1:] else own[0]
            for grid, own in found.items()
        }  # type: ignore

    @cached_property
    def _stack(self) -> "Stack":
        from ..sample.passes import Stack

        return Stack([*self._coded])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        out = np.empty(self.shape, dtype, order="F")
        for span, block in self.placed():
            for rows in runs(self.rows, max(_RUN, _RUN_CELLS // (block.shape[1] or 1))):
                out[rows, span] = _dense(block, rows)
        return out

    def __getitem__(self, key: Any) -> "Design":
        """Some `[rows]`, or some `[:, columns]`."""
        if not isinstance(key, tuple):
            return self._of_rows(key, {})
        chosen = np.arange(self.shape[1])[key[1]]
        owners = np.searchsorted(self._ends, chosen, side="right") - 1
        parts = groupby(zip(owners, chosen - self._ends[owners], strict=True), key=lambda own: own[0])
        return Design(self.rows, tuple(_some(self.blocks[at], [k for _, k in own]) for at, own in parts))

    def _of_rows(self, rows: np.ndarray | slice, grids: dict[FeatureGrid, FeatureGrid]) -> "Design":
        def taken(block: Any) -> Any:
            if isinstance(block, Coded):
                if block.grid not in grids:
                    grids[block.grid] = block.grid.take(rows)
                return Coded(grids[block.grid], block.table)
            if isinstance(block, Product):
                return Product(taken(block.left), taken(block.right), block.cells)
            if isinstance(block, Scaled):
                return Scaled(block.design._of_rows(rows, grids), block.factor[rows])
            return block[rows]

        return Design(len(np.broadcast_to(False, self.rows)[rows]), tuple(map(taken, self.blocks)))

    def __matmul__(self, coef: np.ndarray) -> np.ndarray:
        from ..sample import passes

        each = coef.reshape(len(coef), -1) if len(coef) else np.zeros((0, *(coef.shape[1:] or (1,))))
        tables = np.zeros((self._stack.height, each.shape[1]))
        for span, (own, table) in zip(self._stack.spans, self._coded.values(), strict=True):
            np.matmul(table, each[own], out=tables[span])
        out, rest = self._stack.to_rows(tables, self.rows), []
        for span, block in self.placed():
            if isinstance(block, Scaled):
                out += block.factor[:, None] * (block.design @ each[span])
            elif isinstance(block, Product) and _by_table(block, each):
                for own, column in zip(each[span].T, out.T, strict=True):
                    passes.add_from_two_way(block.left.grid, block.right.grid, block.surface(own), column)
            elif not isinstance(block, Coded):
                rest.append((span, block))
        for rows in runs(self.rows * bool(rest), _RUN):
            out[rows] += sum(each[span].T @ _dense(block, rows).T for span, block in rest).T  # type: ignore
        return out.reshape(self.rows, *coef.shape[1:], order="F")

    def inner(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """(k, any) the columns' weighted products with (rows, any) values."""
        from ..sample import passes

        out, rest = np.zeros((self.shape[1], values.shape[1])), []
        weights = np.ones(self.rows) if weights is None else weights
        sums = self._stack.totals(values, weights)
        for span, (own, table) in zip(self._stack.spans, self._coded.values(), strict=True):
            out[own] = table.T @ sums[span]
        for span, block in self.placed():
            if isinstance(block, Scaled):
                out[span] = block.design.inner(values, weights * block.factor)
            elif isinstance(block, Product) and _by_table(block, values):
                for at, column in enumerate(values.T):
                    total = passes.two_way(block.left.grid, block.right.grid, weights * column)
                    out[span, at] = (block.left.table.T @ total @ block.right.table)[tuple(block.cells.T)]
            elif not isinstance(block, Coded):
                rest.append((span, block))
        for rows in runs(self.rows * bool(rest), _RUN):
            weighed = weights[rows, None] * values[rows]
            for span, block in rest:
                out[span] += _dense(block, rows).T @ weighed
        return out

    def tabled_gram(self, weights: np.ndarray, fewest: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The columns whose weighted Gram matrix is cheaper from two-way tables, and that matrix.

        It gives none if they are no more than `fewest`.
        """
        from ..sample.passes import two_way

        for span, block in self.placed():
            if isinstance(block, Scaled):
                columns, gram = block.design.tabled_gram(weights * block.factor**2, fewest)
                return columns + span.start, gram
        most = min(TABLE_CELLS, self.rows * 2) ** 0.5
        coded = [
            (grid, *own)
            for grid, own in self._coded.items()
            if len(grid.points) <= most and len(own[0]) > (1 if grid.along is None else 3)
        ]
        columns, gram = (
            np.concatenate([np.arange(0), *(own for _, own, _ in coded)]),
            np.zeros((self.shape[1],) * 2),
        )
        if len(columns) <= fewest:
            return columns[:0], gram[:0, :0]
        for (a, a_columns, a_table), (b, b_columns, b_table) in combinations_with_replacement(coded, 2):
            part = a_table.T @ two_way(a, b, weights) @ b_table
            gram[np.ix_(a_columns, b_columns)], gram[np.ix_(b_columns, a_columns)] = part, part.T
        return columns, gram[np.ix_(columns, columns)]


Columns = np.ndarray | Design


def strip_width(rows: int) -> int:
    """How many columns to write out at once."""
    return int(np.clip(_STRIP_CELLS // rows // 8 * 8, 8, _WIDEST_STRIP))


def strips(rows: int, width: int) -> list[slice]:
    return [slice(start, start + strip_width(rows)) for start in range(0, width, strip_width(rows))]


def by_strips(columns: Columns, summary: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """(any, k) a summary of each column, of which only a strip is written out at a time."""
    return np.hstack([summary(np.asarray(columns[:, span])) for span in strips(*columns.shape) or [slice(0)]])


def coded(grid: FeatureGrid, table: np.ndarray) -> Columns:
    """The columns that have these (points, k) values at the grid's points."""
    rows = len(grid.codes)
    return grid.to_rows(table) if rows < LARGE else Design(rows, (Coded(grid, table),))


def centred(grid: FeatureGrid, table: np.ndarray) -> Columns:
    return coded(grid, table - grid.counts @ table / len(grid.codes))


def joined(parts: Sequence[Columns]) -> Columns:
    """Side by side. There is at least one part."""
    rows = len(parts[0])
    if rows < LARGE:
        return np.concatenate(
            parts, axis=1, out=np.empty((rows, sum(own.shape[1] for own in parts)), order="F")
        )
    blocks = (block for own in parts for block in (own.blocks if isinstance(own, Design) else [own]))
    return Design(rows, tuple(block for block in blocks if block.shape[1]))


def crossed(left: Columns, right: Columns, cells: np.ndarray | None = None) -> Columns:
    """The products in (k, 2) `cells`: by default every column of `left` with every column of `right`."""
    if cells is None:
        cells = np.indices((left.shape[1], right.shape[1])).reshape(2, -1).T
    sides = [_coded_columns(side) for side in (left, right)]
    if not all(sides):
        found = np.asarray(left).T[cells[:, 0]].astype(float, copy=False)
        return np.multiply(found, np.asarray(right).T[cells[:, 1]], out=found).T
    factors = ((sides[0][a], sides[1][b]) for a, b in cells)
    parts = groupby(factors, key=lambda own: (own[0][0], own[1][0]))
    products = (_product(*key, np.array([(a, b) for (_, a), (_, b) in own])) for key, own in parts)
    return Design(len(left), tuple(products))


def _product(left: Coded, right: Coded, cells: np.ndarray) -> Product | Coded:
    """Two features of few values make one of not many more."""
    if crossing := left.grid.crossed(right.grid):
        grid, a, b = crossing
        return Coded(grid, left.table[a][:, cells[:, 0]] * right.table[b][:, cells[:, 1]])
    return Product(left, right, cells)


def _coded_columns(columns: Columns) -> list[tuple[Coded, int]]:
    """Each column's block and its place there, or nothing unless all blocks are coded."""
    blocks = columns.blocks if isinstance(columns, Design) else [columns]
    found = [(block, k) for block in blocks if isinstance(block, Coded) for k in range(block.shape[1])]
    return found if len(found) == columns.shape[1] else []


def scaled(columns: Columns, factor: np.ndarray) -> Columns:
    """Each row times its factor."""
    if isinstance(columns, np.ndarray):
        return factor[:, None] * columns
    return Design(len(columns), (Scaled(columns, factor),))


def rounded(columns: Columns, power: int = 1) -> Columns:
    """A power of coded columns, with each row at its lower point. Sums of these are quicker, and rough."""
    if isinstance(columns, np.ndarray):
        return columns**power
    blocks = (own for own in columns.blocks if isinstance(own, Coded))
    return Design(
        len(columns), tuple(Coded(replace(own.grid, along=None), own.table**power) for own in blocks)
    )


def at_points(grid: FeatureGrid, columns: Columns) -> np.ndarray:
    """(points, k) the values of columns that are functions of the grid's feature."""
    found, counts = [np.empty((len(grid.points), 0))], np.maximum(grid.counts, 1e-300)[:, None]
    for block in columns.blocks if isinstance(columns, Design) else [columns]:
        if isinstance(block, Coded) and np.array_equal(block.grid.points, grid.points, equal_nan=True):
            found.append(block.table)
        elif isinstance(block, Coded):
            from ..sample.passes import two_way

            found.append(two_way(grid, block.grid, np.ones(len(columns))) @ block.table / counts)
        else:
            found += [grid.totals(column)[:, None] / counts for column in _dense(block, slice(None)).T]
    return np.column_stack(found)


def _some(block: Block, columns: list[int]) -> Block:
    if columns == list(range(block.shape[1])):
        return block
    if isinstance(block, Coded):
        return Coded(block.grid, block.table[:, columns])
    if isinstance(block, Product):
        return replace(block, cells=block.cells[columns])
    return Scaled(block.design[:, columns], block.factor) if isinstance(block, Scaled) else block[:, columns]


def _dense(block: Block, rows: slice) -> np.ndarray:
    return block[rows] if isinstance(block, np.ndarray) else block.dense(rows)


def _by_table(block: Product, values: np.ndarray) -> bool:
    """A two-way table for each column of values costs about as much as writing out six products."""
    return block.tabled and 6 * values.shape[1] <= max(block.shape[1], 6)
