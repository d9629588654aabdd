"""The checks that need outcomes: discrimination, observed against expected, and the calibration slope."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..targets.link import Link, Paired
from . import estimates
from .batch import Batch
from .checks import Family, Measure, Measured, Precedence, around, beyond, share, shown, tail
from .development import Development
from .estimates import Balance, Estimate

# Ratios of 1.10 and 1.25 either way, or as many standard deviations of the outcome.
BALANCE_LIMITS = float(np.log(1.1)), float(np.log(1.25))
SLOPE_LIMITS = 0.15, 0.30
# Of the way from chance to perfection, or of a score for which less is better.
METRIC_LIMITS = 0.05, 0.10
_NAMES = {"auc": "The AUC", "c_index": "The C-index", "r2": "R²", "d2": "The share of deviance explained"}
_NAMES["rps"] = "The ranked probability score"


@dataclass(frozen=True)
class Performance:
    """The checks on some rows that all have an outcome. `whole` are all such rows, if these are a part."""

    link: Link
    development: Development | None
    batch: Batch
    whole: "Performance | None" = None

    def within(self, rows: np.ndarray) -> "Performance":
        return replace(self, batch=self.batch.take(rows), whole=self)

    @cached_property
    def paired(self) -> Paired:
        return estimates.pairs_of(self.link, self.batch)

    @cached_property
    def balance(self) -> Balance:
        return Balance.of(self.link, self.batch, self.paired)

    @cached_property
    def _spread(self) -> float:
        return float(self.paired.observed.std()) or 1.0

    def balance_check(self) -> Measured | None:
        """None if follow-up ends before the horizon."""
        own, link, was, whole = self.balance, self.link, self.development, self.whole or self
        if not np.isfinite(own.observed):
            return None
        usual = [own.expected]
        if was is not None and was.balance is not None:
            usual.append(own.expected * was.balance if link.multiplies else own.expected + was.balance)
        nearest = float(np.clip(own.observed, min(usual), max(usual)))
        # The model's own error in these rows is as if it had been fitted to their share of its rows.
        inherited = own.noise * np.sqrt(len(whole.batch) / was.units) if was else 0.0
        excess, error = abs(own.observed - nearest), float(np.hypot(own.error, inherited))
        size = excess / whole._spread
        if link.multiplies:
            sides = np.array([[own.observed, nearest], [1 - own.observed, 1 - nearest]])[
                : 1 + link.gives_chance
            ]
            size = float(np.ptp(np.log(sides.clip(1e-12)), axis=1).max())
        say = share if link.gives_chance else shown
        reason = (
            f"The {'event rate' if link.gives_chance else 'mean outcome'} is {say(own.observed)} where the "
            f"model expects {say(own.expected)}, a {'ratio' if link.multiplies else 'difference'} of "
            f"{shown(own.contrast)}."
        )
        check = "observed_to_expected" if link.multiplies else "observed_minus_expected"
        p_value = 2 * tail(excess, error, self.batch.dependence.fewest)
        return Measured(
            check,
            None,
            own.contrast,
            own.interval,
            reason,
            size,
            BALANCE_LIMITS,
            p_value,
            Family.LEVEL,
            Precedence.LEVEL,
        )

    @cached_property
    def metric(self) -> Estimate:
        return estimates.discrimination(self.link, self.batch)

    def metric_check(self) -> Measured:
        """Against the audit's score on rows that the model had not seen, or else against chance."""
        target, own = self.batch.sample.target, self.metric
        chance = 0.5 * target.by_concordance
        was = self.development and self.development.metric
        against = f", against {was.value:.3f} in the audit" if was else ""
        if was is None:
            was = Estimate(chance if target.higher_is_better else own.value, 0.0)
        fall = was.value - own.value if target.higher_is_better else own.value - was.value
        size = fall / (1 - chance if target.higher_is_better else was.value or 1.0)
        reason = f"{_NAMES.get(target.metric, target.metric)} is {own.value:.3f}{against}."
        interval = own.interval
        if target.by_concordance:
            interval = max(interval[0], 0.0), min(interval[1], 1.0)
        p_value = tail(fall, float(np.hypot(own.error, was.error)))
        return Measured(
            target.metric,
            None,
            own.value,
            interval,
            reason,
            size,
            METRIC_LIMITS,
            p_value,
            Family.FIT,
            Precedence.FIT,
        )

    def slope_check(self) -> Measured | None:
        """Any slope between 1 and the audit's own is no change. None if all rows have one forecast."""
        if (own := estimates.calibration_slope(self.link, self.batch)) is None:
            return None
        was = (self.development and self.development.slope) or Estimate(1.0, 0.0)
        size = beyond(own.value, 1.0, was.value)
        against = f", against {was.value:.2f} in the audit" if was.error else ""
        meaning = f": the forecasts are too {'extreme' if own.value < 1 else 'timid'}" * (
            size >= SLOPE_LIMITS[0]
        )
        reason = f"The calibration slope is {own.value:.2f}{against}{meaning}."
        p_value = 2 * tail(size, float(np.hypot(own.error, was.error)))
        return Measured(
            "calibration_slope",
            None,
            own.value,
            own.interval,
            reason,
            size,
            SLOPE_LIMITS,
            p_value,
            Family.FIT,
            Precedence.FIT,
        )

    def fit_checks(self) -> list[Measured]:
        """Discrimination and the slope, if there are enough events for them."""
        if not estimates.informative(self.batch):
            return []
        return [own for own in (self.metric_check(), self.slope_check()) if own and np.isfinite(own.value)]

    def squared_errors(self, observed: np.ndarray, expected: np.ndarray | float) -> np.ndarray:
        """(rows,) For a chance it is linear in `observed`, and so also right for pseudo-observations."""
        return (
            observed * (1 - 2 * expected) + expected**2
            if self.link.gives_chance
            else (observed - expected) ** 2
        )

    def brier_check(self, observed: np.ndarray) -> Measured:
        """It fails where the model forecasts worse than the event rate of these very rows would."""
        batch, rate = self.batch, self.balance.observed
        own, flat = (self.squared_errors(observed, risk) for risk in (self.paired.expected, rate))
        score, usual = (float(np.average(errors, weights=batch.weights)) for errors in (own, flat))
        brier, loss = Estimate.of(batch, score, own), Estimate.of(batch, score - usual, own - flat)
        inherited = loss.error * np.sqrt(len(batch) / self.development.units) if self.development else 0.0
        reason = (
            f"The Brier score is {shown(score)}, where one forecast for every row would score {shown(usual)}."
        )
        size, p_value = (
            loss.value / max(usual, 1e-12),
            tail(loss.value, float(np.hypot(loss.error, inherited))),
        )
        return Measured(
            "brier",
            None,
            score,
            brier.interval,
            reason,
            size,
            METRIC_LIMITS,
            p_value,
            Family.FIT,
            Precedence.DETAIL,
        )

    def ranking_measures(self) -> dict[str, Measure]:
        """Gini and KS where rows are events or not, and the concordance where that is not the metric."""
        batch, target = self.batch, self.batch.sample.target
        if not target.by_concordance:
            own = Estimate.of(batch, *target.linearised_concordance(batch.forecast.eta, batch.weights))
            return {"concordance": Measure(own.value, own.interval)}
        if target.classes is None:
            return {}
        rank = np.unique(batch.forecast.eta, return_inverse=True)[1]
        means = [np.average(own, weights=batch.weights) for own in target.classes]
        below = [
            np.cumsum(np.bincount(rank, batch.weights * own)) / (mean * len(batch))
            for own, mean in zip(target.classes, means, strict=True)
        ]
        cut = int(np.abs(below[1] - below[0]).argmax())
        events, others = (
            own * ((rank <= cut) - reached[cut]) / mean
            for own, reached, mean in zip(target.classes, below, means, strict=True)
        )
        ks, gini = (
            Estimate.of(batch, abs(below[1][cut] - below[0][cut]), others - events),
            2 * self.metric.value - 1,
        )
        return {
            "gini": Measure(gini, around(gini, 2 * self.metric.error)),
            "ks": Measure(ks.value, ks.interval),
        }
