"""Main effects that are as rich as the outcome asks for: finer splines, steps, and levels for single values.

Whatever a main effect misses leaks into the pairs of correlated features, so the tests start from here.
"""

from collections.abc import Hashable
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtri

from ..sample import Sample
from ..sample.discretised import LARGE, FeatureGrid
from .algebra import whitener
from .basis import FENCE, fine_basis, main_basis, main_size
from .design import Columns, at_points, centred, coded
from .fit import Fit
from .term import main_columns

# A needless column costs little, so these levels only have to stop the search from running on.
_STEP_LEVEL = 1e-4
_SPLINE_LEVEL = 1e-3
_CURVED_LEVEL = 1e-3
_LEAN = 12
_VALUE_LEVEL = 1e-2
_MASS_LEVEL = 0.05
_MASS_SHARE = 0.01
_MOST_VALUES = 200
_MOST_STEPS = 10
_FINEST = 4
_QUIETER = 0.7
_FEWEST_ROWS = 5
_SPARE_COLUMNS = 800
FLAT_PRIOR = 10.0
# An SD of more than this many interquartile ranges is the work of a few outliers.
_WIDEST_SD = 10


class Step(NamedTuple):
    cut: float
    statistic: float


class MainEffects:
    """Builds the additive fit, whose blocks are keyed by feature index, and refines later fits."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._bases = [main_basis(sample, j) for j in range(len(sample.features))]
        self._fineness = {j: 1 for j, basis in enumerate(self._bases) if basis.knots}
        self._spare = min(_SPARE_COLUMNS, sample.target.effective_size() / 10)
        self._repeated = {j: self._repeated_values(j) for j in self._fineness}
        self.cuts: dict[int, list[float]] = {j: [] for j in self._fineness}

    def copy(self) -> Self:
        """One whose further refinements leave this one as it is."""
        other = copy(self)
        other._fineness, other._repeated = dict(self._fineness), dict(self._repeated)
        other.cuts = {j: list(cuts) for j, cuts in self.cuts.items()}
        return other

    def fit(self) -> Fit:
        """Feature j has the blocks `main_keys(j)`.

        Its line is all but unpenalised, so that no part of a straight effect is left over for a correlated
        feature to pick up.
        """
        sample, every = self.sample, range(len(self._bases))
        lines: dict[Hashable, Columns] = {main_keys(j)[1]: line_columns(sample, j) for j in every}
        curves: dict[Hashable, Columns] = {j: main_columns(sample, j) for j in every}
        priors = [
            np.full(own.shape[1], FLAT_PRIOR if key in lines else 1) for key, own in (lines | curves).items()
        ]
        return self.refine(Fit.of(sample, lines | curves, np.concatenate(priors)))

    def step(self, j: int, cut: float) -> Columns:
        """Values that are off the number line count as below the cut."""
        x = self.sample.X[:, j]
        return centred(FeatureGrid.of_mask(self.sample.features[j].on_line(x) & (x > cut)), np.eye(2)[:, 1:])

    def refine(self, fit: Fit) -> Fit:
        """A feature that lacked nothing is looked at again once the others have taken much of the noise."""
        active, noise = list(self._fineness), fit.dispersion
        while self._spare > 0 and (found := {j: c for j in active if (c := self._next(fit, j)) is not None}):
            fit, active = fit.extend(dict(found.items())), list(found)
            if fit.dispersion < _QUIETER * noise:
                active, noise = list(self._fineness), fit.dispersion
        return fit

    def best_step(self, fit: Fit, j: int, axis: Columns, profiles: Columns | None = None) -> Step | None:
        """The cut in feature j whose step, times the `profiles`, adds most to `axis` times the profiles."""
        grid, profiles = self.sample.grid(j), None if profiles is None else np.asarray(profiles)
        found = _best_step(fit, grid, axis, profiles)
        if found and grid.along is not None:
            place = grid.off + np.searchsorted(grid.points[grid.off :], found.cut)
            near = grid.points[np.clip([place - 1, place + 2], grid.off, len(grid.points) - 1)]
            finer = FeatureGrid.of(self.sample.features[j], self.sample.X[:, j], tuple(near))
            return _best_step(fit, finer, axis, profiles)
        return found

    def _repeated_values(self, j: int) -> np.ndarray:
        """The grid's commonest points without a level, of those that several independent rows have.

        A value that only one group or stretch of time has would stand for that, and absorb its pairs.
        """
        grid = self.sample.grid(j)
        counts = grid.counts * grid.alone
        for own in self.sample.dependence.clusterings if counts.max() >= _FEWEST_ROWS else []:
            cells = own.crossed(grid.codes.astype(int))
            counts = np.minimum(counts, grid.totals(1 / cells.to_rows(cells.sizes)).round())
        free = (np.arange(len(counts)) >= grid.off) & ~np.isin(grid.points, self._bases[j].levels)
        common = np.argsort(-counts * free, kind="stable")[:_MOST_VALUES]
        return common[(counts * free)[common] >= _FEWEST_ROWS]

    def _levels(self, fit: Fit, j: int, binned: "_Binned") -> Columns | None:
        """Indicators of the repeated values that the curve misses: a code, a renewal month, a rush hour."""
        points, grid, least = self._repeated[j], self.sample.grid(j), binned.least
        if not len(points):
            return None
        shared = (binned.curvature[:, None] * binned.frame)[points]
        score = binned.residual[points] - shared @ (binned.frame.T @ binned.residual)
        size = binned.curvature[points] + least
        left = np.maximum(size - (shared**2).sum(axis=1), least)
        # The second counts a value that the spline could reach, but from which the ridge holds it back.
        squares = np.maximum(score**2 / left, binned.residual[points] ** 2 / size) / fit.dispersion
        # Where single values differ at all, those that differ less clearly still add up to a false pair.
        rough = squares.sum() > chdtri(len(points), _VALUE_LEVEL)
        # A point mass may well be a code that nobody declared, such as -9, and needs less evidence.
        massed = (grid.massed & (grid.counts >= _MASS_SHARE * len(self.sample)))[points]
        apart = squares > np.where(massed, chdtri(1, _MASS_LEVEL), chdtri(1, _VALUE_LEVEL / len(points)))
        chosen = np.flatnonzero(rough | apart)[: int(self._spare)]
        if not len(chosen):
            return None
        self._repeated[j] = np.delete(points, chosen)
        self._spare -= len(chosen)
        return centred(grid, 1.0 * (np.arange(len(grid.points))[:, None] == points[chosen]))

    def _next(self, fit: Fit, j: int) -> Columns | None:
        """The columns that feature j lacks most, if any."""
        if self._spare <= 0:
            return None
        grid, own, step = self.sample.grid(j), fit.design[:, fit.block(j)], None
        binned = _Binned.of(fit, grid, at_points(grid, own))
        if (levels := self._levels(fit, j, binned)) is not None:
            return levels
        if len(self.cuts[j]) < _MOST_STEPS:
            step = self.best_step(fit, j, own)
        if self._fineness[j] < (_FINEST if len(self.sample) < LARGE else 2 * _FINEST):
            size = 2 * self._fineness[j] * main_size(self.sample)
            finer = fine_basis(self.sample.features[j], grid, size).columns(grid.points)
            statistic, df = binned.gain(finer)
            statistic /= fit.dispersion
            # What a lean spline misses of a real curve leaks into correlated features long before it shows.
            lean = size <= _LEAN and fit.wald(j)[1] <= _CURVED_LEVEL
            asked = df and statistic > chdtri(df, _SPLINE_LEVEL)
            if (lean and not step) or (asked and (not step or statistic - df > step.statistic)):
                self._fineness[j] *= 2
                self._spare -= finer.shape[1]
                return centred(grid, finer)
        if step is None:
            return None
        self.cuts[j].append(step.cut)
        self._spare -= 1
        return self.step(j, step.cut)


class _Binned(NamedTuple):
    """A fit's residuals and curvatures, totalled at the points of one feature.

    frame: (points, any) what the fit has of the feature, orthonormal. least: one average row's curvature.
    """

    residual: np.ndarray
    curvature: np.ndarray
    frame: np.ndarray
    least: float

    @classmethod
    def of(cls, fit: Fit, grid: FeatureGrid, axis: np.ndarray, profile: np.ndarray | None = None) -> Self:
        residual, curvature = fit.working.residual, fit.working.curvature
        if profile is not None:
            residual, curvature = residual * profile, curvature * profile**2
        weights = grid.totals(curvature)
        frame = _orthonormal(np.column_stack([np.ones(len(axis)), axis]), weights)
        return cls(grid.totals(residual), weights, frame, weights.sum() / len(curvature) + 1e-300)

    def gain(self, more: np.ndarray) -> tuple[float, int]:
        """Twice the loss that `more` columns would remove, with the other features held, and the df."""
        known = self.frame * np.sqrt(self.curvature.sum())
        full = _orthonormal(np.column_stack([known, more]), self.curvature).T @ self.residual
        part = self.frame.T @ self.residual
        return float(full @ full - part @ part), len(full) - len(part)


def _best_step(fit: Fit, grid: FeatureGrid, axis: Columns, profiles: np.ndarray | None) -> Step | None:
    counts, known = grid.counts[grid.off :], at_points(grid, axis)
    below = np.cumsum(counts)
    cuts = grid.off + np.flatnonzero((below >= _FEWEST_ROWS) & (counts.sum() - below >= _FEWEST_ROWS))[::-1]
    if not len(cuts):
        return None

    def above(values: np.ndarray) -> np.ndarray:
        return np.cumsum(values[::-1], axis=0)[::-1][cuts + 1]

    statistic = np.zeros(len(cuts))
    for profile in (each := [None] if profiles is None else list(profiles.T)):
        residual, curvature, frame, least = _Binned.of(fit, grid, known, profile)
        shared = above(curvature[:, None] * frame)
        score = above(residual) - shared @ (frame.T @ residual)
        # The added row's worth stops a step that is nearly spanned, or nearly empty, from winning.
        left = above(curvature) - np.einsum("ij,ij->i", shared, shared)
        statistic += score**2 / (np.maximum(left, 0) + least) / fit.dispersion
    best = statistic.argmax()
    if statistic[best] < chdtri(len(each), _STEP_LEVEL):
        return None
    return Step(float(grid.points[cuts[best]]), float(statistic[best]))


def main_keys(j: int) -> tuple[Hashable, Hashable]:
    """Of a feature's flexible block, and of its line."""
    return j, f"line {j}"


