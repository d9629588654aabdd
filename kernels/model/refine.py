"""Main effects that are as rich as the outcome asks for: finer splines, steps, and levels for single values.

Whatever a main effect misses leaks into the pairs of correlated features, so the tests start from here.
"""

from collections.abc import Hashable
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from ..sample import Sample
from .algebra import whitener
from .basis import basis_for, main_basis, main_size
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
_FEWEST_ROWS = 5
_SPARE_COLUMNS = 800
FLAT_PRIOR = 10.0
# An SD of more than this many interquartile ranges is the work of a few outliers.
_WIDEST_SD = 10
_FENCE = 1000


class Step(NamedTuple):
    cut: float
    statistic: float


class MainEffects:
    """Builds the additive fit, whose blocks are keyed by feature index, and refines later fits."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._bases = [main_basis(sample, j) for j in range(len(sample.features))]
        self._fineness = {j: 1 for j, basis in enumerate(self._bases) if basis.knots}
        self._orders = {j: np.argsort(self.line(j), kind="stable") for j in self._fineness}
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
        lines: dict[Hashable, np.ndarray] = {main_keys(j)[1]: line_columns(sample, j) for j in every}
        curves: dict[Hashable, np.ndarray] = {j: main_columns(sample, j) for j in every}
        priors = [
            np.full(own.shape[1], FLAT_PRIOR if key in lines else 1) for key, own in (lines | curves).items()
        ]
        return self.refine(Fit.of(sample, lines | curves, np.concatenate(priors)))

    def line(self, j: int) -> np.ndarray:
        """The feature's values, with those that are off the number line below all others."""
        x = self.sample.X[:, j]
        return np.where(self.sample.features[j].on_line(x), x, -np.inf)

    def step(self, j: int, cut: float) -> np.ndarray:
        above = self.line(j) > cut
        return (above - above.mean())[:, None]

    def refine(self, fit: Fit) -> Fit:
        active = list(self._fineness)
        while self._spare > 0 and (found := {j: c for j in active if (c := self._next(fit, j)) is not None}):
            fit, active = fit.extend(dict(found.items())), list(found)
        return fit

    def best_step(self, fit: Fit, j: int, axis: np.ndarray, profiles: np.ndarray) -> Step | None:
        """The cut in feature j whose step, times the `profiles`, adds most to `axis` times the profiles."""
        order = self._orders[j][::-1]
        x = self.line(j)[order]
        ends = np.flatnonzero((x[:-1] > x[1:]) & np.isfinite(x[1:]))
        ends = ends[(ends >= _FEWEST_ROWS - 1) & (ends < np.isfinite(x).sum() - _FEWEST_ROWS)]
        if not len(ends):
            return None
        known = np.column_stack([np.ones(len(x)), axis])[order]
        statistic = np.zeros(len(ends))
        for profile in profiles.T:
            residual, curvature = (
                (fit.working.residual * profile)[order],
                (fit.working.curvature * profile**2)[order],
            )
            frame = known @ _whitener(known, curvature)
            shared = np.cumsum(curvature[:, None] * frame, axis=0)[ends]
            score = np.cumsum(residual)[ends] - shared @ (frame.T @ residual)
            # The added row's worth stops a step that is nearly spanned, or nearly empty, from winning.
            left = np.cumsum(curvature)[ends] - np.einsum("ij,ij->i", shared, shared)
            statistic += score**2 / (np.maximum(left, 0) + curvature.mean() + 1e-300) / fit.dispersion
        best = statistic.argmax()
        if statistic[best] < chdtri(profiles.shape[1], _STEP_LEVEL):
            return None
        return Step(float(x[ends[best] + 1]), float(statistic[best]))

    def _repeated_values(self, j: int) -> np.ndarray:
        """The commonest values without a level, of those that several independent rows have.

        A value that only one group or stretch of time has would stand for that, and absorb its pairs.
        """
        values, index, counts = np.unique(self.line(j), return_inverse=True, return_counts=True)
        for own in self.sample.dependence.clusterings if counts.max() >= _FEWEST_ROWS else []:
            cells = own.crossed(index)
            counts = np.minimum(counts, np.bincount(index, 1 / cells.to_rows(cells.sizes)).round())
        free = np.isfinite(values) & ~np.isin(values, self._bases[j].levels)
        common = np.argsort(-counts * free, kind="stable")[:_MOST_VALUES]
        return values[common[(counts * free)[common] >= _FEWEST_ROWS]]

    def _levels(self, fit: Fit, j: int) -> np.ndarray | None:
        """Indicators of the repeated values that the curve misses: a code, a renewal month, a rush hour."""
        values, x = self._repeated[j], self.sample.X[:, j]
        if not len(values):
            return None
        order = np.argsort(values)
        place = order[np.minimum(np.searchsorted(values[order], x), len(values) - 1)]
        rows = np.flatnonzero(values[place] == x)
        total = sparse.csr_array((np.ones(len(rows)), (place[rows], rows)), (len(values), len(x)))
        at, known = fit.working, np.column_stack([np.ones(len(x)), fit.columns(j)])
        frame = known @ _whitener(known, at.curvature)
        shared = total @ (at.curvature[:, None] * frame)
        score = total @ at.residual - shared @ (frame.T @ at.residual)
        size = total @ at.curvature + at.curvature.mean() + 1e-300
        left = np.maximum(size - (shared**2).sum(axis=1), at.curvature.mean() + 1e-300)
        # The second counts a value that the spline could reach, but from which the ridge holds it back.
        squares = np.maximum(score**2 / left, (total @ at.residual) ** 2 / size) / fit.dispersion
        # Where single values differ at all, those that differ less clearly still add up to a false pair.
        rough = squares.sum() > chdtri(len(values), _VALUE_LEVEL)
        # A point mass may well be a code that nobody declared, such as -9, and needs less evidence.
        counts = np.diff(total.indptr)
        usual = np.median(np.unique(x, return_counts=True)[1])
        massed = (counts >= _MASS_SHARE * len(x)) & (counts > 5 * usual)
        apart = squares > np.where(massed, chdtri(1, _MASS_LEVEL), chdtri(1, _VALUE_LEVEL / len(values)))
        chosen = np.flatnonzero(rough | apart)[: int(self._spare)]
        if not len(chosen):
            return None
        self._repeated[j] = np.delete(values, chosen)
        self._spare -= len(chosen)
        levels = x[:, None] == values[chosen]
        return levels - levels.mean(axis=0)

    def _next(self, fit: Fit, j: int) -> np.ndarray | None:
        """The columns that feature j lacks most, if any."""
        if self._spare <= 0:
            return None
        if (levels := self._levels(fit, j)) is not None:
            return levels
        own, step = fit.columns(j), None
        if len(self.cuts[j]) < _MOST_STEPS:
            step = self.best_step(fit, j, own, np.ones((len(own), 1)))
        if self._fineness[j] < _FINEST:
            size = 2 * self._fineness[j] * main_size(self.sample)
            x = self.sample.X[:, j]
            finer = basis_for(self.sample.features[j], x, size).columns(x)
            statistic, df = _gain(fit, own, finer)
            # What a lean spline misses of a real curve leaks into correlated features long before it shows.
            lean = size <= _LEAN and fit.wald(j)[1] <= _CURVED_LEVEL
            asked = df and statistic > chdtri(df, _SPLINE_LEVEL)
            if (lean and not step) or (asked and (not step or statistic - df > step.statistic)):
                self._fineness[j] *= 2
                self._spare -= finer.shape[1]
                return finer - finer.mean(axis=0)
        if step is None:
            return None
        self.cuts[j].append(step.cut)
        self._spare -= 1
        return self.step(j, step.cut)


