"""How well forecasts fit outcomes. Each figure has an analytic standard error, so nothing is resampled.

Every batch here has an outcome in each row.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import exprel

from ..inference.influence import Influence
from ..model.fit import Fit
from ..sample import Sample
from ..targets.link import Link, Paired
from .batch import Batch
from .checks import around

FEWEST_EVENTS = 10
"""With fewer rows that have the event, or differ from the rest, only observed against expected is judged."""
_FLAT_PRIOR = 30.0


@dataclass(frozen=True)
class Estimate:
    """1.96 times the `error` either side makes a 95% interval."""

    value: float
    error: float

    @classmethod
    def of(cls, batch: Batch, value: float | np.floating, influence: np.ndarray) -> Self:
        return cls(
            float(value), around(0, batch.error(influence), batch.dependence.fewest)[1] / around(0, 1)[1]
        )

    @property
    def interval(self) -> tuple[float, float]:
        return around(self.value, self.error)


class Balance(NamedTuple):
    """Mean outcome against mean forecast.

    `contrast` is their ratio or their difference, as suits the link. `error` is that of the difference: the
    larger of the sandwich's and of `noise`, which is what independent rows of a right model would give.
    """

    observed: float
    expected: float
    contrast: float
    interval: tuple[float, float]
    error: float
    noise: float

    @classmethod
    def of(cls, link: Link, batch: Batch, paired: Paired) -> Self:
        mass, clusters = paired.mass / paired.mass.sum(), batch.dependence.fewest
        observed, expected = float(mass @ paired.observed), float(mass @ paired.expected)
        noise = float(np.sqrt(mass**2 @ paired.variance))
        if not np.isfinite(observed):
            return cls(np.nan, expected, np.nan, (np.nan, np.nan), np.nan, noise)
        if not link.multiplies:
            error = max(batch.error(paired.observed - paired.expected, mass), noise)
            contrast, interval = observed - expected, around(observed - expected, error, clusters)
        elif (contrast := observed / max(expected, 1e-300)) > 1e-9:
            relative = batch.error(paired.observed - contrast * paired.expected, mass) / observed
            low, high = np.exp(around(np.log(contrast), min(relative, 10), clusters))
            # Few events understate their own noise, so a shortfall is judged on the log scale.
            scale = observed * float(exprel(max(-np.log(contrast), 0)))
            error, interval = max(relative * scale, noise), (float(low), float(high))
        else:
            # With no event, the limit is Poisson's 3.69 over the number that was expected.
            observed, contrast, error = 0.0, 0.0, max(batch.error(paired.expected, mass), noise)
            interval = 0.0, 3.69 * (error / max(expected, 1e-150)) ** 2
        return cls(observed, expected, contrast, interval, error, noise)


def pairs_of(link: Link, batch: Batch) -> Paired:
    return link.paired(batch.sample.target, batch.forecast, batch.weights)


def informative(batch: Batch) -> bool:
    return batch.sample.target.informative() >= FEWEST_EVENTS


def discrimination(link: Link, batch: Batch) -> Estimate:
    """The target's headline metric."""
    return Estimate.of(batch, *link.scored(batch.sample.target, batch.forecast, batch.weights))


def varies(values: np.ndarray) -> bool:
    return bool(values.std() > 1e-9 * np.abs(values).max())


def calibration_slope(link: Link, batch: Batch) -> Estimate | None:
    """None if every row has the same forecast."""
    if not varies(batch.forecast.eta):
        return None
    sample = batch.sample.with_target(link.calibrated(batch.sample.target))
    return multipliers(sample, batch.forecast.eta[:, None])[0]


def multipliers(sample: Sample, parts: np.ndarray) -> list[Estimate]:
    """The coefficients of (rows, k) parts of eta, fitted together. Each is 1 if the model is right."""
    spreads = parts.std(axis=0)
    fit = Fit.of(sample, {"parts": (parts - parts.mean(axis=0)) / spreads}, _FLAT_PRIOR)
    errors = Influence(fit).uncertainty(fit.block("parts")).errors(np.eye(len(spreads)))
    return [Estimate(*own) for own in (np.column_stack([fit.coef[1:], errors]) / spreads[:, None]).tolist()]
