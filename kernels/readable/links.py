"""From a model's sums to what a user wants to know: a value, a chance, a risk, or the chances of grades.

There is one class for each kind of target. Its fields are saved with a model, and its methods say how a
forecast of that kind is scored.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import expit

from ..ordinal.metrics import ordinal_metrics, ranked_probability_scores
from ..ordinal.questions import Decomposition, distribution, median_grade
from ..targets import Binary, Ordinal, Survival, Target

Scorer = Callable[[np.ndarray], float]
"""From weights to the headline metric."""


class Forecast(NamedTuple):
    """eta: (rows,) on the link scale. expected: (rows,) what calibration checks. chances: (rows, grades)."""

    eta: np.ndarray
    expected: np.ndarray
    chances: np.ndarray = np.empty((0, 0))


class _Link:
    def scorer(self, target: Any, forecast: Forecast) -> Scorer:
        return lambda weights: target.score(forecast.eta, weights)

    def observed(self, target: Any, weights: np.ndarray) -> float:
        """What the mean of `expected` should be."""
        return float(np.average(target.y, weights=weights))


@dataclass(frozen=True)
class Value(_Link):
    kind: Literal["continuous"] = "continuous"

    def forecast(self, sums: np.ndarray) -> Forecast:
        return Forecast(sums[:, 0], sums[:, 0])

    def outputs(self, forecast: Forecast) -> dict[str, np.ndarray]:
        return {"prediction": forecast.expected}

    def metrics(self, target: Target, forecast: Forecast, weights: np.ndarray) -> dict[str, float]:
        miss = np.abs(target.y - forecast.expected)
        return {
            "rmse": float(np.sqrt(np.average(miss**2, weights=weights))),
            "mae": float(np.average(miss, weights=weights)),
        }


@dataclass(frozen=True)
class Chance(_Link):
    """The chance of the second of the `labels`."""

    labels: tuple[str, str]
    kind: Literal["binary"] = "binary"

    def forecast(self, sums: np.ndarray) -> Forecast:
        return Forecast(sums[:, 0], expit(sums[:, 0]))

    def outputs(self, forecast: Forecast) -> dict[str, np.ndarray]:
        return {"probability": forecast.expected, "log_odds": forecast.eta}

    def metrics(self, target: Target, forecast: Forecast, weights: np.ndarray) -> dict[str, float]:
        return {
            "log_loss": float(np.average(target.loss(forecast.eta, weights), weights=weights)),
            "brier": float(np.average((target.y - forecast.expected) ** 2, weights=weights)),
        }


@dataclass(frozen=True)
class Risk(_Link):
    """The chance of the event by `horizon`. `log_hazard` is the log cumulative hazard at a sum of 0."""

    horizon: float
    log_hazard: float
    kind: Literal["survival"] = "survival"

    def forecast(self, sums: np.ndarray) -> Forecast:
        return Forecast(sums[:, 0], -np.expm1(-np.exp(np.minimum(sums[:, 0] + self.log_hazard, 50))))

    def outputs(self, forecast: Forecast) -> dict[str, np.ndarray]:
        return {"risk": forecast.expected, "log_hazard_ratio": forecast.eta}

    def observed(self, target: Any, weights: np.ndarray) -> float:
        """Kaplan and Meier's risk. NaN if the last row at risk left before the horizon."""
        times, left = _kaplan_meier(target.y, target.event, weights)
        if times[-1] < self.horizon and left[-1] > 1e-12:
            return np.nan
        return float(1 - left[np.searchsorted(times, self.horizon, side="right")])

    def metrics(self, target: Any, forecast: Forecast, weights: np.ndarray) -> dict[str, float]:
        """Brier's score, with the rows whose state at the horizon is known standing in for the censored."""
        times, followed = _kaplan_meier(target.y, 1 - target.event, weights, first=target.event)
        ended = (target.y <= self.horizon) & (target.event > 0)
        known = ended | (target.y >= self.horizon)
        stands_for = known / followed[np.searchsorted(times, np.minimum(target.y, self.horizon))]
        brier = np.average(stands_for * (ended - forecast.expected) ** 2, weights=weights)
        return {"brier": float(brier) if times[-1] >= self.horizon else np.nan}


@dataclass(frozen=True)
class Grades(_Link):
    """`present` lists the grades that occurred, as places in `labels`.

    With no `decomposition` there is one sum, and the log-odds of being above a grade are the sum less its
    cut. With one, each sum is the log-odds of a yes to one of its questions.
    """

    labels: tuple[str, ...]
    present: tuple[int, ...]
    cuts: tuple[float, ...] = ()
    decomposition: Decomposition | None = None
    kind: Literal["ordinal"] = "ordinal"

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


Link = Value | Chance | Risk | Grades


def graded(chances: np.ndarray) -> Forecast:
    """The expected grade counts the lowest as 0. It also stands for eta, which a decomposition lacks."""
    expected = chances @ np.arange(chances.shape[1])
    return Forecast(expected, expected, chances)


def link_for(target: Target, eta: np.ndarray, weights: np.ndarray, horizon: float | None) -> Link:
    """With the cut points or the baseline hazard that suit `eta` best."""
    if isinstance(target, Binary):
        return Chance(target.labels)
    if isinstance(target, Ordinal):
        present = np.unique(target.y)
        cuts = target.cuts(eta, weights)[present[:-1]]
        return Grades(target.labels, tuple(present.tolist()), tuple(cuts.tolist()))
    if isinstance(target, Survival):
        horizon = horizon or usual_horizon(target) or 0.0
        times, hazard = target.baseline(eta, weights)
        return Risk(float(horizon), float(np.log(max([1e-300, *hazard[times <= horizon][-1:]]))))
    return Value()


def usual_horizon(target: Target) -> float | None:
    """The median follow-up to two digits, and no earlier than the median event. None for other targets."""
    if not isinstance(target, Survival):
        return None
    middle = max(np.median(target.y), np.median(target.y[target.event > 0]))
    return float(min(float(f"{middle:.2g}") or target.y.max(), target.y.max()))


def _kaplan_meier(
    time: np.ndarray, ends: np.ndarray, weights: np.ndarray, first: np.ndarray | float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct times, and the share left before each and after the last. Rows in `first` win a tie."""
    times, slot = np.unique(time, return_inverse=True)
    at_risk = np.cumsum(np.bincount(slot, weights)[::-1])[::-1] - np.bincount(slot, weights * first)
    return times, np.r_[1, np.cumprod(1 - np.bincount(slot, weights * ends) / np.maximum(at_risk, 1e-300))]
