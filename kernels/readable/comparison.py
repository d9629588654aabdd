"""The models side by side on rows that none of them has seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..findings import ModelScore
from ..inference.influence import Influence
from ..model.fit import Fit
from ..sample import Sample
from ..sample.grids import bands
from ..targets.link import Forecast, Link, Scorer

LEVEL = 0.95
# With so many rows that have the event, a resample moves a score as its influence function says.
_MANY_EVENTS = 1000


@dataclass(frozen=True)
class Recovery:
    """`gain` is the black box's over the linear model, where more is better, whatever the metric.

    `share` is how much of it the readable model has too, and None if the gain's interval reaches zero.
    """

    gain: float
    share: float | None
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Comparison:
    scores: list[ModelScore]
    recovery: Recovery
    calibration: pd.DataFrame


def compare(test: Sample, link: Link, forecasts: Mapping[str, Forecast], draws: int, seed: int) -> Comparison:
    """`forecasts` includes linear, recommended and boosted. All are scored on the same resampled clusters."""
    # Variants often have the same terms, and are then scored once.
    keys = {
        name: forecast.eta.tobytes() + forecast.expected.tobytes() for name, forecast in forecasts.items()
    }
    scorers = {keys[name]: _scorer(test, link, forecast) for name, forecast in forecasts.items()}
    rng, rows = np.random.default_rng(seed), [[score(test.weights) for score in scorers.values()]]
    for _ in range(draws):
        weights = test.weights * test.dependence.bootstrap(rng)
        # A resample can miss every event.
        if np.ptp(test.target.y[weights > 0]) > 0:
            rows.append([score(weights) for score in scorers.values()])
    columns = dict(zip(scorers, np.array(rows).T, strict=True))
    drawn = pd.DataFrame({name: columns[key] for name, key in keys.items()})
    better = drawn if test.target.higher_is_better else -drawn

    scores = []
    for name, forecast in forecasts.items():
        details: dict = link.metrics(test.target, forecast, test.weights) | _calibration(test, link, forecast)
        for other in [own for own in ("linear", "boosted", "unconstrained") if own in forecasts]:
            difference = (drawn[name] - drawn[other]).to_numpy()
            details |= {
                f"minus_{other}": float(difference[0]),
                f"minus_{other}_interval": _interval(difference),
            }
        own = drawn[name].to_numpy()
        scores.append(ModelScore(name, test.target.metric, float(own[0]), _interval(own), details))
    groups = [_groups(test, link, forecast).assign(model=name) for name, forecast in forecasts.items()]
    calibration = pd.concat(groups, ignore_index=True)[["model", "group", "rows", "predicted", "observed"]]
    gain, kept = ((better[name] - better["linear"]).to_numpy() for name in ("boosted", "recommended"))
    return Comparison(scores, _recovery(gain, kept), calibration)


def _scorer(test: Sample, link: Link, forecast: Forecast) -> Scorer:
    if test.target.events is None or test.target.informative() < _MANY_EVENTS:
        return link.scorer(test.target, forecast)
    value, influence = link.scored(test.target, forecast, test.weights)
    return lambda weights: (
        value + float((weights / weights.sum() - test.weights / test.weights.sum()) @ influence)
    )


def _interval(values: np.ndarray) -> tuple[float, float]:
    """From the resamples, which follow the estimate."""
    resampled = values[1:][np.isfinite(values[1:])]
    low, high = (
        np.quantile(resampled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]) if len(resampled) else (np.nan, np.nan)
    )
    return float(low), float(high)


def _recovery(gain: np.ndarray, kept: np.ndarray) -> Recovery:
    if not (gain[0] > 0 and _interval(gain)[0] > 0):
        return Recovery(float(gain[0]), None, None)
    shares = kept / np.maximum(gain, 1e-12)
    return Recovery(float(gain[0]), float(shares[0]), _interval(shares))


def _calibration(test: Sample, link: Link, forecast: Forecast) -> dict[str, Any]:
    """A slope under 1 means forecasts that are too extreme. For grades it is that of the expected grade."""
    slope, error, spread = np.nan, np.nan, forecast.eta.std()
    if spread > 1e-9 * np.abs(forecast.eta).max():
        standard = (forecast.eta - forecast.eta.mean()) / spread
        fit = Fit.of(test.with_target(link.calibrated(test.target)), {0: standard[:, None]}, 30.0)
        slope, error = (
            fit.coef[1] / spread,
            Influence(fit).uncertainty(fit.block(0)).errors(np.eye(1))[0] / spread,
        )
    reach = float(ndtri((1 + LEVEL) / 2) * error)
    return {
        "calibration_slope": float(slope),
        "calibration_slope_interval": (float(slope) - reach, float(slope) + reach),
        "mean_predicted": link.predicted(test.target, forecast.expected, test.weights),
        "mean_observed": link.observed(test.target, test.weights),
    }


def _groups(test: Sample, link: Link, forecast: Forecast) -> pd.DataFrame:
    found, order = [], np.argsort(forecast.expected, kind="stable")
    for group, rows in enumerate(bands(forecast.expected, order), start=1):
        target, weights = test.target.take(rows), test.weights[rows]
        predicted = link.predicted(target, forecast.expected[rows], weights)
        found.append((group, len(rows), predicted, link.observed(target, weights)))
    return pd.DataFrame(found, columns=["group", "rows", "predicted", "observed"])
