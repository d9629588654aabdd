"""A number, modelled in its own units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .base import Target, View, Working
from .link import Algebra, Forecast, Link


@dataclass(frozen=True)
class Value(Link):
    kind: str = "continuous"

    def forecast(self, sums: np.ndarray) -> Forecast:
        return Forecast(sums[:, 0], sums[:, 0])

    def outputs(self, forecast: Forecast) -> dict[str, np.ndarray]:
        return {"prediction": forecast.expected}

    def formulas(self, sums: Sequence[Any], inputs: Mapping[str, Any], algebra: Algebra) -> dict[str, Any]:
        return {"prediction": sums[0]}

    def metrics(self, target: Target, forecast: Forecast, weights: np.ndarray) -> dict[str, float]:
        miss = np.abs(target.y - forecast.expected)
        return {
            "rmse": float(np.sqrt(np.average(miss**2, weights=weights))),
            "mae": float(np.average(miss, weights=weights)),
        }

    def meaning(self, target: str) -> tuple[str, str]:
        return target, ""


@dataclass
class Continuous(Target):
    y: np.ndarray

    kind = "continuous"
    scale = "the target's own units"
    metric = "r2"
    ratio = None
    objective = "squared"
    additive_noise = True

    def link(self, eta: np.ndarray, weights: np.ndarray, horizon: float | None) -> Link:
        return Value()

    def views(self) -> dict[str, View]:
        return {"the target": View(np.arange(len(self)), self.y, False)}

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
