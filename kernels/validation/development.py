"""What a saved model remembers of the rows that it was developed on. It holds no row's value."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..findings import ModelScore
from ..readable.model import ReadableModel
from ..sample import Sample
from ..sample.splits import thin
from . import estimates
from .batch import Batch
from .checks import around
from .estimates import Balance, Estimate
from .histograms import SCORE, Histogram

_MOST_ROWS = 200_000


@dataclass(frozen=True)
class Development:
    """The fields are the saved model's format.

    Attributes
    ----------
    score, features
        The distributions of the score on the link scale, and of each feature.
    contributions
        Each feature's mean contribution to the score, and the standard deviation of that contribution.
    metric, slope
        The headline metric and the calibration slope, on rows that the model had not seen.
    balance, units
        Observed against expected, and how many independent rows that rests on.
    shapes
        The multiplier of each pair and curve, by its title.
    """

    rows: int
    score: Histogram
    features: dict[str, Histogram]
    contributions: dict[str, tuple[Estimate, float]]
    metric: Estimate | None = None
    slope: Estimate | None = None
    balance: float | None = None
    units: float = 1.0
    shapes: dict[str, Estimate] = field(default_factory=dict)

    @classmethod
    def of(cls, model: ReadableModel, sample: Sample, held_out: ModelScore) -> Self:
        """From the rows that the model was fitted to, and its score on rows that it had not seen."""
        # Not at the top, since opening a saved model should not wait for the fitting code.
        from . import terms

        batch, link = Batch.of_sample(model, thin(sample, _MOST_ROWS, 0)), model.link
        few = terms.affordable(model, batch)
        balance = Balance.of(link, batch, estimates.pairs_of(link, batch))
        apparent, slope = estimates.discrimination(link, batch), estimates.calibration_slope(link, batch)
        honest = held_out.details.get("calibration_slope", np.nan)
        interval = held_out.details.get("calibration_slope_interval", (np.nan, np.nan))
        # The held-out score is that of other fits, which differ from this one the more that it overfits.
        apparent = Estimate(
            apparent.value, float(np.hypot(apparent.error, (apparent.value - held_out.score) / 2))
        )
        known = np.isfinite(balance.contrast) and balance.noise > 0
        return cls(
            len(sample),
            Histogram.of(SCORE, batch),
            {feature.name: Histogram.of(feature, batch) for feature in model.features},
            terms.contributions(model, few),
            _held_out(held_out.score, held_out.interval, apparent),
            slope and (_held_out(honest, interval, slope) or Estimate(1.0, slope.error)),
            balance.contrast if known else None,
            len(batch) * ((balance.noise / balance.error) ** 2 if known else 1.0),
            {title: own for (_, title), own in terms.Shapes(model, few).multipliers().items()},
        )


def _held_out(value: float, interval: tuple[float, float], apparent: Estimate) -> Estimate | None:
    """No figure from the development rows is less noisy than the one from all of them."""
    error = float(np.fmax(np.ptp(interval) / np.ptp(around(0, 1)), apparent.error))
    return Estimate(float(value), error) if np.isfinite(value + error) else None
