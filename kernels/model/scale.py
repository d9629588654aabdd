"""Whether the effects on a target that is never negative add or multiply, and how its variance grows."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import rankdata

from ..sample import Sample
from ..sample.splits import thin
from ..targets import Amount, Continuous, Target
from ..threads import one_thread
from .fit import Fit
from .smooth import TermFit

# More rows are used only while fewer leave the choice open.
_ROWS = (5_000, 50_000)
_MOST_FEATURES = 15
_BINS = 10
# Differences in Akaike's criterion: one that decides, and one that more rows would hardly reverse.
_MARGIN = 4.0
_CLEAR = 30.0


@one_thread()
def with_variance(sample: Sample, seed: int = 0) -> Amount:
    """The sample's Amount, with the power and the spread that its main effects' residuals show."""
    return _variance(_log_fit(_strongest(thin(sample, _ROWS[0], seed))), sample.target)


@one_thread()
def better_scale(sample: Sample, seed: int = 0) -> Target:
    """The sample's Continuous target, or an Amount if smooth main effects fit that better.

    The two links are compared by weighted least squares, once with a constant variance and once with the
    one that the log link finds, so that neither wins by its variance alone. A tie goes to the log link
    only where zeros are common or the identity forecasts below zero.
    """
    y, chosen = sample.target.y, sample.target
    if y.min() < 0:
        return chosen
    for rows in _ROWS:
        few = _strongest(thin(sample, rows, seed))
        added, multiplied = TermFit.additive(few).fit, _log_fit(few.with_target(Amount(few.target.y)))
        amount = _variance(multiplied, Amount(y))
        lead = np.mean([_lead(added, multiplied, power) for power in {0.0, amount.power}])
        near_zero = np.mean(y == 0) > 0.01 or added.eta.min() < 0
        chosen = amount if lead > (-_MARGIN if near_zero else _MARGIN) else sample.target
        if abs(lead) > _CLEAR or len(sample) <= rows:
            break
    return chosen


def _strongest(sample: Sample) -> Sample:
    """The features whose bins or levels tell the target's ranks apart best."""
    if len(sample.features) <= _MOST_FEATURES:
        return sample
    ranks = rankdata(sample.target.y)
    ranks, signal = (ranks - ranks.mean()) / (ranks.std() or 1), []
    for feature, x in zip(sample.features, sample.X.T, strict=True):
        codes = x if feature.categorical else rankdata(x, nan_policy="omit") * _BINS // (len(x) + 1)
        cells = np.unique(codes, return_inverse=True)[1]
        signal.append((np.bincount(cells, ranks) ** 2 / np.bincount(cells) - 1).sum())
    return sample.select(sorted(np.argsort(signal)[-_MOST_FEATURES:].tolist()))


def _usual_power(y: np.ndarray) -> float:
    """Poisson's for counts, the gamma law's for positive amounts, and halfway for amounts with zeros."""
    counts = not (y % 1).any() and (y == 1).any()
    return 1.0 if counts else 2.0 if y.all() else 1.5


def _log_fit(sample: Sample) -> Fit:
    target: Any = sample.target
    return TermFit.additive(sample.with_target(replace(target, power=_usual_power(target.y)))).fit


def _variance(fit: Fit, amount: Any) -> Amount:
    """The power is Carroll and Ruppert's pseudo-likelihood estimate, where that rejects the usual one."""
    target: Any = fit.sample.target
    weights, mean = fit.sample.weights, target.mean(fit.eta)
    logs = np.log(mean) - np.average(np.log(mean), weights=weights)
    squares = weights * (target.y - mean) ** 2
    power = _usual_power(amount.y)
    scaled = squares * np.exp(-power * logs)
    scores = (scaled - weights * scaled.mean()) * logs
    if scores.sum() ** 2 > 4 * scores @ scores:
        bounds = (0, 2 if amount.y.all() else 1.9)
        found: Any = minimize_scalar(lambda own: np.log(squares @ np.exp(-own * logs)), bounds=bounds)
        power = round(float(found.x), 1)
    spread = replace(target, power=power, spread=1.0).dispersion(fit.eta, weights)
    return replace(amount, power=power, spread=spread)


def _lead(added: Fit, multiplied: Fit, power: float) -> float:
    """By how much the log link has the lower Akaike's criterion, when the variance is this power."""
    target: Any = multiplied.sample.target
    weights = added.sample.weights * (target.mean(multiplied.eta) / target.y.mean()) ** -power
    weights, y = weights / weights.mean(), target.y
    identity = _refit(added, replace(added.sample, target=Continuous(y), weights=weights))
    log = _refit(multiplied, multiplied.sample.with_target(Amount(y, power)))
    means = identity.eta, target.mean(log.eta)
    first, second = (weights * (y - mean) ** 2 for mean in means)
    # The noise is that of the rows in which the two differ.
    apart = weights * (means[0] - means[1]) ** 2 + 1e-300
    noise = max(min(np.average(own, weights=apart) for own in (first, second)), 1e-12 * y.var(), 1e-300)
    return float((first - second).sum() / noise + 2 * (identity.freedom.sum() - log.freedom.sum()))


def _refit(fit: Fit, sample: Sample) -> Fit:
    return Fit.of(sample, {"all": fit.design[:, 1:]}, fit.prior[1:])
