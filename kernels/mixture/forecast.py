"""Each row's predictive distribution: a mixture of Student's t."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtri

from .students import Students

# Components below this weight move a probability by less than that, and are most of the work.
_NEGLIGIBLE = 1e-8


@dataclass(frozen=True)
class Forecast:
    """`weights` and the fields of `parts` are (components, rows). A row's weights add up to 1.

    The outcome is `base` (rows,) plus `unit` times a draw from the mixture. The fallback comes last.
    """

    base: np.ndarray
    unit: float
    weights: np.ndarray
    parts: Students

    @property
    def _centre(self) -> np.ndarray:
        return (self.weights * self.parts.mean).sum(axis=0)

    def mean(self) -> np.ndarray:
        return self.base + self.unit * self._centre

    def variances(self, eta_covariance: np.ndarray) -> np.ndarray:
        """(4, rows): from noise, the cells' means with the offset, their disagreement and the weights."""
        widened = self.weights * self.parts.df / (self.parts.df - 2)
        apart = self.parts.mean - self._centre
        slopes = (self.weights * apart)[:-1]
        terms = [widened * self.parts.noise, widened * self.parts.posterior_variance]
        terms += [self.weights * apart**2, slopes * (eta_covariance @ slopes)]
        return self.unit**2 * np.maximum([term.sum(axis=0) for term in terms], 0)

    def log_density(self, y: np.ndarray) -> np.ndarray:
        each = self.parts.log_density((y - self.base) / self.unit)
        return logsumexp(each, b=self.weights, axis=0) - np.log(self.unit)

    def cdf(self, y: np.ndarray) -> np.ndarray:
        return self._probability((y - self.base) / self.unit, np.ones(len(y), bool))[0]

    def quantile(self, share: float) -> np.ndarray:
        """Newton's method inside a bracket, which is halved whenever a step would leave it or is slow."""
        square = (self.parts.noise + self.parts.posterior_variance) * self.parts.df / (self.parts.df - 2)
        centre = self._centre
        spread = np.sqrt((self.weights * (square + (self.parts.mean - centre) ** 2)).sum(axis=0))
        # Cantelli's inequality bounds any distribution's quantile.
        low, high = centre - spread * np.sqrt(1 / share - 1), centre + spread / np.sqrt(1 / share - 1)
        at, moved = np.clip(centre + spread * ndtri(share), low, high), high - low
        open_ = np.ones(len(at), bool)
        for _ in range(100):
            below, density = self._probability(at, open_)
            open_ &= np.abs(below - share) > 1e-7 * min(share, 1 - share)
            if not open_.any():
                break
            low, high = np.where(below < share, at, low), np.where(below < share, high, at)
            newton = at + (share - below) / np.maximum(density, 1e-100)
            good = (low < newton) & (newton < high) & (np.abs(newton - at) < moved / 2)
            after = np.where(open_, np.where(good, newton, (low + high) / 2), at)
            at, moved = after, np.abs(after - at)
        return self.base + self.unit * at

    def _probability(self, values: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distribution function and the density, for the wanted rows."""
        counted = (self.weights > _NEGLIGIBLE) & wanted
        row, weights, parts = np.nonzero(counted)[1], self.weights[counted], self.parts.take(counted)
        below = parts.cdf(values[row])
        total, below, density = (
            np.bincount(row, weights * each, len(values))
            for each in (1, below, np.exp(parts.log_density(values[row])))
        )
        return below / np.maximum(total, _NEGLIGIBLE), density
