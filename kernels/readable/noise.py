"""How much more a fit's scores vary than its likelihood says. Effects are shrunk further by as much."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..inference.influence import MOST_LEVERAGE, sketch
from ..model.design import Columns, by_strips
from ..model.factor import half_solved
from ..model.fit import Fit
from ..sample.dependence import Clustering
from ..sample.discretised import LARGE

_LARGEST_COLUMNS = 6
# Normal noise has 3, and Student's with five degrees of freedom has 9.
_MOST_KURTOSIS = 20


@dataclass(frozen=True)
class Noise:
    """A flexible fit absorbs the noise that misleads it most, so its residuals are not taken as they are.

    `known` are the `shocks`, where a sample of the rows or an earlier round has already given them.
    """

    fit: Fit
    dispersion: float
    known: tuple[float, ...] = ()

    @cached_property
    def _uneven(self) -> bool:
        """Whether the variance is a quasi-likelihood's guess, or a few rows hold most of the noise."""
        target = self.fit.sample.target
        if not target.additive_noise:
            # Grades and durations have a dispersion too, but a full likelihood, and no leverage by row.
            return self.dispersion != 1 and target.proportional is None
        squares = (self.fit.working.residual / self.fit.sample.weights) ** 2 / self.dispersion
        return bool(np.mean(squares**2) > _MOST_KURTOSIS * squares.mean() ** 2)

    def design_effect(self, columns: Columns, scales: np.ndarray | float = 1.0) -> float:
        """How many times more the largest columns' scores vary than with independent, even rows."""
        weighting = float(np.mean(self.fit.sample.weights**2))
        if not (self._uneven or self.fit.sample.dependence.clusterings):
            return weighting
        scales = np.broadcast_to(scales, columns.shape[1])
        sizes = np.asarray(columns[:: len(columns) // LARGE + 1]).var(axis=0) * scales**2
        chosen = np.sort(np.argsort(-sizes)[:_LARGEST_COLUMNS])
        if not (largest := np.asarray(columns[:, chosen]) * scales[chosen]).any():
            return weighting
        return max(weighting, self._of_rows(largest)) * self._of_clusters(largest)

    def _of_rows(self, columns: np.ndarray) -> float:
        if not self._uneven:
            return 1.0
        sizes, curvature = (columns**2).sum(axis=1), self.fit.working.curvature
        ratio = max(self._squares @ sizes / (curvature @ sizes), self._squares.sum() / curvature.sum())
        return float(ratio / self.dispersion)

    @cached_property
    def _squares(self) -> np.ndarray:
        """(rows,) the squared residuals that the rows would have if each were left out."""
        rows, width = self.fit.design.shape
        whitened = self.fit.whitened(None if rows < LARGE else sketch(width, rows))
        leverage = self.fit.anchor.curvature * (whitened**2).sum(axis=1)
        return (self.fit.working.residual / (1 - leverage.clip(max=MOST_LEVERAGE))) ** 2

    def _of_clusters(self, columns: np.ndarray) -> float:
        """The larger of a sandwich's ratio and that of a random intercept for each cluster."""
        at, dependence = self.fit.working, self.fit.sample.dependence
        if not dependence.clusterings:
            return 1.0
        terms, weighed = at.centre(columns), at.curvature[:, None] * columns
        sandwich = max(np.trace(own) for own in dependence.sandwiches(terms)) / (np.sum(terms**2) + 1e-300)
        added = sum(
            shock * max(np.sum(own.totals(weighed) ** 2) - np.sum(weighed**2), 0)
            for own, shock in zip(dependence.clusterings, self.shocks, strict=True)
        )
        return float(max(sandwich, 1 + added / (np.sum(weighed * columns) + 1e-300)))

    @cached_property
    def shocks(self) -> tuple[float, ...]:
        return self.known or tuple(map(self._shock, self.fit.sample.dependence.clusterings))

    def _shock(self, clusters: Clustering) -> float:
        """The variance of the clusters' intercepts over that of the rows' noise, by moments.

        With M the information on those intercepts that the fit leaves, the residuals' totals have the
        variance M * noise + M @ M * shock.
        """
        fit, residual = self.fit, self.fit.working.residual
        mass = clusters.totals(fit.anchor.curvature)
        shared = by_strips(fit.design, lambda own: clusters.totals(fit.anchor.weigh(own)))
        taken = half_solved(fit.factor, shared.T)
        absorbed, noise = (taken**2).sum(axis=0), residual @ residual / mass.sum() + 1e-300
        left = mass @ mass - 2 * mass @ absorbed + np.sum((taken @ taken.T) ** 2)
        excess = np.sum(clusters.totals(residual) ** 2) / noise - (mass - absorbed).sum()
        return float(max(excess, 0) / max(left, 1e-9 * mass @ mass))