def main_keys(j: int) -> tuple[Hashable, Hashable]:
    """Of a feature's flexible block, and of its line."""
    return j, f"line {j}"


def line_columns(sample: Sample, j: int) -> np.ndarray:
    """A number as one standard column, with an indicator for missing values and for each special code."""
    feature, x = sample.features[j], sample.X[:, j]
    seen = feature.on_line(x)
    columns = [gap - gap.mean() for gap in feature.gaps(x) if 0 < gap.sum() < len(x)]
    if not feature.categorical and seen.any() and np.ptp(x[seen]) > 0:
        columns[:0] = _lines(x, seen)
    return np.column_stack([np.empty((len(x), 0)), *columns])


def _lines(x: np.ndarray, seen: np.ndarray) -> list[np.ndarray]:
    """One column, unless outliers set the SD. A usual slope would then be too steep for any prior, so the
    other rows get their own scale, and what lies beyond a far fence gets a second column.
    """
    low, middle, high = np.quantile(np.unique(x[seen]), [0.25, 0.5, 0.75])
    if x[seen].std() <= _WIDEST_SD * (high - low):
        return [np.where(seen, x - x[seen].mean(), 0) / x[seen].std()]
    scaled = np.where(seen, x - middle, 0) / (high - low)
    near = np.clip(scaled, -_FENCE, _FENCE)
    return [near] + [(scaled - near) / far for far in [np.abs(scaled - near).max()] if far]


def _whitener(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(k, rank): the combinations of the columns that are orthonormal under the weights."""
    return whitener(columns.T @ (weights[:, None] * columns), share=1e-9)


def _gain(fit: Fit, own: np.ndarray, more: np.ndarray) -> tuple[float, int]:
    """The chi-square and df of adding `more` to `own`, with the other features held as they are."""
    both = np.column_stack([np.ones(len(own)), own, more])
    explained = []
    for columns in (both, both[:, : own.shape[1] + 1]):
        explained.append(_whitener(columns, fit.working.curvature).T @ (columns.T @ fit.working.residual))
    full, part = explained
    return float(full @ full - part @ part) / fit.dispersion, len(full) - len(part)
