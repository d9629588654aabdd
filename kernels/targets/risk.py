"""The link of a survival target: from log-hazard ratios to the cumulative incidence by a horizon."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..labels import FEWEST_NAMED
from .link import Algebra, Forecast, Linearised, Link, Paired, Scorer

_GRID_POINTS = 100


@dataclass(frozen=True)
class Risk(Link):
    """The chance of the event by `horizon`, and before any competing event.

    Attributes
    ----------
    log_hazard
        The log cumulative hazard by the horizon, at a sum of 0.
    times, log_hazards
        The same on a grid, for the event and then for what competes with it. Each has its own sum. Hazards
        are constant between the times. A model in format 1 has no grid.
    """

    horizon: float
    log_hazard: float
    times: tuple[float, ...] = ()
    log_hazards: tuple[tuple[float, ...], ...] = ()
    kind: str = "survival"

    gives_chance = multiplies = True

    @property
    def settings(self) -> dict[str, float]:
        return {"horizon": self.horizon}

    def at(self, horizon: float | None) -> Self:
        if horizon is None or horizon == self.horizon:
            return self
        if not self.times:
            raise InputError(
                f"This model was saved with the risk by {self.horizon:g} alone. Run its audit again to get "
                "any horizon."
            )
        if not self.times[0] < horizon <= self.times[-1]:
            raise InputError(
                f"The horizon {horizon:g} is outside the model's follow-up. Give one above {self.times[0]:g} "
                f"and up to {self.times[-1]:g}."
            )
        reached = np.interp(horizon, self.times, np.exp(self.log_hazards[0]))
        return replace(self, horizon=float(horizon), log_hazard=float(np.log(reached)))

    @property
    def _competes(self) -> bool:
        return len(self.log_hazards) > 1

    @property
    def _steps(self) -> np.ndarray:
        """(periods, sums) the baseline hazard that each period before the horizon adds."""
        ends = np.unique(np.minimum(self.times, self.horizon))
        return np.diff([np.interp(ends, self.times, np.exp(own)) for own in self.log_hazards], prepend=0).T

    def forecast(self, sums: np.ndarray) -> Forecast:
        if not self._competes:
            return Forecast(sums[:, 0], -np.expm1(-np.exp(np.minimum(sums[:, 0] + self.log_hazard, 50))))
        ratios = np.exp(np.minimum(sums, 300))
        risk, left = np.zeros(len(sums)), np.ones(len(sums))
        for step in self._steps:
            hazard = ratios @ step + 1e-300
            ending = -left * np.expm1(-hazard)
            risk, left = risk + ending * (ratios[:, 0] * step[0] / hazard), left - ending
        return Forecast(sums[:, 0], risk)

    def outputs(self, forecast: Forecast) -> dict[str, np.ndarray]:
        return {"risk": forecast.expected, "log_hazard_ratio": forecast.eta}

    def formulas(self, sums: Sequence[Any], inputs: Mapping[str, Any], algebra: Algebra) -> dict[str, Any]:
        if not self._competes:
            risk = 1 - algebra.exp(-algebra.exp(sums[0] + self.log_hazard))
            return {"risk": risk, "log_hazard_ratio": sums[0]}
        ratios, parts = [algebra.kept(algebra.exp(own)) for own in sums], []

        def hazard(baselines: np.ndarray) -> Any:
            return algebra.total([ratio * float(own) for ratio, own in zip(ratios, baselines, strict=True)])

        left: Any = 1
        # The grid's stand-in for no hazard, times a small ratio, would underflow: an error in PostgreSQL.
        steps = np.where(self._steps < 1e-60, 0, self._steps)
        for step, reached in zip(steps, steps.cumsum(axis=0), strict=True):
            before, left = left, algebra.kept(algebra.exp(-hazard(reached)))
            if step[0] > 0:
                parts.append((before - left) * (ratios[0] * float(step[0]) / hazard(step)))
        return {"risk": algebra.total(parts), "log_hazard_ratio": sums[0]}

    def scorer(self, target: Any, forecast: Forecast) -> Scorer:
        ranked, order = self.ranked(target), forecast.expected if self._competes else forecast.eta
        return lambda weights: ranked.score(order, weights)

    def scored(self, target: Any, forecast: Forecast, weights: np.ndarray) -> Linearised:
        order = forecast.expected if self._competes else forecast.eta
        return self.ranked(target).linearised_score(order, weights)

    def ranked(self, target: Any) -> Any:
        """Beside competing events it is Wolbers' C: a row that had one is known never to have the event."""
        if not self._competes or target.competed is None:
            return target
        return replace(target, y=np.where(target.competed, np.inf, target.y), competed=None)

    def paired(self, target: Any, forecast: Forecast, weights: np.ndarray) -> Paired:
        """Pseudo-observations of Aalen and Johansen's risk, by the infinitesimal jackknife."""
        slot, spans = target.spans.stop - 1, target.spans
        ended, happened = target.ended * (target.y <= self.horizon), self._happened(target)
        at_risk = np.maximum(spans.at_risk(weights), 1e-300)
        hazard, own = (np.bincount(slot, weights * rows) / at_risk for rows in (ended, happened))
        reaching = np.r_[1, np.cumprod(1 - hazard)[:-1]]
        later = reaching @ own - np.cumsum(reaching * own)
        gain, cost = reaching / at_risk, later / (np.maximum(1 - hazard, 1e-9) * at_risk)
        slopes = happened * gain[slot] - ended * cost[slot] - spans.integral(gain * own - cost * hazard)
        risk = expected = forecast.expected
        if target.entry is not None and self.times:
            anticipated = self._anticipated(target, forecast.eta, weights, hazard - own)
            expected = risk * anticipated / np.average(risk, weights=weights)
        return Paired(
            self.observed(target, weights) + weights.sum() * slopes, expected, weights, risk * (1 - risk)
        )

    def _anticipated(self, target: Any, eta: np.ndarray, weights: np.ndarray, competing: np.ndarray) -> float:
        """The risk from the mean hazard of the rows at risk (Ederer II), with the `competing` one as seen.

        Rows that enter late are survivors, so their mean risk from the origin is less than any cohort's.
        """
        spans, ratios = target.spans, weights * np.exp(np.minimum(eta, 300))
        times = np.minimum(np.r_[target.entry.min(), np.unique(target.y)], self.horizon)
        steps = np.diff(np.interp(times, self.times, np.exp(self.log_hazards[0])))
        own = -np.expm1(-steps * spans.at_risk(ratios) / np.maximum(spans.at_risk(weights), 1e-300))
        return float(np.r_[1, np.cumprod((1 - own - competing).clip(0))[:-1]] @ own)

    def observed(self, target: Any, weights: np.ndarray) -> float:
        """Aalen and Johansen's risk, which is Kaplan and Meier's if nothing competes."""
        return float(self._masses(target, weights) @ self._happened(target))

    def metrics(self, target: Any, forecast: Forecast, weights: np.ndarray) -> dict[str, float]:
        """Brier's score, with the rows whose state at the horizon is known standing in for the others."""
        misses = (self._happened(target) - forecast.expected) ** 2
        return {"brier": float(self._masses(target, weights) @ misses)}

    def meaning(self, target: str) -> tuple[str, str]:
        before = ", before any competing event (the cumulative incidence)" if self._competes else ""
        return "risk", f"The risk is that of the event by {target} = {self.horizon:g}{before}."

    def _happened(self, target: Any) -> np.ndarray:
        return target.event * (target.y <= self.horizon)

    def _masses(self, target: Any, weights: np.ndarray) -> np.ndarray:
        """(rows,) the share of all that each stands for. NaN if the last at risk left before the horizon."""
        slot, spans = target.spans.stop - 1, target.spans
        ended = weights * target.ended * (target.y <= self.horizon)
        at_risk = np.maximum(spans.at_risk(weights), 1e-300)
        left = np.r_[1, np.cumprod(1 - np.bincount(slot, ended) / at_risk)]
        masses = ended * (left[:-1] / at_risk)[slot]
        entered = True if target.entry is None else target.entry < self.horizon
        outlived = (weights - ended) * (entered & (target.y >= self.horizon))
        if outlived.any():
            return masses + left[-1] * outlived / outlived.sum()
        return masses if left[-1] < 1e-12 else masses * np.nan


def time_grid(times: np.ndarray, ended: np.ndarray, origin: float) -> np.ndarray:
    """Rising times from `origin` to the end of follow-up, of which none gives away one row's own."""
    distinct, counts = np.unique(times, return_counts=True)
    if origin:
        digit = 10 ** np.floor(np.log10((distinct[-1] - origin) / 10))
        origin = np.floor(origin / digit) * digit
    events = np.sort(times[ended > 0])
    stride = max(FEWEST_NAMED, len(events) // _GRID_POINTS)
    points = np.r_[events[stride - 1 :: stride], distinct[-1]]
    digits = 10 ** np.floor(np.log10(np.maximum(points - origin, 1e-300) / 10))
    rounded = [
        float(f"{time:.12g}") for time in (origin, *origin + np.ceil((points - origin) / digits) * digits)
    ]
    shared = counts[np.searchsorted(distinct, points)] >= FEWEST_NAMED
    return np.unique([rounded[0], *np.where(shared, points, rounded[1:])])
