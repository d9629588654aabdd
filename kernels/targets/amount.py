"""A count or an amount whose effects multiply: a log link, and a variance that is a power of the mean.

This is Wedderburn's quasi-likelihood with Tweedie's variance function. A power of 1 is quasi-Poisson, 2 is
gamma, and those between suit overdispersed counts and amounts with zeros.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import gammaincinv

from ..errors import InputError
from .base import Target, View, Working
from .link import Algebra, Forecast, Link, Paired

# How far a mean may lie from the overall mean, in logs, before it is held there against overflow.
_REACH = 50.0


@dataclass(frozen=True)
class Mean(Link):
    """exp(sum) is the mean, or with `exposure` the mean for one unit of that column."""

    exposure: str | None = None
    kind: str = "multiplicative"

    multiplies = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return () if self.exposure is None else (self.exposure,)

    def forecast(self, sums: np.ndarray) -> Forecast:
        return Forecast(sums[:, 0], np.exp(np.minimum(sums[:, 0], 300)))

    def outputs(self, forecast: Forecast) -> dict[str, np.ndarray]:
        return {"prediction" if self.exposure is None else "rate": forecast.expected}

    def outputs_given(self, forecast: Forecast, values: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        if self.exposure is None:
            return self.outputs(forecast)
        if negative := int((values[self.exposure] < 0).sum()):
            raise InputError(f"The exposure {self.exposure!r} is negative in {negative:,} rows. Mend them.")
        return {"prediction": forecast.expected * values[self.exposure]} | self.outputs(forecast)

    def formulas(self, sums: Sequence[Any], inputs: Mapping[str, Any], algebra: Algebra) -> dict[str, Any]:
        mean = algebra.exp(sums[0])
        if self.exposure is None:
            return {"prediction": mean}
        exposure = inputs[self.exposure]
        return {"prediction": algebra.first([(exposure >= 0, mean * exposure)], None), "rate": mean}

    def metrics(self, target: Any, forecast: Forecast, weights: np.ndarray) -> dict[str, float]:
        miss = np.abs(target.y - target.volume * forecast.expected)
        return {
            "rmse": float(np.sqrt(np.average(miss**2, weights=weights))),
            "mae": float(np.average(miss, weights=weights)),
        }

    def paired(self, target: Any, forecast: Forecast, weights: np.ndarray) -> Paired:
        """A few rows often miss the large amounts, so the noise is at least the target's own `spread`."""
        volume, ratio = target.volume, weights @ target.y / (weights @ target.mean(forecast.eta))
        spread = target.spread * max(target.dispersion(forecast.eta + np.log(ratio or 1), weights), 1)
        variance = spread * (volume * forecast.expected) ** target.power / volume**2
        return Paired(target.y / volume, forecast.expected, weights * volume, variance)

    def predicted(self, target: Any, expected: np.ndarray, weights: np.ndarray) -> float:
        return float(np.average(expected, weights=weights * target.volume))

    def observed(self, target: Any, weights: np.ndarray) -> float:
        return self.predicted(target, target.y / target.volume, weights)

    def meaning(self, target: str) -> tuple[str, str]:
        if self.exposure is None:
            return target, ""
        return "rate", f"The rate is {target} for one unit of {self.exposure}."


