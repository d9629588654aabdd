"""How much of a pair's gain one formula captures, with bounds.

A gain is the loss that a term removes from a model with rich main effects and the other pairs. The pair's
own term is as rich, and holds every formula as well. Both gains are taken in the sample, less what their
parameters would gain by chance. Cross-fitting would charge the pair for its many parameters instead, and
so flatter every formula.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr, ndtri

from ..model.fit import Fit

_SHARES = np.linspace(0, 1, 201)
_FORMULA_PRIOR = 3.0
_FEWEST_DRAWS, _MOST_DRAWS, _NOISE_CELLS = 12, 48, 2_400_000
# Gains that differ by this share of the pair's are equal but for rounding.
TIE = 1e-4


@dataclass(frozen=True)
class Share:
    """The two gains a row, their squared standard errors, and their covariance.

    unseen: what the formula could lose to rows further into the tails than any here. Lower bounds allow it.
    sign:   of the formula's coefficient.
    leads:  by how many standard errors its gain exceeds that of each other formula (Vuong, 1989).
    """

    formula: float
    pair: float
    formula_variance: float
    pair_variance: float
    covariance: float
    unseen: float = 0.0
    sign: int = 1
    leads: Mapping[str, float] = field(default_factory=dict)

    @property
    def value(self) -> float:
        return float(np.clip(self.formula / self.pair, 0, 1)) if self.pair > 0 else 0.0

    def p_value(self, least: float) -> float:
        """Against a true share of at most `least`. The formula must also gain something at all."""
        return float(ndtr(-self._excess(np.array([0.0, least]), self.unseen).min()))

    def interval(self, level: float) -> tuple[float, float]:
        """Fieller's bounds, each wrong with a chance of at most `level`."""
        reach = -ndtri(level)
        exceeded = np.logical_and.accumulate(self._excess(_SHARES, self.unseen) >= reach)
        reached = _SHARES[self._excess(_SHARES) > -reach]
        low, high = _SHARES[exceeded].max(initial=0), reached.max(initial=0)
        return float(min(low, self.value)), float(max(high, self.value))

    def _excess(self, shares: np.ndarray, lost: float = 0.0) -> np.ndarray:
        variance = self.formula_variance - 2 * shares * self.covariance + shares**2 * self.pair_variance
        return (self.formula - lost - shares * self.pair) / np.sqrt(np.maximum(variance, 1e-300))


def shares(full: Fit, base: Fit, parts: dict[str, np.ndarray]) -> dict[str, Share]:
    """`full` has the pair and `base` has not. `parts` are the formulas' joint parts."""
    sample = full.sample
    unit = sample.target.unit(sample.weights)
    columns = {name: (part / part.std())[:, None] for name, part in parts.items()}
    before = sample.target.loss(base.eta, sample.weights)
    richest = full.extend({("formula", name): own for name, own in columns.items()}, _FORMULA_PRIOR)

    # By chance a fit gains half its number of parameters, unless the noise is uneven, weighted or clustered.
    units = sample.dependence.units[0]
    draws = int(np.clip(_NOISE_CELLS // len(sample), _FEWEST_DRAWS, _MOST_DRAWS))
    noise = richest.working.residual[:, None] * units.to_rows(units.signs(np.random.default_rng(0), draws))
    by_base = base.explained(noise).mean()

    def gain(fit: Fit) -> np.ndarray:
        by_chance = (fit.explained(noise).mean() - by_base) / len(sample)
        return (before - sample.target.loss(fit.eta, sample.weights) - by_chance) / unit**2

    whole, found = gain(richest), {}
    pair, pair_error = sample.mean_and_error(whole)
    fits = {name: base.extend({"formula": own}, _FORMULA_PRIOR, renew=False) for name, own in columns.items()}
    gains = {name: gain(fit) for name, fit in fits.items()}

    # A table mostly lacks the rows that a heavy-tailed formula misses most, so its worst misses count twice.
    # Their number grows with the table while their share of it falls, as for any estimate of a tail.
    tail = int(np.ceil(np.sqrt(len(sample)) / 2))

    def lead(name: str, other: str) -> float:
        mean, error = sample.mean_and_error(gains[name] - gains[other])
        return mean / (error + TIE * abs(pair) + 1e-300)

    for name, fit in fits.items():
        formula, error = sample.mean_and_error(gains[name])
        apart = sample.mean_and_error(gains[name] - whole)[1]
        misses = richest.working.curvature * (richest.eta - fit.eta) ** 2 / 2 / unit**2
        found[name] = Share(
            *(formula, pair, error**2, pair_error**2, (error**2 + pair_error**2 - apart**2) / 2),
            unseen=float(np.sort(misses)[-tail:].sum()) / len(sample),
            sign=1 if fit.coef[fit.block("formula")][0] >= 0 else -1,
            leads={other: lead(name, other) for other in fits if other != name},
        )
    return found
