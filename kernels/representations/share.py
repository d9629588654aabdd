"""How much of a pair's gain one formula captures, with bounds.

A gain is the loss that a term removes from a model with rich main effects and the other pairs. The pair's
own term is as rich, and holds every formula as well. Both gains are taken in the sample, less what their
parameters would gain by chance. Cross-fitting would charge the pair for its many parameters instead, and
so flatter every formula.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from ..model.fit import Fit

_SHARES = np.linspace(0, 1, 201)
_FORMULA_PRIOR = 3.0
_NOISE_DRAWS = 48


@dataclass(frozen=True)
class Share:
    """The two gains a row, their squared standard errors, and their covariance."""

    formula: float
    pair: float
    formula_variance: float
    pair_variance: float
    covariance: float

    @property
    def value(self) -> float:
        return float(np.clip(self.formula / self.pair, 0, 1)) if self.pair > 0 else 0.0

    def p_value(self, least: float) -> float:
        """Against a true share of at most `least`. The formula must also gain something at all."""
        return float(ndtr(-self._excess(np.array([0.0, least])).min()))

    def interval(self, level: float) -> tuple[float, float]:
        """Fieller's bounds, each wrong with a chance of at most `level`."""
        excess, reach = self._excess(_SHARES), -ndtri(level)
        exceeded, reached = np.logical_and.accumulate(excess >= reach), _SHARES[excess > -reach]
        low, high = _SHARES[exceeded].max(initial=0), reached.max(initial=0)
        return float(min(low, self.value)), float(max(high, self.value))

    def _excess(self, shares: np.ndarray) -> np.ndarray:
        variance = self.formula_variance - 2 * shares * self.covariance + shares**2 * self.pair_variance
        return (self.formula - shares * self.pair) / np.sqrt(np.maximum(variance, 1e-300))


def shares(full: Fit, base: Fit, parts: dict[str, np.ndarray]) -> dict[str, Share]:
    """`full` has the pair and `base` has not. `parts` are the formulas' joint parts."""
    sample = full.sample
    unit = sample.target.unit(sample.weights)
    columns = {name: (part / part.std())[:, None] for name, part in parts.items()}
    before = sample.target.loss(base.eta, sample.weights)
    richest = full.extend({("formula", name): own for name, own in columns.items()}, _FORMULA_PRIOR)

    # By chance a fit gains half its number of parameters, unless the noise is uneven, weighted or clustered.
    units = sample.dependence.units[0]
    noise = richest.working.residual[:, None] * units.to_rows(
        units.signs(np.random.default_rng(0), _NOISE_DRAWS)
    )
    by_base = base.explained(noise).mean()

    def gain(fit: Fit) -> np.ndarray:
        by_chance = (fit.explained(noise).mean() - by_base) / len(sample)
        return (before - sample.target.loss(fit.eta, sample.weights) - by_chance) / unit**2

    whole, found = gain(richest), {}
    pair, pair_error = sample.mean_and_error(whole)
    for name, own in columns.items():
        gained = gain(base.extend({"formula": own}, _FORMULA_PRIOR))
        (formula, error), apart = sample.mean_and_error(gained), sample.mean_and_error(gained - whole)[1]
        found[name] = Share(formula, pair, error**2, pair_error**2, (error**2 + pair_error**2 - apart**2) / 2)
    return found