@dataclass
class Amount(Target):
    """`y` is never negative, and its variance is about `spread * mean ** power`.

    `spread` only puts the loss on the scale of a log-likelihood. Each fit estimates its own dispersion.
    """

    y: np.ndarray
    power: float = 1.0
    spread: float = 1.0

    kind = "multiplicative"
    scale = "log-mean"
    metric = "d2"
    ratio = "mean ratio"

    @property
    def volume(self) -> np.ndarray:
        """(rows,) what exp(eta) is multiplied by to give the mean."""
        return np.ones(len(self))

    @cached_property
    def _level(self) -> float:
        return float(np.log(self.y.sum() / self.volume.sum() or 1e-6))

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return self.volume * np.exp(np.clip(eta, self._level - _REACH, self._level + _REACH))

    def link(self, eta: np.ndarray, weights: np.ndarray, horizon: float | None) -> Link:
        return Mean(*self.inputs)

    def views(self) -> dict[str, View]:
        return {"the target": View(np.arange(len(self)), self.y, False)}

    def content(self) -> tuple[None, list[np.ndarray | None]]:
        return None, [self.y, self.volume]

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows])

    def strata(self) -> np.ndarray:
        return (self.y == 0).astype(int)

    def effective_size(self) -> float:
        return float(min(len(self), 3 * np.count_nonzero(self.y)))

    def start(self, weights: np.ndarray) -> float:
        mass = weights * self.volume ** (1 - self.power)
        return float(np.log(mass @ self.y / (mass @ self.volume) or 1e-6))

    def unit(self, weights: np.ndarray) -> float:
        """The coefficient of variation, up to 1."""
        mean = self.mean(np.full(len(self), self.start(weights)))
        return min(float(np.sqrt(weights @ (self.y - mean) ** 2 / (weights @ mean**2))), 1.0) or 1.0

    def loss(self, eta: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Half the unit deviance."""
        mean, power = self.mean(eta), self.power
        logs = np.log(ratio := np.maximum(self.y / mean, 1e-100))
        own = ratio * _box_cox(logs, 1 - power) - _box_cox(logs, 2 - power)
        return own * mean ** (2 - power) / self.spread

    def working(self, eta: np.ndarray, weights: np.ndarray) -> Working:
        """The curvature is Fisher's expected one, which no outlying outcome can inflate."""
        mean = self.mean(eta)
        mass = weights * mean ** (1 - self.power) / self.spread
        return Working(mass * (self.y - mean), mass * mean)

    def boosting(self, weights: np.ndarray) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """A row's curvature averages 1, whatever the units. Half the residual in it bounds a step by 2."""
        usual = self.working(np.full(len(self), self.start(weights)), weights).curvature.mean()

        def slopes(eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            at = self.working(eta, weights)
            return -at.residual / usual, (at.curvature + at.residual / 2) / usual

        return slopes

    def step(self, weights: np.ndarray) -> np.ndarray:
        """A log, shifted where there are zeros. A Newton step is linear in y, where all effects pair."""
        mean = self.mean(np.full(len(self), self.start(weights)))
        shift = 0.0 if self.y.all() else float(np.quantile(self.y[self.y > 0], 0.1)) if self.y.any() else 1.0
        logs = np.log((self.y + shift) / (mean + shift))
        slope = np.average(self.y / (self.y + shift), weights=weights) or 1.0
        return (logs - np.average(logs, weights=weights)) / slope

    def dispersion(self, eta: np.ndarray, weights: np.ndarray, spent: float = 0.0) -> float:
        """Pearson's, in units of `spread`."""
        mean = self.mean(eta)
        pearson = np.average((self.y - mean) ** 2 / mean**self.power, weights=weights) / (1 - spent)
        # The floor keeps rounding error from counting as signal when the fit is exact.
        return float(max(pearson, 1e-12 * mean.mean() ** (2 - self.power)) / self.spread)

    def simulate(
        self, eta: np.ndarray, uniforms: np.ndarray, *, fitted: np.ndarray, weights: np.ndarray
    ) -> Self:
        """Zeros as often as Tweedie's law has them, and a gamma law that completes the mean and variance."""
        mean = self.mean(eta)
        relative = self.spread * self.dispersion(fitted, weights) * mean ** (self.power - 2)
        some = np.ones(len(self)) if self.y.all() else -np.expm1(-1 / (relative * (2 - self.power)))
        shape = 1 / np.maximum(some * (1 + relative) - 1, 1e-3 * np.minimum(relative, 1))
        drawn = gammaincinv(shape, np.clip(1 - (1 - uniforms) / some, 0, 1 - 1e-12)) / shape
        return replace(self, y=np.maximum(drawn, 1e-12 * self.y.all()) * mean / some)

    def score(self, eta: np.ndarray, weights: np.ndarray) -> float:
        """The share of the deviance that is explained."""
        constant = np.full(len(self), self.start(weights))
        return float(1 - weights @ self.loss(eta, weights) / (weights @ self.loss(constant, weights)))

    def _ordering(self) -> tuple[np.ndarray, np.ndarray, None]:
        return np.unique(-self.y / self.volume, return_inverse=True)[1], np.ones(len(self)), None


@dataclass(kw_only=True)
class Rate(Amount):
    """The mean is in proportion to a positive `exposure`, from the column `exposure_name`."""

    exposure: np.ndarray
    exposure_name: str = "exposure"

    kind = "rate"
    scale = "log-rate"
    ratio = "rate ratio"

    @property
    def volume(self) -> np.ndarray:
        return self.exposure

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.exposure_name,)

    def views(self) -> dict[str, View]:
        return super().views() | {
            "the target's rate": View(np.arange(len(self)), self.y / self.volume, False)
        }

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows], exposure=self.exposure[rows])


def _box_cox(logs: np.ndarray, power: float) -> np.ndarray:
    return np.expm1(power * logs) / power if power else logs