def line_columns(sample: Sample, j: int) -> Columns:
    return coded(sample.grid(j), line_table(sample, j))


def line_table(sample: Sample, j: int) -> np.ndarray:
    """At the grid's points: a number as one standard column, and an indicator for each value off the line."""
    grid, points = sample.grid(j), np.arange(len(sample.grid(j).points))
    columns = [(points == at) - grid.counts[at] / len(sample) for at in range(grid.off * (len(points) > 1))]
    if not sample.features[j].categorical and len(points) > grid.off + 1:
        columns[:0] = (np.r_[np.zeros(grid.off), own] for own in _lines(grid))
    return np.column_stack([np.empty((len(points), 0)), *columns])


def _lines(grid: FeatureGrid) -> list[np.ndarray]:
    """One column, unless outliers set the SD. A usual slope would then be too steep for any prior, so the
    other rows get their own scale, and what lies beyond a far fence gets a second column.
    """
    x, counts = grid.points[grid.off :], grid.counts[grid.off :]
    values = np.where(grid.alone, 1, grid.counts)[grid.off :]
    low, middle, high = np.quantile(x, [0.25, 0.5, 0.75], weights=values, method="inverted_cdf")
    centre = np.average(x, weights=counts)
    if (spread := np.sqrt(np.average((x - centre) ** 2, weights=counts))) <= _WIDEST_SD * (high - low):
        return [(x - centre) / spread]
    scaled = (x - middle) / (high - low)
    near = np.clip(scaled, -FENCE, FENCE)
    return [near] + [(scaled - near) / far for far in [np.abs(scaled - near).max()] if far]


def _orthonormal(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Combinations of the columns that span the same, and are orthonormal under the weights."""
    return columns @ whitener(columns.T @ (weights[:, None] * columns), share=1e-9)
