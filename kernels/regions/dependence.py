"""SHAP dependence: heterogeneity is the spread of a feature's SHAP values among rows with a like value."""

from dataclasses import dataclass

import numpy as np

from .effect import Axis, Effect, Spacing, ratio, root_mean
from .explained import Explained
from .moments import filled, merged, moments_of, spread
from .space import Space

_SLICES = 16


@dataclass(frozen=True)
class ShapDependence:
    """With `merge`, each region joins the bins that are alike.

    detrend: measure the spread about each bin's own line, so that a steep main effect is no heterogeneity.
             Otherwise it is about the bin's mean, and the variances are interpolated between bins.
    """

    bins: int = 20
    spacing: Spacing = "quantile"
    merge: bool = True
    detrend: bool = True

    def effect(self, model: Explained, space: Space) -> Effect:
        return _Values(
            space, Axis.of(space, self.bins + 1, self.spacing), model.local("shap", space.feature), self
        )


class _Values(Effect):
    """Cells are the slices of each bin, then the levels that stand alone, then one for all other rows."""

    def __init__(self, space: Space, axis: Axis, values: np.ndarray, method: ShapDependence) -> None:
        x, line = space.X[:, space.feature], axis.line
        cell = axis.cells(x)
        binned = space.kinds[space.feature] == "continuous" and len(line) > 1
        self._bins, self._method = len(line) - 1 if binned else 0, method
        self._slices = 1 if method.detrend else _SLICES
        cells, place = len(axis.points) + 1, np.zeros(len(x))
        if binned:
            along, cut = cell < len(line), self._bins * self._slices
            steps = np.interp(x[along], line, np.arange(len(line)))
            place[along] = (x[along] - np.median(line)) / np.ptp(line) if method.detrend else steps
            cell, cells = cell + cut - len(line), cells + cut - len(line)
            cell[along] = np.minimum(steps * self._slices, cut - 1)
        self._mean = np.average(values, weights=space.weights)
        super().__init__(space, axis, cell, cells, moments_of(space.weights, values - self._mean, place))

    def scores(self, totals: np.ndarray) -> np.ndarray:
        slices, bins, alone = self._parts(totals)
        variances = filled(spread(alone), np.cumsum(alone[..., 0] > 0, axis=1))
        if not self._bins:
            return root_mean(variances, alone[..., 1])
        along = self._along(slices, bins if self._method.detrend else bins[..., :4])
        return root_mean(np.column_stack([along, np.nan_to_num(variances)]), totals[:, :-1, 1])

    def curves(self, totals: np.ndarray) -> np.ndarray:
        _, bins, alone = self._parts(totals)
        means = ratio(alone[..., 2], alone[..., 1], 0)
        if self._bins:
            sides = np.pad(bins, ((0, 0), (1, 1), (0, 0)))
            around = sides[:, 1:] + sides[:, :-1]
            means = np.column_stack([np.nan_to_num(filled(ratio(around[..., 2], around[..., 1]))), means])
        return self._mean + means

    def _parts(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        slices, alone = np.split(totals[:, :-1], [self._bins * self._slices], axis=1)
        return slices, slices.reshape(len(totals), self._bins, self._slices, 7).sum(axis=2), alone

    def _along(self, slices: np.ndarray, bins: np.ndarray) -> np.ndarray:
        """(regions, slices) variances."""
        if self._method.merge:
            variances, first, end = merged(bins)
        else:
            variances, first = filled(spread(bins)), np.indices(bins.shape[:2])[1]
            end = first + 1
        if self._method.detrend:
            return variances
        places, out = ratio(slices[..., 4], slices[..., 1], 0), np.empty(slices.shape[:2])
        for region, place in enumerate(places):
            centres, own = np.unique((first[region] + end[region]) / 2, return_index=True)
            out[region] = _joined(place, centres, variances[region, own])
        return np.maximum(out, 0)


def _joined(x: np.ndarray, centres: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Lines through the points, which run on beyond the ends."""
    if len(centres) == 1:
        return np.full(len(x), heights[0])
    low = np.searchsorted(centres[1:-1], x)
    return heights[low] + (x - centres[low]) * (np.diff(heights) / np.diff(centres))[low]
