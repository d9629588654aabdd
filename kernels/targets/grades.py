"""The link of an ordinal target: from one sum or several to the chance of each grade."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from operator import mul
from typing import Any

import numpy as np
from scipy.special import expit

from ..ordinal.metrics import ordinal_metrics, ranked_probability_scores
from ..ordinal.questions import FLOOR, SURE, Decomposition, distribution, median_grade
from .base import Target
from .continuous import Continuous
from .link import Algebra, Forecast, Linearised, Link, Paired, Scorer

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

    def formulas(self, sums: Sequence[Any], inputs: Mapping[str, Any], algebra: Algebra) -> dict[str, Any]:
        shares = dict(zip(self.present, self._shares(sums, algebra), strict=True))
        chances = [
            algebra.kept((shares.get(grade, 0) + FLOOR) / (1 + len(self.labels) * FLOOR))
            for grade in range(len(self.labels))
        ]
        highest, below = algebra.kept(algebra.greatest(*chances)), list(enumerate(self.labels[:-1]))
        likeliest = [(chances[grade] >= highest, label) for grade, label in below]
        median = [(algebra.total(chances[: grade + 1]) >= 0.5, label) for grade, label in below]
        return {
            "prediction": algebra.first(likeliest, self.labels[-1]),
            "median": algebra.first(median, self.labels[-1]),
        } | {f"probability_{label}": own for label, own in zip(self.labels, chances, strict=True)}

    def _shares(self, sums: Sequence[Any], algebra: Algebra) -> list[Any]:
        """The formulas of `distribution`, for the grades that are present."""
        odds, sure = sums if self.decomposition else [sums[0] - cut for cut in self.cuts], -np.log(SURE)
        if self.decomposition == "one-vs-next":
            steps = [algebra.least(algebra.greatest(own, -sure), sure) for own in odds]
            chain = [algebra.kept(algebra.total(steps[:end])) for end in range(len(steps) + 1)]
            weights = [algebra.kept(algebra.exp(own - algebra.greatest(*chain))) for own in chain]
            return [own / algebra.total(weights) for own in weights]
        above = [algebra.kept(1 / (1 + algebra.exp(algebra.least(-own, sure)))) for own in odds]
        if self.decomposition == "continuation-ratio":
            above = list(accumulate(above, mul))
        elif self.decomposition:
            # An odd-even transposition sort.
            for turn in range(len(above)):
                for at in range(turn % 2, len(above) - 1, 2):
                    both = above[at : at + 2]
                    above[at : at + 2] = map(algebra.kept, (algebra.greatest(*both), algebra.least(*both)))
        return [high - low for high, low in pairwise([1, *above, 0])]

    def scorer(self, target: Any, forecast: Forecast) -> Scorer:
        scores = ranked_probability_scores(target.y, forecast.chances)
        return lambda weights: float(np.average(scores, weights=weights))

    def scored(self, target: Any, forecast: Forecast, weights: np.ndarray) -> Linearised:
        scores = ranked_probability_scores(target.y, forecast.chances)
        mean = float(np.average(scores, weights=weights))
        return Linearised(mean, scores - mean)

    def paired(self, target: Any, forecast: Forecast, weights: np.ndarray) -> Paired:
        variance = forecast.chances @ np.arange(len(self.labels)) ** 2 - forecast.expected**2
        return Paired(target.y.astype(float), forecast.expected, weights, variance.clip(0))

    def metrics(self, target: Target, forecast: Forecast, weights: np.ndarray) -> dict[str, float]:
        found = ordinal_metrics(target.y, forecast.chances, range(len(self.labels)), sample_weight=weights)
        return {name: found[name] for name in ("log_loss", "accuracy", "mae", "quadratic_kappa")}

    def meaning(self, target: str) -> tuple[str, str]:
        return "mean grade", f"The grades are numbered in order, and {self.labels[0]} counts as 0."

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
