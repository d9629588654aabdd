"""The link of an ordinal target: from one sum or several to the chance of each grade."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from ..ordinal.metrics import ordinal_metrics, ranked_probability_scores
from ..ordinal.questions import Decomposition, distribution, median_grade
from .base import Target
from .continuous import Continuous
from .link import Forecast, Link, Scorer

_QUESTIONS = {
    "one-vs-following": "above {0}",
    "one-vs-next": "{1} against {0}",
    "continuation-ratio": "beyond {0}",
}


@dataclass(frozen=True)
class Grades(Link):
    """`present` lists the grades that occurred, as places in `labels`.

    With no `decomposition` there is one sum, and the log-odds of being above a grade are the sum less its
    cut. With one, each sum is the log-odds of a yes to one of its questions.
    """

    labels: tuple[str, ...]
    present: tuple[int, ...]
    cuts: tuple[float, ...] = ()
    decomposition: Decomposition | None = None
    kind: str = "ordinal"

    def forecast(self, sums: np.ndarray) -> Forecast:
        above = expit(sums if self.decomposition else sums - np.array(self.cuts))
        how = self.decomposition or "one-vs-following"
        return graded(distribution(above, how, np.array(self.present), len(self.labels)))

    def outputs(self, forecast: Forecast) -> dict[str, np.ndarray]:
        labels = np.array(self.labels, dtype=object)
        chances = {f"probability_{label}": own for label, own in zip(labels, forecast.chances.T, strict=True)}
        likeliest = labels[forecast.chances.argmax(axis=1)]
        return {"prediction": likeliest, "median": labels[median_grade(forecast.chances)], **chances}

    def scorer(self, target: Any, forecast: Forecast) -> Scorer:
        scores = ranked_probability_scores(target.y, forecast.chances)
        return lambda weights: float(np.average(scores, weights=weights))

    def metrics(self, target: Target, forecast: Forecast, weights: np.ndarray) -> dict[str, float]:
        found = ordinal_metrics(target.y, forecast.chances, range(len(self.labels)), sample_weight=weights)
        return {name: found[name] for name in ("log_loss", "accuracy", "mae", "quadratic_kappa")}

    def meaning(self, target: str) -> tuple[str, str]:
        return "mean grade", f"Grades count from {self.labels[0]} = 0."

    def calibrated(self, target: Any) -> Target:
        """A decomposition has no eta, so the slope is that of the expected grade."""
        return Continuous(target.y.astype(float))

    @property
    def questions(self) -> list[str]:
        asked = pairwise(self.labels[grade] for grade in self.present)
        return [_QUESTIONS[self.decomposition].format(*pair) for pair in asked] if self.decomposition else []


def graded(chances: np.ndarray) -> Forecast:
    """The expected grade counts the lowest as 0. It also stands for eta, which a decomposition lacks."""
    expected = chances @ np.arange(chances.shape[1])
    return Forecast(expected, expected, chances)
