"""Main effects that are as rich as the outcome asks for: finer splines, and steps at cuts from the data.

Whatever a main effect misses leaks into the pairs of correlated features, so the tests start from here.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from .algebra import whitener
from .basis import basis_for, main_size, main_term
from .glm import Fit
from .sample import Sample

# A needless column costs little, so these levels only have to stop the search from running on.
_STEP_LEVEL = 1e-4
_SPLINE_LEVEL = 1e-3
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

    def _next(self, fit: Fit, j: int) -> np.ndarray | None:
        """The columns that feature j lacks most, if any."""
        if self._spare <= 0:
            return None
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
