"""A number, modelled in its own units."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .base import Target, Working


@dataclass
class Continuous(Target):
    y: np.ndarray

    kind = "continuous"
    scale = "the target's own units"
    metric = "r2"
    objective = "squared"

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows])

    def strata(self) -> np.ndarray:
        return np.zeros(len(self), dtype=int)

    def effective_size(self) -> float:
        return float(len(self))

    def start(self, weights: np.ndarray) -> float:
        return float(np.average(self.y, weights=weights))

    def unit(self, weights: np.ndarray) -> float:
        return float(np.sqrt(np.average((self.y - self.start(weights)) ** 2, weights=weights))) or 1.0

    def loss(self, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (self.y - eta) ** 2 / 2

    def working(self, eta: np.ndarray, weights: np.ndarray) -> Working:
        return Working(weights * (self.y - eta), weights)

    def dispersion(self, eta: np.ndarray, weights: np.ndarray, spent: float = 0.0) -> float:
        variance = float(np.average((self.y - eta) ** 2, weights=weights)) / (1 - spent)
        # The floor keeps rounding error from counting as signal when the fit is exact.
        return max(variance, 1e-8 * self.unit(weights) ** 2)

    def simulate(
        self, eta: np.ndarray, uniforms: np.ndarray, *, fitted: np.ndarray, weights: np.ndarray
    ) -> Self:
        """Each row keeps the size of its own residual, so uneven noise stays uneven."""
        return replace(self, y=eta + np.copysign(self.y - fitted, uniforms - 0.5))

    def score(self, eta: np.ndarray, weights: np.ndarray) -> float:
        return float(1 - np.average((self.y - eta) ** 2, weights=weights) / self.unit(weights) ** 2)
