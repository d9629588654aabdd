"""The best partition of a circle into arcs, for any objective that is a sum over the arcs."""

import numpy as np

from ..compiling import njit


def arc_totals(values: np.ndarray) -> np.ndarray:
    """(cells, cells + 1): the total of the arc that starts at cell i and is `length` cells long."""
    cells = len(values)
    running = np.r_[0, np.cumsum(np.tile(values, 2))]
    ahead = np.lib.stride_tricks.sliding_window_view(running, cells + 1)[:cells]
    return ahead - running[:cells, None]


def best_cuts(worth: np.ndarray, bins: int) -> tuple[float, np.ndarray]:
    """The largest total worth of `bins` arcs that cover the circle, and the cell at which each starts.

    worth: shaped as `arc_totals` gives it, and -inf for an arc that is not allowed. The total is -inf when
    no partition is. Of equal partitions, the one with the earliest cuts wins.
    """
    return _best_cuts(np.ascontiguousarray(worth, dtype=float), bins)


@njit(nogil=True)
def _best_cuts(worth: np.ndarray, bins: int) -> tuple[float, np.ndarray]:
    """Fixing the lowest cut opens the circle into a line, which is solved backwards: bins * cells^3 / 6."""
    cells = len(worth)
    best, cuts = -np.inf, np.zeros(bins, dtype=np.int64)
    # rest[b, i]: the best worth of b + 1 arcs from cell i round to the lowest cut.
    rest = np.empty((bins, cells))
    following = np.zeros((bins, cells), dtype=np.int64)
    for first in range(cells - bins + 1):
        for i in range(first, cells):
            rest[0, i] = worth[i, cells - i + first]
        for b in range(1, bins):
            for i in range(first, first + 1 if b == bins - 1 else cells):
                top, chosen = -np.inf, 0
                arcs, after = worth[i, 1 : cells - i], rest[b - 1, i + 1 :]
                for step in range(len(after)):
                    if arcs[step] + after[step] > top:
                        top, chosen = arcs[step] + after[step], step
                rest[b, i], following[b, i] = top, i + 1 + chosen
        if rest[bins - 1, first] > best:
            best, cuts[0] = rest[bins - 1, first], first
            for j in range(1, bins):
                cuts[j] = following[bins - j, cuts[j - 1]]
    return best, cuts
