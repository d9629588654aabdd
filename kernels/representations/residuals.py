"""What a model has missed, with what is known of how much that varies by chance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..model.fit import Fit
from ..sample.dependence import Clustering, Dependence

_BUNDLES = 2000


@dataclass(frozen=True)
class Residuals:
    """values: (rows,) score residuals, y - p for a binary target. variance: of each, by the model."""

    values: np.ndarray
    variance: np.ndarray
    weights: np.ndarray
    dependence: Dependence

    @classmethod
    def of(cls, fit: Fit) -> Self:
        at, weights = fit.working, fit.sample.weights
        variance = fit.dispersion * at.curvature / weights
        return cls(at.residual / weights, variance, weights, fit.sample.dependence)

    @classmethod
    def plain(cls, values: np.ndarray) -> Self:
        """Independent rows of equal weight, whose model says nothing of their variance."""
        return cls(
            values - values.mean(), np.zeros(len(values)), np.ones(len(values)), Dependence(len(values))
        )

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(
            self.values[rows], self.variance[rows], self.weights[rows], self.dependence.take(rows)
        )

    def flipped(self, rng: np.random.Generator) -> Self:
        """A placebo: each cluster's sign is drawn anew. Shuffling would also even out their spread."""
        units = self.dependence.units[0]
        return replace(self, values=self.values * units.to_rows(units.signs(rng, 1)[:, 0]))

    def bundled(self, columns: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, Self]:
        """Columns and residuals of some thousands of rows, each for a random bundle of one cluster's rows.

        A bundle keeps its rows' total score, and their total information and variance over the columns.
        """
        if len(columns) <= 2 * _BUNDLES:
            return columns, self
        each = _BUNDLES // max(map(len, self.dependence.clusterings), default=1)
        bundles = Clustering.of(rng.integers(max(each, 1), size=len(columns)))
        for own in self.dependence.clusterings:
            bundles = bundles.crossed(own.to_rows(np.arange(len(own))))
        squares = self.weights * np.einsum("ij,ij->i", columns, columns)
        scores = bundles.totals(columns * (self.weights * self.values)[:, None])
        sizes, lengths = bundles.totals(squares) + 1e-300, np.linalg.norm(scores, axis=1)
        # A bundle with no score has no direction, and any will do. Random signs keep the means near zero.
        scores[lengths == 0, 0], signs = 1, bundles.signs(rng, 1)[:, 0]
        bundled = scores * (signs * np.sqrt(sizes) / np.where(lengths > 0, lengths, 1))[:, None]
        variance = bundles.totals(squares * self.weights * self.variance) / sizes
        member = np.empty(len(bundles), int)
        member[bundles.to_rows(np.arange(len(bundles)))] = np.arange(len(columns))
        values = signs * lengths / np.sqrt(sizes)
        return bundled, type(self)(values, variance, np.ones(len(bundles)), self.dependence.take(member))

    def model_variance(self, columns: np.ndarray) -> np.ndarray:
        """(k, k) of the weighted sums of the residuals times (rows, k) columns."""
        scaled = columns * (self.weights * np.sqrt(self.variance))[:, None]
        return scaled.T @ scaled


def offset_by(fit: Fit, eta: np.ndarray) -> Fit:
    """The fit's columns, fitted again on top of another model's eta, so that they take what it missed."""
    return replace(fit, eta=eta, coef=np.zeros(len(fit.coef))).extend({})
