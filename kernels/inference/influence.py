"""Influence functions of a fit, corrected for leverage, and the standard errors that follow from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, ndtri, stdtrit

from ..model.design import by_strips, strip_width
from ..model.factor import half_solved
from ..model.fit import Fit
from ..model.information import information
from ..sample.discretised import LARGE, FeatureGrid
from ..sample.features import Feature
from ..targets import Working

_EXACT_LEVERAGE = 256
_SKETCH = 64
# With this many rows to a column, leverage is slight and a lean sketch will do.
_ROWS_A_COLUMN, _LEAN_SKETCH = 20, 8
MOST_LEVERAGE = 0.9
_EVEN_NOISE_LEVEL = 0.05


def sketch(width: int, rows: int) -> np.ndarray:
    """(width, axes) random directions that keep squared lengths on average (Hutchinson, 1989)."""
    axes = _LEAN_SKETCH if rows > max(_ROWS_A_COLUMN * width, LARGE) else min(strip_width(rows), _SKETCH)
    return np.random.default_rng(0).choice([-1.0, 1.0], (width, axes)) / np.sqrt(axes)


@dataclass(frozen=True)
class Uncertainty:
    """Of k estimates. The larger of the `variances`, each (k, k), counts.

    loadings: (clusters, k) how a shock to each cluster moves them, for each clustering.
    masses:   (clusters,) each cluster's share of the information.
    """

    variances: list[np.ndarray]
    loadings: list[np.ndarray]
    masses: list[np.ndarray]

    def errors(self, contrasts: np.ndarray) -> np.ndarray:
        """For (any, k) combinations: errors of which 1.96 either side make a 95% interval.

        They are widened by Student's t, on Bell and McCaffrey's degrees of freedom.
        """
        variances = [((contrasts @ own) * contrasts).sum(axis=1).clip(0) for own in self.variances]
        freedom = np.full(len(contrasts), np.inf)
        for loadings, mass in zip(self.loadings, self.masses, strict=True):
            shares = (contrasts @ loadings.T) ** 2 + np.outer(variances[0], mass) + 1e-150
            freedom = np.minimum(freedom, shares.sum(axis=1) ** 2 / (shares**2).sum(axis=1))
        return np.sqrt(np.max(variances, axis=0)) * stdtrit(np.maximum(freedom, 1), 0.975) / ndtri(0.975)


@dataclass
class Influence:
    """One fit, with the corrections for residuals that it has shrunk by fitting them (HC2 and CR2).

    With `many`, errors will be asked of most of its coefficients.
    """

    fit: Fit
    many: bool = False

    @cached_property
    def _whitened(self) -> np.ndarray:
        """(rows, any): leverage is the curvature times a row's squared length. Wide designs are sketched."""
        rows, width = self.fit.design.shape
        exact = width <= (_EXACT_LEVERAGE if rows < LARGE else _LEAN_SKETCH)
        return self._centred(self.fit.whitened(None if exact else sketch(width, rows)))

    def _centred(self, columns: np.ndarray) -> np.ndarray:
        """Where cut points or a baseline hazard take the intercept's place, a column's level is arbitrary."""
        curvature = self.fit.working.curvature
        columns -= curvature @ columns / curvature.sum()
        return columns

    @cached_property
    def _leverage(self) -> np.ndarray:
        lengths = np.einsum("ij,ij->i", self._whitened, self._whitened)
        curvature = self.fit.anchor.curvature
        return np.minimum(curvature * (lengths + 1 / curvature.sum()), MOST_LEVERAGE)

    @cached_property
    def dispersion(self) -> float:
        """A likelihood that has none of its own is still held to its residuals, as hazards may not fit."""
        sample, at = self.fit.sample, self.fit.working
        own = sample.target.dispersion(self.fit.eta, sample.weights, float(self._leverage.mean()))
        pearson = at.residual @ (at.residual / sample.weights) / (at.curvature.sum() + 1e-300)
        return own * max(float(pearson), 1) if self.fit.dispersion == 1 else own

    @cached_property
    def _lost(self) -> np.ndarray:
        """(rows,) what the fit took from each cluster's total residual, shared out among its rows."""
        clusters, curvature = self.fit.sample.dependence.units[0], self.fit.anchor.curvature
        mass = clusters.totals(curvature) + 1e-300
        leverage = (clusters.totals(curvature[:, None] * self._whitened) ** 2).sum(
            axis=1
        ) / mass + mass / mass.sum()
        by_rows = clusters.totals(curvature * self._leverage) / mass
        growth = np.sqrt((1 - by_rows) / (1 - np.clip(leverage, by_rows, MOST_LEVERAGE))) - 1
        return curvature * clusters.to_rows(growth * clusters.totals(self.fit.working.residual) / mass)

    def project(self, columns: np.ndarray) -> np.ndarray:
        return self._centred(self.fit.project(columns))

    def model_variance(self, left: np.ndarray) -> np.ndarray:
        """(k, k) of the score of projected columns, if the model is right about the noise."""
        at, weights = self.fit.working, self.fit.sample.weights
        if at.diagonal:
            return self.dispersion * information(left, Working(at.residual, at.curvature * weights))
        return self.dispersion * information(left * np.sqrt(weights)[:, None], at)

    @cached_property
    def model_is_trusted(self) -> bool:
        """Whether rows are independent and alike, and their noise is as the model says.

        That follows from the mean where there is no dispersion. Else Glejser's test must find it even.
        """
        fit, sample = self.fit, self.fit.sample
        if sample.dependence.clusterings or np.ptp(sample.weights) > 0:
            return False
        if fit.dispersion == 1:
            return True
        sizes = np.abs(fit.working.residual) / np.sqrt(fit.working.curvature + 1e-300)
        sizes = (sizes - sizes.mean()) / (sizes.std() + 1e-300)
        grids = [*map(sample.grid, range(len(sample.features))), FeatureGrid.of(Feature(""), fit.eta)]
        squares = np.concatenate([_trend_and_bend(grid, sizes) for grid in grids])
        if chdtrc(1, squares.max()) * len(squares) <= _EVEN_NOISE_LEVEL:
            return False
        anywhere = 2 * fit.explained((sizes * np.sqrt(fit.working.curvature))[:, None])[0]
        return bool(chdtrc(fit.freedom.sum(), anywhere) > _EVEN_NOISE_LEVEL)

    def terms(self, left: np.ndarray) -> np.ndarray:
        """(rows, k): each row's term in the score of columns that the fit has been projected out of."""
        at, clustered = self.fit.working, self.fit.sample.dependence.clusterings
        if at.diagonal:
            return ((at.residual + (self._lost if clustered else 0)) * self._growth)[:, None] * left
        terms = at.centre(left)
        if clustered:
            terms += self._lost[:, None] * left
        return np.multiply(terms, self._growth[:, None], out=terms)

    @cached_property
    def _growth(self) -> np.ndarray:
        return 1 / np.sqrt(1 - self._leverage)

    @cached_property
    def _absorbed(self) -> np.ndarray:
        """(blocks, blocks): the information on the time blocks' levels that the fit has taken."""
        blocks, curvature = self.fit.sample.dependence.blocks, self.fit.working.curvature
        assert blocks is not None
        shared = by_strips(
            self.fit.design, lambda own: blocks.totals(curvature[:, None] * self._centred(own.copy()))
        )
        taken = half_solved(self.fit.factor, shared.T).T
        mass = blocks.totals(curvature)
        return taken @ taken.T + np.outer(mass, mass) / mass.sum()

    def uncertainty(self, chosen: np.ndarray) -> Uncertainty:
        """Of the coefficients in a mask."""
        return self.along(
            1.0 * (np.flatnonzero(chosen)[:, None] == np.arange(len(chosen))), centred=not chosen[0]
        )

    def along(self, contrasts: np.ndarray, *, centred: bool = True) -> Uncertainty:
        """Of (any, k) combinations of the coefficients, with what shrinkage may have taken from them.

        `centred` leaves out the error of the outcome's level.
        """
        fit, moved = self.fit, contrasts @ self.fit.covariance
        model, shrinkage = moved @ contrasts.T, moved * fit.penalty @ moved.T / fit.dispersion
        moved = moved.T / fit.dispersion
        if centred:
            moved[0] -= self._means @ moved
        if self.many and fit.working.diagonal and not fit.sample.dependence.clusterings:
            sandwich = moved.T @ self._meat @ moved + shrinkage
            return Uncertainty([model * self.dispersion / fit.dispersion, sandwich], [], [])
        return self._of_scores(fit.combine(moved), model, shrinkage)

    @cached_property
    def _means(self) -> np.ndarray:
        """(k,) of the design's columns, as `_centred` takes them."""
        curvature = self.fit.working.curvature
        return self.fit.design.T @ curvature / curvature.sum()

    @cached_property
    def _meat(self) -> np.ndarray:
        """(k, k) the sandwich of the whole design's score, for rows that nothing ties together."""
        terms = self.terms(np.ones((len(self.fit.sample), 1)))[:, 0]
        return information(self.fit.design, Working(terms, terms**2))

    def _of_scores(self, left: np.ndarray, model: np.ndarray, added: np.ndarray) -> Uncertainty:
        """Of estimates whose error is the score of `left`, with the variance `model` for independent rows."""
        at, dependence, terms = self.fit.working, self.fit.sample.dependence, self.terms(left)
        loadings = at.curvature[:, None] * (left if dependence.clusterings else 0)
        sandwiches = dependence.sandwiches(terms, None if dependence.blocks is None else loadings * left)
        if dependence.blocks is not None:
            shocks = dependence.shock_variance(at.residual, at.curvature, self._absorbed, loadings)
            sandwiches.append((terms.T @ terms if dependence.groups is None else sandwiches[0]) + shocks)
        scale, share = np.sqrt(self.dispersion / at.curvature.mean()), at.curvature / at.curvature.sum()
        return Uncertainty(
            [model * self.dispersion / self.fit.dispersion, *(own + added for own in sandwiches)],
            [scale * own.totals(loadings) for own in dependence.clusterings],
            [own.totals(share) for own in dependence.clusterings],
        )


def _trend_and_bend(grid: FeatureGrid, values: np.ndarray) -> np.ndarray:
    """The chi-squares of (rows,) standardised values on a feature's ranks, and on their squares."""
    probes = np.column_stack([grid.ranks, grid.ranks**2 - np.average(grid.ranks**2, weights=grid.counts)])
    return (grid.totals(values) @ probes) ** 2 / (grid.counts @ probes**2 + 1e-12)
