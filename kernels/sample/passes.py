"""Sums between rows and the points of their grids, in runs of rows that stay in the processor's cache."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from . import loops
from .discretised import FeatureGrid, runs
from .panels import GRIDS, LANES, from_panel, passed, to_panel

_PANEL_ROWS = 8192


class Stack:
    """Grids whose tables lie one below another, at the `spans`, in an array of `height` rows."""

    def __init__(self, grids: Sequence[FeatureGrid]) -> None:
        tops = [0, *accumulate(len(grid.points) for grid in grids)]
        self.spans, self.height, self._fours = [slice(*own) for own in pairwise(tops)], tops[-1], []
        kinds: dict[object, list[tuple[FeatureGrid, int]]] = {}
        for grid, top in zip(grids, tops, strict=False):
            kinds.setdefault((grid.along is None, grid.codes.dtype), []).append((grid, top))
        for four in (own[run] for own in kinds.values() for run in runs(len(own), GRIDS)):
            # A repeated grid fills the four. Its spare table takes what it adds, and has only zeros to give.
            while len(four) < GRIDS:
                four.append((four[0][0], self.height))
                self.height += len(four[0][0].points)
            codes, alongs = (
                tuple(np.ascontiguousarray(getattr(grid, name)) for grid, _ in four)
                for name in ("codes", "along")
            )
            alongs = None if four[0][0].along is None else alongs
            self._fours.append((codes, alongs, tuple(top for _, top in four)))

    def totals(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(height, k) from weighted (rows, k) values."""
        found, columns = np.zeros((self.height, values.shape[1])), np.ascontiguousarray(values.T, dtype=float)
        if len(columns) == 1:
            self._pass(0, weights * columns[0], found.ravel(), to_points=True)
            return found
        panel, weights = _aligned(min(_PANEL_ROWS, len(values))), np.ascontiguousarray(weights)
        for lanes in runs(len(columns) * bool(self.spans), LANES):
            sums = _aligned(self.height)
            for rows in runs(len(values), _PANEL_ROWS):
                to_panel(columns[lanes], rows.start, weights, own := panel[: rows.stop - rows.start])
                self._pass(rows.start, own, sums, to_points=True)
            found[:, lanes] = sums[:, : lanes.stop - lanes.start]
        return found

    def to_rows(self, tables: np.ndarray, rows: int) -> np.ndarray:
        """(rows, k) the sum of the grids' (height, k) tables, column by column in memory."""
        if tables.shape[1] == 1:
            self._pass(0, found := np.zeros(rows), tables.ravel(), to_points=False)
            return found[:, None]
        found, panel = np.empty((tables.shape[1], rows)), _aligned(min(_PANEL_ROWS, rows))
        padded = _aligned(self.height)
        for lanes in runs(len(found), LANES):
            padded[:, : lanes.stop - lanes.start] = tables[:, lanes]
            for run in runs(rows, _PANEL_ROWS):
                self._pass(run.start, own := panel[: run.stop - run.start], padded, to_points=False)
                from_panel(own, run.start, found[lanes])
        return found.T

    def _pass(self, start: int, panel: np.ndarray, tables: np.ndarray, *, to_points: bool) -> None:
        for four in self._fours:
            passed(*four, start, panel, tables, to_points)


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
