"""The compiled loops: ICE curves of a forest, and sums of rows by their place among cuts."""

from typing import Any

import numpy as np

from ..trees import Forest
from ..trees.nodes import goes_left, kernel, send_left

_BLOCK = 2048


def forest_curves(forest: Forest, X: np.ndarray, j: int, grid: np.ndarray) -> np.ndarray:
    """(rows, grid): the margin with feature j at each grid value, less some constant for each row.

    The rows go down each tree once, and take both branches of a split on j. Which grid values reach a leaf is
    the same for every row. Branches that never split on j only add to the constant, so they are skipped.
    """
    probes = np.zeros((len(grid), X.shape[1]))
    probes[:, j] = grid
    points = np.ascontiguousarray(forest.inputs.columns(probes)[j])
    largest, pending = forest.largest, np.empty((forest.largest, 3), np.int64)
    reach, order = np.empty((largest, len(grid))), np.empty(largest, np.int64)
    live, out = np.empty(largest, np.bool_), np.zeros((len(X), len(grid)))
    # A block stays in the cache, and is large enough to repay the preparing of each tree.
    size = max(_BLOCK, 4 * largest)
    for start in range(0, len(X), size):
        columns = forest.inputs.columns(X[start : start + size])
        scratch = reach, live, order, np.arange(columns.shape[1], dtype=np.uint32), pending
        _add_curves(forest.nodes, forest.roots, forest.words, columns, j, points, *scratch, out[start:])
    return out


@kernel
def _add_curves(
    nodes: Any,
    roots: np.ndarray,
    words: np.ndarray,
    columns: np.ndarray,
    j: int,
    points: np.ndarray,
    reach: np.ndarray,
    live: np.ndarray,
    order: np.ndarray,
    rows: np.ndarray,
    pending: np.ndarray,
    out: np.ndarray,
) -> None:
    """reach, live and order are scratch, indexed by a node's place within its tree.

    rows and pending are as in `add_leaves`.
    """
    for tree in range(len(roots)):
        root, count, done = roots[tree], 1, 0
        order[0], live[0] = root, False
        for point in range(len(points)):
            reach[0, point] = 1.0
        while done < count:
            node, at = nodes[order[done]], order[done] - root
            done += 1
            if node.left < 0:
                continue
            order[count], order[count + 1] = node.left, node.right
            count += 2
            live[node.left - root] = live[node.right - root] = live[at] or node.feature == j
            for point in range(len(points)):
                left = node.feature != j or goes_left(node, words, points[point])
                reach[node.left - root, point] = reach[at, point] * left
                reach[node.right - root, point] = reach[at, point] * (node.feature != j or not left)
        for back in range(count - 1, -1, -1):
            node = nodes[order[back]]
            if node.left >= 0:
                live[order[back] - root] = live[node.left - root] or live[node.right - root]
        index, start, end, waiting = root, 0, len(rows), 0
        while True:
            node = nodes[index]
            if live[index - root] and start < end:
                if node.left >= 0:
                    pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = node.right, start, end
                    if node.feature != j:
                        end = start + send_left(node, words, columns[node.feature], rows[start:end])
                        pending[waiting, 1] = end
                    index, waiting = node.left, waiting + 1
                    continue
                value, reached = node.value, reach[index - root]
                for at in range(start, end):
                    curve = out[rows[at]]
                    for point in range(len(points)):
                        curve[point] += value * reached[point]
            if not waiting:
                break
            waiting -= 1
            index, start, end = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]


def places(x: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """(rows,) how many of the sorted cuts are at or below each value; one more than all for a missing one."""
    padded = np.full(1 << len(cuts).bit_length(), np.inf)
    padded[: len(cuts)] = cuts
    out = np.empty(len(x), np.int64)
    _search(np.ascontiguousarray(x), padded, len(cuts) + 1, out)
    return out


@kernel
def _search(x: np.ndarray, cuts: np.ndarray, missing: int, out: np.ndarray) -> None:
    """Bisection without branches, which on unsorted values is several times as fast as numpy's."""
    out[:] = 0
    step = len(cuts) // 2
    while step:
        for row in range(len(x)):
            out[row] += step * (cuts[np.uint64(out[row] + step - 1)] <= x[row])
        step //= 2
    for row in range(len(x)):
        if x[row] != x[row]:
            out[row] = missing


@kernel
def add_rows(
    rows: np.ndarray, groups: np.ndarray, cell: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    """Add each of the `rows` of values (all rows, k) to out (groups, cells, k), at its group and its cell."""
    for at in range(len(rows)):
        row = np.uint64(rows[at])
        group, own = np.uint64(groups[at]), np.uint64(cell[row])
        for k in range(values.shape[1]):
            out[group, own, k] += values[row, k]
