"""Does one feature's effect jump at a cut in another, or does it change gradually?

The null model lets the effect change smoothly with the other feature. The difference that this surface
draws between the two sides of a cut gives a direction which is fixed by the fitted values, and so independent
of the residuals (Fisher and McAleer's JA test). A one-sided score test asks for a step in that direction.
Its p-value counts every cut that a search could have chosen, as for a maximally selected statistic (Miller
and Siegmund, 1982).
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import ndtri

from ..inference.score_test import Scores, ScoreTest
from ..model.algebra import whitener
from ..model.design import Columns, at_points, centred, coded, crossed, joined
from ..model.fit import Fit
from ..model.outcome import OutcomeModel
from ..sample.discretised import FeatureGrid
from .proposers import plain_cut

_DEGREE = 5
_FINER_DEGREE = 14
_FINER_LEVEL = 0.05
_FEW_VALUES = 12
_MOST_EDGES = 2
_FEWEST_ROWS = 10
# With enough rows, a step finds something that any surface has missed. So a jump must also be this share of
# the difference between the two sides.
_LEAST_JUMP = 1 / 3


class Jump(NamedTuple):
    """p_value: against a smooth change, counting every cut. p_gradual: against a change in one step."""

    p_value: float
    p_gradual: float = 1.0


class SmoothPair:
    """Feature j's effect as a smooth function of feature z.

    Parameters
    ----------
    model : OutcomeModel
    reduced : Fit
        The model's fit without the pair.
    j, z : int
        Feature z is a number with at least three values in the rows.
    within : (rows, Fit), optional
        Some of the rows, and `reduced` refitted on them. By default all.
    """

    def __init__(
        self, model: OutcomeModel, reduced: Fit, j: int, z: int, within: tuple[np.ndarray, Fit] | None = None
    ) -> None:
        rows, fit = within or (slice(None), reduced)
        feature, self._x = model.sample.features[z], model.sample.X[rows, z]
        self._seen = feature.on_line(self._x)
        self._values, grid = np.unique(self._x[self._seen]), model.sample.grid(z).take(rows)
        smooth, finer = (_standard(grid, own) for own in _polynomials(self._values, grid.points[grid.off :]))
        self._smooth, self._finer = grid.to_rows(smooth), grid.to_rows(finer)
        self._profiles, prior = _profiles(model, reduced, j, z, rows)
        # A missing value or a special code has an effect of its own, and is on neither side of a cut.
        gaps = [crossed(_indicator(gap), self._profiles) for gap in feature.gaps(self._x) if gap.any()]
        self._flat = fit.extend({"profiles": joined([self._profiles, *gaps])})
        decay = np.maximum(1 / np.arange(1, smooth.shape[1] + 1), 0.25)
        surface = crossed(self._profiles, coded(grid, smooth))
        self._fit = self._flat.extend({"surface": surface}, np.kron(prior, decay))
        self._p_jumps: dict[int, float] = {}

    def jump(self, cut: float) -> Jump:
        """The evidence that the effect jumps between the values under `cut` and the rest."""
        if (side := self._side(cut)) is None:
            return Jump(1.0)
        trend = self._smooth[:, :3] * self._leading[:, None]
        (scores,) = ScoreTest(self._flat).scores(
            [np.column_stack([trend, side * np.asarray(self._profiles)])]
        )
        own = range(trend.shape[1])
        return Jump(self.p_jump(cut), scores.beside(own, range(len(own), len(scores.score))).test().p_value)

    def p_jump(self, cut: float) -> float:
        """The jump's `p_value` alone. Cuts with the same rows on each side are tested once."""
        if (place := int(np.searchsorted(self._values, cut))) not in self._p_jumps:
            self._p_jumps[place] = 1.0 if (side := self._side(cut)) is None else self._test(side)
        return self._p_jumps[place]

    def _side(self, cut: float) -> np.ndarray | None:
        above = self._x[self._seen] >= cut
        return self._on_rows(above[:, None]) if min(above.sum(), (~above).sum()) >= _FEWEST_ROWS else None

    def _test(self, side: np.ndarray) -> float:
        # A step in the other feature's own effect is no change in this one's.
        fit = self._fit.extend({"side": side})
        steps = self._flat.project(side * np.asarray(self._profiles))
        weighed, surface = self._flat.working.weigh(steps), self._flat.project(fit.part("surface")[:, None])
        profile = self._profiles @ np.linalg.lstsq(weighed.T @ steps, weighed.T @ surface, rcond=1e-6)[0]

        columns = np.column_stack([side, self._finer]) * profile
        (scores,), finer = ScoreTest(fit).scores([columns]), range(1, columns.shape[1])
        p_value = self._p_value(fit, columns[:, :1], scores.beside([0], []))
        if finer and p_value < 1 and scores.beside(finer, [0]).test().p_value <= _FINER_LEVEL:
            p_value = max(p_value, self._p_value(fit, columns, scores.beside([0], finer)))
        return p_value

    def best_cut(self, fewest: float = _FEWEST_ROWS) -> float | None:
        """Where a step in the surface's leading profile adds most, with `fewest` rows on each side."""
        at, seen, profile = self._fit.working, self._seen, self._leading
        order = np.flatnonzero(seen)[np.argsort(self._x[seen], kind="stable")]
        x, known = self._x[order], np.column_stack([np.ones(len(order)), self._smooth[order]])
        residual, curvature = (at.residual * profile)[order], (at.curvature * profile**2)[order]
        frame = known @ whitener(known.T @ (curvature[:, None] * known), share=1e-9)
        shared = np.cumsum(curvature[:, None] * frame, axis=0)
        score = np.cumsum(residual) - shared @ (frame.T @ residual)
        left = np.maximum(np.cumsum(curvature) - (shared**2).sum(axis=1), 0) + curvature.mean() + 1e-300
        ends = np.flatnonzero(x[1:] > x[:-1])
        if not len(ends := ends[np.minimum(ends + 1, len(x) - ends - 1) >= fewest]):
            return None
        return plain_cut(x, float(x[ends[np.argmax(score[ends] ** 2 / left[ends])] + 1]))

    @cached_property
    def _leading(self) -> np.ndarray:
        """(rows,) the shape of feature j's effect that changes most along the surface."""
        coef = self._fit.coef[self._fit.block("surface")].reshape(self._profiles.shape[1], -1)
        by_shape = self._profiles @ coef
        sizes, axes = np.linalg.eig((self._smooth.T @ self._smooth) @ (by_shape.T @ by_shape))
        return by_shape @ np.real(axes[:, np.abs(sizes).argmax()])

    def _p_value(self, fit: Fit, columns: np.ndarray, scores: Scores) -> float:
        """Of the step, which is the first of the `columns`, beside the rest."""
        if not (test := scores.test()).df or scores.score[0] <= 0:
            return 1.0
        left, degree = fit.project(columns), self._smooth.shape[1] + columns.shape[1] - 1
        size = np.linalg.lstsq(left.T @ fit.working.weigh(left), left.T @ fit.working.residual, rcond=1e-9)[0]
        if size[0] < _LEAST_JUMP:
            return 1.0
        # Beside polynomials, a step at rank t keeps a variance of about sqrt(t (1 - t)) / (pi (degree + 1)).
        crossings = np.pi**2 * (degree + 1) / 2 * max(float(ndtri(test.p_value / 2)) ** 2, 1)
        return min(test.p_value / 2 * min(len(self._values) - 1, crossings), 1.0)

    def _on_rows(self, columns: np.ndarray) -> np.ndarray:
        """Standardised where the feature is on its number line, and 0 elsewhere."""
        found = np.zeros((len(self._x), columns.shape[1]))
        found[self._seen] = (columns - columns.mean(axis=0)) / columns.std(axis=0)
        return found


