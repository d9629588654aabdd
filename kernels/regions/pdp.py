"""Partial dependence: heterogeneity is how far the centred ICE curves lie from their mean."""

from dataclasses import dataclass

import numpy as np

from .effect import Axis, Effect, Spacing, ratio, root_mean, variance
from .explained import Explained
from .space import Space


@dataclass(frozen=True)
class PDP:
    """ICE curves at `points` values of a continuous feature, or at the levels of any other."""

    points: int = 30
    spacing: Spacing = "quantile"

    def effect(self, model: Explained, space: Space) -> Effect:
        axis = Axis.of(space, self.points, self.spacing, ends=False)
        return _Curves(space, axis, model.curves(space.feature, axis.points))


class _Curves(Effect):
    """The variance across rows at each point, interpolated at each row's own value."""

    def __init__(self, space: Space, axis: Axis, ice: np.ndarray) -> None:
        x, weights, line, count = space.X[:, space.feature], space.weights, axis.line, len(axis.points)
        cell = axis.cells(x)
        if space.kinds[space.feature] == "continuous" and len(line) > 1:
            centre = 1.0 * (np.arange(count) < len(line))
        else:
            centre = np.bincount(cell, weights, count + 1)[:count]
        ice -= np.einsum("rp,p->r", ice, centre / centre.sum())[:, None]
        # Taking out what all rows share keeps the sums of squares from cancelling.
        self._mean = np.einsum("r,rp->p", weights, ice) / weights.sum()
        ice -= self._mean
        values, between = np.zeros((len(x), 2 + 2 * count)), cell < len(line) - 1
        low = cell[between]
        values[:, 0] = weights
        values[between, 1] = weights[between] * np.clip((x[between] - line[low]) / np.diff(line)[low], 0, 1)
        np.multiply(ice, weights[:, None], out=values[:, 2 : 2 + count])
        np.multiply(ice, values[:, 2 : 2 + count], out=values[:, 2 + count :])
        super().__init__(space, axis, cell, count + 1, values)

    def totals(self, rows: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        """(count, 4, points): the weight near each point and in all, and the curves' sums and squares."""
        cells = super().totals(rows, groups, count)
        near = cells[:, :-1, 0] - cells[:, :-1, 1]
        near[:, 1:] += cells[:, :-2, 1]
        whole = cells.sum(axis=1)
        sums, squares = np.split(whole[:, 2:], 2, axis=1)
        return np.stack([near, np.broadcast_to(whole[:, :1], near.shape), sums, squares], axis=1)

    def scores(self, totals: np.ndarray) -> np.ndarray:
        return root_mean(variance(totals[:, 1], totals[:, 2], totals[:, 3]), totals[:, 0])

    def curves(self, totals: np.ndarray) -> np.ndarray:
        return self._mean + ratio(totals[:, 2], totals[:, 1], 0)
