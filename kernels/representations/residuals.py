"""What a model has missed, with what is known of how much that varies by chance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..algebra import summing
from ..glm import Fit


@dataclass(frozen=True)
class Residuals:
    """values: (rows,) score residuals, y - p for a binary target. variance: of each, by the model.

    clusterings: codes for each way in which rows depend on each other.
    """

    values: np.ndarray
    variance: np.ndarray
    weights: np.ndarray
    clusterings: list[np.ndarray]

    @classmethod
    def of(cls, fit: Fit) -> Self:
        at, weights = fit.working, fit.sample.weights
        variance = fit.dispersion * at.curvature / weights
        return cls(at.residual / weights, variance, weights, fit.sample.clusterings())

    @classmethod
    def plain(cls, values: np.ndarray) -> Self:
        """Independent rows of equal weight, whose model says nothing of their variance."""
        return cls(values - values.mean(), np.zeros(len(values)), np.ones(len(values)), [])

    def clusters(self) -> np.ndarray:
        return self.clusterings[0] if self.clusterings else np.arange(len(self.values))

    def take(self, rows: np.ndarray) -> Self:
        codes = [np.unique(codes[rows], return_inverse=True)[1] for codes in self.clusterings]
        return type(self)(self.values[rows], self.variance[rows], self.weights[rows], codes)

    def flipped(self, rng: np.random.Generator) -> Self:
        """A placebo: each cluster's sign is drawn anew. Shuffling would also even out their spread."""
        clusters = self.clusters()
        return replace(
            self, values=self.values * (2 * rng.integers(2, size=clusters.max() + 1) - 1)[clusters]
        )

    def sandwiches(self, terms: np.ndarray) -> list[np.ndarray]:
        """(k, k) variances of the sum of (rows, k) terms, one for each clustering."""
        totals = [summing(codes) @ terms for codes in self.clusterings]
        return [total.T @ total for total in totals or [terms]]

    def model_variance(self, columns: np.ndarray) -> np.ndarray:
        """(k, k) of the weighted sums of the residuals times (rows, k) columns."""
        scaled = columns * (self.weights * np.sqrt(self.variance))[:, None]
        return scaled.T @ scaled


def offset_by(fit: Fit, eta: np.ndarray) -> Fit:
    """The fit's columns, fitted again on top of another model's eta, so that they take what it missed."""
    return replace(fit, eta=eta, coef=np.zeros(len(fit.coef))).extend({})