def _polynomials(values: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At the points: the smooth columns, and finer ones. Neither can give each distinct value a level."""
    count = len(values)
    if count <= _FEW_VALUES:
        smooth = legvander(2 * (points - values[0]) / np.ptp(values) - 1, min(count // 2, _DEGREE))[:, 1:]
        return smooth, smooth[:, :0]
    ranks = np.interp(points, values, (np.arange(count) + 0.5) / count)
    powers = legvander(2 * ranks - 1, min(count // 2, _FINER_DEGREE))
    smooth = np.column_stack([points, ndtri(ranks), powers[:, 2 : _DEGREE + 1]])
    return smooth, np.column_stack([powers[:, 1], powers[:, _DEGREE + 1 :]])


def _standard(grid: FeatureGrid, on_line: np.ndarray) -> np.ndarray:
    """A table over all of the grid's points: standardised on the number line, and 0 off it."""
    counts = grid.counts[grid.off :]
    on_line = on_line - counts @ on_line / counts.sum()
    return np.pad(on_line / np.sqrt(counts @ on_line**2 / counts.sum()), ((grid.off, 0), (0, 0)))


def _indicator(rows: np.ndarray) -> Columns:
    return coded(FeatureGrid.of_mask(rows), np.eye(2)[:, 1:])


def _profiles(
    model: OutcomeModel, reduced: Fit, j: int, z: int, rows: np.ndarray | slice
) -> tuple[Columns, np.ndarray]:
    """The shapes that feature j's effect may take, its edges in the pair included, and their priors."""
    sample, probes, other = model.sample, model.probes[j], model.probes[z]
    chosen = list(range(len(probes.prior))) if sample.features[j].categorical else probes.rich
    tables, x = [(sample.grid(j), at_points(sample.grid(j), probes.block[:, chosen]))], sample.X[:, j]
    for _ in range(_MOST_EDGES * (j in model.mains.cuts)):
        axis = joined([centred(*own) for own in tables])
        if not (step := model.mains.best_step(reduced, j, axis, other.block[:, other.coarse])):
            break
        above = sample.features[j].on_line(x) & (x > step.cut)
        tables.append((FeatureGrid.of_mask(above), np.eye(2)[:, 1:] / above.std()))
    prior = np.r_[probes.prior[chosen], np.ones(len(tables) - 1)]
    return joined([centred(grid.take(rows), table) for grid, table in tables]), prior
