"""Accumulated local effects: heterogeneity is the spread of the local slopes, in the prediction's units."""

from dataclasses import dataclass

import numpy as np

from .effect import Axis, Effect, Spacing, ratio, root_mean, variance
from .explained import Explained
from .moments import filled, merged, moments_of, spread
from .space import Space


@dataclass(frozen=True)
class ALE:
    """A row's slope is the difference across its own bin."""

    bins: int = 20
    spacing: Spacing = "quantile"

    def effect(self, model: Explained, space: Space) -> Effect:
        axis, j = Axis.of(space, self.bins + 1, self.spacing), space.feature
        if not _has_slopes(space, axis):
            return _Steps(model, space, axis, merge=False)
        low = np.minimum(axis.cells(space.X[:, j]), len(axis.line) - 2)
        rise = model.predict(j, axis.line[low + 1]) - model.predict(j, axis.line[low])
        return _Slopes(space, axis, rise / np.diff(axis.line)[low], merge=False, detrend=False)


@dataclass(frozen=True)
class RHALE:
    """A row's slope is the model's derivative. With `merge`, each region joins the bins that are alike.

    detrend: measure the spread about each bin's own line, so that a curved main effect is no heterogeneity.
    """

    bins: int = 20
    spacing: Spacing = "quantile"
    merge: bool = True
    detrend: bool = True

    def effect(self, model: Explained, space: Space) -> Effect:
        axis = Axis.of(space, self.bins + 1, self.spacing)
        if not _has_slopes(space, axis):
            return _Steps(model, space, axis, self.merge)
        return _Slopes(space, axis, model.local("slopes", space.feature), self.merge, self.detrend)


def _has_slopes(space: Space, axis: Axis) -> bool:
    return space.kinds[space.feature] == "continuous" and len(axis.line) > 1


def _variances(moments: np.ndarray, merge: bool) -> np.ndarray:
    return merged(moments)[0] if merge else filled(spread(moments))


def _accumulated(steps: np.ndarray) -> np.ndarray:
    heights = np.cumsum(np.pad(np.nan_to_num(steps), ((0, 0), (1, 0))), axis=1)
    return heights - heights.mean(axis=1, keepdims=True)


class _Slopes(Effect):
    """A row with a missing value or a special code has no slope, and no say in the score."""

    def __init__(self, space: Space, axis: Axis, slopes: np.ndarray, merge: bool, detrend: bool) -> None:
        x, bins = space.X[:, space.feature], len(axis.line) - 1
        cell = axis.cells(x)
        along = cell <= bins
        weights = space.weights[along]
        self._unit = float(np.sqrt(np.cov(x[along], aweights=weights, ddof=0)))
        self._mean, self._merge = np.average(slopes[along], weights=weights), merge
        place = np.where(along, x - np.median(axis.line), 0) / self._unit if detrend else None
        moments = moments_of(space.weights, np.where(along, slopes - self._mean, 0), place)
        cell = np.where(along, np.minimum(cell, bins - 1), bins)
        super().__init__(space, Axis(axis.line, np.empty(0)), cell, bins + 1, moments)

    def scores(self, totals: np.ndarray) -> np.ndarray:
        return self._unit * root_mean(_variances(totals[:, :-1], self._merge), totals[:, :-1, 1])

    def curves(self, totals: np.ndarray) -> np.ndarray:
        slopes = self._mean + filled(ratio(totals[:, :-1, 2], totals[:, :-1, 1]))
        return _accumulated(slopes * np.diff(self.axis.line))


class _Steps(Effect):
    """The step between two levels, for the rows at either: neighbours if ordinal, and else every pair."""

    def __init__(self, model: Explained, space: Space, axis: Axis, merge: bool) -> None:
        self._ordered, self._merge = len(axis.line) > 1, merge
        cell = axis.cells(space.X[:, space.feature])
        axis = Axis(axis.line, np.empty(0)) if self._ordered else axis
        count, weights = len(axis.points), space.weights[:, None]
        cell = np.minimum(cell, count)
        along = cell < count
        self._unit = float(np.sqrt(np.cov(cell[along], aweights=space.weights[along], ddof=0)))
        ice = model.curves(space.feature, axis.points)
        self._mean = (ice - ice[:, :1]).mean(axis=0)
        if merge and self._ordered:
            # Steps that may share a bin must be measured from one origin.
            self._mean = np.linspace(0, self._mean[-1], count)
        ice -= self._mean
        moves = ice - np.take_along_axis(ice, np.where(along, cell, 0)[:, None], axis=1)
        values = np.column_stack([np.ones(len(cell)), weights, weights * moves, weights * moves**2])
        super().__init__(space, axis, cell, count + 1, values)

    def scores(self, totals: np.ndarray) -> np.ndarray:
        weights, pairs = totals[:, :-1, 1], self._pairs(totals)
        if not self._ordered:
            shares = ratio(weights, weights.sum(axis=1, keepdims=True))
            variances = np.nan_to_num(variance(pairs[..., 1], pairs[..., 2], pairs[..., 3]))
            return np.sqrt(np.einsum("ra,rb,rab->r", shares, shares, variances) / 2)
        steps = _variances(np.diagonal(pairs, 1, 1, 2).swapaxes(1, 2), self._merge)
        # A level takes the step into it, and the first level the step out of it.
        return self._unit * root_mean(np.column_stack([steps[:, 0], steps]), weights)

    def curves(self, totals: np.ndarray) -> np.ndarray:
        pairs = self._pairs(totals)
        steps = ratio(pairs[..., 2], pairs[..., 1], 0) + self._mean - self._mean[:, None]
        return _accumulated(np.diagonal(steps, 1, 1, 2)) if self._ordered else steps.mean(axis=1)

    def _pairs(self, totals: np.ndarray) -> np.ndarray:
        """(regions, from, to, 4) moments."""
        sums, squares = np.split(totals[:, :-1, 2:], 2, axis=2)
        own = np.stack(np.broadcast_arrays(totals[:, :-1, :1], totals[:, :-1, 1:2], sums, squares), axis=-1)
        return own + own.swapaxes(1, 2) * np.array([1, 1, -1, 1])
