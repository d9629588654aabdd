"""Main effects that are as rich as the outcome asks for: finer splines, steps, and levels for single values.

Whatever a main effect misses leaks into the pairs of correlated features, so the tests start from here.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from .algebra import summing, whitener
from .basis import basis_for, main_size, main_term
from .glm import Fit
from .sample import Sample

# A needless column costs little, so these levels only have to stop the search from running on.
_STEP_LEVEL = 1e-4
_SPLINE_LEVEL = 1e-3
_VALUE_LEVEL = 1e-2
_MASS_LEVEL = 0.05
_MASS_SHARE = 0.01
_MOST_VALUES = 200
_MOST_STEPS = 10
_FINEST = 4
_FEWEST_ROWS = 5
_SPARE_COLUMNS = 800


class Step(NamedTuple):
    cut: float
    statistic: float


class MainEffects:
    """Builds the additive fit, whose blocks are keyed by feature index, and refines later fits."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._terms = [main_term(sample, j) for j in range(len(sample.features))]
        self._fineness = {j: 1 for j, term in enumerate(self._terms) if term.bases[0].knots}
        self._orders = {j: np.argsort(self.line(j), kind="stable") for j in self._fineness}
        self._spare = min(_SPARE_COLUMNS, sample.target.effective_size() / 10)
        self._repeated = {j: self._repeated_values(j) for j in self._fineness}
        self.cuts: dict[int, list[float]] = {j: [] for j in self._fineness}

    def fit(self) -> Fit:
        blocks: dict[Hashable, np.ndarray] = {j: t.columns(self.sample.X) for j, t in enumerate(self._terms)}
        return self.refine(Fit.of(self.sample, blocks))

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
        for codes in self.sample.clusterings() if counts.max() >= _FEWEST_ROWS else []:
            counts = np.minimum(counts, np.bincount(np.unique(codes * len(values) + index) % len(values)))
        free = np.isfinite(values) & ~np.isin(values, self._terms[j].bases[0].levels)
        common = np.argsort(-counts * free, kind="stable")[:_MOST_VALUES]
        return values[common[(counts * free)[common] >= _FEWEST_ROWS]]

    def _levels(self, fit: Fit, j: int) -> np.ndarray | None:
        """Indicators of the repeated values that the curve misses: a code, a renewal month, a rush hour."""
        values, x = self._repeated[j], self.sample.X[:, j]
        if not len(values):
            return None
        order = np.argsort(values)
        place = order[np.minimum(np.searchsorted(values[order], x), len(values) - 1)]
        total = summing(np.where(values[place] == x, place, len(values)))[: len(values)]
        at, known = fit.working, np.column_stack([np.ones(len(x)), fit.design[:, fit.block(j)]])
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
        own, step = fit.design[:, fit.block(j)], None
        if len(self.cuts[j]) < _MOST_STEPS:
            step = self.best_step(fit, j, own, np.ones((len(own), 1)))
        if self._fineness[j] < _FINEST:
            size = 2 * self._fineness[j] * main_size(self.sample)
            x = self.sample.X[:, j]
            finer = basis_for(self.sample.features[j], x, size).columns(x)
            statistic, df = _gain(fit, own, finer)
            if df and statistic > chdtri(df, _SPLINE_LEVEL) and (not step or statistic - df > step.statistic):
                self._fineness[j] *= 2
                self._spare -= finer.shape[1]
                return finer - finer.mean(axis=0)
        if step is None:
            return None
        self.cuts[j].append(step.cut)
        self._spare -= 1
        return self.step(j, step.cut)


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
