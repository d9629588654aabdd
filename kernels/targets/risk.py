"""The link of a survival target: from a log-hazard ratio to the risk by a horizon."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .link import Forecast, Link


@dataclass(frozen=True)
class Risk(Link):
    """The chance of the event by `horizon`. `log_hazard` is the log cumulative hazard at a sum of 0."""

    horizon: float
    log_hazard: float
    kind: str = "survival"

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

    def meaning(self, target: str) -> tuple[str, str]:
        return "risk", f"The risk is that of the event by {target} = {self.horizon:g}."


def _kaplan_meier(
    time: np.ndarray, ends: np.ndarray, weights: np.ndarray, first: np.ndarray | float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct times, and the share left before each and after the last. Rows in `first` win a tie."""
    times, slot = np.unique(time, return_inverse=True)
    at_risk = np.cumsum(np.bincount(slot, weights)[::-1])[::-1] - np.bincount(slot, weights * first)
    return times, np.r_[1, np.cumprod(1 - np.bincount(slot, weights * ends) / np.maximum(at_risk, 1e-300))]
