"""Outcomes as they would be if a given eta were the whole truth."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from ..sample import Sample
from ..targets import Target


@dataclass(frozen=True)
class Null:
    """Rows of one cluster share part of their noise, through a Gaussian copula with `correlation`."""

    eta: np.ndarray
    fitted: np.ndarray
    correlation: float = 0.0

    @classmethod
    def of(cls, sample: Sample, eta: np.ndarray, fitted: np.ndarray) -> Self:
        """`fitted` is the full learner's cross-fitted eta, whose residuals hold noise and no interaction.

        The correlation is the one at which simulated residuals cluster as much as those do.
        """
        if not sample.dependence.clusterings:
            return cls(eta, fitted)
        wanted, low, high = _clustering(sample, sample.target, fitted), 0.0, 1.0
        for _ in range(7):
            trial = cls(eta, fitted, (low + high) / 2)
            reached = np.mean([_clustering(sample, trial.draw(sample, seed), eta) for seed in range(5)])
            low, high = (trial.correlation, high) if reached < wanted else (low, trial.correlation)
        return cls(eta, fitted, low)

    def draw(self, sample: Sample, seed: int) -> Target:
        rng, clusters = np.random.default_rng(seed), sample.dependence.units[0]
        own, shared = rng.standard_normal(len(sample)), clusters.to_rows(rng.standard_normal(len(clusters)))
        uniforms = ndtr(np.sqrt(1 - self.correlation) * own + np.sqrt(self.correlation) * shared)
        return sample.target.simulate(self.eta, uniforms, fitted=self.fitted, weights=sample.weights)


def _clustering(sample: Sample, target: Target, eta: np.ndarray) -> float:
    """How much more the clusters' total residuals vary than they would with independent rows."""
    residual = target.working(eta, sample.weights).residual
    residual = residual - residual.mean()
    return float(
        np.square(sample.dependence.units[0].totals(residual)).sum() / (residual @ residual + 1e-300)
    )
