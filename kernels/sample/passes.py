"""Sums between rows and the points of their grids, in runs of rows that stay in the processor's cache."""

from collections.abc import Sequence

import numpy as np

from . import loops
from .discretised import RUN, FeatureGrid, runs
from .loops import LANES


def totals(grids: Sequence[FeatureGrid], values: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """(points, k) for each grid, from weighted (rows, k) values."""
    columns, panel = np.ascontiguousarray(values.T, dtype=float), _aligned(RUN)
    if len(columns) == 1:
        weighed = weights * columns[0]
        return [grid.totals(weighed)[:, None] for grid in grids]
    found = [np.empty((len(grid.points), len(columns))) for grid in grids]
    for lanes in runs(len(columns) * bool(grids), LANES):
        sums = [_aligned(len(grid.points)) for grid in grids]
        for rows in runs(len(values)):
            loops.to_panel(columns[lanes], rows.start, np.ascontiguousarray(weights[rows]), panel)
            for grid, own in zip(grids, sums, strict=True):
                loops.add_panel_to_points(*grid.parts(rows), panel, own)
        for whole, own in zip(found, sums, strict=True):
            whole[:, lanes] = own[:, : lanes.stop - lanes.start]
    return found


def to_rows(grids: Sequence[FeatureGrid], tables: Sequence[np.ndarray], out: np.ndarray) -> None:
    """Writes the sum of the grids' (points, k) tables to (rows, k), which lies column by column."""
    if out.shape[1] == 1:
        out.fill(0)
        for grid, table in zip(grids, tables, strict=True):
            loops.add_to_rows(*grid.parts(), table[:, 0].copy(), out[:, 0])
        return
    panel = _aligned(RUN)
    for lanes in runs(out.shape[1], LANES):
        padded = [_aligned(len(table)) for table in tables]
        for own, table in zip(padded, tables, strict=True):
            own[:, : lanes.stop - lanes.start] = table[:, lanes]
        for rows in runs(len(out)):
            for grid, own in zip(grids, padded, strict=True):
                loops.add_table_to_panel(*grid.parts(rows), own, panel)
            loops.from_panel(panel, rows.start, rows.stop, out.T[lanes])


def two_way(a: FeatureGrid, b: FeatureGrid, values: np.ndarray) -> np.ndarray:
    """(points of a, points of b) totals of (rows,) values."""
    table = np.zeros((len(a.points), len(b.points)))
    loops.add_to_two_way(*a.parts(), *b.parts(), np.ascontiguousarray(values), table)
    return table


def add_from_two_way(a: FeatureGrid, b: FeatureGrid, table: np.ndarray, out: np.ndarray) -> None:
    """Adds a (points of a, points of b) table to (rows,)."""
    loops.add_from_two_way(*a.parts(), *b.parts(), np.ascontiguousarray(table), out)


def _aligned(rows: int) -> np.ndarray:
    """(rows, LANES) zeros, of which each row is one cache line."""
    room = np.zeros((rows + 1) * LANES)
    start = -room.ctypes.data // room.itemsize % LANES
    return room[start : start + rows * LANES].reshape(rows, LANES)
