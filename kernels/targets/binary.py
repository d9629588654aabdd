"""An event that happened or did not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from .base import Target, View, Working
from .link import Algebra, Forecast, Link, Scorer, Units


@dataclass(frozen=True)
class Scaling:
    """A scorecard gives `points` at `odds` to 1 against the event, and `points_to_double` those odds."""

    points: float = 600.0
    odds: float = 50.0
    points_to_double: float = 20.0

    @property
    def units(self) -> Units:
        factor = -self.points_to_double / float(np.log(2))
        return Units(self.points + factor * float(np.log(self.odds)), factor, whole=True)


@dataclass(frozen=True)
class Chance(Link):
    """The chance of the second of the `labels`. With a `scaling`, the log-odds stand for whole points."""

    labels: tuple[str, str]
    scaling: Scaling | None = None
    kind: str = "binary"

    gives_chance = multiplies = True

    def forecast(self, sums: np.ndarray) -> Forecast:
        return Forecast(sums[:, 0], expit(sums[:, 0]))

    def outputs(self, forecast: Forecast) -> dict[str, np.ndarray]:
        outputs = {"probability": forecast.expected, "log_odds": forecast.eta}
        if self.scaling:
            outputs["points"] = np.rint(self.units.origin + self.units.factor * forecast.eta).astype(np.int64)
        return outputs

    def formulas(self, sums: Sequence[Any], inputs: Mapping[str, Any], algebra: Algebra) -> dict[str, Any]:
        log_odds = (sums[0] - self.units.origin) / self.units.factor if self.scaling else sums[0]
        outputs = {"probability": 1 / (1 + algebra.exp(-log_odds)), "log_odds": log_odds}
        return outputs | {"points": sums[0]} if self.scaling else outputs

    @property
    def units(self) -> Units:
        return self.scaling.units if self.scaling else Units()

    def metrics(self, target: Target, forecast: Forecast, weights: np.ndarray) -> dict[str, float]:
        return {
            "log_loss": float(np.average(target.loss(forecast.eta, weights), weights=weights)),
            "brier": float(np.average((target.y - forecast.expected) ** 2, weights=weights)),
        }

    def meaning(self, target: str) -> tuple[str, str]:
        points = " More points mean a lower probability." if self.scaling else ""
        return "probability", f"The probability is that {target} is {self.labels[1]}.{points}"


@dataclass
class Binary(Target):
    """`y` is 0.0 or 1.0, and `labels` names the two."""

    y: np.ndarray
    labels: tuple[str, str] = ("0", "1")

    kind = "binary"
    scale = "log-odds"
    metric = "auc"
    by_concordance = True
    ratio = "odds ratio"
    objective = "logistic"

    def link(self, eta: np.ndarray, weights: np.ndarray, horizon: float | None) -> Link:
        return Chance(self.labels)

    def views(self) -> dict[str, View]:
        return {"the target": View(np.arange(len(self)), self.y, True)}

    @property
    def events(self) -> np.ndarray:
        return self.y

    @property
    def classes(self) -> tuple[np.ndarray, np.ndarray]:
        return self.y, 1 - self.y

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows])

    def strata(self) -> np.ndarray:
        return self.y.astype(int)

    def effective_size(self) -> float:
        return float(3 * len(self) * self.y.var())

    def start(self, weights: np.ndarray) -> float:
        return float(logit(np.clip(np.average(self.y, weights=weights), 1e-6, 1 - 1e-6)))

    def loss(self, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return softplus(eta) - self.y * eta

    def working(self, eta: np.ndarray, weights: np.ndarray) -> Working:
        odds = np.exp(-eta.clip(-700, 700))
        risk = 1 / (1 + odds)
        return Working(weights * (self.y - risk), weights * risk * (odds * risk))

    def simulate(
        self, eta: np.ndarray, uniforms: np.ndarray, *, fitted: np.ndarray, weights: np.ndarray
    ) -> Self:
        return replace(self, y=(uniforms > expit(-eta)).astype(float))

    def score(self, eta: np.ndarray, weights: np.ndarray) -> float:
        """The area under the ROC curve; NaN with one class."""
        return self.scorer(eta)(weights)

    def scorer(self, eta: np.ndarray) -> Scorer:
        rank = np.unique(eta, return_inverse=True)[1]

        def area(weights: np.ndarray) -> float:
            events, others = np.bincount(rank, weights * self.y), np.bincount(rank, weights * (1 - self.y))
            pairs = events.sum() * others.sum()
            return float(events @ (np.cumsum(others) - others / 2) / pairs) if pairs else np.nan

        return area


def softplus(values: np.ndarray) -> np.ndarray:
    """log(1 + exp(values)). NumPy's `logaddexp` takes several times as long."""
    return np.log1p(np.exp(-np.abs(values))) + np.maximum(values, 0)
